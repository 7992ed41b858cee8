package power

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"elanad/internal/measure"
	"elanad/internal/wait"
)

// Method is how energy is found from readings.
type Method string

// The methods.
const (
	Phase  Method = "phase"
	Recipe Method = "elana"
	// Unmeasured takes a turn and reads nothing, as for a warm-up.
	Unmeasured Method = "unmeasured"
)

// flushLimit is how long a result waits for a worker's last read.
const flushLimit = 300 * time.Millisecond

// Owner tells one prober's windows from another's.
type Owner uint64

// Window is a turn on some GPUs, with their power recorded. Requests that run together share one.
// The order of calls is Open, AwaitQuiet, Begin, End, Finish; Close may come at any point.
type Window struct {
	owner  Owner
	method Method
	gpus   []*GPU
	tapes  []*tape
	opened time.Time
	load   atomic.Pointer[span]
	closed atomic.Bool
}

// Open waits for the GPUs for as long as patience allows, and then starts recording whether they are free or not.
func (b Binding) Open(ctx context.Context, owner Owner, method Method, patience time.Duration) *Window {
	w := &Window{owner: owner, method: method, gpus: b.GPUs}
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, g := range w.gpus {
		g.take(waiting, w)
	}
	w.opened = time.Now()
	for _, g := range w.gpus {
		t := &tape{polls: map[Source]recording{}}
		w.tapes = append(w.tapes, t)
		g.mu.Lock()
		g.tapes[t] = method
		g.turn.windows = append(g.turn.windows, w)
		g.mu.Unlock()
		g.poke()
	}
	return w
}

// guards is the longest quiet time that any readable GPU needs, before and after.
func (w *Window) guards() (lead, tail time.Duration) {
	for _, g := range w.gpus {
		switch s := g.Snapshot(); {
		case !s.Readable || w.method == Unmeasured:
		case w.method == Recipe:
			lead, tail = 2*recipePeriod, recipePeriod
		default:
			before, after := s.Sensor.guards(&s.Info)
			lead = max(lead, before)
			tail = max(tail, after)
		}
	}
	return lead, tail
}

// AwaitQuiet returns when the sensors have had the time to show idle power.
func (w *Window) AwaitQuiet(ctx context.Context) {
	lead, _ := w.guards()
	wait.Until(ctx, w.opened.Add(lead))
}

// Begin says that requests are about to be sent.
func (w *Window) Begin() { w.load.Store(&span{start: time.Now()}) }

// End says that they are over.
func (w *Window) End() {
	if load := w.load.Load(); load != nil && load.end.IsZero() {
		w.load.Store(&span{load.start, time.Now()})
	}
}

// Close gives up the turn.
func (w *Window) Close() {
	w.End()
	if w.closed.Swap(true) {
		return
	}
	for i, g := range w.gpus {
		g.mu.Lock()
		delete(g.tapes, w.tapes[i])
		g.mu.Unlock()
		g.leave(w)
	}
}

// Observation is what a window saw.
type Observation struct {
	// Timelines has one entry for each GPU; nil if any of them was unreadable.
	Timelines []measure.Timeline
	// Overlapped says that another window had requests on one of the GPUs at the same time.
	Overlapped bool
	Throttled  bool

	gpus []*GPU
}

// Finish waits until the sensors have shown everything up to last, and returns it in seconds from origin.
func (w *Window) Finish(ctx context.Context, origin, last time.Time) Observation {
	_, tail := w.guards()
	wait.Until(ctx, last.Add(tail))
	readable := w.awaitLastRead(ctx)
	seen := Observation{gpus: w.gpus}
	for i, g := range w.gpus {
		line := g.timeline(w.tapes[i], w.method, origin, &seen.Throttled)
		line.QuietFrom = w.opened.Sub(origin).Seconds()
		for _, other := range g.othersLoad(w) {
			switch {
			case !other.end.IsZero() && other.end.Before(origin):
				line.QuietFrom = max(line.QuietFrom, other.end.Sub(origin).Seconds())
			case other.start.After(last):
				next := other.start.Sub(origin).Seconds()
				spoiled := func(r measure.Reading) bool { return r.End > next && w.method == Phase }
				line.Readings = slices.DeleteFunc(line.Readings, spoiled)
			default:
				seen.Overlapped = true
			}
		}
		if readable {
			seen.Timelines = append(seen.Timelines, line)
		}
	}
	return seen
}

func (w *Window) awaitLastRead(ctx context.Context) (readable bool) {
	var flushes []<-chan struct{}
	for _, g := range w.gpus {
		if !g.Snapshot().Readable {
			return false
		}
		flushes = append(flushes, g.flush())
	}
	waiting, cancel := context.WithTimeout(ctx, flushLimit)
	defer cancel()
	for _, done := range flushes {
		select {
		case <-done:
		case <-waiting.Done():
			return false
		}
	}
	return true
}

func (g *GPU) timeline(t *tape, method Method, origin time.Time, throttled *bool) (line measure.Timeline) {
	g.mu.Lock()
	defer g.mu.Unlock()
	*throttled = *throttled || t.throttled
	if state := &g.state; method == Recipe {
		line = measure.Timeline{Source: string(Recipe), Readings: heldReadings(t.samples), Ceiling: state.ceiling()}
		line.Lag, line.Blind = state.Sensor.response(Average, &state.Info)
	} else {
		line = state.Sensor.timeline(t, &state.Info, state.ceiling())
	}
	shift := origin.Sub(g.epoch).Seconds()
	for i := range line.Readings {
		line.Readings[i].Start -= shift
		line.Readings[i].End -= shift
	}
	return line
}

// Estimate applies the estimator to each GPU.
func (o Observation) Estimate(estimate measure.Estimator, ttft, ttlt float64) []measure.Phases {
	if o.Timelines == nil {
		return []measure.Phases{{Absent: measure.GPUUnreadable}}
	}
	phases := make([]measure.Phases, len(o.Timelines))
	for i := range o.Timelines {
		phases[i] = estimate(&o.Timelines[i], ttft, ttlt)
	}
	return phases
}

// LearnFromIdle keeps what a request that had the GPUs to itself shows of them:
// their idle power, and whether their sensors watch all the time.
func (o Observation) LearnFromIdle(phases []measure.Phases, ttft, ttlt float64) {
	const mostVotes = 5
	for i := range o.Timelines {
		g := o.gpus[i]
		proportional, conclusive := measure.FallingEdge(&o.Timelines[i], phases[i], ttft, ttlt)
		g.mu.Lock()
		if phases[i].Idle != nil {
			g.state.IdleWatts = phases[i].Idle
		}
		if sensor := &g.state.Sensor; conclusive && proportional {
			sensor.coverageVotes = min(sensor.coverageVotes+1, mostVotes)
		} else if conclusive {
			sensor.coverageVotes = max(sensor.coverageVotes-1, -mostVotes)
		}
		g.mu.Unlock()
	}
}

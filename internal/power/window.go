package power

import (
	"context"
	"sync/atomic"
	"time"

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
	// raw reads every sensor, for a trace.
	raw Method = "raw"
)

// Owner tells one prober's windows from another's.
type Owner uint64

// Window is a turn on some GPUs, with their power recorded. Requests that run together share one.
// The order of calls is Open, AwaitQuiet, Align, Begin, End, Finish, AwaitTail; Close may come at any point.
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
		w.tapes = append(w.tapes, g.startTape(method))
		g.join(w)
	}
	return w
}

// guards is the longest quiet time that any GPU needs, before and after.
func (w *Window) guards() (lead, trail time.Duration) {
	for i, g := range w.gpus {
		switch s := g.Snapshot(); {
		case !s.measurable() || w.method == Unmeasured:
		case w.method == Recipe:
			lead, trail = 2*recipePeriod, recipePeriod
		default:
			before, after := g.guards(w.tapes[i])
			lead = max(lead, before)
			trail = max(trail, after)
		}
	}
	return lead, trail
}

func (g *GPU) guards(t *tape) (lead, trail time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	sensor := g.sensors.slowest()
	if sensor.Period == 0 { // one with no noise shows its period only under load
		sensor = new(*sensor)
		if shown, witnesses := t.polls[sensor.Source].period(); witnesses > 1 {
			sensor.Period = shown
		}
	}
	return g.sensors.calibration(sensor, sensor.Source, &g.state.Info).guards(sensor.Period > 0)
}

// AwaitQuiet returns when the sensors have had the time to show the power before the request.
func (w *Window) AwaitQuiet(ctx context.Context) {
	for range 2 { // meanwhile the samples may turn out to be sparse, and a slower sensor needs longer
		lead, _ := w.guards()
		wait.Until(ctx, w.opened.Add(lead))
	}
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
		g.stopTape(w.tapes[i])
		g.leave(w)
	}
}

package probe

import (
	"context"
	"time"

	"elanad/internal/llm"
	"elanad/internal/measure"
	"elanad/internal/power"
)

// Session is one energy window and one look at the server's load, around one request or many.
// Requests that run together must share one, or the same joules would count many times.
type Session struct {
	prober  *Prober
	binding power.Binding
	// unbound says that GPUs were asked for and not found.
	unbound bool
	window  *power.Window
	before  *llm.Activity
}

// Open takes a turn on the GPUs, reads the server's load, and waits until the sensors have shown idle power.
func (p *Prober) Open(ctx context.Context, patience time.Duration) *Session {
	binding, err := p.bind(ctx)
	s := &Session{prober: p, binding: binding, unbound: err != nil && p.target.GPUs.Mode != AutoGPUs}
	s.window = binding.Open(ctx, p.id, p.target.Method, patience)
	s.before = p.readActivity(ctx)
	s.window.AwaitQuiet(ctx)
	s.window.Begin()
	return s
}

// Send times one request, on a connection that the session keeps for the next.
func (s *Session) Send(ctx context.Context, job *Job) measure.Result {
	return s.prober.send(ctx, job, true)
}

// Close gives up the GPUs and the connections.
func (s *Session) Close() {
	s.window.Close()
	s.prober.client.CloseIdle()
}

// Work is what a session asked of the server.
type Work struct {
	// Start, TTFT and TTLT are the stretch to find the energy of, and its two phases.
	Start      time.Time
	TTFT, TTLT float64
	// Loaded says that requests also ran outside that stretch, so that only the card's mean power can be told.
	Loaded bool

	Requests, PromptTokens, OutputTokens int
	// Uncounted says that some output was counted in chunks; Failed that a request failed.
	Uncounted, Failed bool
}

// Add counts a request's tokens.
func (w *Work) Add(r *measure.Result) {
	w.Requests++
	w.PromptTokens += r.PromptTokens
	w.OutputTokens += r.OutputTokens
	w.Uncounted = w.Uncounted || r.Trace.Counted == 0
	w.Failed = w.Failed || r.Outcome != measure.OK
}

// Seen is what surrounded the work.
type Seen struct {
	Load      measure.Load
	Phases    measure.Phases
	Timelines []measure.Timeline
	GPUs      int
	GPUModel  string
	Throttled bool
	Served    measure.Served
}

// Finish waits for the sensors and the server's metrics to catch up, and judges both.
func (s *Session) Finish(ctx context.Context, work Work) Seen {
	s.window.End()
	var observed power.Observation
	measured := len(s.binding.GPUs) > 0 && work.TTLT > 0
	if measured {
		observed = s.window.Finish(ctx, work.Start, work.Start.Add(time.Duration(work.TTLT*float64(time.Second))))
	}
	load, after := s.prober.loadAfter(ctx, s.before, work)
	seen := Seen{Load: load, Throttled: observed.Throttled}
	switch {
	case observed.Overlapped:
		seen.Load = measure.Busy
	case s.binding.Shared && load == measure.Idle:
		seen.Load = measure.UnknownLoad
	}
	if s.unbound {
		seen.Phases.Absent = measure.GPUUnreadable
	} else if measured {
		s.estimate(&seen, observed, work)
	}
	seen.Served = s.served(load, after)
	return seen
}

func (s *Session) estimate(seen *Seen, observed power.Observation, work Work) {
	estimator := measure.ByPhase
	switch {
	case s.prober.target.Method == power.Recipe:
		estimator = measure.ByRecipe
	case seen.Load == measure.Busy || work.Loaded:
		estimator = measure.WholeCard
	}
	each := observed.Estimate(estimator, work.TTFT, work.TTLT)
	sum := measure.SumPhases(each)
	if !s.prober.gpusServe(seen.Load, sum, observed.Timelines, work.TTLT) {
		seen.Phases.Absent, seen.Throttled = measure.GPUNotServing, false
		return
	}
	if seen.Load == measure.Idle {
		observed.LearnFromIdle(each, work.TTFT, work.TTLT)
	}
	seen.Phases, seen.Timelines = sum, observed.Timelines
	seen.GPUs, seen.GPUModel = len(s.binding.GPUs), s.binding.Model()
}

// served settles the ledger. The server's token total counts only where its metrics
// were seen to hold the probe's own tokens, since behind a balancer they may be any replica's.
func (s *Session) served(load measure.Load, after *llm.Activity) (served measure.Served) {
	if s.before != nil {
		served.Running, served.Waiting = &s.before.Running, &s.before.Waiting
	}
	drawn := map[string]measure.Joules{}
	for _, gpu := range s.binding.GPUs {
		if state := gpu.Snapshot(); state.Joules != nil {
			drawn[state.UUID] = *state.Joules
		}
	}
	p := s.prober
	p.mu.Lock()
	defer p.mu.Unlock()
	if after != nil && load != measure.UnknownLoad {
		served.OutputTokens = p.ledger.tokensSince(after)
	}
	if p.known.serving == notServing {
		drawn = nil
	}
	served.Joules = p.ledger.joulesSince(drawn)
	return served
}

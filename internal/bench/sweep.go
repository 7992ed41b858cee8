package bench

import (
	"context"
	"errors"
	"time"

	"elanad/internal/analysis"
	"elanad/internal/probe"
	"elanad/internal/runfile"
	"elanad/internal/workload"
)

// Plan is what a sweep covers. With no levels listed, it searches.
type Plan struct {
	Levels   []Pacer
	Duration time.Duration
	// WarmUp is the load before each window; 0 chooses it.
	WarmUp time.Duration
	// MaxConcurrency bounds the search, and the requests in flight at a rate.
	MaxConcurrency int
}

var errAllFailed = errors.New("every request of the last level failed, so the sweep stopped")

// Sweep measures each level in turn.
func (b *Bench) Sweep(ctx context.Context, plan Plan) error {
	prober, err := b.connect(ctx, b.Probe.Target)
	if err != nil {
		return err
	}
	s := sweep{Bench: b, plan: plan, prober: prober, source: b.Probe.Target.Workload.Source()}
	if len(plan.Levels) == 0 {
		return s.search(ctx)
	}
	for _, pacer := range plan.Levels {
		if _, err := s.step(ctx, pacer); err != nil {
			return err
		}
	}
	return nil
}

type sweep struct {
	*Bench
	plan   Plan
	prober *probe.Prober
	source workload.Source
	// lastTTLT is how long a request took at the level before.
	lastTTLT time.Duration
}

// step stops the sweep at a level that the server cannot serve at all: more load would only harm it.
func (s *sweep) step(ctx context.Context, pacer Pacer) (*runfile.Level, error) {
	level := s.measure(ctx, pacer)
	if ctx.Err() != nil {
		return level, ctx.Err()
	}
	s.Run.Levels = append(s.Run.Levels, *level)
	analysis.Conclude(s.Run)
	s.Finished()
	if level.TTLT != nil {
		s.lastTTLT = time.Duration(level.TTLT.P50 * float64(time.Second))
	}
	if level.Sent > 0 && level.Failed() == level.Sent {
		return level, errAllFailed
	}
	return level, nil
}

// search doubles the concurrency until the SLO breaks, and then halves the gap.
// With no SLO to break, it stops when throughput no longer grows.
func (s *sweep) search(ctx context.Context) error {
	const leastGain = 1.1
	slo := s.Probe.SLO
	hasSLO := len(slo.Thresholds()) > 0
	good := 0
	bad := 0
	throughput := 0.0
	for next := 1; ; {
		level, err := s.step(ctx, ClosedLoop(next))
		if err != nil && (good == 0 || !errors.Is(err, errAllFailed)) {
			return err
		}
		if analysis.Meets(level, slo) {
			good = next
		} else {
			bad = next
		}
		switch {
		case !hasSLO && (bad > 0 || level.TokensPerSecond < leastGain*throughput), good == s.plan.MaxConcurrency:
			return nil
		case bad == 0:
			next = min(2*good, s.plan.MaxConcurrency)
		case bad-good <= max(1, good/16):
			return nil
		default:
			next = (good + bad) / 2
		}
		throughput = level.TokensPerSecond
	}
}

// warmUp is long enough for requests to be at every stage when the window opens.
func (s *sweep) warmUp() time.Duration {
	if s.plan.WarmUp > 0 {
		return s.plan.WarmUp
	}
	return max(min(s.plan.Duration/5, 10*time.Second), min(s.lastTTLT*3/2, s.plan.Duration))
}

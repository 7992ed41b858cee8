package bench

import (
	"context"
	"errors"
	"time"

	"elanad/internal/probe"
	"elanad/internal/runfile"
)

// Plan is what a sweep covers. With no levels listed, it searches.
type Plan struct {
	Concurrency []int
	Rates       []float64
	// Poisson draws the times between arrivals; otherwise they are constant.
	Poisson  bool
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
	s := sweep{Bench: b, plan: plan, prober: prober}
	if len(plan.Concurrency)+len(plan.Rates) == 0 {
		return s.search(ctx)
	}
	var levels []runfile.Level
	for _, concurrency := range plan.Concurrency {
		levels = append(levels, runfile.Level{Concurrency: concurrency})
	}
	for _, rate := range plan.Rates {
		levels = append(levels, runfile.Level{Rate: rate})
	}
	for i := range levels {
		if err := s.step(ctx, &levels[i]); err != nil {
			return err
		}
	}
	return nil
}

type sweep struct {
	*Bench
	plan   Plan
	prober *probe.Prober
	// lastTTLT is how long a request took at the level before.
	lastTTLT time.Duration
}

// step stops the sweep at a level that the server cannot serve at all: more load would only harm it.
func (s *sweep) step(ctx context.Context, level *runfile.Level) error {
	s.measure(ctx, level)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	s.Run.Levels = append(s.Run.Levels, *level)
	s.Run.Conclude()
	s.Finished()
	if level.TTLT != nil {
		s.lastTTLT = time.Duration(level.TTLT.P50 * float64(time.Second))
	}
	if level.Sent > 0 && level.Failed() == level.Sent {
		return errAllFailed
	}
	return nil
}

// search doubles the concurrency until the SLO breaks, and then halves the gap.
// With no SLO to break, it stops when throughput no longer grows.
func (s *sweep) search(ctx context.Context) error {
	const leastGain = 1.1
	slo := s.Probe.SLO
	hasSLO := len(slo.Thresholds()) > 0
	good, bad, throughput := 0, 0, 0.0
	for next := 1; ; {
		level := runfile.Level{Concurrency: next}
		if err := s.step(ctx, &level); err != nil && (good == 0 || !errors.Is(err, errAllFailed)) {
			return err
		}
		if level.Meets(slo) {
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

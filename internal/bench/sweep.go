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

var (
	errAllFailed  = errors.New("every request of the last level failed, so the sweep stopped")
	errAllTooLong = errors.New("every prompt of the last level was longer than the context, so the sweep stopped")
)

// Sweep measures each level in turn.
func (b *Bench) Sweep(ctx context.Context, plan Plan) error {
	prober, err := b.connect(ctx, b.Probe.Target)
	if err != nil {
		return err
	}
	s := sweep{Bench: b, plan: plan, prober: prober, workload: b.Probe.Target.Workload, agreed: plan.StartAt}
	s.workload.Shard = plan.Shard
	if plan.SharedPrefixTokens > 0 {
		s.workload.Prefix = &workload.Prefix{Tokens: plan.SharedPrefixTokens, Salt: plan.Salt}
	}
	if plan.hasParts() {
		const short, long = 64, 1024
		prober.Calibrate(ctx, short, long, max(short, s.workload.PromptTokens.Min))
	}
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
	plan     Plan
	prober   *probe.Prober
	workload workload.Spec
	// unchanged is the one source of prompts that are sent as they are.
	unchanged workload.Source
	// agreed is when the next level is to begin, if that is not at once.
	agreed time.Time
	// lastTTLT is how long a request took at the level before.
	lastTTLT time.Duration
}

// source starts the workload anew, so that every level gets the same lengths. Prompts that are sent as they are
// go on instead, or they would hit what the level before left in the cache.
func (s *sweep) source(stream uint64) workload.Source {
	spec := s.workload
	spec.Seed = workload.Random(s.plan.Seed, stream).Uint64()
	if !spec.AsIs {
		return spec.Source()
	}
	if s.unchanged == nil {
		s.unchanged = spec.Source()
	}
	return s.unchanged
}

// step stops the sweep at a level that the server cannot serve at all: more load would only harm it.
func (s *sweep) step(ctx context.Context, pacer Pacer) (*runfile.Level, error) {
	level := s.measure(ctx, pacer)
	if ctx.Err() != nil {
		return level, ctx.Err()
	}
	s.Run.Levels = append(s.Run.Levels, *level)
	analysis.Conclude(s.Run)
	s.Measured(level)
	s.Finished()
	if level.TTLT != nil {
		s.lastTTLT = time.Duration(level.TTLT.P50 * float64(time.Second))
	}
	switch {
	case level.Sent == 0:
	case level.OverContext == level.Sent:
		return level, errAllTooLong
	case level.Failed()+level.OverContext == level.Sent:
		return level, errAllFailed
	}
	return level, nil
}

// search doubles the concurrency until the SLO breaks, and then halves the gap.
// With no SLO to break, it stops when throughput no longer grows.
func (s *sweep) search(ctx context.Context) error {
	at := searcher{slo: s.Probe.SLO, most: s.plan.MaxConcurrency}
	for next := 1; next > 0; {
		level, err := s.step(ctx, ClosedLoop(next))
		if err != nil && (at.good == 0 || !errors.Is(err, errAllFailed)) {
			return err
		}
		next = at.after(level)
	}
	return nil
}

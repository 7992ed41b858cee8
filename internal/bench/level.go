package bench

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"elanad/internal/measure"
	"elanad/internal/probe"
	"elanad/internal/runfile"
	"elanad/internal/wait"
)

// failurePause keeps a closed loop from hammering a server that fails at once.
const failurePause = 100 * time.Millisecond

// driver keeps one level's load on the server: through the warm-up, the window, and until the window's
// requests have finished, since they would run faster on an emptying server than the level really allows.
type driver struct {
	*sweep
	session *probe.Session
	tally   *tally
	// feeding ends when no more requests are to be sent.
	feeding context.Context
	judged  sync.WaitGroup // senders that may still start a request in the window, and those requests
	running sync.WaitGroup
}

func (s *sweep) measure(ctx context.Context, level *runfile.Level) {
	session := s.prober.Open(ctx, 0)
	defer session.Close()
	cpus := newGovernor()
	defer cpus.release()
	began, warmUp := time.Now(), s.warmUp()
	feeding, stopFeeding := context.WithDeadline(ctx, began.Add(warmUp+2*s.plan.Duration))
	defer stopFeeding()
	d := driver{sweep: s, session: session, feeding: feeding, tally: newTally(level, s.Probe.SLO, began.Add(warmUp), s.plan.Duration)}
	level.WarmUpSeconds = warmUp.Seconds()

	for worker := range level.Concurrency {
		// Starts are spread, so that the workers do not prefill and decode in step.
		start := began.Add(warmUp / 2 * time.Duration(worker) / time.Duration(level.Concurrency))
		d.judged.Add(1)
		d.running.Go(func() { d.closedLoop(ctx, start) })
	}
	if level.Rate > 0 {
		d.judged.Add(1)
		d.running.Go(func() { d.openLoop(ctx, began, level.Rate) })
	}
	for end := d.tally.end; time.Now().Before(end) && ctx.Err() == nil; {
		s.Progress(level.Name(), float64(time.Since(began))/float64(end.Sub(began)))
		wait.For(ctx, min(100*time.Millisecond, time.Until(end)))
		cpus.adjust()
	}
	cpuShare := cpus.share()
	d.judged.Wait()
	stopFeeding()
	d.running.Wait()
	s.Progress(level.Name(), 1)

	seen := session.Finish(ctx, d.tally.work)
	s.note(&level.Sample, &seen)
	d.tally.conclude(&seen, &s.Run.Settings)
	level.ClientLimit = clientLimit(level, cpuShare, d.tally.heldBack)
}

func (d *driver) closedLoop(ctx context.Context, next time.Time) {
	pastWindow := sync.OnceFunc(d.judged.Done)
	defer pastWindow()
	for {
		if next.After(d.tally.end) || time.Now().After(d.tally.end) {
			pastWindow()
		}
		if !wait.Until(d.feeding, next) {
			return
		}
		result := d.session.Send(ctx, d.prober.NewJob(d.Probe.Target.OutputTokens))
		d.tally.add(&result, result.Started)
		if result.Outcome != measure.OK {
			next = time.Now().Add(max(failurePause, result.RetryAfter))
		}
	}
}

// openLoop sends at planned times, whatever the server does. A request that is sent late counts its delay from the plan.
func (d *driver) openLoop(ctx context.Context, planned time.Time, rate float64) {
	pastWindow := sync.OnceFunc(d.judged.Done)
	defer pastWindow()
	slots := make(chan struct{}, d.plan.MaxConcurrency)
	for {
		inWindow := planned.Before(d.tally.end)
		if !inWindow {
			pastWindow()
		}
		job, start := d.prober.NewJob(d.Probe.Target.OutputTokens), planned
		if !wait.Until(d.feeding, planned) {
			return
		}
		d.tally.heldBack = d.tally.heldBack || inWindow && len(slots) == cap(slots)
		select {
		case slots <- struct{}{}:
		case <-d.feeding.Done():
			return
		}
		if inWindow {
			d.judged.Add(1)
		}
		d.running.Go(func() {
			result := d.session.Send(ctx, job)
			<-slots
			if d.tally.add(&result, start); inWindow {
				d.judged.Done()
			}
		})
		gap := 1.0
		if d.plan.Poisson {
			gap = rand.ExpFloat64()
		}
		planned = planned.Add(time.Duration(gap / rate * float64(time.Second)))
	}
}

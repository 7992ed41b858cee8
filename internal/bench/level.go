package bench

import (
	"context"
	"time"

	"elanad/internal/measure"
	"elanad/internal/probe"
	"elanad/internal/runfile"
	"elanad/internal/wait"
)

// measure runs one level: a warm-up, and then the window.
func (s *sweep) measure(ctx context.Context, pacer Pacer) *runfile.Level {
	session := s.prober.Open(ctx, 0)
	defer session.Close()
	cpus := newGovernor()
	defer cpus.release()

	level := new(pacer.level())
	warmUp := s.warmUp()
	level.WarmUpSeconds = warmUp.Seconds()
	began := time.Now()
	feeding, stopFeeding := context.WithDeadline(ctx, began.Add(warmUp+2*s.plan.Duration))
	defer stopFeeding()
	d := &driver{
		nextJob: func() *probe.Job { return s.prober.NewJob(s.source) },
		send:    func(job *probe.Job) *measure.Record { return session.Send(ctx, job) },
		tally:   newTally(level, s.Probe.SLO, began.Add(warmUp), s.plan.Duration),
		began:   began,
		feeding: feeding,
		places:  make(chan struct{}, s.plan.MaxConcurrency),
	}
	pacer.start(d)

	end := d.tally.end
	for time.Now().Before(end) && ctx.Err() == nil {
		s.Progress(level.Name(), float64(time.Since(began))/float64(end.Sub(began)))
		wait.For(ctx, min(100*time.Millisecond, time.Until(end)))
		cpus.adjust()
	}
	cpuShare := cpus.share()
	d.judged.Wait()
	stopFeeding()
	d.running.Wait()
	s.Progress(level.Name(), 1)

	conditions := session.Finish(ctx, d.tally.span(), d.tally.usage)
	s.note(&level.Sample, &conditions)
	d.tally.conclude(&conditions, &s.Run.Settings)
	met := strain{cpuShare: cpuShare, heldBack: d.heldBack.Load(), exhausted: d.tally.exhausted}
	level.ClientLimit = clientLimit(level, met)
	return level
}

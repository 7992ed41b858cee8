package bench

import (
	"time"

	"elanad/internal/measure"
	"elanad/internal/runfile"
	"elanad/internal/workload"
)

// failurePause keeps a closed loop from hammering a server that fails at once.
const failurePause = 100 * time.Millisecond

// ClosedLoop keeps so many requests in flight: each starts when another has ended.
type ClosedLoop int

func (c ClosedLoop) level() runfile.Level { return runfile.Level{Concurrency: int(c)} }

func (c ClosedLoop) window(plan *Plan, request time.Duration) window {
	if plan.Requests == 0 {
		return timedWindow(plan.Duration, request)
	}
	// A shard's requests go by its share of the senders.
	before := 0
	own := 0
	for i := range int(c) {
		if plan.Shard.Has(i) {
			own++
		} else if i%plan.Shard.Count < plan.Shard.Index {
			before++
		}
	}
	requests := plan.Requests*(before+own)/int(c) - plan.Requests*before/int(c)
	return window{warmUp: max(time.Second, request*3/2), counted: true, requests: requests, openEnded: true}
}

func (c ClosedLoop) start(d *driver) {
	// Starts are spread, so that the senders do not prefill and decode in step.
	d.spawnEach(int(c), d.tally.start.Sub(d.began)/2, func(s *sender, _ int, next time.Time) {
		for s.await(next) {
			next = s.after(s.sendNow(func(source workload.Source) workload.Source { return source }))
		}
	})
}

// after is when a sender may go on. One prompt over the context says nothing of the server's state.
func (s *sender) after(record *measure.Record) time.Time {
	stray := record.OverContext && !s.failing
	s.failing = record.Outcome != measure.OK
	if !s.failing || stray {
		return time.Now()
	}
	return time.Now().Add(max(failurePause, record.RetryAfter))
}

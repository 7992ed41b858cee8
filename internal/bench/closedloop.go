package bench

import (
	"time"

	"elanad/internal/measure"
	"elanad/internal/runfile"
)

// failurePause keeps a closed loop from hammering a server that fails at once.
const failurePause = 100 * time.Millisecond

// ClosedLoop keeps so many requests in flight: each starts when another has ended.
type ClosedLoop int

func (c ClosedLoop) level() runfile.Level { return runfile.Level{Concurrency: int(c)} }

func (c ClosedLoop) start(d *driver) {
	// Starts are spread, so that the senders do not prefill and decode in step.
	spread := d.tally.start.Sub(d.began) / 2
	for i := range int(c) {
		first := d.began.Add(spread * time.Duration(i) / time.Duration(c))
		d.spawn(func(s *sender) { sendInTurn(s, first) })
	}
}

func sendInTurn(s *sender, next time.Time) {
	for s.await(next) {
		record := s.send(s.nextJob())
		s.tally.add(record, record.Started)
		next = time.Now()
		if record.Outcome != measure.OK {
			next = next.Add(max(failurePause, record.RetryAfter))
		}
	}
}

package bench

import (
	"time"

	"elanad/internal/runfile"
	"elanad/internal/workload"
)

// Replay sends a trace's requests at its own times, so many times as fast.
type Replay struct {
	Trace *workload.Trace
	Speed float64
}

func (r Replay) level() runfile.Level { return runfile.Level{Speed: r.Speed} }

func (r Replay) scaled(d time.Duration) time.Duration { return time.Duration(float64(d) / r.Speed) }

// window is all of the trace. Its warm-up has no load, and is only the time to make the first prompt.
func (r Replay) window(*Plan, time.Duration) window {
	return window{warmUp: 100 * time.Millisecond, length: r.scaled(r.Trace.Length), openEnded: true}
}

func (r Replay) start(d *driver) {
	d.spawn(func(s *sender) {
		for at, source := range r.Trace.Replay(d.salt) {
			s.offer(source, d.tally.start.Add(r.scaled(at)), true)
			if s.cancelled() {
				return
			}
		}
	})
}

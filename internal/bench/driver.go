package bench

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"elanad/internal/measure"
	"elanad/internal/probe"
	"elanad/internal/wait"
)

// driver keeps one level's load on the server: through the warm-up, the window, and until the window's
// requests have finished, since they would run faster on an emptying server than the level really allows.
type driver struct {
	nextJob func() *probe.Job
	send    func(*probe.Job) *measure.Record
	tally   *tally
	// began is when the warm-up did.
	began time.Time
	// feeding ends when no more requests are to be sent.
	feeding context.Context
	// places bounds the requests that launch has in flight, and heldBack says that one had to wait.
	places   chan struct{}
	heldBack atomic.Bool

	judged  sync.WaitGroup // senders that may still start a request in the window, and those requests
	running sync.WaitGroup
}

// sender is one goroutine of a Pacer.
type sender struct {
	*driver
	// pastWindow says that it will start no more requests in the window.
	pastWindow func()
}

func (d *driver) spawn(run func(*sender)) {
	s := &sender{driver: d, pastWindow: sync.OnceFunc(d.judged.Done)}
	d.judged.Add(1)
	d.running.Go(func() {
		defer s.pastWindow()
		run(s)
	})
}

// await sleeps until the sender's next start. It reports false if no more requests are to be sent.
func (s *sender) await(next time.Time) bool {
	if !next.Before(s.tally.end) {
		s.pastWindow()
	}
	return wait.Until(s.feeding, next)
}

// launch sends the job without waiting for its reply. It reports false if no more requests are to be sent.
func (s *sender) launch(job *probe.Job, planned time.Time) bool {
	inWindow := planned.Before(s.tally.end)
	if inWindow && len(s.places) == cap(s.places) {
		s.heldBack.Store(true)
	}
	select {
	case s.places <- struct{}{}:
	case <-s.feeding.Done():
		return false
	}
	if inWindow {
		s.judged.Add(1)
	}
	s.running.Go(func() {
		record := s.send(job)
		<-s.places
		s.tally.add(record, planned)
		if inWindow {
			s.judged.Done()
		}
	})
	return true
}

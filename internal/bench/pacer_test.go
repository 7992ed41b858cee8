package bench

import (
	"context"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"elanad/internal/measure"
	"elanad/internal/probe"
	"elanad/internal/runfile"
	"elanad/test/harness"
)

// paced runs a level of 10 s after 2 s of warm-up, on the fake clock, against a server that takes so long.
// It returns the starts of the window's requests, and the most that were in flight.
func paced(t *testing.T, pacer Pacer, takes time.Duration, places int) (d *driver, starts []float64, peak int) {
	synctest.Test(t, func(t *testing.T) {
		feeding, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		var mu sync.Mutex
		inFlight := 0
		count := func(change int) {
			mu.Lock()
			defer mu.Unlock()
			inFlight += change
			peak = max(peak, inFlight)
		}
		d = &driver{
			nextJob: func() *probe.Job { return nil },
			send: func(*probe.Job) *measure.Record {
				r := &measure.Record{Result: measure.Result{Started: time.Now(), Outcome: measure.OK, OutputTokens: 1}}
				count(1)
				time.Sleep(takes)
				count(-1)
				return r
			},
			tally:   newTally(new(pacer.level()), measure.SLO{}, time.Now().Add(2*time.Second), 10*time.Second),
			began:   time.Now(),
			feeding: feeding,
			places:  make(chan struct{}, places),
		}
		pacer.start(d)
		d.judged.Wait()
		stop()
		d.running.Wait()
	})
	for _, r := range d.tally.level.Requests {
		starts = append(starts, r.StartSeconds)
	}
	slices.Sort(starts)
	return d, starts, peak
}

func TestAClosedLoopKeepsItsRequestsInFlightAndOutOfStep(t *testing.T) {
	_, starts, peak := paced(t, ClosedLoop(4), time.Second, 0)
	if len(starts) != 40 || peak != 4 || !slices.Equal(starts[:5], []float64{0, 0.25, 0.5, 0.75, 1}) {
		t.Errorf("at most %d in flight, started at %v", peak, starts)
	}
}

func TestAFixedRateDoesNotWaitForReplies(t *testing.T) {
	d, starts, peak := paced(t, FixedRate(4), 4900*time.Millisecond, 100)
	if len(starts) != 40 || peak != 20 || starts[1] != 0.25 || d.heldBack.Load() {
		t.Errorf("at most %d in flight, started at %v", peak, starts)
	}
}

func TestARequestThatWaitsForAPlaceIsLate(t *testing.T) {
	d, starts, peak := paced(t, FixedRate(4), time.Second, 2)
	last := d.tally.level.Requests[len(starts)-1]
	if len(starts) != 40 || peak != 2 || !d.heldBack.Load() || last.LateSeconds < 10 {
		t.Errorf("at most %d in flight; %d sent, the last %v s late", peak, len(starts), last.LateSeconds)
	}
}

// Of exponential gaps, 1/e are longer than the mean. Both bounds lie seven standard deviations out.
func TestPoissonArrivalsKeepTheRateAndAreIrregular(t *testing.T) {
	_, starts, _ := paced(t, Poisson(500), 0, 100)
	long := 0.0
	for i := 1; i < len(starts); i++ {
		if starts[i]-starts[i-1] > 1.0/500 {
			long++
		}
	}
	if n := float64(len(starts)); math.Abs(n-5000) > 500 || math.Abs(long/n-1/math.E) > 0.05 {
		t.Errorf("%v requests, %v of them after a long gap", n, long)
	}
}

func TestRunningOutOfDescriptorsIsTheClientsLimit(t *testing.T) {
	level := &runfile.Level{Concurrency: 1}
	tally := newTally(level, measure.SLO{}, epoch, 10*time.Second)
	r := result(1, 0.1, measure.Connect)
	r.Exhausted = true
	tally.add(r, r.Started)
	harness.Contains(t, clientLimit(level, strain{exhausted: tally.exhausted}), "descriptors")
}

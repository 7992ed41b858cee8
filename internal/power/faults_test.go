package power_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"elanad/internal/measure"
	"elanad/internal/power"
	"elanad/internal/sim"
)

func TestAHungDriverHoldsUpNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := healthy(t, sim.Datacenter)
		gate := make(chan struct{})
		defer close(gate)
		r.hang.Store(0, gate)
		before := r.calls.Load()
		began := time.Now()
		for range 20 {
			if p := r.probe(t); p.Absent != measure.GPUUnreadable {
				t.Fatalf("%+v", p)
			}
		}
		s := r.state()
		r.stop()
		calls := r.calls.Load() - before
		if calls != 1 || s.Readable || s.Watts != nil || time.Since(began) > 17*time.Second {
			t.Errorf("%d calls, %v, %+v", calls, time.Since(began), s)
		}
	})
}

func TestALateDriverAndALostGPUArePickedUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		card := &faulty{GPU: sim.NewGPU(sim.Datacenter)}
		card.absent.Store(true)
		r := start(t, card, power.Options{})
		if len(r.monitor.GPUs()) > 0 || r.monitor.Problem() == "" {
			t.Fatal("found a GPU with no driver")
		}
		card.absent.Store(false)
		for _, lost := range []bool{false, true, false} {
			card.lost.Store(lost)
			time.Sleep(6 * time.Second)
			if p := r.probe(t); (p.Request == nil) != lost || r.state().Readable == lost {
				t.Errorf("lost %v: %+v", lost, p)
			}
		}
	})
}

func TestThrottlingInAWindowIsSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := healthy(t, sim.Datacenter)
		time.AfterFunc(200*ms, func() { r.throttled.Store(true) })
		time.AfterFunc(700*ms, func() { r.throttled.Store(false) })
		_, during := r.request(t, 1, power.Phase, 0)
		if _, after := r.request(t, 1, power.Phase, 0); !during.Throttled || after.Throttled {
			t.Errorf("during: %v, after: %v", during.Throttled, after.Throttled)
		}
	})
}

func TestProbesTakeTurns(t *testing.T) {
	for name, c := range map[string]struct {
		owner    power.Owner
		patience time.Duration
		overlap  bool
	}{
		"another waits":       {2, 5 * time.Second, false},
		"but not for ever":    {2, 100 * ms, true},
		"and none for itself": {1, 5 * time.Second, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := healthy(t, sim.Datacenter)
			var first power.Observation
			var running sync.WaitGroup
			running.Go(func() { _, first = r.request(t, 1, power.Phase, 0) })
			time.Sleep(10 * ms)
			_, second := r.request(t, c.owner, power.Phase, c.patience)
			running.Wait()
			if first.Overlapped != c.overlap || second.Overlapped != c.overlap {
				t.Errorf("%s: overlapped %v and %v", name, first.Overlapped, second.Overlapped)
			}
		})
	}
}

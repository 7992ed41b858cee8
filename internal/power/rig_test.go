package power_test

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"

	"elanad/internal/measure"
	"elanad/internal/power"
	"elanad/internal/sim"
)

// These tests run on synctest's clock, so they are exact and take no real time.

const ms = time.Millisecond

var (
	counterCard = sim.Sensors{
		Counter: true, Period: 101 * ms, InstantWindow: 25 * ms, AverageWindow: time.Second, Noise: 0.01,
	}
	instantCard = sim.Sensors{Period: 99 * ms, InstantWindow: 99 * ms, AverageWindow: time.Second, Noise: 0.01}
	quarterCard = sim.Sensors{Period: 101 * ms, InstantWindow: 25 * ms, AverageWindow: time.Second, Noise: 0.01}
	averageCard = sim.Sensors{Period: 100 * ms, AverageWindow: time.Second, Noise: 0.01}
	lateCard    = sim.Sensors{Samples: true, Period: 100 * ms, AverageWindow: time.Second, Lag: 40 * ms, Noise: 0.01}
	oldCard     = sim.Sensors{Period: 20 * ms, AverageWindow: 10 * ms, Noise: 0.01}
)

// faulty is a simulated card whose driver can misbehave.
type faulty struct {
	*sim.GPU
	absent, lost, throttled atomic.Bool
	hang                    sync.Map // holds a channel while calls are to block
	calls, fastCalls        atomic.Int64
	spikeEvery              time.Duration // a sample of 4 kW comes this often
	counter                 func(measure.Joules) measure.Joules
}

func (f *faulty) enter() error {
	f.calls.Add(1)
	if f.lost.Load() {
		return errors.New("lost")
	}
	if gate, hung := f.hang.Load(0); hung {
		<-gate.(chan struct{})
	}
	return nil
}

func (f *faulty) Devices() ([]power.Device, error) {
	if f.absent.Load() {
		return nil, errors.New("no driver")
	}
	return []power.Device{f}, nil
}

func (f *faulty) Samples(after time.Time) ([]power.Sample, error) {
	if err := f.enter(); err != nil {
		return nil, err
	}
	samples, err := f.GPU.Samples(after)
	for i, s := range samples {
		if f.spikeEvery > 0 && s.At.Truncate(f.spikeEvery).Equal(s.At) {
			samples[i].Watts = 4000
		}
	}
	return samples, err
}

func (f *faulty) Energy() (measure.Joules, error) {
	f.fastCalls.Add(1)
	joules, err := f.GPU.Energy()
	if f.counter != nil {
		return f.counter(joules), nil
	}
	return joules, err
}

func (f *faulty) Instant() (measure.Watts, error) {
	f.fastCalls.Add(1)
	return f.GPU.Instant()
}

func (f *faulty) Status() power.Status {
	status := f.GPU.Status()
	if f.throttled.Load() {
		status.Throttled = &[]string{power.Thermal}
	}
	return status
}

type rig struct {
	*faulty
	monitor *power.Monitor
	stop    func()
}

func start(t *testing.T, card *faulty, options power.Options) rig {
	ctx, cancel := context.WithCancel(t.Context())
	r := rig{faulty: card, monitor: power.NewMonitor(options, zap.NewNop(), card)}
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.monitor.Run(ctx)
	}()
	r.stop = func() {
		cancel()
		<-done
	}
	t.Cleanup(r.stop)
	r.monitor.AwaitReady(ctx)
	return r
}

func healthy(t *testing.T, sensors sim.Sensors) rig {
	return start(t, &faulty{GPU: sim.NewGPU(sensors)}, power.Options{FastReads: true})
}

func (r rig) state() power.Snapshot { return r.monitor.Snapshots()[0] }

const ttft, ttlt = 0.05, 0.68

var truePrefill, trueDecode = sim.PrefillWatts.Over(ttft), sim.DecodeWatts.Over(ttlt - ttft)

// request runs a 50 ms prefill and a 630 ms decode in a window.
func (r rig) request(
	t *testing.T, owner power.Owner, method power.Method, patience time.Duration,
) (measure.Phases, power.Observation) {
	binding, _ := r.monitor.All()
	window := binding.Open(t.Context(), owner, method, patience)
	defer window.Close()
	window.AwaitQuiet(t.Context())
	window.Begin()
	began := time.Now()
	r.Draw(sim.PrefillWatts)
	time.Sleep(50 * ms)
	r.Draw(sim.DecodeWatts)
	time.Sleep(630 * ms)
	r.Draw(sim.IdleWatts)
	window.End()
	seen := window.Finish(t.Context(), began, time.Now())
	estimator := measure.ByPhase
	if method == power.Recipe {
		estimator = measure.ByRecipe
	}
	each := seen.Estimate(estimator, ttft, ttlt)
	seen.LearnFromIdle(each, ttft, ttlt)
	return each[0], seen
}

// probe is a request that waits for no other.
func (r rig) probe(t *testing.T) measure.Phases {
	phases, _ := r.request(t, 1, power.Phase, 0)
	return phases
}

// off is the relative error of an estimate; NaN, which meets no bar, if it is absent.
func off(got *measure.Estimate, want measure.Joules) float64 {
	if got == nil {
		return math.NaN()
	}
	return math.Abs(float64(got.Joules/want - 1))
}

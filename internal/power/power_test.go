package power_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"elanad/internal/measure"
	"elanad/internal/power"
	"elanad/internal/sim"
)

// These tests run on synctest's clock, so they are exact and take no real time.

const ms = time.Millisecond

var (
	counterCard = sim.Sensors{Counter: true, Period: 101 * ms, InstantWindow: 25 * ms, AverageWindow: time.Second, Noise: 0.01}
	instantCard = sim.Sensors{Period: 99 * ms, InstantWindow: 99 * ms, AverageWindow: time.Second, Noise: 0.01}
	quarterCard = sim.Sensors{Period: 101 * ms, InstantWindow: 25 * ms, AverageWindow: time.Second, Noise: 0.01}
	averageCard = sim.Sensors{Period: 100 * ms, AverageWindow: time.Second, Noise: 0.01}
	oldCard     = sim.Sensors{Period: 20 * ms, AverageWindow: 10 * ms, Noise: 0.01}
)

// faulty is a simulated card whose driver can misbehave.
type faulty struct {
	*sim.GPU
	absent, lost, throttled atomic.Bool
	hang                    sync.Map // holds a channel while calls are to block
	calls, fastCalls        atomic.Int64
	counter                 func(measure.Joules) measure.Joules
}

func (f *faulty) enter() error {
	if f.calls.Add(1); f.lost.Load() {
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
	return f.GPU.Samples(after)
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
	r, done := rig{faulty: card, monitor: power.NewMonitor(options, zap.NewNop(), card)}, make(chan struct{})
	go func() {
		defer close(done)
		r.monitor.Run(ctx)
	}()
	r.stop = func() { cancel(); <-done }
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
func (r rig) request(t *testing.T, owner power.Owner, method power.Method, patience time.Duration) (measure.Phases, power.Observation) {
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
	each := seen.Estimate(map[power.Method]measure.Estimator{power.Phase: measure.ByPhase, power.Recipe: measure.ByRecipe}[method], ttft, ttlt)
	seen.LearnFromIdle(each, ttft, ttlt)
	return each[0], seen
}

// meanErrors is for prefill, decode and request, over probes at random phases; NaN where most are absent.
func (r rig) meanErrors(t *testing.T, method power.Method) (means [3]float64) {
	const probes, learning = 100, 10
	random, present := rand.New(rand.NewPCG(4, 2)), [3]float64{}
	for n := range learning + probes {
		time.Sleep(2*time.Second + time.Duration(random.Int64N(int64(time.Second))))
		p, _ := r.request(t, 1, method, 0)
		for i, e := range []*measure.Estimate{p.Prefill, p.Decode, p.Request} {
			if truth := []measure.Joules{truePrefill, trueDecode, truePrefill + trueDecode}[i]; e != nil && n >= learning {
				means[i], present[i] = means[i]+math.Abs(float64(e.Joules/truth-1)), present[i]+1
			}
		}
	}
	for i := range means {
		if means[i] /= present[i]; present[i] > 0 && present[i] < probes {
			t.Errorf("figure %d is present in only %v of %d probes", i, present[i], probes)
		}
	}
	return means
}

// TestAccuracy prints, with -v, the table in docs/method.md.
func TestAccuracy(t *testing.T) {
	absent := math.NaN()
	for _, c := range []struct {
		name    string
		sensors sim.Sensors
		method  power.Method
		source  power.Source
		most    [3]float64
	}{
		{"samples", sim.Datacenter, power.Phase, power.Samples, [3]float64{0.02, 0.005, 0.005}},
		{"counter", counterCard, power.Phase, power.Counter, [3]float64{0.02, 0.005, 0.005}},
		{"instant", instantCard, power.Phase, power.Instant, [3]float64{0.03, 0.005, 0.005}},
		{"half-blind", oldCard, power.Phase, power.Average, [3]float64{0.1, 0.005, 0.015}},
		{"quarter-sighted", quarterCard, power.Phase, power.Instant, [3]float64{absent, 0.005, 0.08}},
		{"one-second average", averageCard, power.Phase, power.Average, [3]float64{absent, absent, 0.01}},
		{"the paper's recipe", averageCard, power.Recipe, power.Average, [3]float64{0.9, 0.6, 0.6}},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := healthy(t, c.sensors)
				means := r.meanErrors(t, c.method)
				row := fmt.Sprintf("J/prompt %.1f%%, J/token %.1f%%, J/request %.1f%%", 100*means[0], 100*means[1], 100*means[2])
				t.Log("mean error:", strings.ReplaceAll(row, "NaN%", "withheld"))
				for i, most := range c.most {
					if math.IsNaN(most) != math.IsNaN(means[i]) || means[i] > most {
						t.Errorf("figure %d: mean error %v, want at most %v", i, means[i], most)
					}
				}
				if got := r.state().Sensor.Source; got != c.source {
					t.Errorf("chose %s, want %s", got, c.source)
				}
			})
		})
	}
}

func TestThePeriodIsLearned(t *testing.T) {
	for _, period := range []time.Duration{10 * ms, 47 * ms, 100 * ms, 250 * ms, 500 * ms} {
		synctest.Test(t, func(t *testing.T) {
			r := healthy(t, sim.Sensors{Counter: true, Period: period, InstantWindow: period})
			if p, _ := r.request(t, 1, power.Phase, 0); p.Request == nil || math.Abs(r.state().Sensor.Period/period.Seconds()-1) > 0.05 {
				t.Errorf("period %v: learned %v, %+v", period, r.state().Sensor.Period, p)
			}
		})
	}
}

// A sensor with no noise shows its period only under load, so the first probes meet it unknown.
func TestAnyFigureThatIsGivenIsRight(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 9))
	for _, period := range []time.Duration{20 * ms, 100 * ms, 300 * ms, 500 * ms} {
		for trial := range 40 {
			synctest.Test(t, func(t *testing.T) {
				time.Sleep(time.Duration(random.Int64N(int64(time.Second))))
				r := healthy(t, sim.Sensors{Counter: trial%2 == 0, Period: period, InstantWindow: period, Noise: float64(trial/2%2) / 200})
				for probe := range 5 {
					time.Sleep(time.Second + time.Duration(random.Int64N(int64(time.Second))))
					p, _ := r.request(t, 1, power.Phase, 0)
					if p.Request == nil && probe >= 3 || p.Request != nil && math.Abs(float64(p.Request.Joules/(truePrefill+trueDecode)-1)) > 0.02 ||
						p.Prefill != nil && math.Abs(float64(p.Prefill.Joules/truePrefill-1)) > 0.12 {
						t.Fatalf("period %v, trial %d, probe %d: %+v, %+v, %s; %+v", period, trial, probe, p.Prefill, p.Request, p.Absent, r.state().Sensor)
					}
				}
			})
		}
	}
}

func TestABadCounterIsNotUsed(t *testing.T) {
	steady := func(watts measure.Watts) func(measure.Joules) measure.Joules {
		began := time.Now().Add(-time.Hour)
		return func(measure.Joules) measure.Joules { return watts.Over(time.Since(began).Truncate(99 * ms).Seconds()) }
	}
	for name, c := range map[string]struct {
		counter func() func(measure.Joules) measure.Joules
		verdict power.Verdict
	}{
		"stuck at a high rate":    {func() func(measure.Joules) measure.Joules { return steady(339) }, power.Disagrees},
		"stuck at the idle rate":  {func() func(measure.Joules) measure.Joules { return steady(sim.IdleWatts) }, power.Disagrees},
		"one that never advances": {func() func(measure.Joules) measure.Joules { return func(measure.Joules) measure.Joules { return 7 } }, power.Disagrees},
		"each read loses energy": {func() func(measure.Joules) measure.Joules {
			var lost measure.Joules
			return func(j measure.Joules) measure.Joules {
				lost += sim.IdleWatts.Over(0.003)
				return j - lost
			}
		}, power.Lossy},
	} {
		synctest.Test(t, func(t *testing.T) {
			sensors := instantCard
			sensors.Counter = true
			r := start(t, &faulty{GPU: sim.NewGPU(sensors), counter: c.counter()}, power.Options{FastReads: true})
			for range 4 {
				if p, _ := r.request(t, 1, power.Phase, 0); p.Source != "instant" || p.Prefill == nil || math.Abs(float64(p.Prefill.Joules/truePrefill-1)) > 0.08 {
					t.Errorf("%s: %+v", name, p)
				}
			}
			if sensor := r.state().Sensor; sensor.CounterVerdict != c.verdict || sensor.Source != power.Instant {
				t.Errorf("%s: %+v", name, sensor)
			}
		})
	}
}

func TestACounterResetCostsNoFigure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sensors, resetAt := instantCard, time.Now().Add(1700*ms)
		sensors.Counter = true
		r := start(t, &faulty{GPU: sim.NewGPU(sensors), counter: func(j measure.Joules) measure.Joules {
			if time.Now().Before(resetAt) {
				return j + 1e6
			}
			return j
		}}, power.Options{FastReads: true})
		p, _ := r.request(t, 1, power.Phase, 0)
		time.Sleep(5 * time.Second)
		if s := r.state(); p.Source != "instant" || p.Request == nil || s.Sensor.Source != power.Counter || *s.Joules < 300 || *s.Joules > 800 {
			t.Errorf("%+v, %+v, %v", p, s.Sensor, *s.Joules)
		}
	})
}

func TestFastReadsAreKeptToProbes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := healthy(t, counterCard)
		r.request(t, 1, power.Phase, 0)
		before, drawn := r.fastCalls.Load(), *r.state().Joules
		time.Sleep(100 * time.Second)
		if reads, s := r.fastCalls.Load()-before, r.state(); reads > 101 || math.Abs(float64((*s.Joules-drawn)/sim.IdleWatts.Over(100)-1)) > 0.03 {
			t.Errorf("%d reads and %v in 100 s at rest", reads, *s.Joules-drawn)
		}
		gentle := start(t, &faulty{GPU: sim.NewGPU(counterCard)}, power.Options{})
		if p, _ := gentle.request(t, 1, power.Phase, 0); p.Request == nil || gentle.fastCalls.Load() > 0 {
			t.Errorf("without fast reads: %d of them, %+v", gentle.fastCalls.Load(), p)
		}
	})
}

func TestAHungDriverHoldsUpNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, gate := healthy(t, sim.Datacenter), make(chan struct{})
		defer close(gate)
		r.hang.Store(0, gate)
		before, began := r.calls.Load(), time.Now()
		for range 20 {
			if p, _ := r.request(t, 1, power.Phase, 0); p.Absent != measure.GPUUnreadable {
				t.Fatalf("%+v", p)
			}
		}
		s := r.state()
		r.stop()
		if calls := r.calls.Load() - before; calls != 1 || s.Readable || s.Watts != nil || time.Since(began) > 17*time.Second {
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
			if p, _ := r.request(t, 1, power.Phase, 0); (p.Request == nil) != lost || r.state().Readable == lost {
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
	}{"another waits": {2, 5 * time.Second, false}, "but not for ever": {2, 100 * ms, true}, "and none for itself": {1, 5 * time.Second, true}} {
		synctest.Test(t, func(t *testing.T) {
			r := healthy(t, sim.Datacenter)
			var first power.Observation
			var running sync.WaitGroup
			running.Go(func() { _, first = r.request(t, 1, power.Phase, 0) })
			time.Sleep(10 * ms)
			_, second := r.request(t, c.owner, power.Phase, c.patience)
			if running.Wait(); first.Overlapped != c.overlap || second.Overlapped != c.overlap {
				t.Errorf("%s: overlapped %v and %v", name, first.Overlapped, second.Overlapped)
			}
		})
	}
}

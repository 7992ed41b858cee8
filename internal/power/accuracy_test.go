package power_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"elanad/internal/measure"
	"elanad/internal/power"
	"elanad/internal/sim"
)

// meanErrors is for prefill, decode and request, over probes at random phases; NaN where most are absent.
func (r rig) meanErrors(t *testing.T, method power.Method) (means [3]float64) {
	const probes, learning = 40, 10
	random := rand.New(rand.NewPCG(4, 2))
	truths := []measure.Joules{truePrefill, trueDecode, truePrefill + trueDecode}
	var present [3]float64
	for n := range learning + probes {
		time.Sleep(2*time.Second + time.Duration(random.Int64N(int64(time.Second))))
		p, _ := r.request(t, 1, method, 0)
		for i, e := range []*measure.Estimate{p.Prefill, p.Decode, p.Request} {
			if e == nil || n < learning {
				continue
			}
			means[i] += off(e, truths[i])
			present[i]++
			miss := off(e, truths[i])
			if method == power.Phase && miss > 0.02 && miss > 2*float64(e.Uncertainty/truths[i]) {
				t.Errorf("probe %d, figure %d: %+v is far outside its uncertainty of %v", n, i, *e, truths[i])
			}
		}
	}
	for i := range means {
		means[i] /= present[i]
		if present[i] > 0 && present[i] < probes {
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
		{"late samples", lateCard, power.Phase, power.Samples, [3]float64{0.02, 0.005, 0.005}},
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
				row := fmt.Sprintf("J/prompt %.1f%%, J/token %.1f%%, J/request %.1f%%",
					100*means[0], 100*means[1], 100*means[2])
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
			p := r.probe(t)
			if p.Request == nil || math.Abs(r.state().Sensor.Period/period.Seconds()-1) > 0.05 {
				t.Errorf("period %v: learned %v, %+v", period, r.state().Sensor.Period, p)
			}
		})
	}
}

// A sensor with no noise shows its period only under load, so the first probes meet it unknown.
func TestAnyFigureThatIsGivenIsRight(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 9))
	for _, period := range []time.Duration{20 * ms, 100 * ms, 300 * ms, 500 * ms} {
		for trial := range 8 {
			synctest.Test(t, func(t *testing.T) {
				time.Sleep(time.Duration(random.Int64N(int64(time.Second))))
				r := healthy(t, sim.Sensors{
					Counter: trial%2 == 0, Period: period, InstantWindow: period, Noise: float64(trial/2%2) / 200,
				})
				for probe := range 5 {
					time.Sleep(time.Second + time.Duration(random.Int64N(int64(time.Second))))
					p := r.probe(t)
					wrong := off(p.Request, truePrefill+trueDecode) > 0.02 || off(p.Prefill, truePrefill) > 0.12
					if wrong || p.Request == nil && probe >= 3 {
						t.Fatalf("period %v, trial %d, probe %d: %+v, %+v, %s; %+v",
							period, trial, probe, p.Prefill, p.Request, p.Absent, r.state().Sensor)
					}
				}
			})
		}
	}
}

func TestAbsurdSamplesAreLeftOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, &faulty{GPU: sim.NewGPU(sim.Datacenter), spikeEvery: 300 * ms}, power.Options{})
		right := 0
		for range 10 {
			time.Sleep(2130 * ms)
			if off(r.probe(t).Request, truePrefill+trueDecode) < 0.03 {
				right++
			}
		}
		// A spike in the very last sample has no neighbour to bridge it from.
		if right < 8 || r.state().Rejected == 0 {
			t.Errorf("%d of 10 are right, with %d readings rejected", right, r.state().Rejected)
		}
	})
}

func TestIdlePowerIsKeptAndHoldsNoEarlierRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := healthy(t, sim.Datacenter)
		var running sync.WaitGroup
		running.Go(func() { r.probe(t) })
		time.Sleep(750 * ms) // the second window opens while the first one's request runs
		r.probe(t)
		running.Wait()
		if idle := r.state().IdleWatts; idle == nil || math.Abs(float64(*idle/sim.IdleWatts-1)) > 0.01 {
			t.Errorf("idle power is %v, want %v", idle, sim.IdleWatts)
		}
	})
}

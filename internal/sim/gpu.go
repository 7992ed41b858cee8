// Package sim is a simulated model server and the GPU under it, for the demo and for tests.
package sim

import (
	"math"
	"slices"
	"sync"
	"time"

	"elanad/internal/measure"
	"elanad/internal/power"
)

// What the simulated GPU draws.
const (
	IdleWatts    measure.Watts = 90
	DecodeWatts  measure.Watts = 320
	PrefillWatts measure.Watts = 580
)

const (
	samplePeriod = 20 * time.Millisecond
	samplesKept  = 120
	history      = 10 * time.Second
)

// Sensors describes which readings a card offers, and their faults.
type Sensors struct {
	Samples, Counter bool
	// Period is how often the counter and the power readings change.
	Period time.Duration
	// InstantWindow and AverageWindow are what those readings average over; 0 if not offered.
	InstantWindow, AverageWindow time.Duration
	// Lag is how late the power readings follow the true power.
	Lag time.Duration
	// Noise is the largest relative error of a power reading.
	Noise float64
}

// Datacenter is a card like an H100.
var Datacenter = Sensors{
	Samples: true, Counter: true, Period: 100 * time.Millisecond,
	InstantWindow: 25 * time.Millisecond, AverageWindow: time.Second, Noise: 0.01,
}

type step struct {
	at     time.Time
	watts  measure.Watts
	joules measure.Joules
}

// GPU shows a true power curve through imperfect sensors. It is both a power.Driver and its one device.
type GPU struct {
	sensors Sensors
	mu      sync.Mutex
	steps   []step
}

// NewGPU returns an idle card.
func NewGPU(sensors Sensors) *GPU {
	return &GPU{sensors: sensors, steps: []step{{at: time.Now().Add(-history), watts: IdleWatts}}}
}

// Draw sets the true power from now on.
func (g *GPU) Draw(watts measure.Watts) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	last := g.steps[len(g.steps)-1]
	if watts == last.watts {
		return
	}
	g.steps = append(g.steps, step{now, watts, last.joules + last.watts.Over(now.Sub(last.at).Seconds())})
	for now.Sub(g.steps[1].at) > history {
		g.steps = g.steps[1:]
	}
}

func (g *GPU) joulesAt(t time.Time) measure.Joules {
	g.mu.Lock()
	defer g.mu.Unlock()
	after, _ := slices.BinarySearchFunc(g.steps, t, func(s step, t time.Time) int { return s.at.Compare(t) })
	s := g.steps[max(0, after-1)]
	return s.joules + s.watts.Over(t.Sub(s.at).Seconds())
}

func (g *GPU) reading(end time.Time, window time.Duration) (measure.Watts, error) {
	if window == 0 {
		return 0, power.ErrUnsupported
	}
	// The noise depends on the time alone, so a reading stays the same until the sensor's next update.
	noise := 1 + g.sensors.Noise*math.Sin(float64(end.UnixMilli()%1e6)*12.9898)
	end = end.Add(-g.sensors.Lag)
	return (g.joulesAt(end) - g.joulesAt(end.Add(-window))).Per(window.Seconds()) * measure.Watts(noise), nil
}

func (g *GPU) lastUpdate() time.Time { return time.Now().Truncate(g.sensors.Period) }

// Name implements power.Driver.
func (*GPU) Name() string { return "simulation" }

// Devices implements power.Driver.
func (g *GPU) Devices() ([]power.Device, error) { return []power.Device{g}, nil }

// Close implements power.Driver.
func (*GPU) Close() {}

// Open implements power.Device.
func (*GPU) Open() (power.Info, error) {
	return power.Info{
		UUID: "GPU-simulated", Model: "Simulated GPU", DriverVersion: "simulated", Aliases: []string{"0"},
	}, nil
}

// Samples implements power.Device.
func (g *GPU) Samples(after time.Time) (samples []power.Sample, err error) {
	if !g.sensors.Samples {
		return nil, power.ErrUnsupported
	}
	newest := time.Now().Truncate(samplePeriod)
	for age := samplesKept - 1; age >= 0; age-- {
		if at := newest.Add(-time.Duration(age) * samplePeriod); at.After(after) {
			watts, _ := g.reading(at, samplePeriod)
			samples = append(samples, power.Sample{At: at, Watts: watts})
		}
	}
	return samples, nil
}

// Energy implements power.Device.
func (g *GPU) Energy() (measure.Joules, error) {
	if !g.sensors.Counter {
		return 0, power.ErrUnsupported
	}
	// Rounded as NVML rounds, which also hides the last bits that a new step changes.
	return measure.Joules(math.Round(float64(g.joulesAt(g.lastUpdate()))*1e3) / 1e3), nil
}

// Instant implements power.Device.
func (g *GPU) Instant() (measure.Watts, error) {
	return g.reading(g.lastUpdate(), g.sensors.InstantWindow)
}

// Average implements power.Device.
func (g *GPU) Average() (measure.Watts, error) {
	return g.reading(g.lastUpdate(), g.sensors.AverageWindow)
}

// Status implements power.Device.
func (g *GPU) Status() power.Status {
	watts, _ := g.reading(time.Now(), history/2)
	return power.Status{
		PowerLimit: new(measure.Watts(700)), SMClockHertz: new(1.98e9), MemoryBytes: new(64e9),
		Celsius: new(math.Round(30 + float64(watts)/10)), Throttled: new([]string),
	}
}

package power

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"elanad/internal/measure"
	"elanad/internal/wait"
)

const (
	fastTest = 1100 * time.Millisecond // two updates of the slowest sensor
	slowTest = 600 * time.Millisecond
	testPoll = 4 * time.Millisecond
	// widestSpacing is the slowest that samples may come and still beat the other sensors.
	widestSpacing = 0.03
	// testSlack is how far a sound counter may be from the power readings during the self-test.
	testSlack = 0.12
)

// chooseSensor finds the best sensor that the device has. Source is "" if it has none.
func (g *GPU) chooseSensor(ctx context.Context) Sensor {
	sensor := Sensor{Source: g.options.Sensor, CounterVerdict: Untested}
	if sensor.Source != "" {
		return sensor
	}
	if period := g.testSamples(); period > 0 {
		sensor.Source = Samples
		sensor.Period = period
		return sensor
	}
	offered := []Source{Average}
	if g.options.FastReads {
		offered = []Source{Counter, Instant, Average}
	}
	polls := g.pollFor(ctx, fastTest, offered)
	for _, source := range []Source{Average, Instant} {
		if len(polls[source]) > 0 {
			sensor.Source = source
			sensor.Period, _ = polls[source].period()
		}
	}
	if !g.options.FastReads {
		return sensor
	}
	sensor.CounterVerdict = g.testCounter(ctx, polls, &sensor)
	if sensor.CounterVerdict == Agrees {
		if sensor.Source == Instant { // an average trails too far to check one short window
			sensor.witness = Instant
		}
		sensor.Source = Counter
		sensor.Period, _ = polls[Counter].period()
	}
	return sensor
}

// testSamples returns the spacing of the driver's samples, or 0 if they are missing, absurd, sparse or stale.
func (g *GPU) testSamples() float64 {
	for range 3 { // a passing NOT_SUPPORTED is ordinary
		g.drained = time.Time{}
		samples, err := g.drain()
		if err != nil || len(samples) == 0 {
			continue
		}
		period := spacing(samples)
		rejected := len(slices.DeleteFunc(slices.Clone(samples), func(s timedSample) bool { return !s.rejected }))
		_, slower := repeated(samples)
		stale := g.now()-samples[len(samples)-1].at > 0.2
		if slower || stale || rejected > len(samples)/2 || period > widestSpacing {
			return 0
		}
		return period
	}
	return 0
}

func (g *GPU) pollFor(ctx context.Context, length time.Duration, sources []Source) map[Source]recording {
	polls := map[Source]recording{}
	end := time.Now().Add(length)
	for time.Now().Before(end) && wait.For(ctx, testPoll) {
		for _, source := range sources {
			if p, err := g.poll(source); err == nil {
				polls[source] = p.addTo(polls[source])
			}
		}
		g.update(func() {}) // still alive
	}
	return polls
}

// testCounter compares the counter with the chosen power reading, first under fast reads and,
// if they disagree, under slow ones: a counter that only the fast reads spoil is lossy.
func (g *GPU) testCounter(ctx context.Context, polls map[Source]recording, reference *Sensor) Verdict {
	counts := polls[Counter]
	if len(counts) == 0 {
		return NoCounter
	}
	period, _ := counts.period()
	counted, _ := counts.counterReadings(cmp.Or(period, usualPeriod), g.ceiling())
	if reference.Source == "" {
		if len(counted) == 0 {
			return Disagrees
		}
		return Agrees // it is all there is, as with RAPL
	}
	power, _ := polls[reference.Source].powerReadings(reference.period())
	if len(counted) > 0 {
		from, to := counted[0].Start, counted[len(counted)-1].End
		ratio := float64(meanPower(counted, from, to) / meanPower(power, from, to))
		if math.Abs(ratio-1) <= testSlack && rises(counts) {
			return Agrees
		}
	}
	watts := meanPower(power, math.Inf(-1), math.Inf(1))
	first, last := counts[0], counts[len(counts)-1]
	keptFast := measure.Joules(last.value-first.value).Per(last.last-first.first) / watts
	wait.For(ctx, slowTest)
	g.update(func() {})
	later, err := g.poll(Counter)
	keptSlow := measure.Joules(later.value-last.value).Per(later.ended-last.last) / watts
	if err == nil && keptFast < 1-testSlack && keptSlow > keptFast+0.25 {
		return Lossy
	}
	return Disagrees
}

func rises(counts recording) bool {
	for i := 1; i < len(counts); i++ {
		if counts[i].value < counts[i-1].value {
			return false
		}
	}
	return true
}

package power

import (
	"cmp"
	"context"
	"errors"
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

// findSensors tests what the device offers. It also returns the power seen meanwhile, if any.
func (g *GPU) findSensors(ctx context.Context) (found sensors, power *measure.Watts) {
	found.polled.CounterVerdict = Untested
	switch g.options.Sensor {
	case Samples:
		found.sampled.Source = Samples
		return found, nil
	case Counter, Instant, Average:
		found.polled.Source = g.options.Sensor
		found.lastPolled = true
		return found, nil
	}
	if samples := g.soundSamples(); len(samples) > 0 {
		found.sampled.Source = Samples
		period := spacing(samples)
		newest := samples[len(samples)-1].at
		if period > 0 && period <= widestSpacing && g.now()-newest <= staleSample {
			found.sampled.Period = period
			found.polled = g.reserveSensor()
			return found, known(meanPower(sampleReadings(samples, period), newest-staleSample, newest))
		}
		found.sparseUntil = time.Now().Add(sparseMemory)
	}
	found.polled, power = g.testPolled(ctx)
	found.lastPolled = found.polled.Source != ""
	return found, power
}

func known(watts measure.Watts) *measure.Watts {
	if math.IsNaN(float64(watts)) {
		return nil
	}
	return &watts
}

// soundSamples returns the driver's samples, unless they are mostly absurd or only repeat a slower sensor.
func (g *GPU) soundSamples() []timedSample {
	for range 3 { // a passing NOT_SUPPORTED is ordinary
		g.drained = time.Time{}
		samples, err := g.drain()
		if err != nil || len(samples) == 0 {
			continue
		}
		rejected := len(slices.DeleteFunc(slices.Clone(samples), func(s timedSample) bool { return !s.rejected }))
		if _, slower := repeated(samples); slower || rejected > len(samples)/2 {
			return nil
		}
		return samples
	}
	return nil
}

// reserveSensor is what to poll should good samples thin out. It spares the card the fast reads of a test
// that may never be needed, so the counter is checked when it is first used.
func (g *GPU) reserveSensor() Sensor {
	answers := func(source Source) bool {
		if !slices.Contains(g.options.polledSources(), source) {
			return false
		}
		_, err := g.poll(source)
		if err != nil {
			_, err = g.poll(source)
		}
		return err == nil
	}
	sensor := Sensor{CounterVerdict: Untested}
	switch {
	case answers(Instant):
		sensor.Source = Instant
		if answers(Counter) {
			sensor.Source = Counter
			sensor.witness = Instant
		}
	case answers(Average):
		sensor.Source = Average
	}
	return sensor
}

// testPolled finds the best sensor that has to be polled. Source is "" if the device has none.
func (g *GPU) testPolled(ctx context.Context) (sensor Sensor, power *measure.Watts) {
	sensor.CounterVerdict = Untested
	polls := g.pollFor(ctx, fastTest, g.options.polledSources())
	for _, source := range []Source{Average, Instant} {
		if len(polls[source]) > 0 {
			sensor.Source = source
			sensor.Period, _ = polls[source].period()
			readings, _ := polls[source].powerReadings(sensor.period())
			power = known(meanPower(readings, math.Inf(-1), math.Inf(1)))
		}
	}
	if !g.options.FastReads {
		return sensor, power
	}
	sensor.CounterVerdict = g.testCounter(ctx, polls, &sensor)
	if sensor.CounterVerdict == Agrees {
		if sensor.Source == Instant { // an average trails too far to check one short window
			sensor.witness = Instant
		}
		sensor.Source = Counter
		sensor.Period, _ = polls[Counter].period()
	}
	return sensor, power
}

// lacksPower reports whether the device says of every power reading that it has none, and not that one failed.
func (g *GPU) lacksPower() bool {
	for _, source := range g.options.polledSources() {
		if _, err := g.poll(source); !errors.Is(err, ErrUnsupported) {
			return false
		}
	}
	return true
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
	counted, _ := counts.counterReadings(cmp.Or(period, usualPeriod), g.bounds())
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

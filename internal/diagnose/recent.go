package diagnose

import (
	"math"
	"slices"

	"elanad/internal/measure"
)

const samplesKept = 40

// Recent is one probe's recent results. The zero value has none. It is not for several goroutines at once.
type Recent struct {
	model   string
	samples []sample
}

// follow forgets the results of another model.
func (recent *Recent) follow(model string) {
	if model != recent.model {
		*recent = Recent{model: model}
	}
}

func (recent *Recent) add(s sample) {
	if len(recent.samples) == samplesKept {
		recent.samples = slices.Delete(recent.samples, 0, 1)
	}
	recent.samples = append(recent.samples, s)
}

func (recent *Recent) values(of quantity) (known []float64) {
	for i := range recent.samples {
		if s := &recent.samples[i]; s.has(of) {
			known = append(known, s.orZero(of))
		}
	}
	return known
}

// usual has the median of each quantity.
func (recent *Recent) usual() sample {
	usual := unknownSample()
	for of := range quantityCount {
		usual.set(of, lowMedian(recent.values(of)))
	}
	return usual
}

// outliers finds the figures that lie far outside the recent ones. It leaves out TTLT, which follows the output.
func (recent *Recent) outliers(now sample) (slow slowness) {
	if recent.farBelow(ttft, now.orZero(ttft), 0.020) {
		slow.add(measure.TTFT)
	}
	if recent.farBelow(tpot, now.orZero(tpot), 0.002) {
		slow.add(measure.TPOT)
	}
	return slow
}

// farBelow reports whether the value is over the median by six standard deviations, by half, and by the least given.
func (recent *Recent) farBelow(of quantity, value, least float64) bool {
	// madToSigma turns the median absolute deviation of a normal distribution into its standard deviation.
	const enough, madToSigma = 10, 1.4826
	values := recent.values(of)
	if len(values) < enough {
		return false
	}
	middle := *lowMedian(values)
	for i := range values {
		values[i] = math.Abs(values[i] - middle)
	}
	sigma := madToSigma * *lowMedian(values)
	return value > middle+max(6*sigma, middle/2, least)
}

// lowMedian is the lower of two middle values, and nil of none. With their mean, as in measure.Quantile,
// one slow probe among the first two would move the usual halfway.
func lowMedian(values []float64) *float64 {
	if len(values) == 0 {
		return nil
	}
	sorted := slices.Sorted(slices.Values(values))
	return &sorted[(len(sorted)-1)/2]
}

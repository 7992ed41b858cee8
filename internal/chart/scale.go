package chart

import "math"

// maxTicks ends the search for ticks where a damaged value has made an axis infinite.
const maxTicks = 40

// scale maps values to shares of an axis.
type scale struct {
	low, high float64
	log       bool
	ticks     []float64
}

func newScale(axis Axis, values []float64, headroom float64) scale {
	s := scale{low: math.Inf(1), high: math.Inf(-1), log: axis.Log, ticks: axis.Ticks}
	for _, v := range values {
		if !math.IsNaN(v) {
			s.low = min(s.low, v)
			s.high = max(s.high, v)
		}
	}
	if s.log {
		s.low /= 1.15
		s.high *= 1.15
		if s.ticks == nil {
			s.ticks = logTicks(s.low, s.high)
		}
		return s
	}
	if !axis.Tight {
		s.low = min(s.low, 0)
		s.high *= headroom
	}
	if !(s.high > s.low) {
		s.low = min(s.low, 0)
		s.high = max(2*s.high, s.low+1)
	}
	step := roundStep((s.high - s.low) / 5)
	if !axis.Tight {
		s.high = math.Ceil(s.high/step-1e-9) * step
	}
	if s.ticks == nil {
		s.ticks = linearTicks(s.low, s.high, step)
	}
	return s
}

func linearTicks(low, high, step float64) (ticks []float64) {
	for k := math.Ceil(low / step); k*step <= high+step/1e6 && len(ticks) < maxTicks; k++ {
		ticks = append(ticks, k*step+0) // adding 0 turns -0 into 0
	}
	return ticks
}

// roundStep is the least of 1, 2 and 5 times a power of ten that is not below the given step.
func roundStep(least float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*unit >= least {
			return factor * unit
		}
	}
	return 10 * unit
}

func logTicks(low, high float64) (ticks []float64) {
	factors := []float64{1, 1.5, 2, 3, 5, 7}
	switch span := high / low; {
	case span > 100:
		factors = []float64{1}
	case span > 6:
		factors = []float64{1, 2, 5}
	}
	first := math.Pow(10, math.Floor(math.Log10(low)))
	for unit := first; unit > 0 && unit <= min(high, math.MaxFloat64); unit *= 10 {
		for _, factor := range factors {
			if tick := factor * unit; tick >= low && tick <= high {
				ticks = append(ticks, tick)
			}
		}
	}
	return ticks
}

func (s scale) share(value float64) float64 {
	if s.log {
		return math.Log(value/s.low) / math.Log(s.high/s.low)
	}
	return (value - s.low) / (s.high - s.low)
}

package workload

import (
	"math"
	"math/rand/v2"
)

// Range is a number of tokens, drawn anew for each request: evenly from Min to Max,
// or if it is Lognormal, with Min as the median and Max as the p99.
type Range struct {
	Min, Max  int
	Lognormal bool
}

// farthest is where a lognormal length is cut off, in standard deviations. That cuts 3 draws in 100,000,
// which could be hundreds of times the p99.
const farthest = 4

// Exactly is the range of one number.
func Exactly(n int) Range { return Range{Min: n, Max: n} }

// sigma is the standard deviation of a lognormal length's logarithm.
func (r Range) sigma() float64 {
	p99 := math.Sqrt2 * math.Erfinv(2*0.99-1) // in standard deviations
	return math.Log(float64(r.Max)/float64(r.Min)) / p99
}

func (r Range) draw(random *rand.Rand) int {
	if !r.Lognormal {
		return r.Min + random.IntN(r.Max-r.Min+1)
	}
	tokens := float64(r.Min) * math.Exp(r.sigma()*min(random.NormFloat64(), farthest))
	return int(math.Round(min(max(tokens, 1), MaxTokens)))
}

// Mean is that of the lengths that are drawn, and so allows for the cut.
func (r Range) Mean() float64 {
	if !r.Lognormal {
		return float64(r.Min+r.Max) / 2
	}
	shareBelow := func(deviations float64) float64 { return math.Erfc(-deviations/math.Sqrt2) / 2 }
	median := float64(r.Min)
	sigma := r.sigma()
	cut := min(farthest, math.Log(MaxTokens/median)/sigma)
	uncut := math.Exp(sigma*sigma/2) * shareBelow(cut-sigma)
	atCut := math.Exp(sigma*cut) * shareBelow(-cut)
	return median * (uncut + atCut)
}

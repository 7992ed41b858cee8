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

// Exactly is the range of one number.
func Exactly(n int) Range { return Range{Min: n, Max: n} }

// sigma is the standard deviation of a lognormal length's logarithm.
func (r Range) sigma() float64 {
	p99 := math.Sqrt2 * math.Erfinv(2*0.99-1) // in standard deviations
	return math.Log(float64(r.Max)/float64(r.Min)) / p99
}

func (r Range) draw(random *rand.Rand) int {
	// farthest cuts off 3 draws in 100,000, which could be hundreds of times the p99.
	const farthest = 4
	if !r.Lognormal {
		return r.Min + random.IntN(r.Max-r.Min+1)
	}
	tokens := float64(r.Min) * math.Exp(r.sigma()*min(random.NormFloat64(), farthest))
	return int(math.Round(min(max(tokens, 1), MaxTokens)))
}

// Mean is that of the lengths that are drawn.
func (r Range) Mean() float64 {
	if r.Lognormal {
		return float64(r.Min) * math.Exp(r.sigma()*r.sigma()/2)
	}
	return float64(r.Min+r.Max) / 2
}

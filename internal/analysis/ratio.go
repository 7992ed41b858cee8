package analysis

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// ratio is after over before, with Welch's standard error and degrees of freedom.
type ratio struct{ value, noise, freedom float64 }

func ratioOf(before, after estimate) *ratio {
	if min(before.blocks, after.blocks) < fewestBlocks {
		return nil
	}
	r := ratio{value: after.value / before.value, freedom: 1}
	a := math.Pow(r.value*before.noise/before.value, 2)
	b := math.Pow(after.noise/before.value, 2)
	r.noise = math.Sqrt(a + b)
	if r.noise > 0 {
		r.freedom = (a + b) * (a + b) / (a*a/float64(before.blocks-1) + b*b/float64(after.blocks-1))
	}
	if !(r.freedom >= 1) || math.IsInf(r.freedom+r.noise, 0) { // figures that no run gives
		return nil
	}
	return &r
}

// bounds are the changes that the true one is below, and above, with the given chance each.
func (r *ratio) bounds(chance float64) (low, high float64) {
	t := math.Sqrt(r.freedom * (1/mathext.InvRegIncBeta(r.freedom/2, 0.5, 2*chance) - 1)) // Student's quantile
	return max(r.value-t*r.noise, 0) - 1, r.value + t*r.noise - 1
}

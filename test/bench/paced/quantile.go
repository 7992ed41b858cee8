//go:build linux

package paced

import (
	"math"
	"slices"
)

// Quantile is the value of the nearest rank, and NaN of none. It is not elanad's own, whose figures it checks.
func Quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	return slices.Sorted(slices.Values(values))[int(math.Round(q*float64(len(values)-1)))]
}

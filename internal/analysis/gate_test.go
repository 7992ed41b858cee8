//go:build !race

// The gate's simulation has one goroutine, and takes seven times as long under the race detector.

package analysis

import (
	"math/rand/v2"
	"testing"

	"elanad/test/harness"
)

// TestTheGate prints, with -v, the table in docs/benchmarking.md.
func TestTheGate(t *testing.T) {
	const pairs = 300
	for _, c := range []struct{ noise, slowdown, failing, least, most float64 }{
		{0.05, 0, 0, 0, 0.01}, {0.15, 0, 0, 0, 0.01}, {0.3, 0, 0, 0, 0.02},
		{0.05, 0.2, 0, 0.97, 1}, {0.15, 0.2, 0, 0.85, 1}, {0.3, 0.2, 0, 0.2, 1}, {0.05, 0, 0.3, 0.97, 1},
	} {
		random := rand.New(rand.NewPCG(7, 7))
		tripped := 0.0
		for range pairs {
			comparison, err := Compare(noisyRun(random, c.noise, 0, 0),
				noisyRun(random, c.noise, c.slowdown, c.failing))
			harness.Must(t, err)
			if regressed, untold := comparison.Gate(0.1); regressed+untold > 0 {
				tripped++
			}
		}
		t.Logf("noise %v, slowdown %v, failing %v: tripped on %v of %d pairs",
			c.noise, c.slowdown, c.failing, tripped, pairs)
		if tripped < c.least*pairs || tripped > c.most*pairs {
			t.Errorf("want a share from %v to %v", c.least, c.most)
		}
	}
}

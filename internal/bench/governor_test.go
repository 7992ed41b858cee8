package bench

import (
	"slices"
	"testing"
)

func TestThreadsFollowTheLoad(t *testing.T) {
	for name, c := range map[string]struct {
		cores []float64
		want  []int
	}{
		"a light load":      {[]float64{0.5, 0, 0, 0}, []int{1, 1, 1, 1}},
		"a heavy one":       {[]float64{0.7, 1.3, 2.5, 6}, []int{2, 4, 6, 6}},
		"a peak":            {[]float64{0.7, 0.4, 0.4, 0.4}, []int{2, 2, 2, 1}},
		"too much for half": {[]float64{0.7, 0.4, 0.4, 0.7, 0.4}, []int{2, 2, 2, 2, 2}},
		"waves":             {[]float64{1, 0, 0, 0, 1, 0, 0, 0, 1}, []int{2, 2, 2, 1, 2, 2, 2, 2, 2}},
	} {
		threads := threadCount{now: 1, most: 6, patience: 3}
		var got []int
		for _, cores := range c.cores {
			threads.after(cores)
			got = append(got, threads.now)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: %v threads, want %v", name, got, c.want)
		}
	}
}

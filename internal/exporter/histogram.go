package exporter

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"elanad/internal/measure"
)

// distribution is a per-probe histogram, by load.
type distribution struct {
	name, help string
	edges      []float64
}

// chunkGap is no figure, since a request has many.
var chunkGap = &distribution{"elana_chunk_gap_seconds", "Time between token-bearing chunks.", rootTwoSteps(-11, 4)}

var distributions = func() map[*measure.Figure]*distribution {
	all := map[*measure.Figure]*distribution{}
	for _, f := range measure.Figures {
		all[f] = &distribution{name: f.Metric(), help: f.Help, edges: rootTwoSteps(f.Buckets[0], f.Buckets[1])}
	}
	return all
}()

// rootTwoSteps runs from one power of two to another, each edge rounded to three digits.
func rootTwoSteps(from, to int) (edges []float64) {
	for half := 2 * from; half <= 2*to; half++ {
		edge, _ := strconv.ParseFloat(strconv.FormatFloat(math.Exp2(float64(half)/2), 'g', 3, 64), 64)
		edges = append(edges, edge)
	}
	return edges
}

// histogram makes an SLO's threshold, if above 0, one more classic edge.
func (d *distribution) histogram(labels prometheus.Labels, threshold float64) prometheus.Histogram {
	edges := d.edges
	if at, has := slices.BinarySearch(edges, threshold); threshold > 0 && !has {
		edges = slices.Insert(slices.Clone(edges), at, threshold)
	}
	return prometheus.NewHistogram(prometheus.HistogramOpts{
		Name:        d.name,
		Help:        d.help,
		ConstLabels: labels,
		Buckets:     edges,

		NativeHistogramBucketFactor:     1.05,
		NativeHistogramMaxBucketNumber:  200,
		NativeHistogramMinResetDuration: 24 * time.Hour,
	})
}

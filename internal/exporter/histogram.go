package exporter

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"elanad/internal/measure"
)

// finestSchema is that of the native buckets, until there are too many of them.
const finestSchema = 4

func histograms(name, help string, from, to int) *family {
	return &family{
		kind: dto.MetricType_HISTOGRAM, name: name, help: help, labels: []string{"load"}, edges: rootTwoSteps(from, to),
	}
}

// chunkGap is no figure, since a request has many.
var chunkGap = histograms("elana_chunk_gap_seconds", "Time between token-bearing chunks.", -11, 4)

var distributions = func() map[*measure.Figure]*family {
	all := map[*measure.Figure]*family{}
	for _, f := range measure.Figures {
		all[f] = histograms(f.Metric(), f.Help, f.Buckets[0], f.Buckets[1])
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

// histogram is a histogram as it was at one moment. It never changes, so that scrapes can share it.
type histogram struct {
	// live counts the native buckets. The classic ones are counted here, in a quarter of the memory.
	live       prometheus.Histogram
	edges      []float64
	cumulative []uint64
	count      uint64
	sum        float64
	// coarse says that live has too many buckets for finestSchema, and so will reset itself at some time.
	coarse bool
	// native is set only in the snapshot of a scrape that shows it.
	native *dto.Histogram
}

// newHistogram makes an SLO's threshold, if above 0, one more classic edge.
func newHistogram(f *family, threshold float64) *histogram {
	edges := f.edges
	if at, has := slices.BinarySearch(edges, threshold); threshold > 0 && !has {
		edges = slices.Insert(slices.Clone(edges), at, threshold)
	}
	live := prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: f.name,

		NativeHistogramBucketFactor:     1.05,
		NativeHistogramMaxBucketNumber:  200,
		NativeHistogramMinResetDuration: 24 * time.Hour,
		NativeHistogramMaxExemplars:     -1,
	})
	return &histogram{live: live, edges: edges, cumulative: make([]uint64, len(edges))}
}

// with observes the values, and returns the histogram as it then is, and its native part.
func (h histogram) with(values ...float64) (*histogram, *dto.Histogram) {
	for _, value := range values {
		h.live.Observe(value)
	}
	var metric dto.Metric
	_ = h.live.Write(&metric) // a histogram's never fails
	native := metric.GetHistogram()
	if count := native.GetSampleCount(); count < h.count+uint64(len(values)) { // it was reset, and holds only the last
		h.cumulative = make([]uint64, len(h.edges))
		values = values[len(values)-int(count):]
	} else if len(values) > 0 {
		h.cumulative = slices.Clone(h.cumulative)
	}
	for _, value := range values {
		for i := len(h.edges) - 1; i >= 0 && value <= h.edges[i]; i-- {
			h.cumulative[i]++
		}
	}
	h.count = native.GetSampleCount()
	h.sum = native.GetSampleSum()
	h.coarse = native.GetSchema() < finestSchema
	return &h, native
}

// takeMessage completes the native part with the classic buckets, and lets go of it.
func (h *histogram) takeMessage() *dto.Histogram {
	message := h.native
	h.native = nil
	buckets := make([]dto.Bucket, len(h.edges))
	message.Bucket = make([]*dto.Bucket, len(h.edges))
	for i := range buckets {
		buckets[i].UpperBound = &h.edges[i]
		buckets[i].CumulativeCount = &h.cumulative[i]
		message.Bucket[i] = &buckets[i]
	}
	return message
}

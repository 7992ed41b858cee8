package exporter

import (
	"math"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	"elanad/internal/measure"
	"elanad/test/harness"
)

// The library's own histogram with both kinds of bucket is the reference, through each way in which it resets.
func TestAHistogramIsThatOfTheLibrary(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dice := rand.New(rand.NewPCG(1, 2))
		spread := func(count int, octaves float64) (values []float64) {
			for range count {
				values = append(values, math.Exp2(-octaves*dice.Float64()))
			}
			return values
		}
		set := &seriesSet{}
		set.distribute(chunkGap, measure.Idle, 0.123)
		edges := set.series[0].histogram.edges
		reference := prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "reference", Buckets: edges, NativeHistogramBucketFactor: 1.05,
			NativeHistogramMaxBucketNumber: 200, NativeHistogramMinResetDuration: 24 * time.Hour,
		})
		var observed uint64
		for _, step := range []struct {
			name   string
			values []float64
			then   time.Duration
			resets bool
		}{
			{name: "the edges", values: edges},
			{name: "beyond them", values: []float64{0, -1, 1e-30, 1e9}},
			{name: "too many buckets", values: spread(1000, 20), then: time.Hour},
			{name: "the timer", then: 24 * time.Hour, resets: true},
			{name: "after the timer", values: spread(50, 2), then: 25 * time.Hour},
			{name: "too many, a day later", values: spread(400, 20), resets: true},
			{name: "after that", values: spread(50, 2)},
		} {
			if len(step.values) > 0 {
				set.distribute(chunkGap, measure.Idle, 0, step.values...)
			}
			for _, value := range step.values {
				reference.Observe(value)
			}
			time.Sleep(step.then)
			var metric dto.Metric
			harness.Must(t, reference.Write(&metric))
			want := metric.GetHistogram()
			observed += uint64(len(step.values))
			if reset := want.GetSampleCount() < observed; reset != step.resets {
				t.Fatalf("%s: reset is %v", step.name, reset)
			}
			observed = want.GetSampleCount()

			forText := *set.snapshot(false).series[0].histogram
			forText.native = proto.CloneOf(want)
			forText.native.SampleCount = &forText.count
			forText.native.SampleSum = &forText.sum
			for _, got := range []*histogram{&forText, set.snapshot(true).series[0].histogram} {
				if diff := cmp.Diff(want, got.takeMessage(), protocmp.Transform()); diff != "" {
					t.Errorf("%s: %s", step.name, diff)
				}
			}
		}
	})
}

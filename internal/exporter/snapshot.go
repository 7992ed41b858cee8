package exporter

import (
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// snapshot copies the series under the lock, so that a slow scrape neither holds up a probe nor sees half of one.
func (s *seriesSet) snapshot() []prometheus.Metric {
	s.mu.Lock()
	defer s.mu.Unlock()
	naming, identity := s.identity()
	metrics := make([]prometheus.Metric, 0, len(s.values)+len(s.histograms))
	var labels []string
	for one, value := range s.values {
		desc := one.family.descs[naming]
		labels = append(append(labels[:0], one.labels[:one.family.labels]...), identity...)
		metric, err := prometheus.NewConstMetric(desc, one.family.kind, value, labels...)
		if err != nil {
			metric = prometheus.NewInvalidMetric(desc, err)
		}
		metrics = append(metrics, metric)
	}
	for _, h := range s.histograms {
		frozen := &frozenHistogram{desc: h.Desc()}
		frozen.err = h.Write(&frozen.state)
		metrics = append(metrics, frozen)
	}
	return metrics
}

// frozenHistogram is a histogram as it was at one moment.
type frozenHistogram struct {
	desc  *prometheus.Desc
	state dto.Metric
	err   error
}

func (f *frozenHistogram) Desc() *prometheus.Desc { return f.desc }

func (f *frozenHistogram) Write(out *dto.Metric) error {
	out.Label = f.state.GetLabel()
	out.Histogram = f.state.GetHistogram()
	return f.err
}

package exporter

import (
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

func (p *Probe) collect(out chan<- prometheus.Metric) {
	for _, metric := range p.snapshot() {
		out <- metric
	}
}

// snapshot copies the series under the lock, so that a slow scrape neither holds up a probe nor sees half of one.
func (p *Probe) snapshot() []prometheus.Metric {
	p.mu.Lock()
	defer p.mu.Unlock()
	identity := p.identity()
	metrics := make([]prometheus.Metric, 0, len(p.values)+len(p.histograms))
	var labels []string
	for s, value := range p.values {
		desc := s.family.plain
		if p.subject.Pod != "" {
			desc = s.family.ofPod
		}
		labels = append(append(labels[:0], s.labels[:s.family.labels]...), identity...)
		metric, err := prometheus.NewConstMetric(desc, s.family.kind, value, labels...)
		if err != nil {
			metric = prometheus.NewInvalidMetric(desc, err)
		}
		metrics = append(metrics, metric)
	}
	for _, h := range p.histograms {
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
	out.Label, out.Histogram = f.state.GetLabel(), f.state.GetHistogram()
	return f.err
}

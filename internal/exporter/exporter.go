// Package exporter turns records and GPU readings into Prometheus metrics.
package exporter

import (
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"elanad/internal/power"
	"elanad/internal/sink"
)

// Exporter is a sink, and a prometheus.Collector. Collecting calls no server and no driver.
type Exporter struct {
	Version string
	GPUs    func() []power.Snapshot
	Status  func() sink.Status

	mu     sync.Mutex
	series map[*seriesSet]struct{}
}

var (
	buildInfo = prometheus.NewDesc("elana_build_info",
		"The version of elanad. Always 1.", []string{"version", "goversion"}, nil)
	reloadSuccessful = prometheus.NewDesc("elana_config_last_reload_successful",
		"1 if the configuration was valid when last read, else 0.", nil, nil)
	discoveryUp = prometheus.NewDesc("elana_discovery_up",
		"1 while the list of pods is current; 0 while the API server is away and the last list stands.",
		[]string{"probe"}, nil)
	discoveryPods = prometheus.NewDesc("elana_discovery_pods",
		"Ready pods that match the probe's selector.", []string{"probe"}, nil)
)

// Open implements sink.Sink. The subject's counters start at 0.
func (e *Exporter) Open(subject sink.Subject) sink.Feed {
	s := &seriesSet{exporter: e, subject: subject}
	s.reset(subject.Model)
	s.describe(sink.Server{})

	e.mu.Lock()
	defer e.mu.Unlock()
	if e.series == nil {
		e.series = map[*seriesSet]struct{}{}
	}
	e.series[s] = struct{}{}
	return s
}

func (e *Exporter) drop(s *seriesSet) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.series, s)
}

// Describe sends nothing, since the series come and go with the probes.
func (*Exporter) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (e *Exporter) Collect(out chan<- prometheus.Metric) {
	status := e.Status()
	out <- gauge(buildInfo, 1, e.Version, runtime.Version())
	out <- gauge(reloadSuccessful, oneIf(status.ConfigError == ""))
	for _, d := range status.Discoveries {
		out <- gauge(discoveryUp, oneIf(d.Current), d.Probe)
		out <- gauge(discoveryPods, float64(d.Pods), d.Probe)
	}
	for _, gpu := range e.GPUs() {
		collectGPU(out, &gpu)
	}
	e.mu.Lock()
	sets := slices.Collect(maps.Keys(e.series))
	e.mu.Unlock()
	for _, set := range sets {
		for _, metric := range set.snapshot() {
			out <- metric
		}
	}
}

func gauge(desc *prometheus.Desc, value float64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func counter(desc *prometheus.Desc, value float64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.CounterValue, value, labels...)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

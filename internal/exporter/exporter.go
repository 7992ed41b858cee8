// Package exporter turns results and GPU readings into Prometheus metrics.
package exporter

import (
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"elanad/internal/power"
)

// Exporter is a prometheus.Collector. Collecting calls no server and no driver.
type Exporter struct {
	version string
	gpus    func() []power.Snapshot

	mu        sync.Mutex
	probes    map[*Probe]struct{}
	discovery map[string]Discovery
	reloadOK  bool
}

// Discovery is the state of one probe's list of pods.
type Discovery struct {
	Current bool
	Pods    int
}

var (
	buildInfo = prometheus.NewDesc("elana_build_info",
		"The version of elanad. Always 1.", []string{"version", "goversion"}, nil)
	reloadSuccessful = prometheus.NewDesc("elana_config_last_reload_successful",
		"1 if the configuration was valid when last read, else 0.", nil, nil)
	discoveryUp = prometheus.NewDesc("elana_discovery_up",
		"1 while the list of pods is current; 0 while the API server is away and the last list stands.", []string{"probe"}, nil)
	discoveryPods = prometheus.NewDesc("elana_discovery_pods",
		"Ready pods that match the probe's selector.", []string{"probe"}, nil)
)

// New returns an exporter with no probes.
func New(version string, gpus func() []power.Snapshot) *Exporter {
	return &Exporter{version: version, gpus: gpus, probes: map[*Probe]struct{}{}, discovery: map[string]Discovery{}, reloadOK: true}
}

func (e *Exporter) change(apply func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	apply()
}

// SetReloaded records whether the configuration was valid.
func (e *Exporter) SetReloaded(ok bool) { e.change(func() { e.reloadOK = ok }) }

// SetDiscovery records the state of a probe's list of pods.
func (e *Exporter) SetDiscovery(probe string, d Discovery) {
	e.change(func() { e.discovery[probe] = d })
}

// DropDiscovery removes it.
func (e *Exporter) DropDiscovery(probe string) { e.change(func() { delete(e.discovery, probe) }) }

// Describe sends nothing, since the series come and go with the probes.
func (*Exporter) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (e *Exporter) Collect(out chan<- prometheus.Metric) {
	e.mu.Lock()
	probes, discovery, reloadOK := slices.Collect(maps.Keys(e.probes)), maps.Clone(e.discovery), e.reloadOK
	e.mu.Unlock()

	out <- gauge(buildInfo, 1, e.version, runtime.Version())
	out <- gauge(reloadSuccessful, oneIf(reloadOK))
	for name, d := range discovery {
		out <- gauge(discoveryUp, oneIf(d.Current), name)
		out <- gauge(discoveryPods, float64(d.Pods), name)
	}
	for _, gpu := range e.gpus() {
		collectGPU(out, &gpu)
	}
	for _, probe := range probes {
		probe.collect(out)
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

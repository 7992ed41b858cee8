package exporter

import (
	"maps"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"elanad/internal/measure"
	"elanad/internal/sink"
)

type series struct {
	family *family
	labels [4]string
}

func key(f *family, labels []string) series {
	s := series{family: f}
	copy(s.labels[:], labels)
	return s
}

type histogramKey struct {
	distribution *distribution
	load         measure.Load
}

// seriesSet holds one subject's series. A scrape sees all of a tick or none of it.
type seriesSet struct {
	exporter *Exporter
	subject  sink.Subject

	mu         sync.Mutex
	model      string
	values     map[series]float64
	histograms map[histogramKey]prometheus.Histogram
}

// Identified drops the series of another model, or of none.
func (s *seriesSet) Identified(server sink.Server) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if server.Model != s.model {
		s.reset(server.Model)
	}
	s.describe(server)
}

func (s *seriesSet) Ticked(tick *sink.Tick) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stampTick()
	s.spend(float64(tick.SpentPrompt), float64(tick.SpentOutput))
	for _, v := range tick.Verdicts {
		s.add(sloProbes, 1, v.SLO)
		s.add(sloViolations, oneIf(v.Violated), v.SLO)
	}
	for _, change := range tick.Changes {
		s.add(changes, 1, string(change.What))
	}
	if tick.Record == nil {
		s.add(skipped, float64(tick.Skipped), string(tick.Skip))
		return
	}
	s.clear(probeGPU)
	for _, uuid := range tick.GPUs {
		s.set(probeGPU, 1, uuid)
	}
	if len(tick.GPUs) > 0 {
		startAtZero(s, absent, measure.Absences())
	}
	s.observe(tick.Record)
}

func (s *seriesSet) Close() { s.exporter.drop(s) }

func (s *seriesSet) set(f *family, value float64, labels ...string) { s.values[key(f, labels)] = value }
func (s *seriesSet) add(f *family, value float64, labels ...string) {
	s.values[key(f, labels)] += value
}

func (s *seriesSet) clear(f *family) {
	maps.DeleteFunc(s.values, func(one series, _ float64) bool { return one.family == f })
}

// reset creates at 0 every counter that an alert reads, or increase() would miss its first event.
func (s *seriesSet) reset(model string) {
	s.model = model
	s.values = map[series]float64{}
	s.histograms = map[histogramKey]prometheus.Histogram{}
	s.set(interval, s.subject.Interval.Seconds())
	s.set(sloFastPage, oneIf(!s.subject.NoFastPage))
	s.stampTick()
	startAtZero(s, probes, measure.Outcomes)
	startAtZero(s, skipped, sink.Skips)
	startAtZero(s, notes, measure.Notes())
	startAtZero(s, slowProbes, measure.Causes)
	startAtZero(s, changes, measure.Aspects)
	s.spend(0, 0)
	s.resetSLO(measure.AllSLOs)
	for _, t := range s.subject.SLO.Thresholds() {
		s.resetSLO(t.Name)
		s.set(sloThreshold, t.Seconds, t.Name)
	}
	for figure, pinned := range s.subject.References {
		if pinned > 0 {
			s.set(driftReference, driftScale(pinned), figure.Name)
		}
	}
}

// startAtZero leaves alone a series that is there.
func startAtZero[T ~string](s *seriesSet, f *family, labels []T) {
	for _, label := range labels {
		s.add(f, 0, string(label))
	}
}

func (s *seriesSet) resetSLO(name string) {
	s.set(sloProbes, 0, name)
	s.set(sloViolations, 0, name)
	s.set(sloObjective, s.subject.SLO.Objective, name)
}

func (s *seriesSet) stampTick() { s.set(lastTick, float64(time.Now().UnixMilli())/1e3) }

func (s *seriesSet) describe(server sink.Server) {
	s.clear(probeInfo)
	s.set(probeInfo, 1, s.subject.API, server.Kind, server.Version, strconv.FormatBool(s.subject.Simulated))
}

func (s *seriesSet) spend(prompt, output float64) {
	s.add(tokens, prompt, "prompt")
	s.add(tokens, output, "output")
	if price := s.subject.Price; price != nil {
		s.add(spend, price.Of(prompt, output))
	}
}

func (s *seriesSet) observe(r *measure.Record) {
	s.add(probes, 1, string(r.Outcome))
	for _, note := range r.Notes {
		s.add(notes, 1, string(note))
	}
	s.observeTarget(r)
	if !r.Timed() {
		return
	}
	if r.Cause != "" {
		s.add(slowProbes, 1, string(r.Cause))
	}
	if r.EnergyAbsent != "" {
		s.add(absent, 1, string(r.EnergyAbsent))
	}
	for _, figure := range measure.Figures {
		if value := figure.Of(r); value != nil {
			s.observeFigure(figure, *value, r)
		}
	}
	if r.TPOT != nil {
		gaps := s.histogram(chunkGap, r.Load, 0)
		for gap := range r.Trace.Gaps() {
			gaps.Observe(gap)
		}
	}
}

func (s *seriesSet) observeFigure(figure *measure.Figure, value float64, r *measure.Record) {
	s.histogram(distributions[figure], r.Load, s.subject.SLO.Limit(figure)).Observe(value)
	if scaled := driftScale(value); figure.Drift && scaled >= 0 { // a counter cannot fall
		labels := []string{figure.Name, string(r.Load), r.GPU.Model}
		s.add(driftSamples, 1, labels...)
		s.add(driftLog, scaled, labels...)
		s.add(driftSquares, scaled*scaled, labels...)
	}
}

func driftScale(value float64) float64 { return math.Log(value / 1e-6) }

// observeTarget keeps what the record tells of the whole server.
func (s *seriesSet) observeTarget(r *measure.Record) {
	if r.Served.OutputTokens != nil {
		s.add(targetTokens, *r.Served.OutputTokens)
	}
	if r.Served.Joules != nil {
		s.add(targetJoules, float64(*r.Served.Joules))
	}
	delete(s.values, key(targetRunning, nil))
	delete(s.values, key(targetWaiting, nil))
	if r.Before != nil && !r.Before.Late {
		s.set(targetRunning, r.Before.Running)
	}
	if r.Before != nil && !r.Before.Late && !r.Before.NoQueue {
		s.set(targetWaiting, r.Before.Waiting)
	}
}

// identity gives the values of the labels that name the subject.
func (s *seriesSet) identity() (naming, []string) {
	switch {
	case s.subject.Pod != "":
		return byPod, []string{s.subject.Name, s.model, s.subject.Namespace, s.subject.Pod}
	case s.subject.Replica != "":
		return byReplica, []string{s.subject.Name, s.model, s.subject.Replica}
	}
	return byName, []string{s.subject.Name, s.model}
}

func (s *seriesSet) histogram(d *distribution, load measure.Load, threshold float64) prometheus.Histogram {
	at := histogramKey{d, load}
	if s.histograms[at] == nil {
		labels := prometheus.Labels{"load": string(load)}
		naming, identity := s.identity()
		for i, value := range identity {
			labels[identityLabels[naming][i]] = value
		}
		s.histograms[at] = d.histogram(labels, threshold)
	}
	return s.histograms[at]
}

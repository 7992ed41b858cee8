package exporter

import (
	"maps"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"elanad/internal/measure"
)

// Subject is what a set of series is about.
type Subject struct {
	Name, Namespace, Pod string
	API                  string
	Simulated            bool
	Interval             time.Duration
	SLO                  measure.SLO
	NoFastPage           bool
	Price                *measure.Price
	// The pinned references for drift; 0 where there is none.
	ReferenceTTFT, ReferenceTPOT, ReferenceTokenJoules float64
}

// Skip is why a tick gave no result.
type Skip string

// The reasons.
const (
	RetryAfter Skip = "retry_after"
	WarmUp     Skip = "warm_up"
	Missed     Skip = "missed"
)

const ttftSignal, tpotSignal, tokenEnergySignal = "ttft", "tpot", "token_energy"

type series struct {
	family *family
	labels [4]string
}

type loaded struct {
	distribution *distribution
	load         measure.Load
}

// Probe holds one probe's series. A scrape sees all of a result or none of it.
type Probe struct {
	exporter *Exporter
	subject  Subject

	mu         sync.Mutex
	model      string
	values     map[series]float64
	histograms map[loaded]prometheus.Histogram
}

// Add starts exporting a probe, with its counters at 0. The model may be empty until it is known.
func (e *Exporter) Add(subject Subject, model string) *Probe {
	p := &Probe{exporter: e, subject: subject}
	p.reset(model)
	p.describe("", "")
	e.change(func() { e.probes[p] = struct{}{} })
	return p
}

// Remove drops the probe's series.
func (p *Probe) Remove() { p.exporter.change(func() { delete(p.exporter.probes, p) }) }

func key(f *family, labels []string) series {
	s := series{family: f}
	copy(s.labels[:], labels)
	return s
}

func (p *Probe) set(f *family, value float64, labels ...string) { p.values[key(f, labels)] = value }
func (p *Probe) add(f *family, value float64, labels ...string) { p.values[key(f, labels)] += value }

func (p *Probe) clear(f *family) {
	maps.DeleteFunc(p.values, func(s series, _ float64) bool { return s.family == f })
}

// reset creates at 0 every counter that an alert reads, or increase() would miss its first event.
func (p *Probe) reset(model string) {
	s := &p.subject
	p.model, p.values, p.histograms = model, map[series]float64{}, map[loaded]prometheus.Histogram{}
	p.set(interval, s.Interval.Seconds())
	p.set(sloFastPage, oneIf(!s.NoFastPage))
	p.tick()
	for _, outcome := range measure.Outcomes {
		p.set(probes, 0, string(outcome))
	}
	p.set(skipped, 0, string(RetryAfter))
	p.set(notes, 0, string(measure.ProberPaused))
	for _, t := range append(s.SLO.Thresholds(), measure.Threshold{Name: measure.AllSLOs}) {
		p.set(sloProbes, 0, t.Name)
		p.set(sloViolations, 0, t.Name)
		p.set(sloObjective, s.SLO.Objective, t.Name)
		if t.Seconds > 0 {
			p.set(sloThreshold, t.Seconds, t.Name)
		}
	}
	if s.Price != nil {
		p.set(spend, 0)
	}
	for signal, pinned := range map[string]float64{ttftSignal: s.ReferenceTTFT, tpotSignal: s.ReferenceTPOT, tokenEnergySignal: s.ReferenceTokenJoules} {
		if pinned > 0 {
			p.set(driftReference, driftScale(pinned), signal)
		}
	}
}

func (p *Probe) tick() { p.set(lastTick, float64(time.Now().UnixMilli())/1e3) }

func (p *Probe) describe(server, version string) {
	p.clear(probeInfo)
	p.set(probeInfo, 1, p.subject.API, server, version, strconv.FormatBool(p.subject.Simulated))
}

// Identify records what answers. The series of another model, or of none, are dropped.
func (p *Probe) Identify(model, server, version string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if model != p.model {
		p.reset(model)
	}
	p.describe(server, version)
}

// Bind records which GPUs are the probe's.
func (p *Probe) Bind(uuids []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear(probeGPU)
	for _, uuid := range uuids {
		p.set(probeGPU, 1, uuid)
	}
}

// Skip counts ticks that gave no result.
func (p *Probe) Skip(reason Skip, ticks int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.add(skipped, float64(ticks), string(reason))
	p.tick()
}

// Spend counts tokens that the probe used, in warm-ups too.
func (p *Probe) Spend(prompt, output int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.add(tokens, float64(prompt), "prompt")
	p.add(tokens, float64(output), "output")
	if price := p.subject.Price; price != nil {
		p.add(spend, price.Of(float64(prompt), float64(output)))
	}
}

// Observe records a result, and the verdicts on it.
func (p *Probe) Observe(r *measure.Result, verdicts []measure.Verdict) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tick()
	p.add(probes, 1, string(r.Outcome))
	for _, v := range verdicts {
		p.add(sloProbes, 1, v.SLO)
		p.add(sloViolations, oneIf(v.Violated), v.SLO)
	}
	for _, note := range r.Notes {
		p.add(notes, 1, string(note))
	}
	p.observeServed(&r.Served)
	if r.Outcome != measure.OK || r.Has(measure.ProberPaused) {
		return
	}
	if r.EnergyAbsent != "" {
		p.add(absent, 1, string(r.EnergyAbsent))
	}
	for _, figure := range []struct {
		distribution *distribution
		value        *float64
		signal       string
	}{
		{ttft, r.TTFT, ttftSignal}, {tpot, r.TPOT, tpotSignal}, {ttlt, r.TTLT, ""},
		{firstAnswer, r.FirstAnswer, ""}, {connect, r.ConnectSeconds, ""},
		{promptEnergy, (*float64)(r.PromptJoules), ""}, {requestEnergy, (*float64)(r.RequestJoules), ""},
		{tokenEnergy, (*float64)(r.TokenJoules), tokenEnergySignal},
	} {
		if figure.value == nil {
			continue
		}
		p.histogram(figure.distribution, r.Load).Observe(*figure.value)
		if scaled := driftScale(*figure.value); figure.signal != "" && scaled >= 0 { // a counter cannot fall
			labels := []string{figure.signal, string(r.Load), r.GPUModel}
			p.add(driftSamples, 1, labels...)
			p.add(driftLog, scaled, labels...)
			p.add(driftSquares, scaled*scaled, labels...)
		}
	}
	if r.TPOT != nil {
		gaps := p.histogram(chunkGap, r.Load)
		for gap := range r.Trace.Gaps() {
			gaps.Observe(gap)
		}
	}
}

func driftScale(value float64) float64 { return math.Log(value / 1e-6) }

func (p *Probe) observeServed(served *measure.Served) {
	if served.OutputTokens != nil {
		p.add(targetTokens, *served.OutputTokens)
	}
	if served.Joules != nil {
		p.add(targetJoules, float64(*served.Joules))
	}
	for f, value := range map[*family]*float64{targetRunning: served.Running, targetWaiting: served.Waiting} {
		if delete(p.values, key(f, nil)); value != nil {
			p.set(f, *value)
		}
	}
}

func (p *Probe) identity() []string {
	if s := &p.subject; s.Pod != "" {
		return []string{s.Name, p.model, s.Namespace, s.Pod}
	}
	return []string{p.subject.Name, p.model}
}

func (p *Probe) histogram(d *distribution, load measure.Load) prometheus.Histogram {
	h := p.histograms[loaded{d, load}]
	if h == nil {
		labels, threshold := prometheus.Labels{"load": string(load)}, 0.0
		for i, value := range p.identity() {
			labels[identityLabels[i]] = value
		}
		for _, t := range p.subject.SLO.Thresholds() {
			if t.Name == d.slo {
				threshold = t.Seconds
			}
		}
		h = d.histogram(labels, threshold)
		p.histograms[loaded{d, load}] = h
	}
	return h
}

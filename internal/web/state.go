// Package web serves the metrics, the status page and the API.
package web

import (
	"math"
	"slices"
	"time"

	"elanad/internal/measure"
	"elanad/internal/power"
)

// State is the daemon as it stands.
type State struct {
	Probes   []Probe          `json:"probes"`
	Problems []string         `json:"problems,omitempty"`
	GPUs     []power.Snapshot `json:"-"`
}

// Probe is one server's probes so far.
type Probe struct {
	Name            string  `json:"probe"`
	Namespace       string  `json:"target_namespace,omitempty"`
	Pod             string  `json:"target_pod,omitempty"`
	Model           string  `json:"model,omitempty"`
	Server          string  `json:"server,omitempty"`
	API             string  `json:"api"`
	URL             string  `json:"url"`
	Simulated       bool    `json:"simulated,omitempty"`
	IntervalSeconds float64 `json:"interval_seconds"`

	Health       Health    `json:"state"`
	InGrace      bool      `json:"-"`
	BackoffUntil time.Time `json:"backoff_until,omitzero"`
	Objective    float64   `json:"objective"`
	SLOs         []SLO     `json:"slos"`
	GPUs         []string  `json:"gpus,omitempty"`
	GPUAdvice    string    `json:"gpu_advice,omitempty"`

	Latest        *measure.Result `json:"latest,omitempty"`
	LatestSuccess *measure.Result `json:"latest_success,omitempty"`
	Failures      []Failure       `json:"recent_failures,omitempty"`
	Recent        []Point         `json:"-"`
}

// ID tells the probe from every other.
func (p *Probe) ID() string {
	if p.Pod == "" {
		return p.Name
	}
	return p.Name + "/" + p.Namespace + "/" + p.Pod
}

// SLO is the tally of one SLO since the probe was set up.
type SLO struct {
	Name             string  `json:"slo"`
	ThresholdSeconds float64 `json:"threshold_seconds,omitempty"`
	Probes           int     `json:"probes"`
	Violations       int     `json:"violations"`
	LatestViolated   bool    `json:"-"`
}

// Failure is a probe that failed.
type Failure struct {
	At     time.Time       `json:"started"`
	Result measure.Outcome `json:"result"`
	Error  string          `json:"error"`
}

// Health is a probe's state in a word.
type Health string

// The states, worst first.
const (
	Failing    Health = "failing"
	BackingOff Health = "backing_off"
	Slow       Health = "slow"
	Starting   Health = "starting"
	Healthy    Health = "ok"
)

var healths = []Health{Failing, BackingOff, Slow, Starting, Healthy}

// Judge tells the state from the latest result.
func (p *Probe) Judge() Health {
	switch {
	case p.Latest == nil || p.InGrace:
		return Starting
	case !p.BackoffUntil.IsZero():
		return BackingOff
	case p.Latest.Outcome != measure.OK:
		return Failing
	case slices.ContainsFunc(p.SLOs, func(s SLO) bool { return s.LatestViolated }):
		return Slow
	}
	return Healthy
}

// Point is the six figures of one result, in the order of figures; NaN where absent. It is small, since many are kept.
type Point [6]float32

// figure is one of the six that the page shows.
type figure struct {
	label, slo string
	of         func(*measure.Result) *float64
	doubt      func(*measure.Result) *measure.Joules // nil for a time
}

var figures = [len(Point{})]figure{
	{label: "TTFT", slo: "ttft", of: measure.TTFTOf},
	{label: "TPOT", slo: "tpot", of: measure.TPOTOf},
	{label: "TTLT", slo: "ttlt", of: measure.TTLTOf},
	{"J/prompt", "", func(r *measure.Result) *float64 { return (*float64)(r.PromptJoules) }, func(r *measure.Result) *measure.Joules { return r.PromptUncertainty }},
	{"J/token", "", func(r *measure.Result) *float64 { return (*float64)(r.TokenJoules) }, func(r *measure.Result) *measure.Joules { return r.TokenUncertainty }},
	{"J/request", "", func(r *measure.Result) *float64 { return (*float64)(r.RequestJoules) }, func(r *measure.Result) *measure.Joules { return r.RequestUncertainty }},
}

// PointOf keeps what the sparklines need of a result.
func PointOf(r *measure.Result) (p Point) {
	for i, f := range figures {
		p[i] = float32(math.NaN())
		if value := f.of(r); value != nil && r.Outcome == measure.OK && !r.Has(measure.ProberPaused) {
			p[i] = float32(*value)
		}
	}
	return p
}

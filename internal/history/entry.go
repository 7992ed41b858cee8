package history

import (
	"math"
	"slices"
	"time"

	"elanad/internal/measure"
)

// Entry is one server's probes so far.
type Entry struct {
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

	Latest        *measure.Record `json:"latest,omitempty"`
	LatestSuccess *measure.Record `json:"latest_success,omitempty"`
	Failures      []Failure       `json:"recent_failures,omitempty"`
	Recent        []Point         `json:"-"`
}

// ID tells the probe from every other.
func (e *Entry) ID() string {
	if e.Pod == "" {
		return e.Name
	}
	return e.Name + "/" + e.Namespace + "/" + e.Pod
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

// Healths lists them.
var Healths = []Health{Failing, BackingOff, Slow, Starting, Healthy}

// health tells the state from the latest result.
func (e *Entry) health() Health {
	switch {
	case e.Latest == nil || e.InGrace:
		return Starting
	case !e.BackoffUntil.IsZero():
		return BackingOff
	case e.Latest.Outcome != measure.OK:
		return Failing
	case slices.ContainsFunc(e.SLOs, func(s SLO) bool { return s.LatestViolated }):
		return Slow
	}
	return Healthy
}

// Tiles is the figures of which recent values are kept.
var Tiles = measure.FiguresWhere(func(f *measure.Figure) bool { return f.Tile })

// Point is one record's value of each of the Tiles; NaN where absent. It is small, since many are kept.
type Point []float32

func pointOf(r *measure.Record) Point {
	point := make(Point, len(Tiles))
	for i, figure := range Tiles {
		point[i] = float32(math.NaN())
		if value := figure.Of(r); value != nil && r.Timed() {
			point[i] = float32(*value)
		}
	}
	return point
}

package measure

// DefaultObjective is the share of probes that must meet an SLO unless another is set.
const DefaultObjective = 0.99

// SLO holds latency thresholds in seconds. A zero threshold is not set.
type SLO struct {
	Objective float64 `json:"objective,omitempty"`
	TTFT      float64 `json:"ttft_seconds,omitempty"`
	TPOT      float64 `json:"tpot_seconds,omitempty"`
	TTLT      float64 `json:"ttlt_seconds,omitempty"`
}

// AllSLOs names the verdict over every threshold together, or over success alone where none is set.
const AllSLOs = "all"

// Threshold is one limit of an SLO.
type Threshold struct {
	Name    string
	Seconds float64
	Figure  func(*Latency) *float64
}

// Thresholds lists the limits that are set.
func (s SLO) Thresholds() []Threshold {
	var set []Threshold
	for _, t := range []Threshold{
		{"ttft", s.TTFT, func(l *Latency) *float64 { return l.TTFT }},
		{"tpot", s.TPOT, func(l *Latency) *float64 { return l.TPOT }},
		{"ttlt", s.TTLT, func(l *Latency) *float64 { return l.TTLT }},
	} {
		if t.Seconds > 0 {
			set = append(set, t)
		}
	}
	return set
}

// Met reports whether the request succeeded within every threshold.
func (s SLO) Met(r *Result) bool {
	for _, t := range s.Thresholds() {
		if figure := t.Figure(&r.Latency); figure != nil && *figure > t.Seconds {
			return false
		}
	}
	return r.Outcome == OK
}

// Verdict says whether a probe violated one SLO.
type Verdict struct {
	SLO      string
	Violated bool
}

// Judge gives a verdict for each SLO that the result says something about.
// The prober's own troubles, a refused key or a pause, say nothing about the server.
func (s SLO) Judge(r *Result) []Verdict {
	thresholds, failed := s.Thresholds(), r.Outcome != OK
	if r.Outcome == Auth || r.Has(ProberPaused) && (r.Outcome == Timeout || !failed && len(thresholds) > 0) {
		return nil
	}
	var verdicts []Verdict
	for _, t := range thresholds {
		if figure := t.Figure(&r.Latency); failed || figure != nil {
			verdicts = append(verdicts, Verdict{t.Name, failed || *figure > t.Seconds})
		}
	}
	return append(verdicts, Verdict{AllSLOs, !s.Met(r)})
}

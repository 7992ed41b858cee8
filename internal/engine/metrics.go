package engine

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"

	"elanad/internal/measure"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// MaxMetricsBytes is the largest page of a server's metrics that is read.
const MaxMetricsBytes = 16 << 20

// maxActivityBytes bounds the lines of that page that are parsed.
const maxActivityBytes = 512 << 10

// ErrNoActivity means that the page holds no series that tells of the server's load.
var ErrNoActivity = errors.New("the metrics are not those of a server that elanad knows")

// ErrMetricsTooLarge means that the page is past a limit.
var ErrMetricsTooLarge = fmt.Errorf("the metrics are over the limit of %d MiB, or of %d KiB of load series",
	MaxMetricsBytes>>20, maxActivityBytes>>10)

// loadSeries names the series from which an Activity is read.
type loadSeries struct {
	running, waiting, prompt, output, steps string
	// queue and prefill are histograms of seconds, and preemptions a counter.
	queue, prefill histogram
	preemptions    string
	gauges         measure.Gauges
	// digits is how many significant digits the values have; 0 for all.
	digits int
	// runningHoldsWaiting says that the waiting requests are counted among the running ones too.
	runningHoldsWaiting bool
	// label, if set, must be on the running series, where another server has a series of the same name.
	label string
	// total adds up a family, where a plain sum would be wrong.
	total func(*dto.MetricFamily) float64
}

// histogram names one of a server's histograms, or the part of it that has the label's value.
type histogram struct{ name, label, value string }

func (h histogram) read(families map[string]*dto.MetricFamily, total func(*dto.MetricFamily) float64) measure.Timer {
	part := func(suffix string) float64 {
		others := func(m *dto.Metric) bool { return label(m, h.label) != h.value }
		return total(&dto.MetricFamily{Metric: slices.DeleteFunc(families[h.name+suffix].GetMetric(), others)})
	}
	return measure.Timer{Seconds: part("_sum"), Count: part("_count")}
}

const processStart = "process_start_time_seconds"

// activitySeries holds the names of all servers, since a gateway may hide which one a page comes from.
var activitySeries = func() map[string]bool {
	wanted := map[string]bool{processStart: true}
	for _, e := range Engines {
		for _, s := range e.load {
			for _, name := range []string{s.running, s.waiting, s.prompt, s.output, s.steps, s.preemptions} {
				wanted[name] = name != ""
			}
			for _, name := range []string{s.queue.name, s.prefill.name} {
				wanted[name+"_sum"] = name != ""
				wanted[name+"_count"] = name != ""
			}
		}
	}
	return wanted
}()

// MetricsPage collects a page of Prometheus text as it arrives.
// It keeps only the few lines that it needs, since such pages are large.
type MetricsPage struct {
	size int
	line []byte
	kept bytes.Buffer
}

// Feed takes the next piece of the page, and reports false once the page is past a limit.
func (m *MetricsPage) Feed(piece []byte) bool {
	m.size += len(piece)
	for part := range bytes.Lines(piece) {
		m.line = append(m.line, part...)
		if part[len(part)-1] == '\n' {
			m.endLine()
		}
	}
	return !m.tooLarge()
}

func (m *MetricsPage) endLine() {
	if end := bytes.IndexAny(m.line, "{ "); end > 0 && activitySeries[string(m.line[:end])] {
		m.kept.Write(bytes.TrimRight(m.line, "\r\n"))
		m.kept.WriteByte('\n')
	}
	m.line = m.line[:0]
}

func (m *MetricsPage) tooLarge() bool {
	return m.size > MaxMetricsBytes || m.kept.Len()+len(m.line) > maxActivityBytes
}

// Activity ends the page and reads it.
func (m *MetricsPage) Activity() (measure.Activity, error) {
	if m.tooLarge() {
		return measure.Activity{}, ErrMetricsTooLarge
	}
	m.endLine()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&m.kept)
	if err != nil {
		return measure.Activity{}, err
	}
	for _, e := range Engines {
		for _, series := range e.load {
			if series.isIn(families) {
				return series.read(families)
			}
		}
	}
	return measure.Activity{}, ErrNoActivity
}

func (s *loadSeries) isIn(families map[string]*dto.MetricFamily) bool {
	return slices.ContainsFunc(families[s.running].GetMetric(), func(m *dto.Metric) bool {
		return s.label == "" || label(m, s.label) != ""
	})
}

func (s *loadSeries) read(families map[string]*dto.MetricFamily) (measure.Activity, error) {
	total := s.total
	if total == nil {
		total = sum
	}
	activity := measure.Activity{
		Running:      total(families[s.running]),
		Waiting:      total(families[s.waiting]),
		Prompt:       total(families[s.prompt]),
		Output:       total(families[s.output]),
		Queue:        s.queue.read(families, total),
		Prefill:      s.prefill.read(families, total),
		Preemptions:  total(families[s.preemptions]),
		ProcessStart: sum(families[processStart]),
		Gauges:       s.gauges,
		NoQueue:      families[s.waiting] == nil,
		NoTotals:     families[s.output] == nil,
		Digits:       s.digits,
	}
	if s.runningHoldsWaiting {
		activity.Running = max(0, activity.Running-activity.Waiting)
	}
	all := activity.Running + activity.Waiting + activity.Prompt + activity.Output +
		activity.Queue.Seconds + activity.Prefill.Seconds
	if math.IsNaN(all) || math.IsInf(all, 0) {
		return measure.Activity{}, ErrNoActivity
	}
	if steps := families[s.steps]; steps != nil {
		activity.Steps = new(total(steps))
	}
	return activity, nil
}

// sum adds up a family over its models and engines.
func sum(family *dto.MetricFamily) (total float64) {
	for _, m := range family.GetMetric() {
		total += max(0, m.GetUntyped().GetValue())
	}
	return total
}

func label(m *dto.Metric, name string) string {
	for _, pair := range m.GetLabel() {
		if pair.GetName() == name {
			return pair.GetValue()
		}
	}
	return ""
}

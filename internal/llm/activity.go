package llm

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// MaxMetricsBytes is the largest page of a server's metrics that is read.
const MaxMetricsBytes = 16 << 20

// maxActivityBytes bounds the lines of that page that are parsed.
const maxActivityBytes = 512 << 10

// ErrNoActivity means that the page holds no series that tells of the server's load.
var ErrNoActivity = errors.New("the metrics are not those of vLLM, SGLang, TGI, TensorRT-LLM or llama.cpp")

// ErrMetricsTooLarge means that the page is past a limit.
var ErrMetricsTooLarge = fmt.Errorf("the metrics are over the limit of %d MiB, or of %d KiB of load series", MaxMetricsBytes>>20, maxActivityBytes>>10)

// Activity is a server's work at one moment, by its own metrics.
type Activity struct {
	Running, Waiting float64
	// Prompt and Output are running totals of tokens; on some servers they move only when a request ends.
	Prompt, Output float64
	// Steps is a running total that moves with every decoded token, on servers whose Output does not.
	Steps *float64
	// ProcessStart tells replicas and restarts apart; 0 if unknown.
	ProcessStart float64
	// StaleGauges says that Running may go on showing a request for long after it ended.
	StaleGauges bool
}

type activityNames struct {
	running, waiting, prompt, output, steps string
	staleGauges                             bool
}

func sglangNames(prefix string) activityNames {
	return activityNames{
		prefix + "num_running_reqs", prefix + "num_queue_reqs", prefix + "prompt_tokens_total",
		prefix + "generation_tokens_total", prefix + "realtime_tokens_total", true,
	}
}

var knownActivity = []activityNames{
	{running: "vllm:num_requests_running", waiting: "vllm:num_requests_waiting", prompt: "vllm:prompt_tokens_total", output: "vllm:generation_tokens_total"},
	sglangNames("sglang:"), sglangNames("sglang_"),
	{running: "tgi_batch_current_size", waiting: "tgi_queue_size", prompt: "tgi_request_input_length_sum", output: "tgi_request_generated_tokens_sum"},
	{running: "llamacpp:requests_processing", waiting: "llamacpp:requests_deferred", prompt: "llamacpp:prompt_tokens_total", output: "llamacpp:tokens_predicted_total"},
	{running: "trtllm_num_requests_running", waiting: "trtllm_num_requests_waiting", prompt: "trtllm_prompt_tokens_total", output: "trtllm_generation_tokens_total"},
}

const processStart = "process_start_time_seconds"

var activitySeries = func() map[string]bool {
	wanted := map[string]bool{processStart: true}
	for _, n := range knownActivity {
		for _, name := range []string{n.running, n.waiting, n.prompt, n.output, n.steps} {
			wanted[name] = name != ""
		}
	}
	return wanted
}()

// MetricsPage collects a page of Prometheus text as it arrives. It keeps only the few lines that it needs, since such pages are large.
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
func (m *MetricsPage) Activity() (Activity, error) {
	if m.tooLarge() {
		return Activity{}, ErrMetricsTooLarge
	}
	m.endLine()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&m.kept)
	if err != nil {
		return Activity{}, err
	}
	for _, names := range knownActivity {
		if families[names.running] == nil {
			continue
		}
		activity := Activity{
			Running: total(families[names.running]), Waiting: total(families[names.waiting]),
			Prompt: total(families[names.prompt]), Output: total(families[names.output]),
			ProcessStart: total(families[processStart]), StaleGauges: names.staleGauges,
		}
		if sum := activity.Running + activity.Waiting + activity.Prompt + activity.Output; math.IsNaN(sum) || math.IsInf(sum, 0) {
			break
		}
		if steps := families[names.steps]; steps != nil {
			activity.Steps = new(total(steps))
		}
		return activity, nil
	}
	return Activity{}, ErrNoActivity
}

// total sums a family over engines and data-parallel ranks. Ranks that serve the same
// requests count once, and a series for one priority is already part of the one without.
func total(family *dto.MetricFamily) (sum float64) {
	hasTotal := slices.ContainsFunc(family.GetMetric(), func(m *dto.Metric) bool { return label(m, "priority") == "" })
	groups := map[string]float64{}
	for _, m := range family.GetMetric() {
		if mode := label(m, "mode"); hasTotal && label(m, "priority") != "" || mode != "" && mode != "decode" {
			continue
		}
		var key strings.Builder
		for _, pair := range m.GetLabel() {
			if name := pair.GetName(); name != "tp_rank" && name != "pp_rank" && name != "moe_ep_rank" {
				key.WriteString(name + "=" + pair.GetValue() + ",")
			}
		}
		groups[key.String()] = max(groups[key.String()], m.GetUntyped().GetValue())
	}
	for _, value := range groups {
		sum += value
	}
	return sum
}

func label(m *dto.Metric, name string) string {
	for _, pair := range m.GetLabel() {
		if pair.GetName() == name {
			return pair.GetValue()
		}
	}
	return ""
}

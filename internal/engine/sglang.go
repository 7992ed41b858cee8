package engine

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"elanad/internal/measure"

	dto "github.com/prometheus/client_model/go"
)

// SGLang is SGLang.
var SGLang = &Engine{
	Name:    "sglang",
	owners:  []string{"sglang"},
	Version: VersionRoute{Path: "/get_server_info", Read: readVersion},
	dialect: vllmDialect,
	tokenize: func(post Post, prompt Prompt) (int, error) {
		return askCount(post, "/v1/tokenize", prompt)
	},
	MetricsPath:   "/metrics",
	MetricsAdvice: "start SGLang with --enable-metrics",
	load: []loadSeries{
		sglangLoad("sglang:"),
		sglangLoad("sglang_"),
		// Its router, under its old name and its new one, has the requests in flight for each worker.
		{running: "sgl_router_running_requests"},
		{running: "smg_worker_requests_active"},
	},
	originPaths: []string{"/model_info", "/get_model_info"},
	Profiler:    &sglangProfiler,
}

func sglangLoad(prefix string) loadSeries {
	return loadSeries{
		running: prefix + "num_running_reqs",
		waiting: prefix + "num_queue_reqs",
		prompt:  prefix + "prompt_tokens_total",
		output:  prefix + "generation_tokens_total",
		steps:   prefix + "realtime_tokens_total",

		queue: histogram{name: prefix + "queue_time_seconds"},
		prefill: histogram{name: prefix + "per_stage_req_latency_seconds", label: "stage",
			value: "prefill_forward"},
		preemptions: prefix + "num_retracted_requests_total",
		// An idle scheduler updates its gauges every 30 s.
		gauges: measure.LaggingGauges,
		total:  sglangTotal,
	}
}

// sglangTotal sums a family over data-parallel ranks. Ranks that serve the same requests count once,
// a series for one priority is already part of the one without, and of the modes only decode counts.
func sglangTotal(family *dto.MetricFamily) (total float64) {
	hasPriority := func(m *dto.Metric) bool { return label(m, "priority") != "" }
	hasTotal := slices.ContainsFunc(family.GetMetric(), func(m *dto.Metric) bool { return !hasPriority(m) })
	replicas := map[string]float64{}
	for _, m := range family.GetMetric() {
		mode := label(m, "mode")
		if hasTotal && hasPriority(m) || mode != "" && mode != "decode" {
			continue
		}
		var replica strings.Builder
		for _, pair := range m.GetLabel() {
			if name := pair.GetName(); name != "tp_rank" && name != "pp_rank" && name != "moe_ep_rank" {
				replica.WriteString(name + "=" + pair.GetValue() + ",")
			}
		}
		replicas[replica.String()] = max(replicas[replica.String()], m.GetUntyped().GetValue())
	}
	for _, value := range replicas {
		total += value
	}
	return total
}

var sglangProfiler = Profiler{
	Advice: "SGLang always has one, so give the URL of the server itself, and not of a router or a gateway",
	// SGLang does not tell its own folder, so it is given one.
	start: func(name string) ([]byte, string) {
		folder := path.Join("/tmp", name)
		body, _ := json.Marshal(struct {
			Folder string `json:"output_dir"`
		}{folder})
		return body, folder
	},
}

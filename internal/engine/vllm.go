package engine

import "elanad/internal/protocol"

// VLLM is vLLM.
var VLLM = &Engine{
	Name:    "vllm",
	owners:  []string{"vllm"},
	Version: VersionRoute{Path: "/version", Read: readVersion},
	dialect: vllmDialect,
	tokenize: func(post Post, prompt Prompt) (int, error) {
		return askCount(post, "/tokenize", prompt)
	},
	MetricsPath: "/metrics",
	load: []loadSeries{{
		running: "vllm:num_requests_running",
		waiting: "vllm:num_requests_waiting",
		prompt:  "vllm:prompt_tokens_total",
		output:  "vllm:generation_tokens_total",
	}},
}

// vllmDialect has vLLM's additions to OpenAI's API, which other servers have taken over.
func vllmDialect(api *protocol.API) protocol.Dialect {
	extended := isChatOrCompletions(api)
	return protocol.Dialect{IgnoreEOS: extended, ContinuousUsage: extended}
}

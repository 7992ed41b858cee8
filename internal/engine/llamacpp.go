package engine

import (
	"encoding/json"
	"net/http"

	"elanad/internal/protocol"
)

// LlamaCpp is llama.cpp's llama-server.
var LlamaCpp = &Engine{
	Name:    "llama.cpp",
	owners:  []string{"llamacpp"},
	signs:   func(header http.Header) bool { return header.Get("Server") == "llama.cpp" },
	Version: VersionRoute{Path: "/props", Read: readLlamaCppProps, Slots: readLlamaCppSlots},
	dialect: func(api *protocol.API, _ string) protocol.Dialect {
		return protocol.Dialect{
			IgnoreEOS:       isChatOrCompletions(api) || api == protocol.OpenAIResponses,
			TimingsPerToken: isChatOrCompletions(api),
		}
	},
	tokenize:      tokenizeOnLlamaCpp,
	MetricsPath:   "/metrics",
	MetricsAdvice: "start llama-server with --metrics",
	load: []loadSeries{{
		running: "llamacpp:requests_processing",
		waiting: "llamacpp:requests_deferred",
		prompt:  "llamacpp:prompt_tokens_total",
		output:  "llamacpp:tokens_predicted_total",
		digits:  6, // the default of a C++ stream
	}},
}

func readLlamaCppProps(body []byte) string {
	var props struct {
		Build string `json:"build_info"`
	}
	_ = json.Unmarshal(body, &props) // anything else names no version
	return props.Build
}

func readLlamaCppSlots(body []byte) int {
	var props struct {
		Slots int `json:"total_slots"`
	}
	_ = json.Unmarshal(body, &props) // anything else names none
	return props.Slots
}

// tokenizeOnLlamaCpp takes two requests for a chat, since the tokenize route applies no template.
func tokenizeOnLlamaCpp(post Post, prompt Prompt) (int, error) {
	text := prompt.Text
	if prompt.isChat() {
		rendered, err := ask[Prompt](post, "/apply-template", prompt)
		if err != nil {
			return 0, err
		}
		text = rendered.Text
	}
	return askCount(post, "/tokenize", struct {
		Model        string `json:"model,omitempty"`
		Content      string `json:"content"`
		AddSpecial   bool   `json:"add_special"`
		ParseSpecial bool   `json:"parse_special"`
	}{Model: prompt.Model, Content: text, AddSpecial: true, ParseSpecial: true})
}

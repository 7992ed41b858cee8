package protocol

import (
	"encoding/json"
)

// Ollama is Ollama's own chat API.
var Ollama = &API{
	Name:        "ollama",
	version:     "/api",
	unversioned: true,
	route:       "/chat",
	modelsRoute: "/tags",
	jsonLines:   true,
	encode:      encodeOllama,
	decode:      decodeOllama,
}

func encodeOllama(r *Request) ([]byte, error) {
	type options struct {
		NumPredict int `json:"num_predict"`
	}
	return json.Marshal(struct {
		Model    string    `json:"model"`
		Messages []Message `json:"messages"`
		Stream   bool      `json:"stream"`
		Options  options   `json:"options"`
		// Both are sent as false, or Ollama silently cuts a prompt that is over the context.
		Truncate bool `json:"truncate"`
		Shift    bool `json:"shift"`
	}{Model: r.Model, Messages: r.Messages, Stream: true, Options: options{r.MaxTokens}})
}

func decodeOllama(s *scanner, e *Event) {
	for key := range s.fields {
		switch string(key) {
		case "message":
			for key := range s.fields {
				switch string(key) {
				case "content":
					s.answer(e, s.text())
				case "tool_calls":
					e.Answer = s.filled() || e.Answer
				case "thinking":
					e.reasoning(s.text())
				}
			}
		case "done":
			e.Finished = s.isTrue()
			e.Closed = e.Finished
		case "prompt_eval_count":
			e.Usage.Prompt = s.count()
		case "eval_count":
			e.Usage.Output = s.count()
		case "model":
			s.name(&s.model)
		case "total_duration":
			e.Timings.Total = s.number() / 1e9
		case "load_duration":
			e.Timings.Load = s.number() / 1e9
		case "prompt_eval_duration":
			e.Timings.Prefill = s.number() / 1e9
		case "eval_duration":
			e.Timings.Decode = s.number() / 1e9
		case "error":
			e.Failure = s.failure()
		}
	}
}

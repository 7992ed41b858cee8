package llm

import (
	"encoding/json"
	"slices"
	"strings"
)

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
				case "content", "tool_calls":
					e.Answer = s.filled() || e.Answer
				case "thinking":
					e.Reasoning = s.filled()
				}
			}
		case "done":
			e.Finished = s.isTrue()
			e.Closed = e.Finished
		case "prompt_eval_count":
			e.Usage.Prompt = s.count()
		case "eval_count":
			e.Usage.Output = s.count()
		case "load_duration":
			e.LoadSeconds = s.number() / 1e9
		case "error":
			e.Failure = s.failure()
		}
	}
}

// OllamaLacks reads /api/ps, and reports whether it says that the model is not in memory.
func OllamaLacks(body []byte, model string) bool {
	type loaded struct {
		Name string `json:"name"`
	}
	var list struct {
		Models []loaded `json:"models"`
	}
	return json.Unmarshal(body, &list) == nil && list.Models != nil && !slices.ContainsFunc(list.Models, func(m loaded) bool {
		return strings.EqualFold(m.Name, model) || strings.EqualFold(m.Name, model+":latest")
	})
}

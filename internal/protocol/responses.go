package protocol

import (
	"cmp"
	"encoding/json"
)

// OpenAIResponses is OpenAI's Responses API.
var OpenAIResponses = &API{
	Name:      "openai-responses",
	version:   "/v1",
	route:     "/responses",
	minOutput: 16,
	encode:    encodeResponses,
	decode:    decodeResponses,
}

func encodeResponses(r *Request) ([]byte, error) {
	return json.Marshal(struct {
		Model           string    `json:"model"`
		Input           []Message `json:"input"`
		MaxOutputTokens int       `json:"max_output_tokens"`
		Stream          bool      `json:"stream"`
		Store           bool      `json:"store"`
		IgnoreEOS       bool      `json:"ignore_eos,omitempty"`
	}{r.Model, r.Messages, r.MaxTokens, true, false, r.Dialect.IgnoreEOS})
}

func decodeResponses(s *scanner, e *Event) {
	var kind, message []byte
	hasDelta := false
	for key := range s.fields {
		switch string(key) {
		case "type":
			kind = s.text()
		case "delta":
			hasDelta = s.filled()
		case "message":
			message = s.raw()
		case "error":
			e.Failure = s.failure()
		case "response":
			for key := range s.fields {
				switch string(key) {
				case "usage":
					e.Usage = decodeUsage(s)
				case "error":
					e.Failure = s.failure()
				}
			}
		}
	}
	switch string(kind) {
	case "response.output_text.delta", "response.refusal.delta", "response.function_call_arguments.delta":
		e.Answer = hasDelta
	case "response.reasoning_text.delta", "response.reasoning_summary_text.delta":
		e.Reasoning = hasDelta
	case "response.completed", "response.incomplete": // reaching the cap is "incomplete"
		e.Finished = true
		e.Closed = true
	case "response.failed", "error":
		e.Failure = cmp.Or(e.Failure, describeError(message), string(kind))
	}
}

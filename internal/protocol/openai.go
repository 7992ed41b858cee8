package protocol

import (
	"cmp"
	"encoding/json"
)

// OpenAIChat is OpenAI's Chat Completions API.
var OpenAIChat = &API{
	Name:    "openai-chat",
	version: "/v1",
	route:   "/chat/completions",
	encode:  encodeChat,
	decode:  decodeOpenAI,
}

// OpenAICompletions is OpenAI's older API, which takes one text and applies no chat template.
var OpenAICompletions = &API{
	Name:    "openai-completions",
	version: "/v1",
	route:   "/completions",
	encode:  encodeCompletions,
	decode:  decodeOpenAI,
}

// openAIBody serves chat and completions.
type openAIBody struct {
	Model               string        `json:"model,omitempty"`
	Messages            []Message     `json:"messages,omitempty"`
	Prompt              string        `json:"prompt,omitempty"`
	MaxTokens           int           `json:"max_tokens,omitempty"`
	MaxCompletionTokens int           `json:"max_completion_tokens,omitempty"`
	Stream              bool          `json:"stream"`
	StreamOptions       streamOptions `json:"stream_options"`
	IgnoreEOS           bool          `json:"ignore_eos,omitempty"`
	TimingsPerToken     bool          `json:"timings_per_token,omitempty"`
}

type streamOptions struct {
	IncludeUsage         bool `json:"include_usage"`
	ContinuousUsageStats bool `json:"continuous_usage_stats,omitempty"`
}

func newOpenAIBody(r *Request) openAIBody {
	return openAIBody{
		Model: r.Model, MaxTokens: r.MaxTokens, Stream: true,
		StreamOptions: streamOptions{IncludeUsage: true, ContinuousUsageStats: r.Dialect.ContinuousUsage},
		IgnoreEOS:     r.Dialect.IgnoreEOS, TimingsPerToken: r.Dialect.TimingsPerToken,
	}
}

func encodeChat(r *Request) ([]byte, error) {
	body := newOpenAIBody(r)
	body.Messages = r.Messages
	if r.Dialect.MaxCompletionTokens {
		body.MaxTokens = 0
		body.MaxCompletionTokens = r.MaxTokens
	}
	return json.Marshal(body)
}

func encodeCompletions(r *Request) ([]byte, error) {
	body := newOpenAIBody(r)
	body.Prompt = Flatten(r.Messages)
	return json.Marshal(body)
}

func decodeOpenAI(s *scanner, e *Event) {
	var running Usage
	var message []byte
	isError := false
	for key := range s.fields {
		switch string(key) {
		case "choices":
			for range s.items {
				decodeChoice(s, e)
			}
		case "usage":
			e.Usage = decodeUsage(s)
		case "timings":
			running, e.Timings = decodeTimings(s)
		case "metrics":
			e.Timings = decodeRequestMetrics(s)
		case "error":
			e.Failure = cmp.Or(s.failure(), e.Failure)
		case "object":
			isError = string(s.text()) == "error" // old vLLM
		case "message":
			message = s.raw()
		}
	}
	if isError {
		e.Failure = cmp.Or(describeError(message), "error object")
	}
	if !e.Usage.Counted() {
		e.Usage = running
	}
}

func decodeChoice(s *scanner, e *Event) {
	e.Slot = true
	for key := range s.fields {
		switch string(key) {
		case "text":
			e.Answer = s.filled() || e.Answer
		case "delta":
			for key := range s.fields {
				switch string(key) {
				case "content", "refusal", "tool_calls", "function_call":
					e.Answer = s.filled() || e.Answer
				case "reasoning", "reasoning_content", "reasoning_details":
					e.Reasoning = s.filled() || e.Reasoning
				}
			}
		case "finish_reason":
			switch reason := s.text(); string(reason) {
			case "":
			case "abort", "error":
				e.Failure = cmp.Or(e.Failure, "the server ended the reply with finish_reason "+string(reason))
			default:
				e.Finished = true
			}
		}
	}
}

// decodeUsage reads the usage of chat, completions and responses, which differ only in names.
func decodeUsage(s *scanner) (u Usage) {
	for key := range s.fields {
		switch string(key) {
		case "prompt_tokens", "input_tokens":
			u.Prompt = max(u.Prompt, s.count())
		case "completion_tokens", "output_tokens":
			u.Output = max(u.Output, s.count())
		case "reasoning_tokens": // SGLang
			u.Reasoning = max(u.Reasoning, s.count())
		case "prompt_tokens_details", "input_tokens_details", "completion_tokens_details", "output_tokens_details":
			for key := range s.fields {
				switch string(key) {
				case "cached_tokens":
					s.cached(&u)
				case "reasoning_tokens":
					u.Reasoning = max(u.Reasoning, s.count())
				}
			}
		}
	}
	return u
}

// decodeTimings reads llama.cpp's running counts and times.
func decodeTimings(s *scanner) (u Usage, t Timings) {
	for key := range s.fields {
		switch string(key) {
		case "cache_n":
			s.cached(&u)
		case "prompt_n":
			u.Prompt = s.count()
		case "predicted_n":
			u.Output = s.count()
		case "prompt_ms":
			t.Prefill = s.number() / 1e3
		case "predicted_ms":
			t.Decode = s.number() / 1e3
		}
	}
	u.Prompt += u.Cached
	return u, t
}

// decodeRequestMetrics reads the times that vLLM sends under --enable-per-request-metrics.
func decodeRequestMetrics(s *scanner) (t Timings) {
	for key := range s.fields {
		switch string(key) {
		case "queue_time_ms":
			t.Queue = s.number() / 1e3
		case "time_to_first_token_ms": // counted from leaving the queue
			t.Prefill = s.number() / 1e3
		case "generation_time_ms":
			t.Decode = s.number() / 1e3
		}
	}
	return t
}

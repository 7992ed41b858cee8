package llm

import (
	"encoding/json"
	"errors"
)

// Post sends a JSON body to one of the server's own routes, and returns the reply's.
type Post func(path string, body []byte) ([]byte, error)

// ErrNoTokenizer means that the server cannot count a prompt as it would see it in this protocol.
var ErrNoTokenizer = errors.New("the server offers no tokenizer for this API")

// tokenizeBody is the union of what tokenize routes take. Each is sent only its own fields.
type tokenizeBody struct {
	Model        string    `json:"model,omitempty"`
	Messages     []Message `json:"messages,omitempty"`
	Prompt       string    `json:"prompt,omitempty"`
	Inputs       string    `json:"inputs,omitempty"`
	Content      string    `json:"content,omitempty"`
	AddSpecial   bool      `json:"add_special,omitempty"`
	ParseSpecial bool      `json:"parse_special,omitempty"`
}

type tokenizeReply struct {
	Count   int               `json:"count"`
	Tokens  []json.RawMessage `json:"tokens"`
	TGIChat []json.RawMessage `json:"tokenize_response"`
	Prompt  string            `json:"prompt"`
}

// CountTokens asks the server how long the prompt is, chat template included.
func (s Server) CountTokens(post Post, api API, model string, messages []Message) (int, error) {
	chat, body := api != OpenAICompletions, tokenizeBody{Model: model}
	if chat {
		body.Messages = messages
	} else {
		body.Prompt = flatten(messages)
	}
	var path string
	switch {
	case s == VLLM:
		path = "/tokenize"
	case s == SGLang:
		path = "/v1/tokenize"
	case s == TensorRTLLM && !chat:
		path = "/_internal/tokenize"
	case s == TGI && chat:
		path = "/chat_tokenize"
	case s == TGI:
		path, body = "/tokenize", tokenizeBody{Inputs: body.Prompt}
	case s == LlamaCpp:
		if chat {
			rendered, err := exchange(post, "/apply-template", body)
			if err != nil {
				return 0, err
			}
			body.Prompt = rendered.Prompt
		}
		path, body = "/tokenize", tokenizeBody{Model: model, Content: body.Prompt, AddSpecial: true, ParseSpecial: true}
	default:
		return 0, ErrNoTokenizer
	}
	reply, err := exchange(post, path, body)
	if err != nil {
		return 0, err
	}
	if count := max(reply.Count, len(reply.Tokens), len(reply.TGIChat)); count > 0 {
		return count, nil
	}
	return 0, ErrNoTokenizer
}

func exchange(post Post, path string, body tokenizeBody) (reply tokenizeReply, err error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return reply, err
	}
	answer, err := post(path, encoded)
	if err != nil {
		return reply, err
	}
	// TGI's plain route answers with a bare array.
	if json.Unmarshal(answer, &reply) != nil && json.Unmarshal(answer, &reply.Tokens) != nil {
		return reply, ErrNoTokenizer
	}
	return reply, nil
}

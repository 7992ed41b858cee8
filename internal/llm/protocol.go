// Package llm knows what model servers accept and send: a file for each protocol, and what sets the
// servers apart. It has no clock and opens no connection.
package llm

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// API names a protocol.
type API string

// The protocols.
const (
	OpenAIChat        API = "openai-chat"
	OpenAICompletions API = "openai-completions"
	OpenAIResponses   API = "openai-responses"
	OllamaChat        API = "ollama"
	Anthropic         API = "anthropic"
	Gemini            API = "gemini"
)

// APIs lists every protocol, the default first.
var APIs = []API{OpenAIChat, OpenAICompletions, OpenAIResponses, OllamaChat, Anthropic, Gemini}

// Message is one turn of a conversation.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Request is a generation to ask for.
type Request struct {
	Model     string
	Messages  []Message
	MaxTokens int
	Dialect   Dialect
	// CachePrompt asks for the prompt to be cached, where that takes asking.
	CachePrompt bool
	// Extra is a JSON merge patch (RFC 7386) on the body.
	Extra json.RawMessage
}

// protocol is all that differs between APIs.
type protocol struct {
	version string // the path that a bare host needs before route
	route   string
	lines   bool // JSON Lines, not server-sent events
	encode  func(*Request) ([]byte, error)
	decode  func(*scanner, *Event)
	// minOutput is the lowest output cap that the protocol allows.
	minOutput int
}

var protocols = map[API]protocol{
	OpenAIChat:        {version: "/v1", route: "/chat/completions", encode: encodeChat, decode: decodeOpenAI},
	OpenAICompletions: {version: "/v1", route: "/completions", encode: encodeCompletions, decode: decodeOpenAI},
	OpenAIResponses:   {version: "/v1", route: "/responses", encode: encodeResponses, decode: decodeResponses, minOutput: 16},
	OllamaChat:        {version: "/api", route: "/chat", encode: encodeOllama, decode: decodeOllama, lines: true},
	Anthropic:         {version: "/v1", route: "/messages", encode: encodeAnthropic, decode: decodeAnthropic},
	Gemini:            {version: "/v1beta", route: geminiMethod, encode: encodeGemini, decode: decodeGemini},
}

// MinOutputTokens is the lowest output cap that the protocol allows.
func (a API) MinOutputTokens() int { return max(1, protocols[a].minOutput) }

// Encode writes the request's body.
func (a API) Encode(r *Request) ([]byte, error) {
	body, err := protocols[a].encode(r)
	if err != nil || r.Extra == nil {
		return body, err
	}
	return mergePatch(body, r.Extra)
}

// Headers are the ones that every request of the protocol carries.
func (a API) Headers() http.Header {
	headers := http.Header{"Content-Type": {"application/json"}, "Accept": {"*/*"}, "Accept-Encoding": {"identity"}}
	if a == Anthropic {
		headers.Set("Anthropic-Version", anthropicVersion)
	}
	return headers
}

// mergePatch sets the patch's fields in the document, removes those that are null, and descends into objects.
func mergePatch(document, patch json.RawMessage) (json.RawMessage, error) {
	var changes, fields map[string]json.RawMessage
	if json.Unmarshal(patch, &changes) != nil {
		return patch, nil //nolint:nilerr // Anything but an object replaces what was there.
	}
	if json.Unmarshal(document, &fields) != nil || fields == nil {
		fields = map[string]json.RawMessage{}
	}
	for name, change := range changes {
		if string(change) == "null" {
			delete(fields, name)
			continue
		}
		var err error
		if fields[name], err = mergePatch(fields[name], change); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return json.Marshal(fields)
}

// flatten joins a conversation for the protocols that take one text.
func flatten(messages []Message) string {
	texts := make([]string, len(messages))
	for i, m := range messages {
		texts[i] = m.Content
	}
	return strings.Join(texts, "\n\n")
}

// splitSystem separates the system prompt for the protocols that carry it apart.
func splitSystem(messages []Message) (system string, turns []Message) {
	var systems []Message
	for _, m := range messages {
		if m.Role == "system" || m.Role == "developer" {
			systems = append(systems, m)
		} else {
			turns = append(turns, m)
		}
	}
	return flatten(systems), turns
}

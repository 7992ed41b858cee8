package protocol

import (
	"encoding/json"
	"fmt"
	"strings"
)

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

// Encode writes the request's body.
func (a *API) Encode(r *Request) ([]byte, error) {
	body, err := a.encode(r)
	if err != nil || r.Extra == nil {
		return body, err
	}
	return mergePatch(body, r.Extra)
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
		merged, err := mergePatch(fields[name], change)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		fields[name] = merged
	}
	return json.Marshal(fields)
}

// Flatten joins a conversation for the protocols that take one text.
func Flatten(messages []Message) string {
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
	return Flatten(systems), turns
}

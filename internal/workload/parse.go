package workload

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"elanad/internal/protocol"
)

// ParsePrompts reads plain text, a prompt a line; or JSON records, one after another or in an array.
func ParsePrompts(text []byte, extension string) (prompts [][]protocol.Message, err error) {
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it is not UTF-8 text; save it as UTF-8")
	}
	start := bytes.Join(bytes.Fields(text[:min(len(text), 256)]), nil)
	looksJSON := bytes.HasPrefix(start, []byte(`{"`)) || bytes.HasPrefix(start, []byte(`[{"`))
	if looksJSON || slices.Contains([]string{".json", ".jsonl", ".ndjson"}, strings.ToLower(extension)) {
		prompts, err = parseRecords(text)
	} else {
		for line := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == '\n' || r == '\r' }) {
			line = strings.TrimSpace(line)
			if line != "" {
				prompts = append(prompts, []protocol.Message{{Role: "user", Content: line}})
			}
		}
	}
	if err == nil && len(prompts) == 0 {
		err = errors.New("it holds no prompt")
	}
	return prompts, err
}

const recordShape = `a record needs "prompt" with text, or "messages" or "conversations" with a list of turns`

// record is a prompt in any of the three forms.
type record struct {
	Prompt        *string `json:"prompt"`
	Messages      []turn  `json:"messages"`
	Conversations []turn  `json:"conversations"`
}

type turn struct {
	Role    string  `json:"role"`
	Content content `json:"content"`
	From    string  `json:"from"` // ShareGPT
	Value   string  `json:"value"`
}

// content is a string, or a list of text parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	var parts []struct{ Type, Text string }
	if json.Unmarshal(data, &parts) != nil {
		return json.Unmarshal(data, (*string)(c))
	}
	for _, part := range parts {
		if part.Text == "" {
			return errors.New("only text can be sent, and a message has a part without any")
		}
		*c += content(part.Text)
	}
	return nil
}

func parseRecords(text []byte) (prompts [][]protocol.Message, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	inArray := bytes.HasPrefix(bytes.TrimSpace(text), []byte("["))
	if inArray {
		_, _ = decoder.Token()
	}
	problem := func(from int64, cause string) error {
		rest := bytes.TrimLeft(text[from:], ", \t\r\n")
		return fmt.Errorf("line %d: %s", 1+bytes.Count(text[:len(text)-len(rest)], []byte("\n")), cause)
	}
	for decoder.More() {
		from := decoder.InputOffset()
		var r record
		err := decoder.Decode(&r)
		_, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
		empty := r.Prompt == nil && r.Messages == nil && r.Conversations == nil
		if mistyped || err == nil && empty {
			return nil, problem(from, recordShape)
		}
		if err != nil {
			return nil, problem(from, "not a valid record: "+err.Error())
		}
		messages, err := r.messages()
		if err != nil {
			return nil, problem(from, err.Error())
		}
		if len(messages) > 0 { // public data sets hold some conversations with nothing to answer
			prompts = append(prompts, messages)
		}
	}
	end := decoder.InputOffset()
	if inArray {
		if _, err := decoder.Token(); err != nil {
			return nil, problem(end, "the array is not closed")
		}
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, problem(end, "there is more after the last record")
	}
	return prompts, nil
}

var shareGPTRoles = map[string]string{
	"human": "user", "gpt": "assistant", "chatgpt": "assistant", "bing": "assistant", "bard": "assistant",
}

// messages ends with the user's last turn, which is what the server is to answer.
func (r *record) messages() (messages []protocol.Message, err error) {
	turns := slices.Concat(r.Messages, r.Conversations)
	if len(turns) == 0 && r.Prompt != nil {
		turns = []turn{{Value: *r.Prompt}}
	}
	answerable := 0
	for _, t := range turns {
		role := strings.ToLower(strings.TrimSpace(cmp.Or(t.Role, t.From, "user")))
		m := protocol.Message{Role: cmp.Or(shareGPTRoles[role], role), Content: cmp.Or(string(t.Content), t.Value)}
		if strings.TrimSpace(m.Content) == "" || len(messages) == 0 && m.Role == "assistant" {
			continue
		}
		messages = append(messages, m)
		if m.Role == "user" {
			answerable = len(messages)
		}
	}
	for _, m := range messages {
		if answerable == 0 && !slices.Contains([]string{"system", "developer", "assistant"}, m.Role) {
			return nil, fmt.Errorf("no turn is the user's, and the role %.40q is unknown", m.Role)
		}
	}
	return messages[:answerable], nil
}

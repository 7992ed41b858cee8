package workload

import (
	"reflect"
	"strings"
	"testing"

	"elanad/internal/protocol"
)

func TestPromptFiles(t *testing.T) {
	user := func(text string) protocol.Message { return protocol.Message{Role: "user", Content: text} }
	two := [][]protocol.Message{{user("a")}, {user("b")}}
	for text, want := range map[string][][]protocol.Message{
		"a\r\n\r\n b \r\n": two,
		"{\"prompt\":\"a\"}\r\n\n{\"id\":1,\"messages\":[{\"role\":\"user\",\"content\":\"b\"}]}":    two,
		`{"messages":[{"role":"User ","content":"a"}]}{"messages":[{"role":"human","content":"b"}]}`: two,
		"[INST] a": {{user("[INST] a")}},
		`[ {"conversations":[{"from":"gpt","value":"hi"},{"from":"human","value":"a"},{"from":"gpt","value":"b"},` +
			`{"from":"human","value":"c"},{"from":"gpt","value":"d"}]},
		   {"conversations":[]} ]`: {{user("a"), {Role: "assistant", Content: "b"}, user("c")}},
	} {
		if got, err := ParsePrompts([]byte(text), ".txt"); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"\n": "no prompt", "caf\xe9": "not UTF-8", "{\"prompt\":\"a\"}\n\n{\"text\":\"b\"}": "line 3: a record needs",
		"{\"prompt\":\"a\"}\n{\"prompt\":": "line 2: not a valid record", `[{"prompt":"a"}`: "not closed",
		`{"messages":[{"role":"user","content":[{"type":"image_url"}]}]}`: "only text",
		`{"messages":[{"role":"usr","content":"a"}]}`:                     `the role "usr" is unknown`,
	} {
		if _, err := ParsePrompts([]byte(text), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %s", text, err, want)
		}
	}
}

func FuzzPrompts(f *testing.F) {
	f.Add(`[{"prompt":"a"},{"conversations":[{"from":"human","value":"b"}]}]`)
	f.Fuzz(func(t *testing.T, text string) {
		prompts, _ := ParsePrompts([]byte(text), "")
		for _, messages := range prompts {
			if messages[len(messages)-1].Role != "user" {
				t.Errorf("%v", messages)
			}
		}
	})
}

package workload

import (
	"strings"
	"testing"

	"elanad/internal/protocol"
)

func TestNoTwoPromptsBeginAlike(t *testing.T) {
	seen := map[string]bool{}
	source := Spec{PromptTokens: Range{32, 300}}.Source()
	for range 20_000 {
		opening := source.Next(Style{Calibration: &Calibration{}, Invite: true}).Messages[0].Content[:40]
		if seen[opening] {
			t.Fatalf("%q came twice", opening)
		}
		seen[opening] = true
	}
}

func TestTheMeanIsOfThePromptsThatAreSent(t *testing.T) {
	user := func(bytes int) []protocol.Message {
		return []protocol.Message{{Role: "user", Content: strings.Repeat("x", bytes)}}
	}
	own := [][]protocol.Message{user(4000), user(400)}
	for want, spec := range map[float64]Spec{
		200:  {PromptTokens: Range{100, 300}},
		550:  {Prompts: own},
		1000: {Prompts: own, CacheHit: true},
	} {
		if prompt, output := WithOutput(spec.Source(), Range{2, 4}).MeanTokens(); prompt != want || output != 3 {
			t.Errorf("%v in and %v out, want %v and 3", prompt, output, want)
		}
	}
}

func TestFitFindsTheLengthUnderAnyTokenizer(t *testing.T) {
	for _, perWord := range []int{1, 3} {
		count := func(messages []protocol.Message) (int, error) {
			return 60 + perWord*len(strings.Fields(messages[0].Content)), nil
		}
		calibration := &Calibration{}
		fitted, err := calibration.Fit(Style{Calibration: calibration}.Compose(900), count)
		if truly, _ := count(fitted.Messages); err != nil || fitted.Counted != truly || !within(truly, 900, 0.004) {
			t.Errorf("%d tokens a word: %d tokens, counted as %d; %v", perWord, truly, fitted.Counted, err)
		}
	}
}

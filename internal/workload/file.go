package workload

import (
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"elanad/internal/protocol"
)

const (
	openingWords = 10
	// bytesPerToken is a rough figure for prompts that no tokenizer has seen yet.
	bytesPerToken = 4
)

// fileSource sends the user's own prompts in turn.
type fileSource struct {
	prompts [][]protocol.Message
	output  Range
	// opening is how many random words go before each prompt, to defeat the prefix cache.
	opening int
	sent    atomic.Uint64
}

func fromFile(s Spec) Source {
	switch {
	case len(s.Prompts) == 0:
		return nil
	case s.CacheHit:
		return &fileSource{prompts: s.Prompts[:1], output: s.OutputTokens}
	default:
		return &fileSource{prompts: s.Prompts, output: s.OutputTokens, opening: openingWords}
	}
}

func (f *fileSource) Next(Style) Request {
	messages := f.prompts[f.sent.Add(1)%uint64(len(f.prompts))]
	if f.opening > 0 {
		opening := composer{seed: rand.Uint64()}.messages(f.opening)[0].Content
		messages = slices.Clone(messages)
		messages[0].Content = opening + "\n\n" + messages[0].Content
	}
	return Request{Prompt: Prompt{Messages: messages}, OutputTokens: f.output.Draw()}
}

func (f *fileSource) MeanTokens() (prompt, output float64) {
	size := 0
	for _, messages := range f.prompts {
		for _, m := range messages {
			size += len(m.Content)
		}
	}
	return float64(size) / bytesPerToken / float64(len(f.prompts)), f.output.Mean()
}

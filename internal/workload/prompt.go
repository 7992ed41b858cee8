package workload

import (
	"math/rand/v2"
	"strings"

	"elanad/internal/protocol"
)

// Prompt is the messages of one request.
type Prompt struct {
	Messages []protocol.Message
	// Tokens is the length that a made-up prompt is meant to have; 0 for one of the user's own.
	Tokens int
	// Counted is its length by the server's tokenizer; 0 if unknown.
	Counted int

	// words and composer can make the same prompt at another length.
	words    int
	composer composer
}

// MadeUp reports whether elanad composed the prompt, and so may change its length.
func (p *Prompt) MadeUp() bool { return p.Tokens > 0 }

// CutAt reports whether the server's count is so low that it must have cut the prompt.
func (p *Prompt) CutAt(tokens int) bool {
	if p.MadeUp() {
		return tokens < max(p.Counted, p.Tokens)*9/10
	}
	words := 0
	for _, m := range p.Messages {
		for range strings.FieldsSeq(m.Content) {
			words++
		}
	}
	return tokens < words*2/3
}

// OffAt reports whether the server's count is more than 5% from the length that was meant.
func (p *Prompt) OffAt(tokens int) bool { return p.MadeUp() && !within(tokens, p.Tokens, 0.05) }

// Style is how to make up prompts for one server.
type Style struct {
	Calibration *Calibration
	// Invite asks for a long answer, on a server where the length cannot be forced.
	Invite bool
}

// Compose makes up a prompt of about so many tokens.
func (s Style) Compose(tokens int) Prompt {
	c := composer{seed: rand.Uint64(), invite: s.Invite}
	words := s.Calibration.wordsFor(tokens)
	return Prompt{Messages: c.messages(words), Tokens: tokens, words: words, composer: c}
}

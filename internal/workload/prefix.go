package workload

import (
	"strings"
	"sync"
)

// Prefix is text that opens every prompt, as a system prompt does. Those of one Salt have the same words.
type Prefix struct {
	Tokens int
	Salt   uint64

	// The text is made once, since a later calibration must not change it.
	once  sync.Once
	made  string
	words int
}

func (p *Prefix) text(calibration *Calibration) (text string, words int) {
	p.once.Do(func() {
		var made strings.Builder
		p.words = calibration.wordsWithin(p.Tokens)
		writeBlock(&made, p.Salt, 0, p.words)
		p.made = made.String()
	})
	return p.made, p.words
}

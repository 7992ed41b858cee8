// Package workload decides what to send, with a file for each kind of workload. It has no clock and no network.
package workload

import (
	"math/rand/v2"

	"elanad/internal/protocol"
)

// kinds lists the kinds of workload. Each returns nil for a Spec that is not its own, and the first that fits serves.
var kinds = []func(Spec) Source{
	fromFile,
	synthetic,
}

// Spec is a workload as the user set it.
type Spec struct {
	PromptTokens, OutputTokens Range
	// Prompts, if any, replace the made-up ones, and PromptTokens with them.
	Prompts [][]protocol.Message
	// CacheHit repeats one prompt, to measure the cached path.
	CacheHit bool
}

// Source starts the workload from its beginning.
func (s Spec) Source() Source {
	for _, kind := range kinds {
		if source := kind(s); source != nil {
			return source
		}
	}
	panic("unreachable: synthetic takes any workload")
}

// Source gives a workload's requests. It may be used from several goroutines.
type Source interface {
	Next(Style) Request
	// MeanTokens is the size of a request, where every reply runs to its cap.
	MeanTokens() (prompt, output float64)
}

// Request is a prompt, and the cap on its reply.
type Request struct {
	Prompt
	OutputTokens int
}

// WithOutput is the source with other lengths of output.
func WithOutput(source Source, lengths Range) Source { return withOutput{source, lengths} }

type withOutput struct {
	source  Source
	lengths Range
}

func (w withOutput) Next(style Style) Request {
	return Request{Prompt: w.source.Next(style).Prompt, OutputTokens: w.lengths.Draw()}
}

func (w withOutput) MeanTokens() (prompt, output float64) {
	prompt, _ = w.source.MeanTokens()
	return prompt, w.lengths.Mean()
}

// Range is a number of tokens, drawn anew for each request.
type Range struct{ Min, Max int }

// Exactly is the range of one number.
func Exactly(n int) Range { return Range{n, n} }

// Draw picks any number of the range with the same chance.
func (r Range) Draw() int { return r.Min + rand.IntN(r.Max-r.Min+1) }

// Mean is the middle of the range.
func (r Range) Mean() float64 { return float64(r.Min+r.Max) / 2 }

package probe

import (
	"time"

	"elanad/internal/measure"
	"elanad/internal/protocol"
)

// transcript follows a reply's events, and decides which of them bear tokens.
type transcript struct {
	trace measure.Trace
	usage protocol.Usage
	// previous is the running count in the event before; hasPrevious says that it had one.
	previous    int
	hasPrevious bool
	// countIsFinal says that no token came after the server's latest count.
	countIsFinal     bool
	reasoningInFirst int
	reasoned         bool
	answered         bool

	events           int
	finished, closed bool
	failure          string
	timings          protocol.Timings
}

func (t *transcript) feed(stream *protocol.Stream, piece []byte, at time.Duration) error {
	stream.Feed(piece)
	for !t.closed {
		e, err := stream.Next()
		if e == nil {
			return err
		}
		t.add(e, at)
	}
	return nil
}

func (t *transcript) add(e *protocol.Event, at time.Duration) {
	t.events++
	hasText := e.Answer || e.Reasoning
	// Text with a count of none shows that the counts are not running ones.
	counted := e.Usage.Counted() && (e.Usage.Output > 0 || !hasText)
	rose := e.Slot && !t.finished && counted && t.hasPrevious && e.Usage.Output > t.previous
	t.previous = e.Usage.Output
	t.hasPrevious = counted

	if (hasText || rose) && e.Failure == "" {
		if len(t.trace.Chunks) == 0 {
			t.reasoningInFirst = e.Usage.Reasoning
		}
		t.trace.Chunks = append(t.trace.Chunks, measure.Chunk{At: at, Count: e.Usage.Output})
		t.countIsFinal = false
		if e.Answer && !t.answered && t.reasoned {
			t.trace.FirstAnswer = at
		}
		t.reasoned = t.reasoned || e.Reasoning
		t.answered = t.answered || e.Answer
	}
	if e.Usage.Output > 0 {
		t.usage.Output = e.Usage.Output
		t.countIsFinal = true
	}
	t.usage.Prompt = max(t.usage.Prompt, e.Usage.Prompt)
	t.usage.Reasoning = max(t.usage.Reasoning, e.Usage.Reasoning)
	t.usage.Cached = max(t.usage.Cached, e.Usage.Cached)
	t.usage.CachedKnown = t.usage.CachedKnown || e.Usage.CachedKnown
	if e.Timings != (protocol.Timings{}) {
		t.timings = e.Timings
	}
	t.finished = t.finished || e.Finished
	t.closed = e.Closed || e.Failure != ""
	t.failure = e.Failure
}

// streamed is how many tokens have come, by whichever count is higher.
func (t *transcript) streamed() int {
	if n := len(t.trace.Chunks); n > 0 {
		return max(n, t.trace.Chunks[n-1].Count-t.usage.Reasoning)
	}
	return 0
}

// complete fills in what only the end of the reply can tell.
func (t *transcript) complete() measure.Trace {
	if t.countIsFinal {
		t.trace.Counted = t.usage.Output
		if !t.reasoned {
			t.trace.Hidden = min(t.usage.Reasoning, t.usage.Output)
			t.trace.HiddenInFirst = t.reasoningInFirst
		}
	}
	return t.trace
}

package probe

import (
	"errors"
	"fmt"
	"io"
	"time"

	"elanad/internal/measure"
	"elanad/internal/protocol"
	"elanad/internal/wire"
)

const (
	// closingGrace is how long the usage and the end of the stream may follow a finish reason.
	closingGrace = 2 * time.Second
	// A reply may have this many bytes, and bytesPerToken more for each token asked for.
	maxReplyBytes, bytesPerToken = 16 << 20, 2 << 10
	// maxTailBytes is how much may follow the closing event on a connection that is to be kept.
	maxTailBytes = 1 << 10
	// alikeBytes is how far two pieces may differ in size and still look like two tokens.
	alikeBytes = 8
)

// overrun is the number of tokens at which a server has plainly ignored the cap.
func overrun(outputTokens int) int { return 2*outputTokens + 64 }

// reader follows one streamed reply to its end.
type reader struct {
	// underLoad keeps the connection, and lets pieces wait to be decoded in a batch. Each has its time
	// by then, and a decoder that is still in the CPU's caches costs about half.
	underLoad bool
	reply     *wire.Reply
	budget    int
	lastSize  int
	held      int
	pieces    [16]heldPiece
	bytes     [4 << 10]byte

	transcript
	target       *Target
	stream       *protocol.Stream
	outputTokens int
	refusal      *Failure
}

type heldPiece struct {
	end int // in reader.bytes
	at  time.Duration
}

func newReader(target *Target, job *Job, underLoad bool) *reader {
	outputTokens := job.OutputTokens
	r := &reader{
		underLoad:    underLoad,
		budget:       maxReplyBytes + bytesPerToken*outputTokens,
		target:       target,
		stream:       target.Endpoint.API.NewStream(),
		outputTokens: outputTokens,
	}
	if job.KeepAnswer {
		r.stream.KeepAnswer()
	}
	r.trace.Chunks = make([]measure.Chunk, 0, min(outputTokens, 4096))
	return r
}

func (r *reader) read(reply *wire.Reply) *Failure {
	r.reply = reply
	readErr := r.reply.Follow(r.take)
	r.decodeHeld()
	if !r.closed && r.refusal == nil {
		if e := r.stream.End(); e != nil {
			r.add(e, r.reply.Arrived().Sub(r.reply.Sent))
		}
	}
	r.conclude(r.outputTokens)
	return r.verdict(readErr)
}

// take reports whether to read on.
func (r *reader) take(piece []byte) bool {
	r.budget -= len(piece)
	at := r.reply.Arrived().Sub(r.reply.Sent)
	if r.hold(piece, at) {
		return true
	}
	if r.closed {
		return r.budget >= 0
	}
	r.decodeHeld()
	r.decode(piece, at)
	if r.closed { // only a reply that is read to its end leaves the connection fit for another
		r.budget = maxTailBytes
		r.lastSize = 0
		return r.underLoad && r.finished && r.failure.Message == ""
	}
	if r.underLoad && len(r.trace.Chunks) > 0 && !r.finished {
		r.lastSize = len(piece)
	}
	return r.refusal == nil
}

// hold keeps a piece that looks like one more token. The end of a reply, or an error, hardly does.
func (r *reader) hold(piece []byte, at time.Duration) bool {
	start := 0
	if r.held > 0 {
		start = r.pieces[r.held-1].end
	}
	alike := r.lastSize > 0 && max(len(piece)-r.lastSize, r.lastSize-len(piece)) <= alikeBytes
	if !alike || r.held == len(r.pieces) || start+len(piece) > len(r.bytes) {
		return false
	}
	r.pieces[r.held] = heldPiece{end: start + copy(r.bytes[start:], piece), at: at}
	r.held++
	return true
}

func (r *reader) decodeHeld() {
	start := 0
	for _, piece := range r.pieces[:r.held] {
		r.decode(r.bytes[start:piece.end], piece.at)
		start = piece.end
	}
	r.held = 0
}

func (r *reader) decode(piece []byte, at time.Duration) {
	if r.closed || r.refusal != nil {
		return
	}
	hadToken := len(r.trace.Chunks) > 0
	hadEnded := r.ended()
	switch err := r.feed(r.stream, piece, at); {
	case r.budget < 0:
		r.refusal = r.badStream("the reply is over the limit of %d MiB and %d KiB a token",
			maxReplyBytes>>20, bytesPerToken>>10)
	case err != nil:
		r.refusal = r.badStream("%v", err)
	case !r.finished && r.streamed() > overrun(r.outputTokens):
		r.refusal = r.badStream("the server ignores the output cap: stopped reading at %d tokens, with %d asked for",
			r.streamed(), r.outputTokens)
	case r.ended() && !hadEnded:
		r.reply.SetTimeout(min(r.target.Timeout, at+closingGrace))
	case !hadToken && len(r.trace.Chunks) > 0 && r.target.FirstTokenTimeout > 0:
		r.reply.SetTimeout(r.target.Timeout)
	}
}

// ended reports whether generation has, so that only the closing events are still due.
func (r *reader) ended() bool { return r.finished || r.failure.Message != "" }

func (r *reader) verdict(readErr error) *Failure {
	hasTokens := len(r.trace.Chunks) > 0
	switch {
	case r.refusal != nil:
		return r.refusal
	case r.failure.Message != "":
		return failureInStream(r.failure, r.reply, hasTokens)
	case r.finished && hasTokens:
		return nil
	case !hasTokens && (r.finished || r.closed):
		if r.usage.Reasoning > 0 || r.opaque {
			return r.badStream("the reply held no token: hidden reasoning took the whole output cap, " +
				"so raise output_tokens")
		}
		return r.badStream("the reply held no token")
	case r.events == 0 && errors.Is(readErr, io.EOF):
		return r.badStream("the reply is no stream (Content-Type %q): %s",
			r.reply.Header.Get("Content-Type"), r.stream.Stray())
	case r.closed:
		readErr = io.EOF
	}
	return explain(readErr, r.reply, r.target.Timeout)
}

func (r *reader) badStream(format string, args ...any) *Failure {
	return &Failure{Outcome: measure.BadStream, Text: r.reply.Secrets.Clean(fmt.Sprintf(format, args...))}
}

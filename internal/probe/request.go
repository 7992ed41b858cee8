package probe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"elanad/internal/llm"
	"elanad/internal/measure"
	"elanad/internal/wire"
)

const (
	// closingGrace is how long the usage and the end of the stream may follow a finish reason.
	closingGrace = 2 * time.Second
	// A reply may have this many bytes, and bytesPerToken more for each token asked for.
	maxReplyBytes, bytesPerToken = 16 << 20, 2 << 10
	// maxTailBytes is how much may follow the closing event on a connection that is to be kept.
	maxTailBytes = 1 << 10
	// slowLoad is more than Ollama reports as loading time for a model that is in memory.
	slowLoad = 1.0
)

// overrun is the number of tokens at which a server has plainly ignored the cap.
func overrun(outputTokens int) int { return 2*outputTokens + 64 }

// send times one request. It is the only code that does.
func (p *Prober) send(ctx context.Context, job *Job, keepAlive bool) measure.Result {
	result := p.newResult()
	if job.err != nil {
		return failed(result, &Failure{Outcome: measure.Rejected, Text: "cannot build the request: " + job.err.Error()})
	}
	t := transcript{trace: measure.Trace{Chunks: make([]measure.Chunk, 0, min(job.outputTokens, 4096))}}
	endWatch := p.host.pauses.Begin()
	reply, failure := p.call(ctx, wire.Request{
		URL: p.target.Endpoint.Generate(job.model), Body: job.body, KeepAlive: keepAlive,
		Timeout: p.target.Timeout, FirstDeadline: p.target.FirstTokenTimeout,
	})
	defer reply.Close()
	if failure == nil {
		failure = p.read(reply, job, &t, keepAlive)
	}
	if !reply.Sent.IsZero() {
		result.Started, t.trace.Start, t.trace.End = reply.Sent, reply.Sent, time.Since(reply.Sent)
	}
	pauses := endWatch()

	result.Trace = t.complete()
	if reply.Connect > 0 {
		result.ConnectSeconds = new(reply.Connect.Seconds())
	}
	result.Latency = result.Trace.Latency()
	result.PromptTokens, result.CachedTokens = t.usage.Prompt, t.usage.Cached
	result.OutputTokens, result.ReasoningTokens = result.Trace.OutputTokens(), t.usage.Reasoning
	if failure == nil {
		p.annotate(&result, job, &t)
	} else {
		if limit := p.target.FirstTokenTimeout; failure.Outcome == measure.Timeout && limit > 0 && result.TTFT == nil {
			failure.Text = fmt.Sprintf("no token within %v", limit)
		}
		result = failed(result, failure)
	}
	for _, pause := range pauses {
		result.NoteIf(failure == nil && result.Trace.SpoiledBy(measure.Pause(pause)), measure.ProberPaused)
		result.NoteIf(result.Outcome == measure.Timeout && result.Trace.EndedIn(measure.Pause(pause)), measure.ProberPaused)
	}
	if ctx.Err() == nil {
		p.learnFrom(job, &t, failure)
	}
	return result
}

// read follows the stream to its end.
func (p *Prober) read(reply *wire.Reply, job *Job, t *transcript, drain bool) *Failure {
	stream := p.target.Endpoint.API.NewStream()
	budget, mostTokens := maxReplyBytes+bytesPerToken*job.outputTokens, overrun(job.outputTokens)
	var refusal *Failure
	readErr := reply.Follow(func(piece []byte) bool {
		if budget -= len(piece); t.closed {
			return budget >= 0
		}
		hadToken, hadFinished := len(t.trace.Chunks) > 0, t.finished
		at := reply.Arrived().Sub(reply.Sent)
		switch err := t.feed(stream, piece, at); {
		case budget < 0:
			refusal = badStream(reply, "the reply is over the limit of %d MiB and %d KiB a token", maxReplyBytes>>20, bytesPerToken>>10)
		case err != nil:
			refusal = badStream(reply, "%v", err)
		case !t.finished && t.streamed() > mostTokens:
			refusal = badStream(reply, "the server ignores the output cap: stopped reading at %d tokens, with %d asked for", t.streamed(), job.outputTokens)
		case t.finished && !hadFinished:
			reply.SetTimeout(min(p.target.Timeout, at+closingGrace))
		case !hadToken && len(t.trace.Chunks) > 0 && p.target.FirstTokenTimeout > 0:
			reply.SetTimeout(p.target.Timeout)
		}
		if t.closed { // only a reply that is read to its end leaves the connection fit for another
			budget = maxTailBytes
			return drain && t.finished && t.failure == ""
		}
		return refusal == nil
	})
	if refusal != nil {
		return refusal
	}
	if !t.closed {
		if e := stream.End(); e != nil {
			t.add(e, reply.Arrived().Sub(reply.Sent))
		}
	}
	p.kernelStamps.Store(reply.KernelStamped())
	return p.verdict(reply, t, stream, readErr)
}

func (t *transcript) feed(stream *llm.Stream, p []byte, at time.Duration) error {
	stream.Feed(p)
	for !t.closed {
		e, err := stream.Next()
		if e == nil {
			return err
		}
		t.add(e, at)
	}
	return nil
}

func (p *Prober) verdict(reply *wire.Reply, t *transcript, stream *llm.Stream, readErr error) *Failure {
	hasTokens := len(t.trace.Chunks) > 0
	switch {
	case t.failure != "":
		return &Failure{Outcome: measure.ServerError, Text: "error in the stream: " + reply.Secrets.Clean(t.failure)}
	case t.finished && hasTokens:
		return nil
	case !hasTokens && (t.finished || t.closed):
		if t.usage.Reasoning > 0 {
			return badStream(reply, "the reply held no token: hidden reasoning took the whole output cap, so raise output_tokens")
		}
		return badStream(reply, "the reply held no token")
	case t.events == 0 && errors.Is(readErr, io.EOF):
		return badStream(reply, "the reply is no stream (Content-Type %q): %s", reply.Header.Get("Content-Type"), stream.Stray())
	case t.closed:
		readErr = io.EOF
	}
	return explain(readErr, reply, p.target.Timeout)
}

func badStream(reply *wire.Reply, format string, args ...any) *Failure {
	return &Failure{Outcome: measure.BadStream, Text: reply.Secrets.Clean(fmt.Sprintf(format, args...))}
}

// annotate notes whatever makes a success less than it seems.
func (p *Prober) annotate(r *measure.Result, job *Job, t *transcript) {
	// templateHit allows for the chat template's opening, which hits the cache whatever follows it.
	const templateHit, lengthSlack = 48, 0.05
	cut := r.PromptTokens > 0 && r.PromptTokens < job.leastTokens()
	if r.PromptTokens == 0 {
		r.PromptTokens = job.counted
	}
	hit := r.CachedTokens > 0 && (r.CachedTokens*4 >= r.PromptTokens*3 || r.CachedTokens > max(templateHit, r.PromptTokens/10))
	r.NoteIf(r.Trace.Counted > 0 && r.OutputTokens < job.outputTokens, measure.ShortOutput)
	r.NoteIf(cut, measure.PromptCut)
	r.NoteIf(!cut && job.tokens > 0 && r.PromptTokens > 0 && !within(r.PromptTokens, job.tokens, lengthSlack), measure.PromptLengthOff)
	r.NoteIf(hit && !p.target.CacheHit, measure.CacheHit)
	r.NoteIf(!hit && p.target.CacheHit && t.usage.CachedKnown, measure.CacheMiss)
	r.NoteIf(r.Trace.Counted == 0, measure.CountsFromChunks)
	r.NoteIf(r.Trace.Hidden > 0, measure.HiddenReasoning)
	r.NoteIf(t.loadSeconds > slowLoad, measure.ModelLoaded)
}

func (p *Prober) newResult() measure.Result {
	return measure.Result{
		Probe: p.target.Name, Model: p.Identity().Model, Simulated: p.target.Simulated,
		Started: time.Now(), Outcome: measure.OK, Load: measure.UnknownLoad,
	}
}

func failed(r measure.Result, f *Failure) measure.Result {
	r.Outcome, r.Error, r.RetryAfter = f.Outcome, f.Text, f.RetryAfter
	r.Latency = measure.Latency{TTFT: r.TTFT}
	return r
}

// Failed is the result of a probe that could not be made.
func (p *Prober) Failed(f *Failure) measure.Result { return failed(p.newResult(), f) }

package probe

import (
	"context"
	"fmt"
	"time"

	"elanad/internal/measure"
	"elanad/internal/wire"
)

// slowLoad is more than Ollama reports as loading time for a model that is in memory.
const slowLoad = 1.0

// send times one request. It is the only code that does.
func (p *Prober) send(ctx context.Context, job *Job, underLoad bool) measure.Result {
	result := p.newResult()
	if job.err != nil {
		return failed(result, &Failure{Outcome: measure.Rejected, Text: "cannot build the request: " + job.err.Error()})
	}
	reader := &reader{target: &p.target, outputTokens: job.outputTokens, underLoad: underLoad}
	t := &reader.transcript
	t.trace.Chunks = make([]measure.Chunk, 0, min(job.outputTokens, 4096))
	endWatch := p.host.pauses.Begin()
	reply, failure := p.call(ctx, wire.Request{
		URL: p.target.Endpoint.Generate(job.model), Body: job.body, KeepAlive: underLoad,
		Timeout: p.target.Timeout, FirstDeadline: p.target.FirstTokenTimeout,
	})
	defer reply.Close()
	if failure == nil {
		reader.reply = reply
		failure = reader.read()
		p.kernelStamps.Store(reply.KernelStamped())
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
		p.annotate(&result, job, t)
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
		p.learnFrom(job, t, failure)
	}
	return result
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

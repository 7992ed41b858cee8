package probe

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	promconfig "github.com/prometheus/common/config"

	"elanad/internal/llm"
	"elanad/internal/measure"
	"elanad/internal/power"
	"elanad/internal/wire"
)

// featureRetry is how long what was found of a server stands, and a route that it lacks is left alone.
const featureRetry = 10 * time.Minute

// Prober measures one target. Its methods may run at the same time, and never wait for each other.
type Prober struct {
	id      power.Owner
	target  Target
	host    *Host
	client  *wire.Client
	headers http.Header
	// anonymous has the target's TLS settings and none of its credentials.
	anonymous *wire.Client

	sent         atomic.Uint64
	kernelStamps atomic.Bool

	mu     sync.Mutex
	known  knowledge
	ledger ledger
	// spent is the tokens used since TakeSpent.
	spent struct{ prompt, output int }
}

// knowledge is what has been learned of the server. It starts over when another one answers.
type knowledge struct {
	Identity
	identifiedUntil time.Time
	local           bool
	warm            bool
	// failing says that the latest request failed, so that the next probe spares the server all that is optional.
	failing bool

	dialect llm.Dialect
	// capSwitches counts the changes to the name of the output cap; after capProven, a refusal has another cause.
	capSwitches int
	capProven   bool

	calibration calibration
	cached      *prompt // the prompt to repeat, under prefix_cache: hit

	noTokenizerUntil, noMetricsUntil time.Time
	metricsProblem                   string
	serving                          serving
}

// New starts nothing.
func New(target Target, host *Host) *Prober {
	p := &Prober{id: power.Owner(host.probers.Add(1)), target: target, host: host, client: wire.NewClient(target.HTTP), headers: target.Endpoint.API.Headers()}
	p.anonymous = wire.NewClient(promconfig.HTTPClientConfig{TLSConfig: target.HTTP.TLSConfig, ProxyConfig: target.HTTP.ProxyConfig})
	p.headers.Set("User-Agent", host.UserAgent)
	p.known.Model, p.known.exactModel = p.configuredModel(), p.configuredModel()
	return p
}

func (p *Prober) knowledge() knowledge {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.known
}

func (p *Prober) learn(change func(*knowledge)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.known)
}

// learnFrom keeps what a reply shows of the server.
func (p *Prober) learnFrom(job *Job, t *transcript, failure *Failure) {
	p.learn(func(k *knowledge) {
		if len(t.trace.Chunks) > 0 || t.usage.Counted() { // a reply that broke off is billed too
			p.spent.prompt += cmp.Or(t.usage.Prompt, job.tokens)
			p.spent.output += max(t.usage.Output, t.trace.OutputTokens())
		}
		k.failing = failure != nil
		overran := t.streamed() > job.outputTokens+max(4, job.outputTokens/10) || t.usage.Output > overrun(job.outputTokens)
		refused := failure != nil && (failure.Status == http.StatusBadRequest || failure.Status == http.StatusUnprocessableEntity)
		undecided := k.Server == llm.Generic && p.target.Endpoint.API == llm.OpenAIChat && job.dialect == k.dialect
		switch {
		case undecided && (refused && !k.capProven || overran && k.dialect.MaxCompletionTokens):
			k.dialect.MaxCompletionTokens = !k.dialect.MaxCompletionTokens
			k.capSwitches++
		case failure == nil && t.trace.OutputTokens() >= job.outputTokens:
			k.capProven = true
		}
		if failure != nil {
			// Whatever answers next may be another server, or another model.
			if failure.Outcome == measure.Connect || failure.Outcome == measure.Auth || failure.Status == http.StatusNotFound {
				k.identifiedUntil = time.Time{}
			}
			return
		}
		if job.words > 0 && t.usage.Prompt > 0 {
			k.calibration.observe(job.words, t.usage.Prompt)
		}
		if p.target.CacheHit {
			k.cached = &job.prompt
		}
	})
}

// TakeSpent returns the tokens that requests have used since the last call, warm-ups included.
func (p *Prober) TakeSpent() (prompt, output int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	prompt, output = p.spent.prompt, p.spent.output
	p.spent.prompt, p.spent.output = 0, 0
	return prompt, output
}

// Warm reports whether this server has been warmed up.
func (p *Prober) Warm() bool { return p.knowledge().warm }

// WarmUp sends count unrecorded requests, and a few short ones more if the prompt's length needs calibrating.
// It returns the first failure that it cannot mend, or nil. Patience bounds each wait for the GPUs.
func (p *Prober) WarmUp(ctx context.Context, count int, patience time.Duration) *measure.Result {
	if count == 0 {
		return nil
	}
	binding, _ := p.bind(ctx)
	window := binding.Open(ctx, p.id, power.Unmeasured, patience)
	defer window.Close()
	window.Begin()
	var last measure.Result
	for done, switches := 0, 0; done < count; {
		before := p.knowledge().capSwitches
		last = p.send(ctx, p.exactJob(ctx), false)
		switch switched := p.knowledge().capSwitches > before; {
		case switched && switches == 0:
			switches++
		case last.Outcome != measure.OK:
			return &last
		default:
			done++
		}
	}
	if last.PromptTokens > 0 && len(p.target.Prompts) == 0 {
		if failure := p.calibrate(ctx); failure != nil {
			return failure
		}
	}
	p.learn(func(k *knowledge) { k.warm = true })
	return nil
}

// calibrate learns the tokens in a word at both ends of the range, from the tokenizer or else from usage counts.
func (p *Prober) calibrate(ctx context.Context) *measure.Result {
	const tries, slack, shortOutput = 3, 0.02, 16
	lengths := p.target.PromptTokens
	for _, tokens := range []int{lengths.Min, lengths.Max} {
		for range tries {
			line := p.knowledge().calibration
			if within(line.tokens, tokens, slack) || line.wordsFor(tokens) == line.words {
				break
			}
			draft, c := p.compose(tokens)
			if draft = p.fit(ctx, c, draft); draft.counted > 0 && !p.target.CacheHit {
				break
			}
			// A reasoning model may show no token in so short a reply, and its count is good all the same.
			r := p.send(ctx, p.job(draft, min(shortOutput, p.target.OutputTokens.Max)), false)
			if r.Outcome != measure.OK && r.PromptTokens == 0 {
				return &r
			}
			if r.PromptTokens > 0 {
				p.learn(func(k *knowledge) { k.calibration.observe(draft.words, r.PromptTokens) })
			}
		}
	}
	return nil
}

// Probe measures one request, on a fresh connection. Patience bounds the wait for the GPUs.
func (p *Prober) Probe(ctx context.Context, patience time.Duration) measure.Result {
	job := p.exactJob(ctx)
	unloaded := p.modelUnloaded(ctx)
	session := p.Open(ctx, patience)
	defer session.Close()
	r := p.send(ctx, job, false)

	work := Work{Start: r.Started, Failed: r.Outcome != measure.OK}
	work.Add(&r)
	if !work.Failed {
		work.TTFT, work.TTLT = *r.TTFT, *r.TTLT
	}
	seen := session.Finish(ctx, work)
	r.Load, r.Served, r.Power, r.GPUModel = seen.Load, seen.Served, seen.Timelines, seen.GPUModel
	if !work.Failed {
		steps := 0
		if r.TPOT != nil {
			steps = r.Trace.DecodeSteps()
		}
		r.Energy = seen.Phases.Energy(work.TTLT, steps)
	}
	r.NoteIf(seen.Throttled, measure.GPUThrottled)
	r.NoteIf(unloaded, measure.ModelLoaded)
	return r
}

// modelUnloaded asks Ollama, which drops an idle model and loads it again for the next request.
func (p *Prober) modelUnloaded(ctx context.Context) bool {
	k := p.knowledge()
	if k.Server != llm.Ollama || k.failing {
		return false
	}
	doc, failure := p.fetch(ctx, p.target.Endpoint.Root("/api/ps"), nil, p.asideTimeout())
	return failure == nil && llm.OllamaLacks(doc.body, k.exactModel)
}

// Features is what the server has turned out to offer.
type Features struct {
	Dialect                          llm.Dialect
	Tokenizer, Metrics, KernelStamps bool
	// MetricsProblem is why the latest read of the metrics told nothing. It is safe to show.
	MetricsProblem string
}

// Features is meaningful after a probe.
func (p *Prober) Features() Features {
	k := p.knowledge()
	return Features{
		Dialect: k.dialect, KernelStamps: p.kernelStamps.Load(), Tokenizer: k.noTokenizerUntil.IsZero(),
		Metrics: p.metricsURL(k.Server) != nil && k.metricsProblem == "", MetricsProblem: k.metricsProblem,
	}
}

package probe

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"elanad/internal/llm"
	"elanad/internal/measure"
)

// Job is one request, made ready outside the timed window.
type Job struct {
	prompt
	outputTokens int
	model        string
	dialect      llm.Dialect
	body         []byte
	err          error
}

type prompt struct {
	messages []llm.Message
	// words and tokens are the length of a made-up prompt, and the length it is meant to have.
	words, tokens int
	// counted is its length by the server's tokenizer; 0 if unknown.
	counted int
}

// leastTokens is a count below which the server must have cut the prompt.
func (p *prompt) leastTokens() int {
	if p.tokens > 0 {
		return max(p.counted, p.tokens) * 9 / 10
	}
	words := 0
	for _, m := range p.messages {
		for range strings.FieldsSeq(m.Content) {
			words++
		}
	}
	return words * 2 / 3
}

// NewJob draws a request of the target's workload, with the given range of output.
// It asks the server nothing, so that a load test adds no load of another kind.
func (p *Prober) NewJob(output Range) *Job {
	next, _ := p.nextPrompt()
	return p.job(next, output.draw())
}

// exactJob has the server's tokenizer check the prompt, where there is one.
func (p *Prober) exactJob(ctx context.Context) *Job {
	next, c := p.nextPrompt()
	if c != nil {
		next = p.fit(ctx, *c, next)
	}
	return p.job(next, p.target.OutputTokens.draw())
}

// nextPrompt also returns the composer, if the prompt is made up and may still be changed.
func (p *Prober) nextPrompt() (prompt, *composer) {
	own := p.target.Prompts
	switch cached := p.knowledge().cached; {
	case p.target.CacheHit && len(own) > 0:
		return prompt{messages: own[0]}, nil
	case len(own) > 0:
		return prompt{messages: opened(own[p.sent.Add(1)%uint64(len(own))])}, nil
	case cached != nil:
		return *cached, nil
	}
	next, c := p.compose(p.target.PromptTokens.draw())
	return next, &c
}

func (p *Prober) compose(tokens int) (prompt, composer) {
	k := p.knowledge()
	c := composer{seed: rand.Uint64(), invite: !k.dialect.IgnoreEOS}
	words := k.calibration.wordsFor(tokens)
	return prompt{messages: c.messages(words), words: words, tokens: tokens}, c
}

// fit adds or drops words until the server's tokenizer counts the wanted length.
func (p *Prober) fit(ctx context.Context, c composer, draft prompt) prompt {
	const tries, slack = 6, 0.004
	k := p.knowledge()
	if k.failing || time.Now().Before(k.noTokenizerUntil) {
		return draft
	}
	best := draft
	for range tries {
		counted, err := k.Server.CountTokens(p.post(ctx), p.target.Endpoint.API, k.exactModel, draft.messages)
		if err != nil {
			if failure, _ := errors.AsType[*Failure](err); failure == nil || failure.Outcome == measure.Rejected {
				p.learn(func(k *knowledge) { k.noTokenizerUntil = time.Now().Add(featureRetry) })
			}
			break
		}
		draft.counted = counted
		if miss := counted - draft.tokens; best.counted == 0 || max(miss, -miss) < max(best.counted-best.tokens, best.tokens-best.counted) {
			best = draft
		}
		p.learn(func(k *knowledge) { k.calibration.observe(draft.words, counted) })
		line := p.knowledge().calibration
		words := line.wordsFor(draft.tokens)
		if within(counted, draft.tokens, slack) {
			break
		}
		if words == draft.words { // the next word costs more than the tokens that are missing
			c.seed = rand.Uint64()
		}
		draft.messages, draft.words = c.messages(words), words
	}
	return best
}

func (p *Prober) post(ctx context.Context) llm.Post {
	return func(path string, body []byte) ([]byte, error) {
		doc, failure := p.fetch(ctx, p.target.Endpoint.Root(path), body, p.asideTimeout())
		if failure != nil {
			return nil, failure
		}
		return doc.body, nil
	}
}

func (p *Prober) job(next prompt, outputTokens int) *Job {
	k, api := p.knowledge(), p.target.Endpoint.API
	j := &Job{prompt: next, outputTokens: max(outputTokens, api.MinOutputTokens()), model: k.exactModel, dialect: k.dialect}
	j.body, j.err = api.Encode(&llm.Request{
		Model: j.model, Messages: j.messages, MaxTokens: j.outputTokens, Dialect: j.dialect,
		CachePrompt: p.target.CacheHit, Extra: p.target.ExtraBody,
	})
	return j
}

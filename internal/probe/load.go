package probe

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"elanad/internal/llm"
	"elanad/internal/measure"
	"elanad/internal/wait"
	"elanad/internal/wire"
)

// settling is the waits before reading a server's metrics again, while they do not yet show a request's end.
var settling = []time.Duration{20 * time.Millisecond, 60 * time.Millisecond, 150 * time.Millisecond}

func (p *Prober) metricsURL(server llm.Server) *url.URL {
	switch {
	case p.target.NoMetrics:
		return nil
	case p.target.MetricsURL != nil:
		return p.target.MetricsURL
	case server.MetricsPath() == "":
		return nil
	}
	return p.target.Endpoint.Root(server.MetricsPath())
}

// readActivity returns nil where the server's metrics tell nothing.
func (p *Prober) readActivity(ctx context.Context) *llm.Activity {
	k := p.knowledge()
	u := p.metricsURL(k.Server)
	if u == nil || time.Now().Before(k.noMetricsUntil) {
		return nil
	}
	request := wire.Request{URL: u, Timeout: p.asideTimeout()}
	var reply *wire.Reply
	var failure *Failure
	if u.Hostname() == p.target.Endpoint.Base().Hostname() {
		reply, failure = p.call(ctx, request)
	} else { // credentials go to the server's own host alone
		var err error
		if reply, err = p.anonymous.Do(ctx, request); err != nil {
			failure = explain(err, reply, request.Timeout)
		}
	}
	defer reply.Close()
	lacking := failure != nil && (failure.Outcome == measure.Rejected || failure.Outcome == measure.Auth || failure.Status == http.StatusNotImplemented)
	if failure == nil {
		activity, err := activityIn(reply)
		if err == nil {
			p.learn(func(k *knowledge) { k.noMetricsUntil, k.metricsProblem = time.Time{}, "" })
			return &activity
		}
		failure = explain(err, reply, request.Timeout)
		lacking = errors.Is(err, llm.ErrNoActivity) || errors.Is(err, llm.ErrMetricsTooLarge)
	}
	p.learn(func(latest *knowledge) {
		latest.metricsProblem = wire.RedactURL(u) + ": " + failure.Text
		if lacking && !k.failing { // some servers show their series only after a first success
			latest.noMetricsUntil = time.Now().Add(featureRetry)
		}
	})
	return nil
}

func activityIn(reply *wire.Reply) (llm.Activity, error) {
	var page llm.MetricsPage
	if err := reply.Follow(page.Feed); err != nil && !errors.Is(err, io.EOF) {
		return llm.Activity{}, err
	}
	return page.Activity()
}

// loadAfter reads the server's metrics until they account for the work, and judges them.
func (p *Prober) loadAfter(ctx context.Context, before *llm.Activity, work Work) (measure.Load, *llm.Activity) {
	if before == nil {
		return measure.UnknownLoad, nil
	}
	if work.Failed { // how much the server did for it is unknown
		if inFlight(before) > staleAllowance(before) {
			return measure.Busy, nil
		}
		return measure.UnknownLoad, nil
	}
	for try := 0; ; try++ {
		after := p.readActivity(ctx)
		if after == nil {
			return measure.UnknownLoad, nil
		}
		load, final := judgeLoad(before, after, work)
		if final || try == len(settling) {
			return load, after
		}
		if !wait.For(ctx, settling[try]) {
			return measure.UnknownLoad, nil
		}
	}
}

func inFlight(a *llm.Activity) float64 { return a.Running + a.Waiting }

// staleAllowance is how many requests a gauge may show that have ended: the probe before this one.
func staleAllowance(a *llm.Activity) float64 {
	if a.StaleGauges {
		return 1
	}
	return 0
}

// judgeLoad says whether the server did anything but the work. The verdict is not final while a later reading may change it.
func judgeLoad(before, after *llm.Activity, work Work) (load measure.Load, final bool) {
	// promptSlack allows for special tokens that a server counts in one place and not in the other.
	const promptSlack, stepSlack = 8, 2
	output, rose := float64(work.OutputTokens), after.Output-before.Output
	requests := float64(max(1, work.Requests))
	switch {
	case after.ProcessStart != before.ProcessStart || rose < 0:
		return measure.UnknownLoad, true // another replica, or a restart
	case rose < output:
		return measure.UnknownLoad, false // not counted yet, or counted by another replica
	case rose > output && work.Uncounted && inFlight(before) <= staleAllowance(before):
		return measure.UnknownLoad, true // a chunk may have held several tokens
	case rose > output,
		work.PromptTokens > 0 && after.Prompt-before.Prompt > float64(work.PromptTokens)+promptSlack*requests:
		return measure.Busy, true
	case before.Steps != nil && after.Steps != nil:
		if *after.Steps-*before.Steps > output+stepSlack*requests {
			return measure.Busy, true
		}
		return measure.Idle, true
	case inFlight(before) > staleAllowance(before):
		return measure.Busy, true
	case inFlight(before) > 0:
		return measure.UnknownLoad, true // a stale gauge, or a long request whose tokens count only at its end
	case inFlight(after) > staleAllowance(after):
		return measure.Busy, false // it may still be showing the probe
	}
	return measure.Idle, true
}

// ledger turns running totals into what was added since the probe before.
type ledger struct {
	activity *llm.Activity
	joules   map[string]measure.Joules // by GPU
}

func (l *ledger) tokensSince(now *llm.Activity) *float64 {
	last := l.activity
	l.activity = now
	if last == nil || last.ProcessStart != now.ProcessStart || now.Output < last.Output {
		return new(0.0)
	}
	return new(now.Output - last.Output)
}

func (l *ledger) joulesSince(now map[string]measure.Joules) *measure.Joules {
	last := l.joules
	if l.joules = now; len(now) == 0 {
		return nil
	}
	var added measure.Joules
	for gpu, joules := range now {
		if before, known := last[gpu]; known {
			added += joules - before
		}
	}
	return &added
}

package daemon

import (
	"slices"
	"sync"
	"time"

	"elanad/internal/config"
	"elanad/internal/kube"
	"elanad/internal/measure"
	"elanad/internal/probe"
	"elanad/internal/web"
	"elanad/internal/wire"
)

// Failures are kept apart, so that successes do not push them out.
const pointsKept, failuresKept = 60, 5

// history is what one runner has seen.
type history struct {
	mu        sync.Mutex
	slo       measure.SLO
	probe     web.Probe
	graceEnds time.Time // zero after the first success
}

func newHistory(p config.Probe, pod kube.Pod, model string) *history {
	h := &history{slo: p.SLO, graceEnds: time.Now().Add(time.Duration(p.Spec.StartupGrace)), probe: web.Probe{
		Name: p.Spec.Name, Namespace: pod.Namespace, Pod: pod.Name, Model: model, API: p.Spec.API, Simulated: p.Target.Simulated,
		URL: wire.RedactURL(p.Target.Endpoint.Base()), IntervalSeconds: p.Interval().Seconds(), Objective: p.SLO.Objective,
	}}
	for _, t := range append(p.SLO.Thresholds(), measure.Threshold{Name: measure.AllSLOs}) {
		h.probe.SLOs = append(h.probe.SLOs, web.SLO{Name: t.Name, ThresholdSeconds: t.Seconds})
	}
	return h
}

// standing is how things stood before a result.
type standing struct {
	outcome measure.Outcome
	advice  string
}

// add also judges the result. Failures in the grace before a first success are not judged.
func (h *history) add(r *measure.Result, found probe.Identity, gpus []string, advice string) (verdicts []measure.Verdict, before standing) {
	h.mu.Lock()
	defer h.mu.Unlock()
	p := &h.probe
	if before.advice = p.GPUAdvice; p.Latest != nil {
		before.outcome = p.Latest.Outcome
	}
	p.Latest, p.Model, p.Server, p.GPUs, p.GPUAdvice = r, found.Model, string(found.Server), gpus, advice
	p.Recent = lastOf(pointsKept, p.Recent, web.PointOf(r))
	if r.Outcome == measure.OK {
		p.LatestSuccess, h.graceEnds = r, time.Time{}
	} else {
		p.Failures = lastOf(failuresKept, p.Failures, web.Failure{At: r.Started, Result: r.Outcome, Error: r.Error})
	}
	if r.RetryAfter > 0 {
		p.BackoffUntil = time.Now().Add(r.RetryAfter)
	}
	if p.InGrace = time.Now().Before(h.graceEnds); !p.InGrace {
		verdicts = h.slo.Judge(r)
	}
	for _, v := range verdicts {
		tally := &p.SLOs[slices.IndexFunc(p.SLOs, func(s web.SLO) bool { return s.Name == v.SLO })]
		if tally.Probes++; v.Violated {
			tally.Violations++
		}
		tally.LatestViolated = v.Violated
	}
	return verdicts, before
}

func lastOf[T any](limit int, list []T, item T) []T {
	if len(list) == limit {
		list = slices.Delete(list, 0, 1)
	}
	return append(list, item)
}

func (h *history) backingOff() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Now().Before(h.probe.BackoffUntil)
}

func (h *history) view() web.Probe {
	h.mu.Lock()
	defer h.mu.Unlock()
	p := h.probe
	p.Recent, p.Failures, p.SLOs = slices.Clone(p.Recent), slices.Clone(p.Failures), slices.Clone(p.SLOs)
	if time.Now().After(p.BackoffUntil) {
		p.BackoffUntil = time.Time{}
	}
	p.Health = p.Judge()
	return p
}

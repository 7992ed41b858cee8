package daemon

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"elanad/internal/config"
	"elanad/internal/exporter"
	"elanad/internal/kube"
	"elanad/internal/measure"
	"elanad/internal/probe"
)

// runner probes one server on its schedule.
type runner struct {
	config  config.Probe
	host    *probe.Host
	prober  *probe.Prober
	series  *exporter.Probe
	history *history
	log     *zap.Logger
	// saidNoMetrics keeps a server that has none to one line of the log.
	saidNoMetrics atomic.Bool
}

func newRunner(d *Daemon, p config.Probe, pod kube.Pod) *runner {
	r := &runner{config: p, host: d.Host, prober: probe.New(p.Target, d.Host), log: d.Log.With(zap.String("probe", p.Spec.Name))}
	if pod.Name != "" {
		r.log = r.log.With(zap.String("target_namespace", pod.Namespace), zap.String("target_pod", pod.Name))
	}
	model := r.prober.Identity().Model
	r.history = newHistory(p, pod, model)
	r.series = d.Exporter.Add(exporter.Subject{
		Name: p.Spec.Name, Namespace: pod.Namespace, Pod: pod.Name, API: p.Spec.API, Simulated: p.Target.Simulated,
		Interval: p.Interval(), SLO: p.SLO, Price: p.Spec.Price, NoFastPage: p.Spec.SLO.FastPage != nil && !*p.Spec.SLO.FastPage,
		ReferenceTTFT: p.Spec.Reference.TTFT.Seconds(), ReferenceTPOT: p.Spec.Reference.TPOT.Seconds(),
		ReferenceTokenJoules: p.Spec.Reference.TokenJoules,
	}, model)
	return r
}

func (r *runner) run(ctx context.Context, spread time.Duration) {
	if r.config.Target.GPUs.Mode != probe.NoGPUs {
		r.host.Power.AwaitReady(ctx) // a probe would disturb the self-test
	}
	schedule(ctx, r.config.Interval(), spread, r.tick, func(ticks int) { r.series.Skip(exporter.Missed, ticks) })
}

// schedule starts each tick in a goroutine of its own, so that none waits for the one before it.
// The first comes within spread, so that data shows soon; the others keep a phase drawn from the whole
// interval, so that replicas which started together do not move in step.
func schedule(ctx context.Context, interval, spread time.Duration, tick func(context.Context), missed func(int)) {
	var running sync.WaitGroup
	defer running.Wait()
	next, shift := time.Now().Add(rand.N(min(spread, interval))), time.Duration(0)
	if interval > 2*spread {
		shift = rand.N(interval)
	}
	for timer := time.NewTimer(time.Until(next)); ; timer.Reset(time.Until(next)) {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		if late := time.Since(next); late >= interval { // the host slept; catching up would be a burst
			missed(int(late / interval))
			next = next.Add(late.Truncate(interval))
		}
		running.Go(func() { tick(ctx) })
		next, shift = next.Add(interval+shift), 0
	}
}

func (r *runner) tick(ctx context.Context) {
	if r.history.backingOff() {
		r.series.Skip(exporter.RetryAfter, 1)
		return
	}
	result, made := r.measure(ctx)
	r.series.Spend(r.prober.TakeSpent())
	switch {
	case ctx.Err() != nil: // cut short, which is no fault of the server's
	case made:
		r.record(ctx, &result)
	default:
		r.series.Skip(exporter.WarmUp, 1)
	}
}

// measure reports false if the warm-up left no time for a probe.
func (r *runner) measure(ctx context.Context) (measure.Result, bool) {
	began, patience := time.Now(), r.config.Interval()/2
	if failure := r.prober.Identify(ctx); failure != nil {
		return r.prober.Failed(failure), true
	}
	found := r.prober.Identity()
	r.series.Identify(found.Model, string(found.Server), found.Version)
	if !r.prober.Warm() {
		if failure := r.prober.WarmUp(ctx, 1, patience); failure != nil {
			return *failure, true
		}
		r.log.Info("found the server", zap.String("server", string(found.Server)), zap.String("model", found.Model))
		if time.Since(began) > patience {
			return measure.Result{}, false
		}
	}
	return r.prober.Probe(ctx, patience), true
}

func (r *runner) record(ctx context.Context, result *measure.Result) {
	var uuids []string
	gpus, advice := r.prober.GPUs(ctx)
	for _, gpu := range gpus {
		uuids = append(uuids, gpu.UUID)
	}
	verdicts, before := r.history.add(result, r.prober.Identity(), uuids, advice)
	r.series.Bind(uuids)
	r.series.Observe(result, verdicts)

	// Only changes are logged, so that an outage is a line or two.
	switch {
	case result.Outcome == before.outcome:
	case result.Outcome != measure.OK:
		r.log.Warn("probe failed; will try on every tick", zap.String("result", string(result.Outcome)), zap.String("error", result.Error))
	case before.outcome != "":
		r.log.Info("probe succeeds again")
	}
	if result.RetryAfter > 0 {
		r.log.Warn("backing off as the server asks", zap.Duration("for", result.RetryAfter))
	}
	if advice != "" && advice != before.advice {
		r.log.Info("no energy figures: " + advice)
	}
	if result.Outcome == measure.OK {
		problem := r.prober.Features().MetricsProblem
		if said := r.saidNoMetrics.Swap(problem != ""); problem != "" && !said {
			r.log.Info("the load is unknown: no metrics were read", zap.String("error", problem))
		}
	}
	r.log.Debug("probe", zap.Reflect("result", result))
}

package daemon

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"elanad/internal/config"
	"elanad/internal/diagnose"
	"elanad/internal/kube"
	"elanad/internal/measure"
	"elanad/internal/probe"
	"elanad/internal/secret"
	"elanad/internal/sink"
)

// runner probes one server on its schedule.
type runner struct {
	config *config.Probe
	host   *probe.Host
	prober *probe.Prober
	feed   sink.Feed
	log    *zap.Logger
	names  []zap.Field

	mu           sync.Mutex
	graceEnds    time.Time // zero after the first success
	backoffUntil time.Time
	// backoffFor is the failure with which the server asked for the pause.
	backoffFor *measure.Record
	recent     diagnose.Recent
	changes    diagnose.Changes
	// model is that of the latest record, and untold the changes that came with a new one.
	model  string
	untold []measure.Change
}

func newRunner(options Options, p *config.Probe, pod kube.Pod) *runner {
	prober := probe.New(p.Target, options.Host)
	subject := sink.Subject{
		Name:        p.Spec.Name,
		Namespace:   pod.Namespace,
		Pod:         pod.Name,
		Replica:     p.Replica,
		OneOfModels: p.OneOfModels,
		URL:         secret.RedactURL(p.Target.Endpoint.Base()),
		API:         p.Spec.API,
		Model:       prober.Identity().Model,
		Simulated:   p.Target.Simulated,
		Interval:    p.Interval(),
		SLO:         p.SLO,
		NoFastPage:  p.Spec.SLO.FastPage != nil && !*p.Spec.SLO.FastPage,
		Price:       p.Spec.Price,
		References:  p.Spec.Reference.ByFigure(),
	}
	return &runner{
		config:    p,
		host:      options.Host,
		prober:    prober,
		feed:      options.Sink.Open(subject),
		log:       options.Log,
		names:     subject.Fields(),
		graceEnds: time.Now().Add(time.Duration(p.Spec.StartupGrace)),
	}
}

func (r *runner) run(ctx context.Context, spread time.Duration) {
	if r.config.Target.GPUs.Mode != probe.NoGPUs {
		r.host.Power.AwaitReady(ctx) // a probe would disturb the self-test
	}
	schedule(ctx, r.config.Interval(), spread, r.tick, func(ticks int) { r.skip(sink.Missed, ticks) })
}

func (r *runner) tick(ctx context.Context) {
	if paused := r.paused(); paused != nil {
		r.publish(paused)
		return
	}
	record, step := r.prober.Probe(ctx, r.plan())
	switch {
	case ctx.Err() != nil: // cut short, which is no fault of the server's
	case step == probe.Unloaded:
		r.skip(sink.NotLoaded, 1)
	case step == probe.WarmingUp && record.Outcome == measure.OK:
		r.skip(sink.WarmUp, 1)
	case record.Exhausted:
		r.publish(&sink.Tick{Skip: sink.OwnTrouble, Skipped: 1, Trouble: record.Error})
	default:
		r.record(ctx, record)
	}
	if record != nil && record.RetryAfter == 0 {
		r.prober.GetReady(ctx)
	}
}

// plan gives up the tick's probe if a warm-up has used half of the interval.
func (r *runner) plan() probe.Plan {
	began := time.Now()
	patience := r.config.Interval() / 2
	return probe.Plan{
		WarmUps:      1,
		Patience:     patience,
		OnlyIfLoaded: r.config.Spec.OnlyIfLoaded,
		TailWithin:   r.config.Interval(),
		OnIdentified: func(found probe.Identity) {
			r.feed.Identified(sink.Server{Kind: found.Engine.String(), Version: found.Version, Model: found.Model})
		},
		OnWarmedUp: func(last *measure.Record) bool {
			if last.Outcome != measure.OK {
				return false
			}
			found := r.prober.Identity()
			log := r.log.With(r.names...)
			log.Info("found the server", zap.Stringer("server", found.Engine), zap.String("model", found.Model))
			return time.Since(began) <= patience
		},
	}
}

// paused returns the skipped tick while a pause that the server asked for lasts, and otherwise nil.
// A server that asked because it is failing is down for that long; one that limits our rate is not.
func (r *runner) paused() *sink.Tick {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if !now.Before(r.backoffUntil) {
		return nil
	}
	tick := &sink.Tick{Skip: sink.RetryAfter, Skipped: 1}
	if r.backoffFor.Outcome != measure.RateLimited && !now.Before(r.graceEnds) {
		tick.Verdicts = r.config.SLO.Judge(r.backoffFor).Verdicts
	}
	return tick
}

func (r *runner) skip(reason sink.Skip, ticks int) {
	r.publish(&sink.Tick{Skip: reason, Skipped: ticks})
}

func (r *runner) record(ctx context.Context, record *measure.Record) {
	gpus, advice := r.prober.GPUs(ctx)
	tick := &sink.Tick{Record: record, GPUAdvice: advice, MetricsProblem: r.prober.Features().MetricsProblem}
	for _, gpu := range gpus {
		tick.GPUs = append(tick.GPUs, gpu.UUID)
	}
	r.examine(tick)
	r.judge(tick)
	r.publish(tick)
}

// examine finds why the probe was slow, and what has changed.
func (r *runner) examine(tick *sink.Tick) {
	r.mu.Lock()
	defer r.mu.Unlock()
	record := tick.Record
	record.Finding = r.recent.Examine(record, r.config.SLO)
	r.untold = append(r.untold, r.changes.Notice(r.prober.Identity().Version, record)...)
	// A new model has new series, and increase() sees no rise in a counter that is born at 1.
	if record.Model == r.model {
		tick.Changes = r.untold
		r.untold = nil
	}
	r.model = record.Model
}

// judge leaves out the failures in the grace before a first success.
func (r *runner) judge(tick *sink.Tick) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if tick.Record.Outcome == measure.OK {
		r.graceEnds = time.Time{}
	}
	if pause := tick.Record.RetryAfter; pause > 0 {
		r.backoffUntil = time.Now().Add(pause)
		r.backoffFor = tick.Record
	}
	tick.BackoffUntil = r.backoffUntil
	tick.InGrace = time.Now().Before(r.graceEnds)
	if !tick.InGrace {
		tick.Verdicts = r.config.SLO.Judge(tick.Record).Verdicts
	}
}

func (r *runner) publish(tick *sink.Tick) {
	tick.SpentPrompt, tick.SpentOutput = r.prober.TakeSpent()
	r.feed.Ticked(tick)
}

package sink

import (
	"slices"
	"sync"

	"go.uber.org/zap"

	"elanad/internal/measure"
)

// Log is the sink that writes the daemon's log. Only changes are logged, so that an outage is a line or two.
type Log struct{ *zap.Logger }

// Open implements Sink.
func (l Log) Open(subject Subject) Feed { return &logFeed{names: subject.Fields(), base: l.Logger} }

// Fields names the subject in a line of the log. A logger that held them would take a kilobyte for each subject.
func (s *Subject) Fields() []zap.Field {
	fields := []zap.Field{zap.String("probe", s.Name)}
	if s.Replica != "" {
		fields = append(fields, zap.String("replica", s.Replica))
	}
	if s.OneOfModels {
		fields = append(fields, zap.String("target_model", s.Model))
	}
	if s.Pod == "" {
		return fields
	}
	return append(fields, zap.String("target_namespace", s.Namespace), zap.String("target_pod", s.Pod))
}

type logFeed struct {
	base  *zap.Logger
	names []zap.Field

	// How things stood after the record before.
	mu        sync.Mutex
	outcome   measure.Outcome
	causes    []measure.Cause // of the slow probes in a row
	advice    string
	noMetrics bool
	troubled  bool
	unloaded  bool
}

func (f *logFeed) log() *zap.Logger { return f.base.WithLazy(f.names...) }

func (*logFeed) Identified(Server) {}

func (*logFeed) Close() {}

func (f *logFeed) Ticked(tick *Tick) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if tick.Trouble != "" && !f.troubled {
		f.log().Error("cannot send probes, which is no fault of the server's", zap.String("error", tick.Trouble))
	}
	f.troubled = tick.Trouble != ""
	if tick.Skip == NotLoaded && !f.unloaded {
		f.log().Info("the model is not loaded, and is left alone until it is")
	}
	f.unloaded = tick.Skip == NotLoaded
	for _, change := range tick.Changes {
		f.log().Info("what answers has changed",
			zap.String("what", string(change.What)), zap.String("from", change.From), zap.String("to", change.To))
	}
	r := tick.Record
	if r == nil {
		return
	}
	switch {
	case r.Outcome == f.outcome:
	case r.Outcome != measure.OK:
		f.log().Warn("probe failed; will try on every tick",
			zap.String("result", string(r.Outcome)), zap.String("error", r.Error))
	case f.outcome != "":
		f.log().Info("probe succeeds again")
	}
	f.outcome = r.Outcome
	f.logSlowness(r)

	if r.RetryAfter > 0 {
		f.log().Warn("backing off as the server asks", zap.Duration("for", r.RetryAfter))
	}
	if tick.GPUAdvice != "" && tick.GPUAdvice != f.advice {
		f.log().Info("no energy figures: " + tick.GPUAdvice)
	}
	f.advice = tick.GPUAdvice

	if r.Outcome == measure.OK {
		if tick.MetricsProblem != "" && !f.noMetrics {
			f.log().Info("the load is unknown: no metrics were read", zap.String("error", tick.MetricsProblem))
		}
		f.noMetrics = tick.MetricsProblem != ""
	}
	f.log().Debug("probe", zap.Reflect("result", r))
}

// logSlowness tells each cause once in a slow spell.
func (f *logFeed) logSlowness(r *measure.Record) {
	switch {
	case !r.Timed():
	case r.Cause == "" && len(f.causes) > 0:
		f.log().Info("probe is no longer slow")
		f.causes = nil
	case r.Cause != "" && !slices.Contains(f.causes, r.Cause):
		f.log().Warn("probe is slow", zap.String("cause", string(r.Cause)), zap.String("diagnosis", r.Diagnosis))
		f.causes = append(f.causes, r.Cause)
	}
}

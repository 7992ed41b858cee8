package bench

import (
	"sync"
	"time"

	"elanad/internal/analysis"
	"elanad/internal/measure"
	"elanad/internal/probe"
	"elanad/internal/runfile"
)

// tally adds up one level. Latencies are of the requests that start in the window;
// throughput is of the tokens that arrive in it, whenever their request started.
type tally struct {
	start, end time.Time
	slo        measure.SLO

	mu    sync.Mutex
	level *runfile.Level
	usage measure.Usage
	// exhausted says that a request in the window found no descriptor or port.
	exhausted              bool
	gaps                   measure.Sketch
	met                    int
	requests, promptTokens float64
	inFlight               time.Duration
}

func newTally(level *runfile.Level, slo measure.SLO, start time.Time, length time.Duration) *tally {
	level.Slices = make([]runfile.Slice, runfile.Blocks)
	return &tally{start: start, end: start.Add(length), slo: slo, level: level}
}

// span is the window, whose energy is that of the level.
func (t *tally) span() probe.Span {
	seconds := t.end.Sub(t.start).Seconds()
	return probe.Span{Start: t.start, TTFT: seconds, TTLT: seconds, Loaded: true}
}

func (t *tally) add(r *measure.Record, planned time.Time) {
	late := r.Started.Sub(planned).Seconds()
	for _, figure := range []**float64{&r.TTFT, &r.TTLT, &r.FirstAnswer} {
		if *figure != nil && late > 0 {
			*figure = new(**figure + late)
		}
	}
	good := t.slo.Judge(r).Met
	t.mu.Lock()
	defer t.mu.Unlock()
	t.usage.Add(r)
	t.addThroughput(r, good)
	if planned.Before(t.start) || !planned.Before(t.end) {
		return
	}
	t.level.Add(r, "", planned.Sub(t.start).Seconds(), late)
	t.exhausted = t.exhausted || r.Exhausted
	if good {
		t.met++
	}
	if r.TPOT != nil {
		for gap := range r.Trace.Gaps() {
			t.gaps.Add(gap)
		}
	}
}

func (t *tally) addThroughput(r *measure.Record, good bool) {
	step := t.end.Sub(t.start) / runfile.Blocks
	ended := r.Started.Add(r.Trace.End)
	inside := 0.0
	for i := range t.level.Slices {
		from := t.start.Add(time.Duration(i) * step)
		if to := from.Add(step); to.After(r.Started) && !from.After(ended) {
			tokens := r.Trace.TokensBetween(from, to)
			inside += tokens
			t.level.Slices[i].TokensPerSecond += tokens / step.Seconds()
			if good {
				t.level.Slices[i].GoodTokensPerSecond += tokens / step.Seconds()
			}
		}
	}
	t.inFlight += max(0, min(ended.Sub(t.start), t.end.Sub(t.start))-max(r.Started.Sub(t.start), 0))
	if r.Outcome == measure.OK { // a request counts by the part of it that fell inside
		share := inside / float64(r.OutputTokens)
		t.requests += share
		t.promptTokens += share * float64(r.PromptTokens)
	}
}

func (t *tally) conclude(conditions *probe.Conditions, settings *runfile.Settings) {
	l := t.level
	seconds := t.end.Sub(t.start).Seconds()
	analysis.Summarize(&l.Sample)
	l.ChunkGap = t.gaps.Summary()
	l.RequestsPerSecond = t.requests / seconds
	for _, slice := range l.Slices {
		l.TokensPerSecond += slice.TokensPerSecond / runfile.Blocks
		l.GoodTokensPerSecond += slice.GoodTokensPerSecond / runfile.Blocks
	}
	l.MetShare = per[float64](float64(t.met), float64(l.Sent))
	users := float64(l.Concurrency)
	if l.Rate > 0 {
		users = t.inFlight.Seconds() / seconds
	}
	l.TokensPerUser = per[float64](l.TokensPerSecond, users)
	l.TokensPerGPU = per[float64](l.TokensPerSecond, float64(conditions.GPU.Count))
	if drawn := conditions.Energy.Request; drawn != nil {
		l.Watts = new(drawn.Joules.Per(seconds))
		l.TokenJoules = per[measure.Joules](float64(*l.Watts), l.TokensPerSecond)
		l.GoodTokenJoules = per[measure.Joules](float64(*l.Watts), l.GoodTokensPerSecond)
	}
	if settings.Price != nil || settings.PricePerHour > 0 {
		hour := time.Hour.Seconds()
		l.CostPerHour = new(settings.PricePerHour)
		if settings.Price != nil {
			*l.CostPerHour += hour * settings.Price.Of(t.promptTokens/seconds, l.TokensPerSecond)
		}
		l.CostPerMillion = per[float64](*l.CostPerHour, hour*l.TokensPerSecond/1e6)
	}
}

// per is unknown where there is nothing to divide by.
func per[T ~float64](amount, over float64) *T {
	if over <= 0 {
		return nil
	}
	return new(T(amount / over))
}

package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"elanad/internal/measure"
	"elanad/internal/runfile"
)

// A run is cut into consecutive blocks to judge its noise. Requests that are close in time are alike,
// so the spread of single requests would understate it.
const fewestBlocks = 3

// estimate is a figure and its standard error. With too few blocks, the error is unknown.
type estimate struct {
	figure string
	unit   Unit
	value  float64
	noise  float64
	blocks int
	// missed is for a share of requests, and latencies for a far tail.
	missed    portion
	latencies []float64
}

type benchCase struct {
	name      string
	sample    *runfile.Sample
	estimates []estimate
	// doubts is what the client did to the figures.
	doubts []string
}

func (c benchCase) succeeded() int { return c.sample.Sent - c.sample.Failed() - c.sample.OverContext }

func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

func quantile(q float64) func([]float64) float64 {
	return func(values []float64) float64 { return measure.Quantile(slices.Sorted(slices.Values(values)), q) }
}

// byBlocks finds the error of a statistic from its spread over consecutive blocks of at least the given size.
func byBlocks(
	figure string, unit Unit, value float64, values []float64, leastSize int, statistic func([]float64) float64,
) estimate {
	e := estimate{figure: figure, unit: unit, value: value, blocks: min(runfile.Blocks, len(values)/leastSize)}
	if e.blocks < fewestBlocks {
		return e
	}
	each := make([]float64, e.blocks)
	for i := range each {
		each[i] = statistic(values[i*len(values)/e.blocks : (i+1)*len(values)/e.blocks])
	}
	centre := mean(each)
	squares := 0.0
	for _, v := range each {
		squares += (v - centre) * (v - centre)
	}
	e.noise = math.Sqrt(squares / float64(e.blocks-1) / float64(e.blocks))
	return e
}

// median is the estimate of a latency's p50, if the sample has one. A batch's requests count as one.
func median(s *runfile.Sample, phase runfile.Phase, batch int) (estimate, bool) {
	summary := phase.Of(s)
	if summary == nil {
		return estimate{}, false
	}
	name := phase.Latency.Label + " p50"
	return byBlocks(name, Seconds, summary.P50, Latencies(s, phase), max(1, batch), quantile(0.5)), true
}

// tail is the estimate of a latency's p95, if the sample is large enough for one.
func tail(s *runfile.Sample, phase runfile.Phase, batch int) (estimate, bool) {
	const leastSize = 20 // a p95 means little in fewer
	summary := phase.Of(s)
	if summary == nil || summary.Count < leastSize*fewestBlocks {
		return estimate{}, false
	}
	name := phase.Latency.Label + " p95"
	return byBlocks(name, Seconds, summary.P95, Latencies(s, phase), max(leastSize, batch), quantile(0.95)), true
}

const (
	// farTailSize is the fewest requests that have a p99.
	farTailSize = 100
	// farTailFactor times the baseline's p99 is more than a run that is merely a little slower gets to.
	farTailFactor = 2
)

// farTail is the estimate of a latency's p99. Blocks seldom tell its noise, so it keeps the latencies to count.
func farTail(s *runfile.Sample, phase runfile.Phase, batch int) (estimate, bool) {
	summary := phase.Of(s)
	latencies := Latencies(s, phase)
	if summary == nil || len(latencies) < farTailSize*max(1, batch) {
		return estimate{}, false
	}
	e := byBlocks(phase.Latency.Label+" p99", Seconds, summary.P99, latencies, max(farTailSize, batch), quantile(0.99))
	e.latencies = latencies
	return e, true
}

func beyond(values []float64, limit float64) portion {
	p := portion{all: len(values)}
	for _, v := range values {
		if v > limit {
			p.bad++
		}
	}
	return p
}

// share is the estimate of the share of requests that went well. Its noise is from those that were sent.
func share(figure string, s *runfile.Sample, missed portion, well func(*runfile.Request) bool) estimate {
	each := make([]float64, len(s.Requests))
	for i := range s.Requests {
		if well(&s.Requests[i]) {
			each[i] = 1
		}
	}
	e := byBlocks(figure, Ratio, 1-float64(missed.bad)/float64(missed.all), each, 1, mean)
	e.missed = missed
	return e
}

func estimatesOf(s *runfile.Sample, batch, unserved int) (estimates []estimate) {
	for _, phase := range runfile.Phases {
		for _, statistic := range []func(*runfile.Sample, runfile.Phase, int) (estimate, bool){median, tail, farTail} {
			if e, has := statistic(s, phase, batch); has {
				estimates = append(estimates, e)
			}
		}
	}
	if s.Sent <= 0 {
		return estimates
	}
	// A prompt over the context counts here, since a server may have come to refuse what it used to answer.
	missed := portion{bad: s.Failed() + s.OverContext + unserved, all: s.Sent + unserved}
	succeeded := func(r *runfile.Request) bool { return r.Outcome == measure.OK }
	return append(estimates, share("successes", s, missed, succeeded))
}

// sensorNoise is the share by which a pass's energy varies from the sensor alone.
const sensorNoise = 0.01

// energy gives joules the relative noise of the time or throughput that they follow:
// one window has no spread of its own.
func energy(figure *measure.Figure, joules *measure.Joules, follows estimate) []estimate {
	if joules == nil || follows.value == 0 {
		return nil
	}
	value := float64(*joules)
	noise := value * math.Hypot(follows.noise/follows.value, sensorNoise)
	return []estimate{{figure: figure.Label, unit: Joules, value: value, noise: noise, blocks: follows.blocks}}
}

func casesOf(r *runfile.Run) (cases []benchCase) {
	for i := range r.Rows {
		cases = append(cases, rowCase(&r.Rows[i]))
	}
	for i := range r.Levels {
		cases = append(cases, levelCase(&r.Levels[i], r.Settings.SLO))
	}
	return cases
}

func rowCase(row *runfile.Row) benchCase {
	estimates := estimatesOf(&row.Sample, row.Batch, 0)
	for _, phase := range runfile.Phases {
		latency, _ := median(&row.Sample, phase, row.Batch)
		estimates = append(estimates, energy(phase.Energy, phase.Joules(row), latency)...)
	}
	return benchCase{name: row.Name(), sample: &row.Sample, estimates: estimates}
}

func levelCase(level *runfile.Level, slo measure.SLO) benchCase {
	var all, good []float64
	for _, slice := range level.Slices {
		all = append(all, slice.TokensPerSecond)
		good = append(good, slice.GoodTokensPerSecond)
	}
	throughput := byBlocks("tokens/s", TokensPerSecond, level.TokensPerSecond, all, 1, mean)
	estimates := []estimate{throughput}
	if len(slo.Thresholds()) > 0 {
		goodput := byBlocks("good tokens/s", TokensPerSecond, level.GoodTokensPerSecond, good, 1, mean)
		estimates = append(estimates, goodput)
	}
	if len(slo.Thresholds()) > 0 && level.MetShare != nil && level.Judged() > 0 {
		missed := portion{bad: level.Judged() - level.Met(), all: level.Judged()}
		estimates = append(estimates, share(metSLO, &level.Sample, missed, func(r *runfile.Request) bool {
			return slo.Judge(&measure.Record{Result: measure.Result{Outcome: r.Outcome, Latency: r.Latency}}).Met
		}))
	}
	estimates = append(estimates, estimatesOf(&level.Sample, 1, level.NotSent[runfile.NoPlace])...)
	estimates = append(estimates, energy(measure.TokenEnergy, level.TokenJoules, throughput)...)
	return benchCase{name: level.Name(), sample: &level.Sample, estimates: estimates, doubts: levelDoubts(level)}
}

const metSLO = "met SLO"

func levelDoubts(level *runfile.Level) (doubts []string) {
	if level.Paused() {
		doubts = append(doubts, "elanad itself was paused")
	}
	if level.ClientLimit != "" {
		doubts = append(doubts, "the client was the limit: "+level.ClientLimit)
	}
	if len(level.LateStarts) > 0 {
		doubts = append(doubts, "a shard started late")
	}
	return doubts
}

// ratio is after over before, with Welch's standard error and degrees of freedom.
type ratio struct{ value, noise, freedom float64 }

func ratioOf(before, after estimate) *ratio {
	if min(before.blocks, after.blocks) < fewestBlocks {
		return nil
	}
	r := ratio{value: after.value / before.value, freedom: 1}
	a := math.Pow(r.value*before.noise/before.value, 2)
	b := math.Pow(after.noise/before.value, 2)
	r.noise = math.Sqrt(a + b)
	if r.noise > 0 {
		r.freedom = (a + b) * (a + b) / (a*a/float64(before.blocks-1) + b*b/float64(after.blocks-1))
	}
	if !(r.freedom >= 1) || math.IsInf(r.freedom+r.noise, 0) { // figures that no run gives
		return nil
	}
	return &r
}

// bounds are the changes that the true one is below, and above, with the given chance each.
func (r *ratio) bounds(chance float64) (low, high float64) {
	t := math.Sqrt(r.freedom * (1/mathext.InvRegIncBeta(r.freedom/2, 0.5, 2*chance) - 1)) // Student's quantile
	return max(r.value-t*r.noise, 0) - 1, r.value + t*r.noise - 1
}

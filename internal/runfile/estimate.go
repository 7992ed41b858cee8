package runfile

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"elanad/internal/measure"
)

// Blocks is how many consecutive parts a run is cut into to judge its noise. Requests that are close
// in time are alike, so the spread of single requests would understate it.
const Blocks = 10

const fewestBlocks = 3

// estimate is a figure and its standard error. With too few blocks, the error is unknown.
type estimate struct {
	figure string
	unit   Unit
	value  float64
	noise  float64
	blocks int
}

type benchCase struct {
	name      string
	sample    *Sample
	estimates []estimate
}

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
func byBlocks(figure string, unit Unit, value float64, values []float64, leastSize int, statistic func([]float64) float64) estimate {
	e := estimate{figure: figure, unit: unit, value: value, blocks: min(Blocks, len(values)/leastSize)}
	if e.blocks < fewestBlocks {
		return e
	}
	each := make([]float64, e.blocks)
	for i := range each {
		each[i] = statistic(values[i*len(values)/e.blocks : (i+1)*len(values)/e.blocks])
	}
	centre, squares := mean(each), 0.0
	for _, v := range each {
		squares += (v - centre) * (v - centre)
	}
	e.noise = math.Sqrt(squares / float64(e.blocks-1) / float64(e.blocks))
	return e
}

// median is the estimate of a latency's p50, if the sample has one. A batch's requests count as one.
func (s *Sample) median(figure Figure, batch int) (estimate, bool) {
	summary := *figure.Summary(s)
	if summary == nil {
		return estimate{}, false
	}
	return byBlocks(figure.Name+" p50", Seconds, summary.P50, s.Values(figure), max(1, batch), quantile(0.5)), true
}

func (s *Sample) estimates(batch int) (estimates []estimate) {
	const tailBlock = 20 // a p95 means little in fewer
	for _, figure := range Figures {
		if e, has := s.median(figure, batch); has {
			estimates = append(estimates, e)
		}
		if summary := *figure.Summary(s); summary != nil && summary.Count >= tailBlock*fewestBlocks {
			estimates = append(estimates, byBlocks(figure.Name+" p95", Seconds, summary.P95, s.Values(figure), max(tailBlock, batch), quantile(0.95)))
		}
	}
	if s.Sent == 0 {
		return estimates
	}
	succeeded := make([]float64, len(s.Requests))
	for i, r := range s.Requests {
		if r.Outcome == measure.OK {
			succeeded[i] = 1
		}
	}
	return append(estimates, byBlocks("successes", Ratio, 1-float64(s.Failed())/float64(s.Sent), succeeded, 1, mean))
}

// sensorNoise is the share by which a pass's energy varies from the sensor alone.
const sensorNoise = 0.01

// energy gives joules the relative noise of the time or throughput that they follow: one window has no spread of its own.
func energy(figure string, joules *measure.Joules, follows estimate) []estimate {
	if joules == nil || follows.value == 0 {
		return nil
	}
	return []estimate{{figure, Joules, float64(*joules), float64(*joules) * math.Hypot(follows.noise/follows.value, sensorNoise), follows.blocks}}
}

func (r *Run) cases() (cases []benchCase) {
	for i := range r.Rows {
		row := &r.Rows[i]
		ttft, _ := row.median(TTFT, row.Batch)
		tpot, _ := row.median(TPOT, row.Batch)
		ttlt, _ := row.median(TTLT, row.Batch)
		cases = append(cases, benchCase{row.Name(), &row.Sample, slices.Concat(row.estimates(row.Batch),
			energy("J/prompt", row.PromptJoules, ttft), energy("J/token", row.TokenJoules, tpot), energy("J/request", row.RequestJoules, ttlt))})
	}
	for i := range r.Levels {
		level := &r.Levels[i]
		var all, good []float64
		for _, slice := range level.Slices {
			all, good = append(all, slice.TokensPerSecond), append(good, slice.GoodTokensPerSecond)
		}
		rates := []estimate{byBlocks("tokens/s", TokensPerSecond, level.TokensPerSecond, all, 1, mean)}
		if len(r.Settings.SLO.Thresholds()) > 0 {
			rates = append(rates, byBlocks("good tokens/s", TokensPerSecond, level.GoodTokensPerSecond, good, 1, mean))
		}
		cases = append(cases, benchCase{level.Name(), &level.Sample, slices.Concat(rates, level.estimates(1), energy("J/token", level.TokenJoules, rates[0]))})
	}
	return cases
}

// ratio is after over before, with Welch's standard error and degrees of freedom.
type ratio struct{ value, noise, freedom float64 }

func ratioOf(before, after estimate) *ratio {
	if min(before.blocks, after.blocks) < fewestBlocks {
		return nil
	}
	r := ratio{value: after.value / before.value, freedom: 1}
	a, b := math.Pow(r.value*before.noise/before.value, 2), math.Pow(after.noise/before.value, 2)
	if r.noise = math.Sqrt(a + b); r.noise > 0 {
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

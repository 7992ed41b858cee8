package analysis

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"elanad/internal/measure"
	"elanad/internal/runfile"
	"elanad/test/harness"
)

// A step takes 10 ms and 0.5 ms for each request, so throughput over latency peaks at 20 requests.
func TestConclusionsOnAKnownFrontier(t *testing.T) {
	run := runfile.Run{Settings: runfile.Settings{SLO: measure.SLO{Objective: 0.99, TPOT: 0.03}}}
	for _, n := range []int{64, 1, 8, 16, 32} {
		step := 0.01 + 0.0005*float64(n)
		l := runfile.Level{
			Concurrency:     n,
			TokensPerSecond: float64(n) / step,
			MetShare:        new(0.0),
			Sample:          runfile.Sample{TTLT: &measure.Summary{Mean: 40 * step, P99: 40 * step}},
		}
		l.TokenJoules = new(measure.Joules(300 / l.TokensPerSecond))
		if step <= 0.03 {
			l.GoodTokensPerSecond = l.TokensPerSecond
			l.MetShare = new(1.0)
		}
		run.Levels = append(run.Levels, l)
	}
	Conclude(&run)
	if run.Best.Concurrency != 32 || run.Highest.Concurrency != 32 || run.LeastEnergy.Concurrency != 32 ||
		run.Knee.Concurrency != 16 ||
		*run.SuggestedSLO != (measure.SLO{Objective: 0.99, TPOT: 0.03, TTLT: 1.3}) {
		t.Errorf("%+v, %+v", run.Conclusions, run.SuggestedSLO)
	}
	run.Levels = run.Levels[:2]
	Conclude(&run)
	if run.Knee != nil {
		t.Error("named a knee that the levels had not reached")
	}
}

// noisyRun has four levels of 200 requests. Each is 80% correlated with the last, and the whole run wanders by 2%.
func noisyRun(random *rand.Rand, noise, slowdown, failing float64) *runfile.Run {
	run := &runfile.Run{Kind: runfile.Sweep}
	wander := math.Exp(0.02*random.NormFloat64()) * (1 + slowdown)
	for n := range 4 {
		l := runfile.Level{Concurrency: n + 1, Slices: make([]runfile.Slice, runfile.Blocks)}
		state := random.NormFloat64()
		for i := range 200 {
			state = 0.8*state + 0.6*random.NormFloat64()
			pace := wander * math.Exp(noise*state)
			r := measure.Result{
				Outcome: measure.OK,
				Latency: measure.Latency{
					TTFT: new(0.1 * wander * math.Exp(noise*random.NormFloat64())),
					TPOT: new(0.01 * pace),
					TTLT: new(pace),
				},
			}
			if random.Float64() < failing {
				r.Outcome = measure.ServerError
			}
			l.Add(&measure.Record{Result: r}, "", float64(i), 0)
			l.Slices[i/20].TokensPerSecond += 5 / pace
			l.TokensPerSecond += 0.5 / pace
		}
		Summarize(&l.Sample)
		run.Levels = append(run.Levels, l)
	}
	return run
}

func TestCompareWarnsOfWhatDiffers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	a := noisyRun(random, 0.1, 0, 0)
	b := noisyRun(random, 0.1, 0, 0)
	b.Settings.PromptTokens = "512"
	b.Levels[0].Concurrency = 9
	comparison, err := Compare(a, b)
	harness.Must(t, err)
	harness.Contains(t, strings.Join(comparison.Warnings, "\n"), "differ in prompt tokens",
		"concurrency 1 is in the baseline only", "concurrency 9 is not in")
	if _, err := Compare(a, &runfile.Run{Kind: runfile.Profile}); err == nil {
		t.Error("compared a profile with a sweep")
	}
}

func TestStudentsQuantile(t *testing.T) {
	low, high := (&ratio{value: 1, noise: 0.1, freedom: 9}).bounds(0.025)
	if math.Abs(high-0.2262) > 1e-4 || math.Abs(low+0.2262) > 1e-4 {
		t.Errorf("%v to %v", low, high)
	}
}

func TestTheGateSeesEachFigureAlone(t *testing.T) {
	quiet := func() *runfile.Run {
		run := noisyRun(rand.New(rand.NewPCG(3, 3)), 0.01, 0, 0)
		run.Settings.SLO.TTFT = 1
		level := &run.Levels[0]
		level.TokenJoules = new(measure.Joules(2))
		level.GoodTokensPerSecond = level.TokensPerSecond
		return run
	}
	for figure, spoil := range map[string]func(*runfile.Level){
		"tokens/s":      func(l *runfile.Level) { l.TokensPerSecond *= 0.7 },
		"good tokens/s": func(l *runfile.Level) { l.GoodTokensPerSecond *= 0.7 },
		"J/token":       func(l *runfile.Level) { *l.TokenJoules *= 1.3 },
		"TTFT p95": func(l *runfile.Level) {
			for i := 0; i < len(l.Requests); i += 5 {
				*l.Requests[i].TTFT *= 2
			}
			Summarize(&l.Sample)
		},
	} {
		after := quiet()
		spoil(&after.Levels[0])
		comparison, err := Compare(quiet(), after)
		harness.Must(t, err)
		regressed, _ := comparison.Gate(0.1)
		at := slices.IndexFunc(comparison.Changes, func(c Change) bool { return c.Regressed })
		if regressed != 1 || comparison.Changes[at].Figure != figure {
			t.Errorf("a worse %s: %d figures regressed", figure, regressed)
		}

		reversed, err := Compare(after, quiet())
		harness.Must(t, err)
		if regressed, untold := reversed.Gate(0.1); regressed+untold > 0 {
			t.Errorf("a better %s tripped the gate", figure)
		}
	}
}

func TestTheGateDoesNotPassWhatItCannotJudge(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	// Without its single requests, a run has no spread.
	comparison, err := Compare(noisyRun(random, 0.01, 0, 0).Brief(), noisyRun(random, 0.01, 0.5, 0).Brief())
	harness.Must(t, err)
	if regressed, untold := comparison.Gate(0.1); regressed > 0 || untold == 0 {
		t.Errorf("%d regressed, and %d could not be told", regressed, untold)
	}
}

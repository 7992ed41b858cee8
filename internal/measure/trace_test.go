package measure

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func chunksAt(milliseconds ...int) (chunks []Chunk) {
	for _, ms := range milliseconds {
		chunks = append(chunks, Chunk{At: time.Duration(ms) * time.Millisecond})
	}
	return chunks
}

func TestDecodeSteps(t *testing.T) {
	for name, c := range map[string]struct {
		trace Trace
		first int
		steps int
	}{
		"chunks stand in for tokens":  {Trace{Chunks: chunksAt(10, 20, 30)}, 0, 2},
		"the server's count rules":    {Trace{Chunks: chunksAt(10, 20), Counted: 9}, 0, 8},
		"one chunk has no step":       {Trace{Chunks: chunksAt(10), Counted: 9}, 0, 0},
		"several tokens came first":   {Trace{Chunks: chunksAt(10, 20), Counted: 9}, 4, 5},
		"hidden reasoning is no step": {Trace{Chunks: chunksAt(10, 20), Counted: 50, Hidden: 45}, 0, 4},
		"hidden, and said in the first": {
			Trace{Chunks: chunksAt(10, 20), Counted: 50, Hidden: 40, HiddenInFirst: 40}, 42, 8,
		},
		"hidden, and unsaid in the first": {Trace{Chunks: chunksAt(10, 20), Counted: 50, Hidden: 40}, 42, 8},
	} {
		c.trace.Chunks[0].Count = c.first
		if got := c.trace.DecodeSteps(); got != c.steps || (c.trace.Latency().TPOT == nil) != (c.steps == 0) {
			t.Errorf("%s: %d steps, want %d", name, got, c.steps)
		}
	}
}

func TestChunksInOnePacketGiveNoTPOT(t *testing.T) {
	if trace := (Trace{Chunks: chunksAt(10, 10, 10)}); trace.Latency().TPOT != nil {
		t.Error("a buffered reply got a TPOT of 0")
	}
}

func TestTokensBetween(t *testing.T) {
	trace := Trace{Start: time.Unix(0, 0), Chunks: chunksAt(100, 200, 300, 400), Counted: 10}
	at := time.UnixMilli
	for _, c := range [][3]int64{{0, 150, 1}, {150, 350, 6}, {350, 999, 3}, {0, 999, 10}, {500, 999, 0}} {
		if got := trace.TokensBetween(at(c[0]), at(c[1])); math.Abs(got-float64(c[2])) > 1e-9 {
			t.Errorf("%d to %d ms: %v tokens, want %d", c[0], c[1], got, c[2])
		}
	}
}

func TestOnlyAPauseInWhichTokensArrivedSpoils(t *testing.T) {
	trace := Trace{Start: time.Unix(0, 0), Chunks: chunksAt(300, 400)}
	if trace.SpoiledBy(Pause{time.UnixMilli(50), time.UnixMilli(200)}) ||
		!trace.SpoiledBy(Pause{time.UnixMilli(250), time.UnixMilli(350)}) {
		t.Error("a pause during prefill is harmless, and one over a token is not")
	}
}

func TestJudge(t *testing.T) {
	slo := SLO{TTFT: 1, TPOT: 0.1}
	paused := []Note{ProberPaused}
	for name, c := range map[string]struct {
		slo    SLO
		result Result
		want   []Verdict
	}{
		"slow": {
			slo, Result{Outcome: OK, Latency: Latency{TTFT: new(2.0), TPOT: new(0.1)}}, []Verdict{
				{"ttft", true}, {"tpot", false}, {"all", true},
			},
		},
		"no TPOT, no verdict": {
			slo, Result{Outcome: OK, Latency: Latency{TTFT: new(0.5)}}, []Verdict{{"ttft", false}, {"all", false}},
		},
		"a failure violates all": {
			slo, Result{Outcome: Truncated, Latency: Latency{TTFT: new(0.5)}}, []Verdict{
				{"ttft", true}, {"tpot", true}, {"all", true},
			},
		},
		"auth is our trouble": {slo, Result{Outcome: Auth}, nil},
		"so is a pause":       {slo, Result{Outcome: OK, Notes: paused, Latency: Latency{TTFT: new(2.0)}}, nil},
		"but it did succeed":  {SLO{}, Result{Outcome: OK, Notes: paused}, []Verdict{{"all", false}}},
	} {
		if got := c.slo.Judge(&Record{Result: c.result}).Verdicts; !slices.Equal(got, c.want) {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}

func TestSketchAgreesWithExactQuantiles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var sketch Sketch
	values := make([]float64, 100_000)
	for i := range values {
		values[i] = math.Exp(random.NormFloat64() - 4)
		sketch.Add(values[i])
	}
	got := sketch.Summary()
	want := Summarize(values)
	for _, pair := range [][2]float64{{got.Mean, want.Mean}, {got.P50, want.P50}, {got.P99, want.P99}} {
		if math.Abs(pair[0]/pair[1]-1) > 0.002 {
			t.Errorf("%+v, want %+v", got, want)
		}
	}
}

func TestFormats(t *testing.T) {
	for _, c := range [][2]string{
		{FormatSeconds(0.0123456), "12.3 ms"},
		{FormatSeconds(0.99996), "1.00 s"},
		{FormatNumber(1234567.8), "1,234,568"},
		{FormatNumber(-99.96), "-100"}, {FormatCount(64), "64"}, {FormatCount(100), "100"},
		{Joules(0.0042).String(), "4.20 mJ"}, {Joules(25000).String(), "25.0 kJ"}, {Trim("2.00 s"), "2 s"},
	} {
		if c[0] != c[1] {
			t.Errorf("%q, want %q", c[0], c[1])
		}
	}
}

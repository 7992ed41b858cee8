package timeline

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"elanad/internal/measure"
	h "elanad/test/harness"
)

const ms = time.Millisecond

var epoch = time.Unix(1_800_000_000, 0)

// record is sent at the given time, and has chunks at the others, counted from then.
func record(sent time.Duration, chunks ...time.Duration) *measure.Record {
	r := &measure.Record{Result: measure.Result{Started: epoch.Add(sent), Outcome: measure.OK}}
	for _, at := range chunks {
		r.Trace.Chunks = append(r.Trace.Chunks, measure.Chunk{At: at})
		r.Trace.End = at
	}
	return r
}

type parsedEvent struct {
	Ph, Name string
	Tid      int
	TS, Dur  int64
	Args     struct {
		Watts  float64
		Error  string
		Chunks int
	}
}

func written(t *testing.T, recorder *Recorder) []parsedEvent {
	var out bytes.Buffer
	h.Must(t, recorder.Write(&out))
	var file struct{ TraceEvents []parsedEvent }
	h.Must(t, json.Unmarshal(out.Bytes(), &file))
	return slices.DeleteFunc(file.TraceEvents, func(e parsedEvent) bool { return e.Ph == "M" })
}

// wantEvents takes a line for each event, with its times in milliseconds.
func wantEvents(t *testing.T, recorder *Recorder, want ...string) {
	t.Helper()
	var got []string
	for _, e := range written(t, recorder) {
		line := fmt.Sprint(e.Name, " ", e.TS/1000)
		switch e.Ph {
		case "X":
			line += fmt.Sprint("-", (e.TS+e.Dur)/1000, e.Args.Error)
		case "C":
			line += fmt.Sprint(" ", e.Args.Watts, " W")
		}
		if e.Args.Chunks > 0 {
			line += fmt.Sprint(" x", e.Args.Chunks)
		}
		got = append(got, line)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestPhasesChunksAndPowerShareOneClock(t *testing.T) {
	r := record(time.Second, 100*ms, 120*ms, 150*ms)
	r.Setup.Connect = 5 * ms
	r.ServerTimings = measure.ServerTimings{Queue: 0.030, QueueKnown: true}
	r.GPU.Names = []string{"0"}
	r.GPU.Power = []measure.Timeline{{Readings: []measure.Reading{
		{Start: -0.1, End: 0, Watts: 50}, {Start: 0, End: 0.1, Watts: 9e9, Rejected: true},
		{Start: 0.1, End: 0.2, Watts: 300},
	}}}
	recorder := New()
	recorder.Add(r)
	wantEvents(t, recorder,
		"request 95-250", "connect 95-100", "queue 100-130", "prefill 130-200", "decode 200-250",
		"chunk 200", "chunk 220", "chunk 250",
		"GPU 0 0 50 W", "no reading 100-200", "GPU 0 200 300 W")
}

func TestWhatIsNotKnownIsNotDrawn(t *testing.T) {
	impossibleQueue := record(0, 10*ms)
	impossibleQueue.ServerTimings = measure.ServerTimings{Queue: 1e300, QueueKnown: true}
	failed := record(100 * ms)
	failed.Outcome = measure.Timeout
	failed.Error = `"]}`
	failed.Trace.End = 50 * ms
	buffered := record(200*ms, 10*ms, 10*ms, 10*ms, 11*ms)
	buffered.Notes = []measure.Note{measure.StreamBuffered}
	recorder := New()
	for _, r := range []*measure.Record{buffered, failed, impossibleQueue} {
		recorder.Add(r)
	}
	wantEvents(t, recorder,
		"request 0-10", "prefill 0-10", "chunk 10", `failed: timeout 100-150"]}`,
		"buffered request 200-211", "prefill 200-210", "decode 210-211", "chunk 210 x3", "chunk 211")
}

func TestSlicesNestOnEveryTrack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	within := func(limit time.Duration) time.Duration { return time.Duration(random.Int64N(int64(limit))) }
	recorder := New()
	for range 2000 {
		first := within(ms)
		r := record(within(100*ms), first, first+within(ms))
		r.Setup.Connect = within(ms)
		recorder.Add(r)
	}
	open := map[int][]int64{} // the ends of the slices that are open on each track
	for _, e := range written(t, recorder) {
		ends := slices.DeleteFunc(open[e.Tid], func(end int64) bool { return end <= e.TS })
		crosses := len(ends) > 0 && e.TS+e.Dur > ends[len(ends)-1]
		if e.Ph == "X" && (crosses || e.Name == "request" && len(ends) > 0) {
			t.Fatalf("%+v does not nest in slices that end at %v", e, ends)
		}
		open[e.Tid] = append(ends, e.TS+e.Dur)
	}
	if len(open) < 30 || len(open) > 60 {
		t.Errorf("%d tracks for about 30 requests at once", len(open))
	}
}

func TestALongRunIsThinnedEvenlyAndSaysSo(t *testing.T) {
	for _, c := range []struct {
		requests, wantRequests, wantChunks int
		says                               string
	}{
		{10, 10, 30, ""},
		{100, 100, 39, "chunks are shown for 1 in 8 of the 100 requests"},
		{101, 51, 39, "1 in 2 of the 101 requests is shown; chunks are shown for 1 in 8 of the 101 requests"},
	} {
		recorder := newRecorder(limits{requests: 100, chunks: 50, readings: 1})
		for i := range c.requests {
			recorder.Add(record(time.Duration(i)*time.Second, ms, 2*ms, 3*ms))
		}
		counts := map[string]int{}
		var lastChunk int64
		for _, e := range written(t, recorder) {
			counts[e.Name]++
			if e.Name == "chunk" {
				lastChunk = e.TS
			}
		}
		says := recorder.Thinned()
		if counts["decode"] != c.wantRequests || counts["chunk"] != c.wantChunks ||
			strings.Join(says, "; ") != c.says ||
			lastChunk < int64(c.requests-8)*1e6 || len(says) > 0 && counts[says[0]] != 1 {
			t.Errorf("of %d: %v, the last chunk at %d, and %q", c.requests, counts, lastChunk, says)
		}
	}
}

func TestThinnedPowerKeepsItsEnergyAndItsGaps(t *testing.T) {
	recorder := newRecorder(limits{requests: 1, chunks: 1, readings: 2})
	add := func(origin time.Duration, readings ...measure.Reading) {
		state := measure.GPUState{Names: []string{"0"}, Power: []measure.Timeline{{Readings: readings}}}
		recorder.AddPower(epoch.Add(origin), state)
	}
	add(0, measure.Reading{End: 3, Watts: 100}, measure.Reading{Start: 3, End: 4, Watts: 500})
	add(3*time.Second, measure.Reading{End: 1, Watts: 500}, measure.Reading{Start: 1, End: 2, Watts: 60})
	add(9*time.Second, measure.Reading{End: 1, Watts: 70})
	wantEvents(t, recorder, "each value of GPU 0 is the mean of up to 2 readings 0-10000",
		"GPU 0 0 200 W", "GPU 0 4000 60 W", "no reading 5000-9000", "GPU 0 9000 70 W")
}

//go:build bench && linux

package bench

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"elanad/test/bench/paced"
	h "elanad/test/harness"
)

// The checks hold elanad to what the server recorded in the same run, so a slow machine passes them too.
// They share no types and no arithmetic with the code that they judge.

// tolerance is how far a typical figure may lie from the server's.
const tolerance = 0.03

// result is a line of "probe --json", or a request in a saved run. A missing figure is 0.
type result struct {
	Outcome      string  `json:"result"`
	PromptTokens int     `json:"prompt_tokens"`
	OutputTokens int     `json:"output_tokens"`
	TTFT         float64 `json:"ttft_seconds"`
	TPOT         float64 `json:"tpot_seconds"`
	TTLT         float64 `json:"ttlt_seconds"`
}

type summary struct {
	Count int
	P50   float64
}

// level is a level of a sweep.
type level struct {
	Sent            int `json:"requests_sent"`
	Failures        map[string]int
	FirstError      string  `json:"first_error"`
	ClientLimit     string  `json:"client_limit"`
	TokensPerSecond float64 `json:"output_tokens_per_second"`
	TTFT            summary `json:"ttft_seconds"`
	TPOT            summary `json:"tpot_seconds"`
	TTLT            summary `json:"ttlt_seconds"`
	Requests        []result
}

func wantBetween(t *testing.T, what string, got, low, high float64) {
	t.Helper()
	if !(got >= low && got <= high) {
		t.Errorf("%s is %.6g; want %.6g to %.6g", what, got, low, high)
	}
}

func parseResults(t *testing.T, stdout string, count int) (results []result) {
	t.Helper()
	for line := range strings.Lines(stdout) {
		var r result
		h.Must(t, json.Unmarshal([]byte(line), &r))
		results = append(results, r)
	}
	if len(results) != count {
		t.Fatalf("%d results; want %d", len(results), count)
	}
	return results
}

// checkResults wants each request to have succeeded, with its times and the server's own token counts.
func checkResults(t *testing.T, results []result, replies []paced.Reply) {
	t.Helper()
	if len(replies) != len(results) {
		t.Fatalf("%d results from %d replies", len(results), len(replies))
	}
	for i, r := range results {
		counted := r.PromptTokens == replies[i].PromptTokens && r.OutputTokens == replies[i].OutputTokens
		if r.Outcome != "ok" || !counted || r.TTFT <= 0 || r.TTLT < r.TTFT {
			t.Fatalf("request %d: %+v, where the server has %+v", i, r, replies[i])
		}
	}
}

// checkTimes compares the times within each request. It judges the median, since a busy host delays a few writes.
func checkTimes(t *testing.T, results []result, replies []paced.Reply) {
	t.Helper()
	var ttft, tpot, ttlt []float64
	for i, r := range results {
		ttft = append(ttft, r.TTFT/replies[i].TTFT)
		tpot = append(tpot, r.TPOT/replies[i].TPOT())
		ttlt = append(ttlt, r.TTLT/replies[i].TTLT)
	}
	wantBetween(t, "TTFT over the server's", paced.Quantile(ttft, 0.5), 1-tolerance, 1+tolerance)
	wantBetween(t, "TPOT over the server's", paced.Quantile(tpot, 0.5), 1-tolerance, 1+tolerance)
	wantBetween(t, "TTLT over the server's", paced.Quantile(ttlt, 0.5), 1-tolerance, 1+tolerance)
}

// parseLevel wants a run of one level, in which requests were sent and all succeeded.
func parseLevel(t *testing.T, text []byte) level {
	t.Helper()
	var run struct{ Levels []level }
	h.Must(t, json.Unmarshal(text, &run))
	if len(run.Levels) != 1 {
		t.Fatalf("%d levels; want 1", len(run.Levels))
	}
	l := run.Levels[0]
	if l.Sent == 0 || len(l.Failures) > 0 || l.TTFT.Count != l.Sent || l.TTLT.Count != l.Sent {
		t.Fatalf("%d requests, %d with a TTFT and %d with a TTLT; failures: %v %s",
			l.Sent, l.TTFT.Count, l.TTLT.Count, l.Failures, l.FirstError)
	}
	return l
}

// checkMedian allows the bulk of the server's figures, which also cover the requests around the window.
// A level that says that the client fell behind may be late, but never early.
func (l level) checkMedian(t *testing.T, name string, got summary, recorded []float64) {
	t.Helper()
	low := paced.Quantile(recorded, 0.1) * (1 - tolerance)
	high := paced.Quantile(recorded, 0.9) * (1 + tolerance)
	if l.ClientLimit != "" {
		high = math.Inf(1)
	}
	wantBetween(t, "the median "+name, got.P50, low, high)
}

// checkScrape wants every probe of the daemon to have succeeded and been timed, and returns how many were made.
func checkScrape(t *testing.T, page string, outputTokens int) (made float64) {
	t.Helper()
	made = h.Sum(page, "elana_probes_total")
	if made == 0 {
		t.Fatal("the daemon made no probe")
	}
	wantBetween(t, "the count of successes", h.Sum(page, "elana_probes_total", `result="ok"`), made, made)
	// The times of a probe during which the daemon was paused are withheld.
	timed := made - h.Sum(page, "elana_probe_notes_total", `note="prober_paused"`)
	wantBetween(t, "the count of TTFTs", h.Sum(page, "elana_ttft_seconds_count"), timed, made)
	wantBetween(t, "the count of TTLTs", h.Sum(page, "elana_ttlt_seconds_count"), timed, made)
	wantBetween(t, "the count of TPOTs", h.Sum(page, "elana_tpot_seconds_count"), 1, made)
	tokens := h.Sum(page, "elana_probe_tokens_total", `kind="output"`) // warm-ups add to it
	wantBetween(t, "the count of output tokens", tokens, made*float64(outputTokens), math.Inf(1))
	return made
}

// checkBestMean judges the lowest mean among the first probes, since a starved daemon reads some replies late.
func checkBestMean(t *testing.T, page, histogram string, recorded []float64) {
	t.Helper()
	best := math.Inf(1)
	for i := range 10 {
		probe := fmt.Sprintf(`probe="p%d"`, i)
		if count := h.Sum(page, histogram+"_count", probe); count > 0 {
			best = min(best, h.Sum(page, histogram+"_sum", probe)/count)
		}
	}
	low := paced.Quantile(recorded, 0) * (1 - tolerance)
	high := paced.Quantile(recorded, 1) * (1 + tolerance)
	wantBetween(t, "the mean of "+histogram, best, low, high)
}

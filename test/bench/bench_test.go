//go:build bench && linux

// Package bench measures the figures in docs/performance.md. It prints them, and fails only if a run does.
package bench

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"elanad/internal/measure"
	"elanad/internal/runfile"
	h "elanad/test/harness"
)

const ms = time.Millisecond

func elanad(line string) *exec.Cmd { return h.Elanad(strings.Fields(line)...) }

// timingError is of TTFT and TTLT together, in microseconds.
func timingError(t *testing.T, client func(url string) *exec.Cmd) *measure.Summary {
	s := serve(t, 10*ms, 10*ms)
	lines := slices.Collect(strings.Lines(h.Output(t, client(s.url))))
	var errors []float64
	for i, did := range s.last(len(lines)) {
		var got measure.Latency
		h.Must(t, json.Unmarshal([]byte(lines[i]), &got))
		errors = append(errors, 1e6*math.Abs(*got.TTFT-did.ttft), 1e6*math.Abs(*got.TTLT-did.ttlt))
	}
	return measure.Summarize(errors)
}

func TestTimingError(t *testing.T) {
	for _, busy := range []int{0, 2 * runtime.NumCPU()} {
		for range busy {
			h.Start(t, as("busy"))
		}
		ours := timingError(t, func(url string) *exec.Cmd {
			return elanad("probe --json --prompt-tokens 64 --output-tokens 3 --interval 1ms --count 500 --url " + url)
		})
		plain := timingError(t, func(url string) *exec.Cmd { return as("baseline " + url + " 1 500 3") })
		t.Logf("beside %d busy processes: median %.0f us against %.0f (%.2f x); p99 %.0f us against %.0f (%.3f x)",
			busy, ours.P50, plain.P50, ours.P50/plain.P50, ours.P99, plain.P99, ours.P99/plain.P99)
	}
}

// cost runs a command to its end, and returns its output, CPU time and peak memory.
func cost(t *testing.T, cmd *exec.Cmd) (stdout string, cpuSeconds, peak float64) {
	var out strings.Builder
	cmd.Stdout = &out
	h.Must(t, cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for { // a child's own count of its peak starts from its parent's
		select {
		case err := <-done:
			h.Must(t, err)
			return out.String(), (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), peak
		case <-time.After(5 * ms):
			peak = max(peak, peakMB(cmd))
		}
	}
}

func peakMB(cmd *exec.Cmd) (kilobytes float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(rest, &kilobytes)
	return kilobytes * 1024 / 1e6
}

func cpuSoFar(cmd *exec.Cmd) (seconds float64) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", cmd.Process.Pid))
	for _, thread := range threads {
		var nanoseconds float64
		text, _ := os.ReadFile(thread)
		_, _ = fmt.Sscan(string(text), &nanoseconds)
		seconds += nanoseconds / 1e9
	}
	return seconds
}

func TestStreams(t *testing.T) {
	s := serve(t, 50*ms, 20*ms)
	_, cpu, _ := cost(t, as("baseline "+s.url+" 500 4 100"))
	plain := 1e6 * cpu / float64(s.chunks.Load())
	for _, streams := range []int{500, 5000} {
		s = serve(t, 50*ms, time.Duration(streams)*20*ms/500) // the same chunks a second, which the server can keep up
		out, cpu, peak := cost(t, elanad(fmt.Sprintf("sweep --json --concurrency %d --duration 8s --prompt-tokens 64 --output-tokens %d --url %s", streams, 50_000/streams, s.url)))
		var run runfile.Run
		h.Must(t, json.Unmarshal([]byte(out), &run))
		var ttfts []float64
		for _, did := range s.last(math.MaxInt) {
			ttfts = append(ttfts, did.ttft)
		}
		level, each := run.Levels[0], 1e6*cpu/float64(s.chunks.Load())
		t.Logf("%d streams: %.1f us of CPU a chunk against %.1f (%.2f x); %.0f MB; %d failures; median TTFT %.2f ms, truly %.2f",
			streams, each, plain, each/plain, peak, level.Failed(), 1e3*level.TTFT.P50, 1e3*measure.Summarize(ttfts).P50)
	}
}

func TestProbes(t *testing.T) {
	for _, probes := range []int{1, 200, 2000} {
		config := fmt.Sprintf("defaults: {url: %q, interval: 8s, output_tokens: 16, slo: {ttft: 1s}}\nprobes:\n", serve(t, 30*ms, 2*ms).url)
		for i := range probes {
			config += fmt.Sprintf("  - name: p%d\n", i)
		}
		cmd := h.Elanad("run", "--config.file", h.Write(t, t.TempDir(), "elanad.yml", config))
		if probes == 1 {
			cmd.Env = h.NVML(t)
		}
		d := h.StartDaemon(t, cmd)
		var page string
		var scrape time.Duration
		for range 6 {
			time.Sleep(5 * time.Second)
			began := time.Now()
			page, scrape = h.Get(d.URL+"/metrics"), time.Since(began)
		}
		made := h.Sum(page, "elana_probes_total", `result="ok"`)
		t.Logf("%d probes: %.0f MB; %.2f ms of CPU a probe, scrapes included; a scrape takes %v; %v of %v succeeded",
			probes, peakMB(cmd), 1e3*cpuSoFar(cmd)/made, scrape.Round(ms), made, h.Sum(page, "elana_probes_total"))
		d.Stop()
	}
}

func TestIdleCPU(t *testing.T) {
	const length = 2 * time.Minute
	cmd := elanad("run --gpus all --url " + serve(t, 50*ms, 10*ms).url)
	cmd.Env = append(h.NVML(t), "STANDIN_GPUS=8")
	d := h.StartDaemon(t, cmd)
	d.Await(t, 2, "elana_request_energy_joules_count")
	before := cpuSoFar(cmd)
	for range length / (30 * time.Second) {
		time.Sleep(30 * time.Second)
		h.Get(d.URL + "/metrics")
	}
	t.Logf("a probe and a scrape every 30 s, 8 GPUs: %.3f%% of a core", 100*(cpuSoFar(cmd)-before)/length.Seconds())
}

func TestLongPrompts(t *testing.T) {
	for _, tokens := range []int{12_800, 128_000} {
		_, cpu, peak := cost(t, elanad(fmt.Sprintf("probe --count 100 --interval 0s --output-tokens 2 --prompt-tokens %d --url %s", tokens, serve(t, ms, ms).url)))
		t.Logf("%d tokens: %.1f ms of CPU a probe; %.0f MB", tokens, 10*cpu, peak)
	}
}

func TestLongRuns(t *testing.T) {
	for _, seconds := range []int{2, 20} {
		file := filepath.Join(t.TempDir(), "run.json")
		_, cpu, peak := cost(t, elanad(fmt.Sprintf("sweep --rate 5000 --arrivals constant --duration %ds --prompt-tokens 64 --output-tokens 2 --out %s --url %s", seconds, file, serve(t, ms, ms).url)))
		_, reportCPU, reportPeak := cost(t, elanad("report --format html "+file))
		requests := 5000 * float64(seconds)
		t.Logf("%.0f requests: %.0f us of CPU each, %.0f MB; their report: %.2f s, %.0f MB", requests, 1e6*cpu/requests, peak, reportCPU, reportPeak)
	}
}

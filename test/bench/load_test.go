//go:build bench && linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	h "elanad/test/harness"
)

const shortRequests = " --prompt-tokens 64 --output-tokens 2 --gpus none"

func TestAMillionRequests(t *testing.T) {
	const requests = 1_000_000
	file := filepath.Join(t.TempDir(), "run.json")
	cmd := against(serve(t, 0, 0), fmt.Sprint("sweep --json --concurrency 32 --requests ", requests, shortRequests))
	cmd.Args = append(cmd.Args, "--out", file)
	stdout, sweep := measureUsage(t, cmd)
	wantBetween(t, "the count of requests", float64(parseLevel(t, []byte(stdout)).Sent), requests, requests)
	html, report := measureUsage(t, h.Elanad("report", "--format", "html", file))
	h.Contains(t, html, "1,000,000")
	t.Logf("%.0f us of CPU each, %.0f MB; their report: %.1f s, %.0f MB",
		1e6*sweep.cpuSeconds/requests, sweep.peakMB, report.cpuSeconds, report.peakMB)
}

func TestAnOpenLoopKeepsItsRate(t *testing.T) {
	const rate, seconds = 2000, 10
	line := fmt.Sprintf("sweep --json --rate %d --duration %ds", rate, seconds) + shortRequests
	l := parseLevel(t, []byte(h.Output(t, against(serve(t, 10*ms, ms), line))))
	wantBetween(t, "the count of requests", float64(l.Sent), rate*seconds, rate*seconds)
	t.Logf("%.1f requests a second were answered, of %d planned %s", l.TokensPerSecond/2, rate, l.ClientLimit)
}

func TestShardsAgainstOneProcess(t *testing.T) {
	s := serve(t, 50*ms, 10*ms)
	for _, load := range []string{"--rate 200", "--concurrency 32"} {
		line := "sweep --json --duration 8s --seed 1 --prompt-tokens 64 --output-tokens 10-30 --gpus none " + load
		one := parseLevel(t, []byte(h.Output(t, against(s, line))))

		start := time.Now().Add(3 * time.Second).Format(time.RFC3339Nano)
		whole := filepath.Join(t.TempDir(), "whole.json")
		merge := []string{"merge", "--out", whole}
		var shards []*exec.Cmd
		for i := range 4 {
			file := filepath.Join(t.TempDir(), "shard.json")
			merge = append(merge, file)
			shard := against(s, fmt.Sprintf("%s --shard %d/4 --start-at %s --out %s", line, i, start, file))
			shards = append(shards, h.Start(t, shard).Cmd)
		}
		for _, shard := range shards {
			h.Must(t, shard.Wait())
		}
		h.Output(t, h.Elanad(merge...))
		saved, err := os.ReadFile(whole)
		h.Must(t, err)
		four := parseLevel(t, saved)
		ratio := four.TokensPerSecond / one.TokensPerSecond
		wantBetween(t, "the shards' throughput over one process's", ratio, 0.98, 1.02)
		t.Logf("%s: %.0f tokens a second against %.0f (%.4f x)", load, four.TokensPerSecond, one.TokensPerSecond, ratio)
	}
}

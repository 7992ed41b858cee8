//go:build peers && linux

package peers

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	h "elanad/test/harness"
)

var elanad = tool{name: "elanad", command: elanadCommand, read: readElanad}

// warmUpRounds is how many of each stream's requests elanad takes as its warm-up, and does not save.
const warmUpRounds = 2

func elanadCommand(_ *testing.T, l load) *exec.Cmd {
	// It staggers its streams over half of the warm-up.
	flags := fmt.Sprintf("sweep --url %s --gpus none --metrics-url none --out run.json"+
		" --concurrency %d --requests %d --warmup-duration %v --prompt-tokens %d --output-tokens %d",
		l.url, l.streams, l.requests()-warmUpRounds*l.streams, warmUpRounds*l.replyTime, l.promptTokens, l.outputTokens)
	if !l.staggered {
		flags += " --start-together"
	}
	return h.Elanad(strings.Fields(flags)...)
}

type elanadLevel struct {
	TokensPerSecond float64                     `json:"output_tokens_per_second"`
	TTFT            struct{ P50, Mean float64 } `json:"ttft_seconds"`
	TPOT            struct{ P50 float64 }       `json:"tpot_seconds"`
	Requests        []struct {
		Result       string
		CachedTokens int     `json:"cached_tokens"`
		OutputTokens int     `json:"output_tokens"`
		TTFT         float64 `json:"ttft_seconds"`
		TPOT         float64 `json:"tpot_seconds"`
	}
}

func readElanad(t *testing.T, dir string) results {
	level := readJSON[struct{ Levels []elanadLevel }](t, dir, "run.json").Levels[0]
	saved := results{
		medianTTFT:      level.TTFT.P50,
		meanTTFT:        level.TTFT.Mean,
		medianTPOT:      level.TPOT.P50,
		tokensPerSecond: level.TokensPerSecond,
	}
	for _, r := range level.Requests {
		if r.Result != "ok" {
			saved.failed++
			continue
		}
		saved.requests = append(saved.requests,
			request{number: r.CachedTokens, outputTokens: r.OutputTokens, ttft: r.TTFT, tpot: r.TPOT})
	}
	return saved
}

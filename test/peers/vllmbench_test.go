//go:build peers && linux

package peers

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"elanad/test/bench/paced"
)

// vLLM has two clients behind "vllm bench serve": one in Python, and with VLLM_USE_RUST_BENCH=1, one in Rust.
var (
	vllmPython = tool{name: "vllm-bench", installedAs: "vllm", command: vllmPythonCommand, read: readVLLM}
	vllmRust   = tool{name: "vllm-bench-rust", installedAs: "vllm", command: vllmRustCommand, read: readVLLM}
)

func vllmPythonCommand(t *testing.T, l load) *exec.Cmd { return vllmCommand(t, "vllm", l) }

// vllmRustCommand runs the binary itself, which spares it Python's start.
func vllmRustCommand(t *testing.T, l load) *exec.Cmd {
	module := python(t, "vllm", "from importlib.util import find_spec; print(find_spec('vllm').origin)")
	return vllmCommand(t, filepath.Join(filepath.Dir(module), "vllm-rs"), l)
}

func vllmCommand(t *testing.T, program string, l load) *exec.Cmd {
	stagger := ""
	if l.staggered && l.streams > 1 {
		// It has no ramp of streams. Even arrivals, a little faster than the replies, fill them one by one.
		stagger = fmt.Sprint("--burstiness 1000 --request-rate ", 1.1*float64(l.streams)/l.replyTime.Seconds())
	}
	return command(program, "bench serve --backend openai-chat --endpoint /v1/chat/completions --base-url", l.url,
		"--model", paced.Model, "--tokenizer", tokenizer(t), "--dataset-name random --ignore-eos",
		fmt.Sprintf("--max-concurrency %d --num-prompts %d --seed %d", l.streams, l.requests(), l.seed),
		fmt.Sprintf("--random-input-len %d --random-output-len %d", l.promptTokens, l.outputTokens),
		"--disable-tqdm --save-result --save-detailed --result-filename run.json", stagger)
}

type vllmRun struct {
	Failed          int
	MedianTTFT      float64 `json:"median_ttft_ms"`
	MeanTTFT        float64 `json:"mean_ttft_ms"`
	MedianTPOT      float64 `json:"median_tpot_ms"`
	TokensPerSecond float64 `json:"output_throughput"`
	// Each of these has an entry for each request.
	Errors       []string    `json:"errors"`
	Texts        []string    `json:"generated_texts"`
	OutputTokens []int       `json:"output_lens"`
	TTFTs        []float64   `json:"ttfts"`
	Gaps         [][]float64 `json:"itls"`
}

func readVLLM(t *testing.T, dir string) results {
	run := readJSON[vllmRun](t, dir, "run.json")
	saved := results{
		failed:          run.Failed,
		medianTTFT:      run.MedianTTFT / 1e3,
		meanTTFT:        run.MeanTTFT / 1e3,
		medianTPOT:      run.MedianTPOT / 1e3,
		tokensPerSecond: run.TokensPerSecond,
	}
	for i, text := range run.Texts {
		if run.Errors[i] != "" {
			continue
		}
		r := request{number: numberIn(text), outputTokens: run.OutputTokens[i], ttft: run.TTFTs[i]}
		for _, gap := range run.Gaps[i] {
			r.tpot += gap / float64(r.outputTokens-1)
		}
		saved.requests = append(saved.requests, r)
	}
	return saved
}

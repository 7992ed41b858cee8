// Package vllmserver runs a real vLLM on a host with no GPU. Only its forward pass is a stand-in: see testdata.
package vllmserver

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	h "elanad/test/harness"
)

// The model that scripts/components downloads.
const (
	Model    = "HuggingFaceTB/SmolLM2-135M-Instruct"
	Revision = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
)

// Block is the prefix cache's unit, in tokens.
const Block = 16

// Command serves the model under a name. It needs the returned variables added to its environment, and an address.
func Command(t *testing.T, name string) (cmd *exec.Cmd, env []string) {
	cmd = exec.Command("vllm", "serve", Model, "--revision", Revision, "--served-model-name", name,
		"--max-model-len", "2048", "--block-size", fmt.Sprint(Block), "--enable-prompt-tokens-details",
		"--enforce-eager", "--no-async-scheduling") // the stand-in has nothing to compile or to overlap
	return cmd, []string{
		"PYTHONPATH=" + filepath.Join(h.Root(), "test/vllmserver/testdata"),
		"VLLM_NO_USAGE_STATS=1",
		"VLLM_HOST_IP=127.0.0.1",
		"VLLM_CACHE_ROOT=" + t.TempDir(),
	}
}

//go:build e2e && python

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	h "elanad/test/harness"
)

// allocation is a line that testdata/allocate.py prints.
type allocation struct {
	Parameters  int64 `json:"parameters"`
	WeightBytes int64 `json:"weight_bytes"`
	CacheBytes  int64 `json:"cache_bytes"`
}

// allocate and wantSize both take batch 2 and context 24.
func allocate(t *testing.T, args ...string) (all []allocation) {
	cmd := exec.Command("python3", append([]string{"-B", "testdata/allocate.py", "2", "24"}, args...)...)
	cmd.Env = append(os.Environ(), "OMP_NUM_THREADS=1", "HF_HUB_CACHE="+t.TempDir())
	for line := range strings.Lines(h.Output(t, cmd)) {
		var one allocation
		h.Must(t, json.Unmarshal([]byte(line), &one))
		all = append(all, one)
	}
	return all
}

func wantSize(t *testing.T, model string, want allocation) {
	e := size(t, model, "--batch", "2", "--context", "24")
	if got := (allocation{e.Parameters, e.Bytes, e.Rows[0].CacheBytes}); got != want {
		t.Errorf("%s (%s): %+v, and transformers has %+v", model, e.Architecture, got, want)
	}
}

func TestTransformersAllocatesTheSizeOfARealModel(t *testing.T) {
	t.Setenv("HF_HUB_CACHE", t.TempDir()) // so that the headers come from the hub
	for _, name := range []string{"HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2"} {
		want := allocate(t, name)[0]
		t.Logf("%s: %+v", name, want)
		wantSize(t, name, want)
	}
}

func TestTransformersAllocatesTheSizeOfEachFamily(t *testing.T) {
	const fixture = "internal/modelsize/testdata/transformers.json"
	var recorded []allocation
	h.Must(t, json.Unmarshal([]byte(h.Read(t, fixture)), &recorded))
	dir := t.TempDir()
	measured := allocate(t, filepath.Join(h.Root(), fixture), dir)
	if len(measured) != len(recorded) {
		t.Fatalf("%d of %d models were measured", len(measured), len(recorded))
	}
	for i, want := range measured {
		wantSize(t, filepath.Join(dir, fmt.Sprint(i)), want)
		if recorded[i].CacheBytes != want.CacheBytes {
			t.Errorf("model %d is recorded with %d bytes of cache, and has %d",
				i, recorded[i].CacheBytes, want.CacheBytes)
		}
	}
}

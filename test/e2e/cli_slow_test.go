//go:build e2e

package e2e

import (
	"encoding/json"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"elanad/internal/measure"
	"elanad/internal/nvml"
	"elanad/internal/sim"
	h "elanad/test/harness"
)

// These tests need no real component, but many seconds of real time.

func simulated(t *testing.T, behaviour sim.Behaviour) string {
	server := httptest.NewServer(sim.NewServer(behaviour, nil))
	t.Cleanup(server.Close)
	return server.URL
}

func TestEnergyThroughNVML(t *testing.T) {
	if !nvml.Built {
		t.Skip("built without NVML")
	}
	url := simulated(t, sim.Behaviour{Prefill: 150 * time.Millisecond, Step: 10 * time.Millisecond})
	current := h.NVML(t)
	for _, c := range []struct {
		env           []string
		flags, source string
		watts         float64
	}{
		{current, "--gpus all", "samples", 500}, {current, "--gpus nvidia6 --energy-method elana", "elana", 250},
		{h.NVML(t, "-DOLD"), "--gpus 1", "average", 250}, {current, "", "", 0},
	} {
		cmd := h.Elanad(strings.Fields("probe --json --warmup 0 --url " + url + " " + c.flags)...)
		cmd.Env = append([]string{"STANDIN_GPUS=2"}, c.env...)
		var r measure.Result
		out := h.Output(t, cmd)
		h.Must(t, json.Unmarshal([]byte(out), &r))
		if r.EnergySource != c.source ||
			c.watts > 0 && math.Abs(float64(*r.RequestJoules) / *r.TTLT - c.watts) > 1e-3 ||
			r.Has(measure.GPUThrottled) != (c.source == "average") {
			t.Errorf("%s: %s", c.flags, out)
		}
	}
}

// The server fails every request beyond 11 at once, so the answer does not depend on timing.
func TestASweepSearchesForTheHighestLoad(t *testing.T) {
	model := sim.NewServer(sim.Behaviour{Prefill: 50 * time.Millisecond}, nil)
	places := make(chan struct{}, 11)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case places <- struct{}{}:
			reply := httptest.NewRecorder()
			model.ServeHTTP(reply, r)
			<-places
			_, _ = w.Write(reply.Body.Bytes())
		default:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	h.Contains(t, h.Output(t,
		h.Elanad("sweep", "--duration", "1s", "--slo-ttft", "1m", "--output-tokens", "2", "--url", server.URL)),
		"Highest within SLO:  concurrency 11", "server_error", "slo:\n  objective: 0.99\n  ttft: 1m0s\n")
}

package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"elanad/internal/runfile"
	"elanad/internal/sim"
	h "elanad/test/harness"
)

// profilingServer counts the generations that come while its profiler runs.
type profilingServer struct {
	// hangs keeps those from being answered, and startStatus replaces the reply to the start.
	hangs       bool
	startStatus int

	running  atomic.Bool
	profiled atomic.Int64
}

func (s *profilingServer) command(t *testing.T) []string {
	model := sim.NewServer(quick, nil)
	ended := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/start_profile" && s.startStatus != 0:
			w.WriteHeader(s.startStatus)
		case strings.HasSuffix(r.URL.Path, "_profile"):
			s.running.Store(r.URL.Path == "/start_profile")
		case r.URL.Path == "/v1/chat/completions" && s.running.Load() && s.profiled.Add(1) > 0 && s.hangs:
			<-ended
		default:
			model.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	t.Cleanup(func() { close(ended) })
	return strings.Fields("profile --server-profile --json --runs 2 --output-tokens 4 --gpus none --url " + server.URL)
}

func TestTheProfiledRequestIsOneMoreAndInNoFigure(t *testing.T) {
	t.Parallel()
	for status, wantCode := range map[int]int{0: 0, http.StatusNotFound: exitFailed} {
		server := &profilingServer{startStatus: status}
		stdout, stderr, code := h.Run(t, h.Elanad(server.command(t)...))
		var run runfile.Run
		h.Must(t, json.Unmarshal([]byte(stdout), &run))
		traced := run.ServerProfile != "" && server.profiled.Load() == 1
		advised := strings.Contains(stderr, "--profiler-config")
		if code != wantCode || traced != (status == 0) || advised == traced ||
			run.Rows[0].Sent != 4 || run.Interrupted || server.running.Load() {
			t.Errorf("exit status %d after %d profiled requests:\n%s%s", code, server.profiled.Load(), stdout, stderr)
		}
	}
}

func TestCtrlCStopsTheServersProfiler(t *testing.T) {
	t.Parallel()
	server := &profilingServer{hangs: true}
	process := h.Start(t, h.Elanad(server.command(t)...))
	h.Eventually(t, "the profiled request", func() bool { return server.profiled.Load() == 1 })
	h.Must(t, process.Process.Signal(syscall.SIGINT))
	h.Eventually(t, "the figures", func() bool { return strings.Contains(process.Log(), `"requests_sent":4`) })
	if server.running.Load() {
		t.Error("the profiler is still running")
	}
}

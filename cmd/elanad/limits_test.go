package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"elanad/internal/sim"
	h "elanad/test/harness"
)

const (
	memoryCap = 256 << 20
	floodSize = 4 * memoryCap
)

var otherSeries = "other{label=\"" + strings.Repeat("x", 200) + "\"} 1\n"

// capped is a command that dies if it takes more than memoryCap.
func capped(t *testing.T, line string) *exec.Cmd {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux counts mapped memory as data")
	}
	// Threads' stacks count too, so they are kept small and few on a host of any size.
	limits := fmt.Sprintf(`ulimit -s 1024 && ulimit -d %d && exec "$@"`, memoryCap>>10)
	cmd := exec.Command("sh", append([]string{"-c", limits, "sh"}, h.Elanad(strings.Fields(line)...).Args...)...)
	cmd.Env = append(os.Environ(), "GOMAXPROCS=2")
	return cmd
}

// flood is a healthy server but for one route, which sends head and then unit over and over.
func flood(t *testing.T, route, head, unit string) string {
	mux := http.NewServeMux()
	block := strings.Repeat(unit, (64<<10)/len(unit))
	mux.Handle("/", sim.NewServer(quick, nil))
	mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer func() { _ = conn.Close() }()
		_, err = io.WriteString(conn, "HTTP/1.1 200 OK\r\n"+head)
		for sent := 0; err == nil && sent < floodSize; sent += len(block) {
			_, err = io.WriteString(conn, block)
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func TestInputPastALimitIsRefusedByNameUnderAMemoryCap(t *testing.T) {
	const chat, stream = "/v1/chat/completions", "Content-Type: text/event-stream\r\n\r\n"
	const probe = "probe --warmup 0 --url "
	huge := h.Write(t, t.TempDir(), "sparse", "")
	h.Must(t, os.Truncate(huge, 2<<30))
	endless := h.Write(t, t.TempDir(), "line.txt", strings.Repeat("x", 65<<20))
	for _, c := range []struct {
		name, line, says string
		code             int
	}{
		{"headers", probe + flood(t, chat, "", "X-More: x\r\n"), "1 MiB", 1},
		{"line", probe + flood(t, chat, stream+"data: ", "x"), "over the limit of 4 MiB", 1},
		{"reply", probe + flood(t, chat, stream, ": ping\n\n"), "over the limit of 16", 1},
		{
			"JSON depth", probe + flood(t, chat, stream+"data: "+strings.Repeat(`{"a":`, 100_000)+"\n\n", "\n"),
			"deeper than the limit of 64", 1,
		},
		{"metrics", "doctor --url " + flood(t, "/metrics", "\r\n", otherSeries), "the metrics are over the limit", 0},
		{"aliases", "check-config " + h.Write(t, t.TempDir(), "bomb.yml", h.AliasBomb()), "aliases", 1},
		{"configuration file", "check-config /dev/zero", "4 MiB", 1},
		{"prompt file", probe + serve(t, quick) + " --prompt-file " + huge, "not UTF-8", 2},
		{"prompts from a pipe", probe + serve(t, quick) + " --prompt-file /dev/zero", "64 MiB for a pipe", 2},
		{"prompt", probe + serve(t, quick) + " --prompt-file " + endless, "over the limit of 64 MiB", 2},
		{"saved run", "report " + huge, "1 GiB", 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			stdout, stderr, code := h.Run(t, capped(t, c.line))
			h.Contains(t, strings.Join(strings.Fields(stdout+stderr), " "), c.says)
			if code != c.code {
				t.Errorf("status %d, want %d", code, c.code)
			}
		})
	}
}

func TestTheDaemonSaysOnceWhyItCannotReadTheLoad(t *testing.T) {
	t.Parallel()
	url := flood(t, "/metrics", "\r\n", otherSeries)
	d := h.StartDaemon(t, capped(t, "run --interval 1s --output-tokens 2 --url "+url))
	d.Await(t, 3, "elana_ttft_seconds_count", `load="unknown"`)
	h.Contains(t, d.Log(), url+"/metrics: ")
	if strings.Count(d.Log(), "the load is unknown") != 1 {
		t.Error("the cause was not logged exactly once")
	}
}

//go:build peers && linux

package peers

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"elanad/test/bench/paced"
	h "elanad/test/harness"
)

// reading is a tool's cost, and the server's work, up to the arrival of a request.
type reading struct {
	at     time.Time
	cpu    time.Duration
	chunks int64
}

// meter follows one run of a tool against the paced server. The server's count of requests opens and closes the
// window, so that it is the same for every tool: the warm-up is over, and no stream has yet run out of requests.
type meter struct {
	server *paced.Server
	// marks has the arrivals of the first request, and of those that open and close the window.
	marks chan time.Time

	launched              time.Time
	first, opened, closed reading
	peakBytes             uint64
}

func newMeter(server *paced.Server, l load) *meter {
	m := &meter{server: server, marks: make(chan time.Time, 3)}
	// elanad tries a few requests before its load, and its warm-up is a time and not a count.
	spare := l.streams + 8
	opens := warmUpRounds*l.streams + spare
	closes := l.requests() - l.streams
	server.OnRequest = func(r paced.Reply) {
		switch r.Number {
		case 1, opens, closes:
			m.marks <- r.Arrived
		}
	}
	return m
}

// inWindow reports whether a request arrived inside the window.
func (m *meter) inWindow(r paced.Reply) bool {
	return !r.Arrived.Before(m.opened.at) && r.Arrived.Before(m.closed.at)
}

// run returns the folder that has the tool's results.
func (m *meter) run(t *testing.T, cmd *exec.Cmd) (dir string) {
	var output strings.Builder
	cmd.Dir = t.TempDir()
	cmd.Stdout = &output
	cmd.Stderr = &output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
	m.launched = time.Now()
	h.Must(t, cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	if err := m.follow(tree(cmd.Process.Pid), ended); err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, &output)
	}
	if m.closed.at.IsZero() {
		t.Fatalf("%v sent too few requests\n%s", cmd.Args, &output)
	}
	return cmd.Dir
}

func (m *meter) follow(processes tree, ended <-chan error) error {
	due := []*reading{&m.first, &m.opened, &m.closed}
	samples := time.NewTicker(500 * time.Millisecond)
	defer samples.Stop()
	for {
		select {
		case err := <-ended:
			return err
		case at := <-m.marks:
			*due[0] = reading{at: at, cpu: processes.cpu(), chunks: m.server.Chunks.Load()}
			due = due[1:]
		case <-samples.C:
		}
		// Reading a large process's memory takes milliseconds, and would delay the requests that are judged.
		if m.opened.at.IsZero() || !m.closed.at.IsZero() {
			m.peakBytes = max(m.peakBytes, processes.memory())
		}
	}
}

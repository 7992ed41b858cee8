//go:build bench && linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	h "elanad/test/harness"
)

// usage is what a command took.
type usage struct{ cpuSeconds, peakMB float64 }

// measureUsage runs a command that must succeed.
func measureUsage(t *testing.T, cmd *exec.Cmd) (stdout string, used usage) {
	t.Helper()
	var out, errs strings.Builder
	cmd.Stdout = &out
	cmd.Stderr = &errs
	h.Must(t, cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for { // the peak is polled, since a child's own count of it starts from its parent's
		select {
		case err := <-done:
			if err != nil {
				t.Fatalf("%v: %v\n%s", cmd.Args, err, &errs)
			}
			used.cpuSeconds = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
			return out.String(), used
		case <-time.After(5 * ms):
			used.peakMB = max(used.peakMB, peakMB(cmd))
		}
	}
}

func peakMB(cmd *exec.Cmd) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes float64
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

//go:build e2e && python

package e2e

import (
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	h "elanad/test/harness"
)

// startPython runs a server that takes --host and --port, keeps it off the network, and returns its URL.
func startPython(t *testing.T, cmd *exec.Cmd, env ...string) string {
	address := h.FreeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	cmd.Args = append(cmd.Args, "--host", host, "--port", port)
	cmd.Env = append(os.Environ(), "HF_HUB_OFFLINE=1", "OMP_NUM_THREADS=1", "PYTHONDONTWRITEBYTECODE=1")
	cmd.Env = append(cmd.Env, env...)
	began := time.Now()
	h.Start(t, cmd)
	server := "http://" + address
	h.Within(t, 6*time.Minute, cmd.Args[0], func() bool { return h.Get(server+"/v1/models") != "" })
	t.Logf("%s started in %.0f s", cmd.Args[0], time.Since(began).Seconds())
	return server
}

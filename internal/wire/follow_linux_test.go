package wire

import (
	"net"
	"testing"

	"golang.org/x/sys/unix"

	"elanad/test/harness"
)

// No second wake-up comes for what was there at the first, so a reader that missed it would wait until its timeout.
func TestReadingAheadSeesWhatWaitsBehindTheBytes(t *testing.T) {
	for name, c := range map[string]struct {
		sent        string
		then        func(*net.TCPConn) error
		wantDrained bool
	}{
		"nothing":    {sent: "ab", wantDrained: true},
		"more bytes": {sent: "abc"},
		"a close":    {sent: "ab", then: (*net.TCPConn).Close},
		"a reset": {sent: "ab", then: func(far *net.TCPConn) error {
			_ = far.SetLinger(0)
			return far.Close()
		}},
	} {
		near, far := connected(t)
		_, err := far.Write([]byte(c.sent))
		harness.Must(t, err)
		awaited := int16(unix.POLLIN)
		if c.then != nil {
			harness.Must(t, c.then(far))
			awaited = unix.POLLRDHUP
		}
		buffer := make([]byte, 2)
		near.into(buffer)
		harness.Must(t, near.raw.Control(func(fd uintptr) {
			harness.Eventually(t, name, func() bool {
				n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: awaited}}, 0)
				return n == 1
			})
			ready, drained := (&follower{conn: near}).readAhead(fd)
			if !ready || string(buffer) != "ab" || drained != c.wantDrained {
				t.Errorf("%s: ready: %v, with %q; drained: %v", name, ready, buffer, drained)
			}
		}))
	}
}

func connected(t *testing.T) (near *stampedConn, far *net.TCPConn) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	harness.Must(t, err)
	defer func() { _ = listener.Close() }()
	tcp, err := net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
	harness.Must(t, err)
	far, err = listener.AcceptTCP()
	harness.Must(t, err)
	t.Cleanup(func() {
		_ = tcp.Close()
		_ = far.Close()
	})
	return newStampedConn(tcp), far
}

//go:build !linux

package wire

import (
	"errors"
	"net"
	"syscall"
	"time"
)

// receiver reads without kernel stamps.
type receiver struct{ tcp *net.TCPConn }

func (r *receiver) attach(tcp *net.TCPConn) { r.tcp = tcp }

func (r *receiver) receive(p []byte) (n int, stamp int64, err error) {
	n, err = r.tcp.Read(p)
	return n, 0, err
}

func (*receiver) direct() bool { return false }

func (*stampedConn) follow(func([]byte) bool) error { return errors.ErrUnsupported }

func pulse(period time.Duration, beat func() bool) { pulseBySleeping(period, beat) }

func (*receiver) unacknowledged() bool { return false }

// quiet reports whether nothing waits to be read. On a kept connection, anything would be the server's hang-up.
func (c *stampedConn) quiet() (quiet bool) {
	raw, err := c.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) {
		_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
		quiet = errors.Is(err, syscall.EAGAIN)
	})
	return quiet
}

func (*receiver) writeAtOnce([]byte) (int, error) { return 0, nil }

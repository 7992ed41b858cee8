//go:build !linux

package wire

import (
	"net"
	"time"
)

// receiver reads without kernel stamps.
type receiver struct{ tcp *net.TCPConn }

func (r *receiver) attach(tcp *net.TCPConn) { r.tcp = tcp }

func (r *receiver) receive(p []byte) (n int, stamp int64, err error) {
	n, err = r.tcp.Read(p)
	return n, 0, err
}

// holdThread is not reached here, since no read has a kernel stamp.
func holdThread(time.Duration) {}

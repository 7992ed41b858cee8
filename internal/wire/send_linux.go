package wire

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// The calls here are raw, as those that read are. An announced one would wake the runtime's monitor thread
// at each request, which costs more than the call does.

// writeAtOnce writes what the socket takes without waiting. The socket's errors are left for a plain write to give.
func (r *receiver) writeAtOnce(p []byte) (written int, err error) {
	if r.raw == nil || len(p) == 0 {
		return 0, nil
	}
	err = r.raw.Write(func(fd uintptr) bool {
		n, _, errno := unix.RawSyscall(unix.SYS_WRITE, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)))
		if errno == 0 {
			written = int(n)
		}
		return true
	})
	return written, err
}

// quiet reports whether nothing waits to be read. On a kept connection, anything would be the server's hang-up.
func (c *stampedConn) quiet() (quiet bool) {
	raw, err := c.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) {
		var first byte
		_, _, errno := unix.RawSyscall6(unix.SYS_RECVFROM, fd, uintptr(unsafe.Pointer(&first)), 1, unix.MSG_PEEK, 0, 0)
		quiet = errno == unix.EAGAIN
	})
	return quiet
}

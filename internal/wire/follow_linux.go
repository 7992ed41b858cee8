package wire

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// scratch is lent for one wake-up, so that a thousand streams share one buffer that stays in the CPU's cache.
var scratch = sync.Pool{New: func() any { return new([16 << 10]byte) }}

// follower is the state of one call to follow.
type follower struct {
	conn   *stampedConn
	take   func([]byte) bool
	wanted bool
	err    error
	// broken is the connection's error, which is held back until the bytes that came before it have been read.
	broken syscall.Errno
}

// follow hands take each arrival's bytes, until it returns false or the connection fails. It does so
// from inside the wait: climbing out of a deep Read for each token, and back in, costs more than decoding it.
func (c *stampedConn) follow(take func([]byte) bool) error {
	f := &follower{conn: c, take: take, wanted: true}
	turn := f.turn
	for f.wanted && f.err == nil {
		if err := c.raw.Read(turn); err != nil {
			return err
		}
	}
	// EPIPE says that the server had closed in good order before the reset.
	if errors.Is(f.err, io.EOF) && f.broken != 0 && f.broken != unix.EPIPE {
		return os.NewSyscallError("read", f.broken)
	}
	return f.err
}

// turn reports false if it has read all that has come, so that the caller waits for more.
func (f *follower) turn(fd uintptr) bool {
	const readsPerTurn = 16 // a turn does not see a deadline or a Close
	c := f.conn
	buffer := scratch.Get().(*[16 << 10]byte)
	defer scratch.Put(buffer)
	c.into(buffer[:])
	for range readsPerTurn {
		ready, drained := f.readAhead(fd)
		if !ready {
			return false
		}
		n, stamp, err := c.received()
		if err != nil {
			f.err = err
			return true
		}
		now := time.Now()
		c.noteArrival(stamp, now, now.UnixNano())
		f.wanted = f.take(buffer[:n])
		if !f.wanted {
			return true
		}
		// A sandbox that only imitates Linux gives no stamps, and is not trusted with the rest either.
		if drained && stamp != 0 {
			return false
		}
	}
	return true
}

// readAhead reads, and learns in the same system call whether anything else waits, be it bytes or a hang-up.
// It asks for a second message with no room in it, which the kernel gives only in that case.
// This spares the read that finds nothing, which would otherwise follow every token.
func (f *follower) readAhead(fd uintptr) (ready, drained bool) {
	r := &f.conn.receiver
	if f.broken != 0 {
		return r.recvmsg(fd), false
	}
	r.prepare()
	count, _, errno := unix.RawSyscall6(unix.SYS_RECVMMSG, fd,
		uintptr(unsafe.Pointer(&r.messages)), uintptr(len(r.messages)), 0, 0, 0)
	switch errno {
	case 0:
		r.n = int(r.messages[0].n)
		r.errno = 0
		return true, count == 1
	case unix.EAGAIN:
		return false, false
	case unix.EINTR:
	default: // unlike recvmsg, this call gives a reset ahead of the bytes that came before it
		f.broken = errno
	}
	return r.recvmsg(fd), false
}

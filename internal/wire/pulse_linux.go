package wire

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// pulse calls beat each period until it returns false. It waits on a descriptor, and so in the same
// queue as the readers of replies: Go's own timers go ahead of that queue, and would not feel a backlog.
func pulse(period time.Duration, beat func() bool) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		pulseBySleeping(period, beat)
		return
	}
	timer := os.NewFile(uintptr(fd), "heartbeat")
	defer func() { _ = timer.Close() }()
	every, expirations := unix.NsecToTimespec(int64(period)), make([]byte, 8)
	for err = unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Interval: every, Value: every}, nil); err == nil; {
		if _, err = timer.Read(expirations); !beat() {
			return
		}
	}
	pulseBySleeping(period, beat)
}

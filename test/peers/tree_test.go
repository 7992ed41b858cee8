//go:build peers && linux

package peers

import (
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// tree is a process that leads a session, with all that it has started.
type tree int

// members leaves out a process that ends while it is being read.
func (session tree) members() (members []procfs.Proc) {
	all, _ := procfs.AllProcs()
	for _, process := range all {
		id, err := unix.Getsid(process.PID)
		if err == nil && id == int(session) {
			members = append(members, process)
		}
	}
	return members
}

// cpu is the time used so far, by children that have ended too.
func (session tree) cpu() (used time.Duration) {
	const tick = 10 * time.Millisecond
	for _, process := range session.members() {
		var own unix.Timespec
		// This is clock_getcpuclockid. The ticks in /proc are too coarse for a tool that starts in milliseconds.
		_ = unix.ClockGettime(int32(^process.PID<<3|2), &own)
		stat, _ := process.Stat()
		used += time.Duration(own.Nano()) + time.Duration(stat.CUTime+stat.CSTime)*tick
	}
	return used
}

// memory is the proportional set size in bytes, in which a page that several processes share counts once.
func (session tree) memory() (bytes uint64) {
	for _, process := range session.members() {
		maps, _ := process.ProcSMapsRollup()
		bytes += maps.Pss
	}
	return bytes
}

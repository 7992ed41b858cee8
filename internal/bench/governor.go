package bench

import (
	"runtime"
	"syscall"
	"time"
)

// governor runs a level on as few threads as it needs. Reading a chunk is less work than waking
// another thread to look for more, so spare threads cost CPU that a server on the same host could use.
type governor struct {
	most, threads int
	first, last   cpuTime
}

type cpuTime struct {
	at  time.Time
	cpu time.Duration
}

func cpuTimeNow() cpuTime {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // it cannot fail for the process itself
	return cpuTime{time.Now(), time.Duration(used.Utime.Nano() + used.Stime.Nano())}
}

func (u cpuTime) coresSince(before cpuTime) float64 {
	return float64(u.cpu-before.cpu) / float64(u.at.Sub(before.at))
}

func newGovernor() *governor {
	now := cpuTimeNow()
	return &governor{most: runtime.GOMAXPROCS(1), threads: 1, first: now, last: now}
}

// adjust doubles the threads well before they are all busy.
func (g *governor) adjust() {
	const headroom = 0.6
	now := cpuTimeNow()
	if now.coresSince(g.last) > headroom*float64(g.threads) && g.threads < g.most {
		g.threads = min(2*g.threads, g.most)
		runtime.GOMAXPROCS(g.threads)
	}
	g.last = now
}

// share is how much of the CPUs that it may use the process has used.
func (g *governor) share() float64 { return cpuTimeNow().coresSince(g.first) / float64(g.most) }

func (g *governor) release() { runtime.GOMAXPROCS(g.most) }

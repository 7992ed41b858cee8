package bench

import (
	"runtime"
	"syscall"
	"time"
)

// governor runs a level on as few threads as it needs. Reading a chunk is less work than waking
// another thread to look for more, so spare threads cost CPU that a server on the same host could use.
type governor struct {
	threads     threadCount
	first, last cpuTime
}

// threadCount follows the load: up at once, and down only when it has been low for a while.
type threadCount struct {
	now, most int
	// calm counts the latest readings that half the threads would have served, and patience is how many it takes.
	calm, patience int
}

// after takes how many cores were in use since the last call.
func (t *threadCount) after(cores float64) {
	const headroom = 0.6
	half := t.now / 2
	switch {
	case cores > headroom*float64(t.now):
		t.now = min(2*t.now, t.most)
		t.calm = 0
	case cores >= headroom*float64(half):
		t.calm = 0
	case t.calm+1 < t.patience:
		t.calm++
	default:
		t.now = half
		t.calm = 0
		t.patience *= 4 // a load that comes in waves soon keeps its threads
	}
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
	return &governor{threads: threadCount{now: 1, most: runtime.GOMAXPROCS(1), patience: 3}, first: now, last: now}
}

// adjust doubles the threads well before they are all busy. It halves them again after a peak,
// such as that of opening a level's connections.
func (g *governor) adjust() {
	now := cpuTimeNow()
	before := g.threads.now
	g.threads.after(now.coresSince(g.last))
	if g.threads.now != before {
		runtime.GOMAXPROCS(g.threads.now)
	}
	g.last = now
}

// share is how much of the CPUs that it may use the process has used.
func (g *governor) share() float64 { return cpuTimeNow().coresSince(g.first) / float64(g.threads.most) }

func (g *governor) release() { runtime.GOMAXPROCS(g.threads.most) }

package wire

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// gatherFrom is the number of open replies from which waking for each chunk is most of the cost.
	gatherFrom = 128
	// gatherFor is well under the time between tokens of a server with that many requests.
	gatherFor = time.Millisecond
	// idleGap is longer than one chunk's work, so a longer gap between reads means that the thread slept.
	idleGap = 25 * time.Microsecond
)

// gatherer lets chunks of many streams collect, so that one wake-up reads them all. The kernel has
// stamped them, so reading later costs no accuracy. It holds the thread only when it had nothing to do.
type gatherer struct {
	open     atomic.Int64
	lastRead atomic.Int64 // Unix nanoseconds
}

func (g *gatherer) afterRead(now time.Time) {
	if g.open.Load() < gatherFrom {
		return
	}
	if idle := now.UnixNano() - g.lastRead.Swap(now.UnixNano()); idle > int64(idleGap) && runtime.GOMAXPROCS(0) == 1 {
		holdThread(gatherFor)
		g.lastRead.Store(time.Now().UnixNano())
	}
}

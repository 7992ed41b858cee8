package daemon

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

// schedule starts each tick in a goroutine of its own, so that none waits for the one before it.
// The first comes within spread, so that data shows soon; the others keep a phase drawn from the whole
// interval, so that replicas which started together do not move in step.
func schedule(ctx context.Context, interval, spread time.Duration, tick func(context.Context), missed func(int)) {
	var running sync.WaitGroup
	defer running.Wait()
	next := time.Now().Add(rand.N(min(spread, interval)))
	shift := time.Duration(0)
	if interval > 2*spread {
		shift = rand.N(interval)
	}
	for timer := time.NewTimer(time.Until(next)); ; timer.Reset(time.Until(next)) {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		if late := time.Since(next); late >= interval { // the host slept; catching up would be a burst
			missed(int(late / interval))
			next = next.Add(late.Truncate(interval))
		}
		running.Go(func() { tick(ctx) })
		next = next.Add(interval + shift)
		shift = 0
	}
}

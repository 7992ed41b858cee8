// Package wait sleeps for no longer than a context lasts.
package wait

import (
	"context"
	"sync"
	"time"
)

// For reports false if the context has ended, before or meanwhile.
func For(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

// Until is For, up to a moment.
func Until(ctx context.Context, t time.Time) bool { return For(ctx, time.Until(t)) }

// AtMost waits for the group, and gives up on it at the limit or when the context ends.
func AtMost(ctx context.Context, limit time.Duration, group *sync.WaitGroup) {
	waiting, done := context.WithCancel(ctx)
	defer done()
	go func() {
		group.Wait()
		done()
	}()
	For(waiting, limit)
}

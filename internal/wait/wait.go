// Package wait sleeps for no longer than a context lasts.
package wait

import (
	"context"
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

package main

import (
	"context"

	"go.uber.org/zap"

	"elanad/internal/bench"
	"elanad/internal/engine"
)

// serverProfile tells the user why Ctrl-C does not end the command at once.
func serverProfile(ctx context.Context, b *bench.Bench, log *zap.Logger) error {
	stop := context.AfterFunc(ctx, func() {
		log.Warn("stopping the server's profiler first. A second Ctrl-C may leave it running, until a POST to " +
			engine.StopProfilePath)
	})
	defer stop()
	return b.ServerProfile(ctx)
}

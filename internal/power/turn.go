package power

import (
	"context"
	"slices"
	"time"
)

// remembered is longer than any sensor goes on showing a request.
const remembered = 3 * time.Second

// turn lets the probes on one GPU go one at a time, and remembers when each had a request on it.
// The GPU's lock guards it.
type turn struct {
	holder  *Window
	freed   chan struct{} // closed when holder lets go
	windows []*Window     // open, or closed so lately that they may still matter
}

// take waits for the GPU until the deadline. An owner never waits for itself, since that would delay its schedule.
func (g *GPU) take(ctx context.Context, w *Window) {
	for {
		g.mu.Lock()
		holder, freed := g.turn.holder, g.turn.freed
		if holder == nil {
			g.turn.holder = w
			g.turn.freed = make(chan struct{})
		}
		g.mu.Unlock()
		if holder == nil || holder.owner == w.owner {
			return
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return
		}
	}
}

func (g *GPU) leave(w *Window) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.turn.holder == w {
		g.turn.holder = nil
		close(g.turn.freed)
	}
	oldest := time.Now()
	for _, other := range g.turn.windows {
		if !other.closed.Load() && other.opened.Before(oldest) {
			oldest = other.opened
		}
	}
	g.turn.windows = slices.DeleteFunc(g.turn.windows, func(other *Window) bool {
		load := other.load.Load()
		return other.closed.Load() && (load == nil || oldest.Sub(load.end) > remembered)
	})
}

// span is when a window had requests on its GPUs. The end is zero while they run.
type span struct{ start, end time.Time }

// othersLoad lists when other windows had requests on the GPU.
func (g *GPU) othersLoad(w *Window) (spans []span) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, other := range g.turn.windows {
		if load := other.load.Load(); other != w && load != nil {
			spans = append(spans, *load)
		}
	}
	return spans
}

package wire

import (
	"slices"
	"sync"
	"time"
)

const (
	heartbeat = 5 * time.Millisecond
	// shortestPause is well above scheduling delay on a busy host, and below most of a CPU limit's 100 ms period.
	shortestPause = 25 * time.Millisecond
	pausesKept    = 256
)

// PauseWatch notices when this process does not run, as under a CPU limit or SIGSTOP.
// Its heartbeat beats only while a request is being timed. The zero value is ready to use.
type PauseWatch struct {
	mu       sync.Mutex
	watchers int
	timer    *time.Timer
	lastBeat time.Time
	pauses   []Pause
}

// Pause is a stretch between two heartbeats that lie too far apart.
type Pause struct{ From, To time.Time }

// Begin starts watching. The function that it returns stops, and gives the pauses in between.
func (w *PauseWatch) Begin() (end func() []Pause) {
	w.mu.Lock()
	defer w.mu.Unlock()
	began := time.Now()
	if w.watchers++; w.watchers == 1 {
		w.lastBeat, w.pauses = began, nil
		if w.timer == nil {
			w.timer = time.AfterFunc(heartbeat, w.tick)
		}
		w.timer.Reset(heartbeat)
	}
	return func() []Pause {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.beat() // the caller may have woken from a pause before the heartbeat has
		if w.watchers--; w.watchers == 0 {
			w.timer.Stop()
		}
		first, _ := slices.BinarySearchFunc(w.pauses, began, func(p Pause, t time.Time) int { return p.To.Compare(t) })
		return slices.Clone(w.pauses[first:])
	}
}

func (w *PauseWatch) tick() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watchers > 0 {
		w.beat()
		w.timer.Reset(heartbeat)
	}
}

func (w *PauseWatch) beat() {
	now := time.Now()
	if now.Sub(w.lastBeat) >= shortestPause {
		w.pauses = append(w.pauses[max(0, len(w.pauses)-pausesKept):], Pause{w.lastBeat, now})
	}
	w.lastBeat = now
}

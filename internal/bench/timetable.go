package bench

import "time"

const (
	// lateAfter is more than a timer is off by on a busy host.
	lateAfter = 100 * time.Millisecond
	// changeover is a shard's time to save one level, and to read the idle GPUs before the next.
	changeover = 3 * time.Second
)

// timetable is when the parts of one level happen.
type timetable struct {
	window window
	// began is when the warm-up does, and late is how long after that this shard was ready.
	began time.Time
	late  time.Duration
	// The load stays on until loadedUntil at least. Nothing is sent after the deadline, if there is one.
	loadedUntil, deadline time.Time
}

// newTimetable lays out a level. A shard keeps to the agreed time even if it is late, since throughputs can only
// be added where they are of the same window.
func newTimetable(w window, began time.Time, timeout time.Duration, sharded bool) timetable {
	t := timetable{window: w, began: began}
	if late := time.Since(began); late > lateAfter && sharded {
		t.late = late
	}
	end := began.Add(w.warmUp + w.length)
	t.loadedUntil = end
	switch {
	case w.counted:
	case w.openEnded:
		t.deadline = end.Add(timeout)
	case sharded:
		t.deadline = end.Add(min(w.length, timeout))
		// Another shard's clock may be behind, so its window must not meet an emptying server.
		t.loadedUntil = end.Add(min(w.warmUp, w.length, timeout))
	default:
		t.deadline = end.Add(w.length)
	}
	return t
}

// next is when shards begin the level after this one.
func (t timetable) next() time.Time { return t.deadline.Add(changeover) }

package timeline

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"
)

// The groups of tracks. No track has the number of a group, or Perfetto would label it as a main thread.
const (
	runGroup = 1_000_001 + iota
	powerGroup
	requestGroup
)

// about is kept beside the events.
type about struct {
	// Started is the time that the events count from.
	Started time.Time `json:"started"`
	Thinned []string  `json:"thinned,omitempty"`
}

// Write writes all that has been added so far.
func (t *Recorder) Write(out io.Writer) error {
	thinned := t.Thinned()
	t.mu.Lock()
	defer t.mu.Unlock()
	origin, end := t.extent()
	head, err := json.Marshal(about{origin, thinned})
	if err != nil {
		return err
	}
	w := &writer{out: bufio.NewWriter(out), origin: origin}
	_, _ = w.out.WriteString(`{"traceEvents":[` + "\n")

	// Perfetto wants each track's number to be its own across the groups.
	tracks := t.writeRequests(w)
	next := func(group int, name string) track {
		tracks++
		w.nameTrack(track{group, tracks}, name)
		return track{group, tracks}
	}
	if len(t.stages)+len(thinned) > 0 {
		w.nameGroup(runGroup, "Run")
	}
	if len(t.stages) > 0 {
		on := next(runGroup, "stage")
		for _, s := range t.stages {
			w.slice(on, s.name, s.from, s.to, nil)
		}
	}
	for _, sentence := range thinned {
		w.slice(next(runGroup, "thinned"), sentence, origin, end, nil)
	}
	if len(t.gpus) > 0 {
		w.nameGroup(powerGroup, "Power")
	}
	for _, g := range t.gpus {
		g.write(w, next(powerGroup, g.name+" gaps"), t.limits.readings, end)
	}
	_, _ = fmt.Fprintf(w.out, "\n],\n\"otherData\":%s}\n", head)
	return cmp.Or(w.err, w.out.Flush())
}

// writeRequests returns how many tracks they took.
func (t *Recorder) writeRequests(w *writer) int {
	w.nameGroup(requestGroup, "Requests")
	slices.SortStableFunc(t.requests, func(a, b request) int { return a.began().Compare(b.began()) })
	var taken lanes
	for i := range t.requests {
		r := &t.requests[i]
		r.write(w, track{requestGroup, taken.take(r.began(), r.ended())})
	}
	for i := range taken {
		w.nameTrack(track{requestGroup, i + 1}, "lane")
	}
	return len(taken)
}

// extent is from the earliest time in the timeline to the latest.
func (t *Recorder) extent() (from, to time.Time) {
	cover := func(start, end time.Time) {
		if from.IsZero() || start.Before(from) {
			from = start
		}
		if end.After(to) {
			to = end
		}
	}
	for i := range t.requests {
		cover(t.requests[i].began(), t.requests[i].ended())
	}
	for _, s := range t.stages {
		cover(s.from, s.to)
	}
	for _, g := range t.gpus {
		for _, r := range g.readings {
			cover(r.from, r.to)
		}
	}
	return from, to
}

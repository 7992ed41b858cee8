package timeline

import (
	"slices"
	"time"
)

// lanes gives requests that overlap a track each, since the slices on one track must nest.
// It holds the time from which each lane is free.
type lanes []time.Time

// take returns the first free lane, counted from 1. Requests must come in the order of their starts.
func (l *lanes) take(from, to time.Time) int {
	free := slices.IndexFunc(*l, from.After)
	if free < 0 {
		*l = append(*l, to)
		return len(*l)
	}
	(*l)[free] = to
	return free + 1
}

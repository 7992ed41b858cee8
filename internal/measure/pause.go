package measure

import (
	"time"
)

// Pause is a stretch in which the prober did not run.
type Pause struct{ From, To time.Time }

// pauseWake allows for the reader resuming a little after whatever noticed the pause.
const pauseWake = 2 * time.Millisecond

// SpoiledBy reports whether a token arrived during the pause. The kernel keeps one time for all that waits
// unread, so such a token's time may be a later one's. A pause in which nothing arrived harms nothing.
func (t *Trace) SpoiledBy(p Pause) bool {
	from := p.From.Sub(t.Start)
	to := p.To.Sub(t.Start) + pauseWake
	for _, chunk := range t.Chunks {
		if from <= chunk.At && chunk.At <= to {
			return true
		}
	}
	return false
}

// EndedIn reports whether reading stopped as the pause did, as it does when a deadline passed meanwhile.
func (t *Trace) EndedIn(p Pause) bool {
	end := t.Start.Add(t.End)
	return !end.Before(p.From) && !end.After(p.To.Add(pauseWake))
}

package protocol

import "bytes"

const (
	// mostMisses is how many stencils in a row may fit no chunk before a stream stops making them.
	mostMisses = 3
	// shallowValue is a length up to which the value in a gap cannot take its chunk past MaxJSONDepth.
	shallowValue = 2 * (MaxJSONDepth - 4)
)

// stencil is an earlier chunk with gaps at its text and its usage. Most chunks of a reply differ only there,
// and to compare the rest costs a fraction of parsing it again.
type stencil struct {
	chunk []byte
	gaps  []gap
	// misses counts the stencils that were made since one last fitted.
	misses int
}

// gap is the place of a value that varies from chunk to chunk, with the decoder of that value.
type gap struct {
	start, end int
	decode     func(*scanner, *Event)
}

// cutFrom makes the stencil of a valid chunk, if that says nothing outside its gaps.
func (t *stencil) cutFrom(chunk []byte, s *scanner, decode func(*scanner, *Event)) {
	if t.misses == mostMisses {
		return
	}
	t.misses++
	t.gaps = t.gaps[:0]
	s.reset(chunk)
	s.cutting = t
	keptBefore := len(s.kept)
	var outsideGaps Event
	decode(s, &outsideGaps)
	s.kept = s.kept[:keptBefore]
	s.cutting = nil
	if outsideGaps != (Event{Slot: true}) {
		t.gaps = t.gaps[:0]
		return
	}
	t.chunk = append(t.chunk[:0], chunk...)
}

// read decodes a chunk that fits the stencil. If it reports false, the event means nothing.
func (t *stencil) read(chunk []byte, s *scanner, e *Event) bool {
	keptBefore := len(s.kept)
	if len(t.gaps) == 0 || !t.fill(chunk, s, e) {
		s.kept = s.kept[:keptBefore]
		return false
	}
	t.misses = 0
	return true
}

func (t *stencil) fill(chunk []byte, s *scanner, e *Event) bool {
	rest, fits := bytes.CutPrefix(chunk, t.chunk[:t.gaps[0].start])
	if !fits {
		return false
	}
	*e = Event{Slot: true}
	for i, g := range t.gaps {
		var value []byte
		if i == len(t.gaps)-1 {
			value, fits = bytes.CutSuffix(rest, t.chunk[g.end:])
		} else {
			value, rest, fits = bytes.Cut(rest, t.chunk[g.end:t.gaps[i+1].start])
		}
		if !fits || len(value) > shallowValue && tooDeep(chunk) {
			return false
		}
		s.begin(value)
		g.decode(s, e)
		// A cut in the wrong place leaves less than one value, or more.
		if !s.exhausted() {
			return false
		}
	}
	return true
}

package protocol

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-faster/jx"
)

// MaxJSONDepth is the deepest nesting accepted in a chunk.
const MaxJSONDepth = 64

// scanner walks one JSON value in a single pass, validating it and allocating nothing.
// A value that the caller does not ask for, or that has another type than it asks for, is skipped:
// servers disagree on types, and null is everywhere.
type scanner struct {
	decoder jx.Decoder
	chunk   []byte // the whole value
	err     error
	pending bool // the current value has not been consumed
	// cutting is the stencil that is being made of the chunk, if one is.
	cutting *stencil

	// kept is the answer so far, with its escapes, if keepAnswer is set.
	keepAnswer bool
	kept       []byte
	// model and fingerprint are the first that the reply gave.
	model, fingerprint string
}

// begin puts the scanner at a value of any type.
func (s *scanner) begin(value []byte) {
	s.decoder.ResetBytes(value)
	s.chunk = value
	s.err = nil
	s.pending = true
}

// reset puts the scanner at a chunk.
func (s *scanner) reset(data []byte) {
	s.begin(data)
	if tooDeep(data) {
		s.err = fmt.Errorf("nested deeper than the limit of %d", MaxJSONDepth)
	} else if !s.is(jx.Object) {
		s.err = errors.New("not a JSON object")
	}
}

func (s *scanner) finish() error {
	s.skip()
	if s.err == nil && s.decoder.Next() != jx.Invalid {
		return errors.New("more than one JSON value")
	}
	return s.err
}

func (s *scanner) is(kind jx.Type) bool { return s.err == nil && s.pending && s.decoder.Next() == kind }

func (s *scanner) skip() {
	if s.err == nil && s.pending {
		s.err = s.decoder.Skip()
	}
	s.pending = false
}

// fields yields the keys of an object, with the scanner at each one's value. The loop must run to its end.
func (s *scanner) fields(yield func(key []byte) bool) {
	if !s.is(jx.Object) {
		return
	}
	s.err = s.decoder.ObjBytes(func(_ *jx.Decoder, key []byte) error {
		s.pending = true
		yield(key)
		s.skip()
		return s.err
	})
	s.pending = false
}

// items stops at each value of an array. The loop must run to its end.
func (s *scanner) items(yield func() bool) {
	if !s.is(jx.Array) {
		return
	}
	s.err = s.decoder.Arr(func(*jx.Decoder) error {
		s.pending = true
		yield()
		s.skip()
		return s.err
	})
	s.pending = false
}

func (s *scanner) raw() (raw []byte) {
	if s.err == nil && s.pending {
		raw, s.err = s.decoder.Raw()
		s.pending = false
	}
	return bytes.TrimSpace(raw)
}

// text returns a string as it was written, escapes included.
func (s *scanner) text() []byte {
	if !s.is(jx.String) {
		return nil
	}
	if quoted := s.raw(); len(quoted) >= 2 {
		return quoted[1 : len(quoted)-1]
	}
	return nil
}

// name keeps the first of a name that each chunk repeats.
func (s *scanner) name(kept *string) {
	const longest = 256
	if *kept == "" {
		text := s.text()
		*kept = string(text[:min(len(text), longest)])
	}
}

// filled reports whether the value is a string, array or object with something in it.
func (s *scanner) filled() bool {
	if s.is(jx.String) {
		return len(s.text()) > 0
	}
	if !s.is(jx.Array) && !s.is(jx.Object) {
		return false
	}
	raw := s.raw()
	return len(raw) > 2 && len(bytes.TrimSpace(raw[1:len(raw)-1])) > 0
}

func (s *scanner) isTrue() bool { return s.is(jx.Bool) && string(s.raw()) == "true" }

// number returns 0 for anything but a number.
func (s *scanner) number() (value float64) {
	if s.is(jx.Number) {
		value, s.err = s.decoder.Float64()
		s.pending = false
	}
	return value
}

// count returns 0 for a number that cannot be a count of tokens.
func (s *scanner) count() int {
	if n := s.number(); n >= 0 && n < 1<<31 {
		return int(n)
	}
	return 0
}

// cached reads a count of cached tokens into the usage.
func (s *scanner) cached(u *Usage) {
	if s.is(jx.Number) {
		u.Cached = s.count()
		u.CachedKnown = true
	}
}

// failure reads an error field, which may be null or empty.
func (s *scanner) failure() Failure { return failureOf(s.raw()) }

// answer adds a piece of the answer's text to the event.
func (s *scanner) answer(e *Event, text []byte) {
	e.Answer = e.Answer || len(text) > 0
	e.TextBytes += len(text)
	if s.keepAnswer {
		s.kept = append(s.kept, text...)
	}
}

// reasoning adds a piece of reasoning to the event.
func (e *Event) reasoning(text []byte) {
	e.Reasoning = e.Reasoning || len(text) > 0
	e.TextBytes += len(text)
}

func tooDeep(data []byte) bool {
	if bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= MaxJSONDepth {
		return false
	}
	depth := 0
	quoted := false
	for i := 0; i < len(data) && depth <= MaxJSONDepth; i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > MaxJSONDepth
}

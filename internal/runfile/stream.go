package runfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Requests are written and read one at a time. As one piece of JSON, they would take several times their own memory.

// Encode writes the run as JSON.
func (r *Run) Encode(w io.Writer) error {
	outline := *r
	outline.Rows = slices.Clone(r.Rows)
	outline.Levels = slices.Clone(r.Levels)
	var lists [][]Request
	for _, sample := range outline.Samples() {
		if len(sample.Requests) > 0 {
			lists = append(lists, sample.Requests)
			sample.Requests = []Request{{}}
		}
	}
	text, err := json.Marshal(&outline)
	if err != nil {
		return err
	}
	blank, _ := json.Marshal(Request{}) // no text can hold it, since its quotes would be escaped
	out := bufio.NewWriter(w)           // it keeps its first error
	for _, list := range lists {
		before, after, _ := bytes.Cut(text, blank)
		text = after
		_, _ = out.Write(before)
		if err := encodeRequests(out, list); err != nil {
			return err
		}
	}
	_, _ = out.Write(append(text, '\n'))
	return out.Flush()
}

func encodeRequests(out *bufio.Writer, list []Request) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	for i := range list {
		line.Reset()
		if i > 0 {
			line.WriteByte(',')
		}
		if err := encoder.Encode(&list[i]); err != nil {
			return err
		}
		_, _ = out.Write(bytes.TrimSpace(line.Bytes()))
	}
	return nil
}

var errShape = errors.New("its parts are not those of a run")

// outliner copies a run's JSON, and takes the requests out of it.
type outliner struct {
	*json.Decoder
	outline []byte
	// lists has the requests of each row or level, in order.
	lists [][]Request
}

func (o *outliner) expect(delimiter json.Delim) error {
	token, err := o.Token()
	switch {
	case errors.Is(err, io.EOF) && len(o.outline) > 0:
		return io.ErrUnexpectedEOF
	case err == nil && token != delimiter:
		return errShape
	}
	return err
}

// within reads an object or an array, with a call for each of its members.
func (o *outliner) within(opening, closing json.Delim, member func() error) error {
	if err := o.expect(opening); err != nil {
		return err
	}
	o.outline = append(o.outline, byte(opening))
	for o.More() {
		if err := member(); err != nil {
			return err
		}
		o.outline = append(o.outline, ',')
	}
	o.outline = append(bytes.TrimSuffix(o.outline, []byte(",")), byte(closing))
	return o.expect(closing)
}

// object copies each field's key, and leaves its value to the given function.
func (o *outliner) object(value func(key string) error) error {
	return o.within('{', '}', func() error {
		token, err := o.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string) // the decoder has checked it
		quoted, _ := json.Marshal(key)
		o.outline = fmt.Appendf(o.outline, "%s:", quoted)
		return value(key)
	})
}

func (o *outliner) copyValue() error {
	var value json.RawMessage
	err := o.Decode(&value)
	o.outline = append(o.outline, value...)
	return err
}

func (o *outliner) run() error {
	return o.object(func(key string) error {
		if key != "rows" && key != "levels" {
			return o.copyValue()
		}
		return o.within('[', ']', o.sample)
	})
}

func (o *outliner) sample() error {
	o.lists = append(o.lists, nil)
	return o.object(func(key string) error {
		if key != "requests" {
			return o.copyValue()
		}
		o.outline = append(o.outline, "null"...)
		return o.requests()
	})
}

// requests gathers them in parts, since one growing slice would be copied over and over.
func (o *outliner) requests() error {
	const partSize = 4096
	if err := o.expect('['); err != nil {
		return err
	}
	parts := [][]Request{nil}
	for o.More() {
		var request Request
		if err := o.Decode(&request); err != nil {
			return err
		}
		if len(parts[len(parts)-1]) == partSize {
			parts = append(parts, make([]Request, 0, partSize))
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], request)
	}
	o.lists[len(o.lists)-1] = slices.Concat(parts...)
	return o.expect(']')
}

package protocol

import (
	"bytes"
	"fmt"
)

// MaxEventBytes is the longest line, and the longest event, accepted in a reply.
const MaxEventBytes = 4 << 20

const maxStrayBytes = 16 << 10

var errEventTooLong = fmt.Errorf("a line or event is over the limit of %d MiB", MaxEventBytes>>20)

// framer cuts a byte stream into server-sent events or JSON lines, each as soon as its last byte is in.
type framer struct {
	jsonLines bool

	input   []byte
	partial []byte // the start of a line that the input so far did not finish
	afterCR bool   // an LF that comes next belongs to the line before
	begun   bool

	data    []byte
	hasData bool
	isError bool
	named   bool
	// stray keeps the first lines that were no part of any event, to explain a reply that is no stream.
	stray []byte
}

// frame is one event. Its data is valid until the next call to the framer.
type frame struct {
	data    []byte
	isError bool
	// named says that the event has a name other than "message", and so need not be a chunk.
	named bool
}

// next returns false when it needs more input.
func (f *framer) next() (frame, bool, error) {
	if data, ok := f.wholeEvent(); ok {
		return frame{data: data}, true, nil
	}
	for len(f.input) > 0 {
		line, complete := f.nextLine()
		if len(line)+len(f.partial)+len(f.data) > MaxEventBytes {
			return frame{}, false, errEventTooLong
		}
		if !complete {
			return frame{}, false, nil
		}
		if event, ok := f.take(line); ok {
			return event, true, nil
		}
	}
	return frame{}, false, nil
}

// wholeEvent takes the usual event, one data line that came in one piece, without copying it.
func (f *framer) wholeEvent() (data []byte, ok bool) {
	const start = "data: {"
	if f.jsonLines || f.hasData || f.isError || f.named || len(f.partial) > 0 {
		return nil, false
	}
	if !bytes.HasPrefix(f.input, []byte(start)) {
		return nil, false
	}
	end := bytes.IndexByte(f.input, '\n')
	if end < 0 || end > MaxEventBytes/2 {
		return nil, false
	}
	if !bytes.HasPrefix(f.input[end-1:], []byte("}\n\n")) || bytes.IndexByte(f.input[:end], '\r') >= 0 {
		return nil, false
	}
	data = f.input[len(start)-1 : end]
	f.input = f.input[end+2:]
	f.begun = true
	f.afterCR = false
	return data, true
}

// rest returns an event that the end of the stream left without its line breaks.
func (f *framer) rest() (frame, bool) {
	line := f.partial
	f.partial = nil
	if event, ok := f.take(line); ok {
		return event, true
	}
	return f.take(nil)
}

func (f *framer) nextLine() (line []byte, complete bool) {
	if f.afterCR && len(f.input) > 0 {
		f.input = bytes.TrimPrefix(f.input, []byte("\n"))
		f.afterCR = false
	}
	end := bytes.IndexByte(f.input, '\n')
	if end < 0 {
		end = len(f.input)
	}
	if cr := bytes.IndexByte(f.input[:end], '\r'); cr >= 0 {
		end = cr
		f.afterCR = true
	}
	if end == len(f.input) {
		f.partial = append(f.partial, f.input...)
		f.input = nil
		return nil, false
	}
	line = f.input[:end]
	f.input = f.input[end+1:]
	if len(f.partial) > 0 {
		line = append(f.partial, line...)
		f.partial = line[:0]
	}
	return line, true
}

func (f *framer) take(line []byte) (frame, bool) {
	if !f.begun {
		line = bytes.TrimPrefix(line, []byte("\ufeff"))
		f.begun = true
	}
	if f.jsonLines {
		line = bytes.TrimSpace(line)
		return frame{data: line}, len(line) > 0
	}
	if len(line) == 0 {
		event := frame{data: bytes.TrimSpace(f.data), isError: f.isError, named: f.named}
		ok := f.hasData
		f.data = f.data[:0]
		f.hasData = false
		f.isError = false
		f.named = false
		return event, ok && (len(event.data) > 0 || event.isError)
	}
	field, value, _ := bytes.Cut(line, []byte(":"))
	switch string(field) {
	case "error": // old builds of llama.cpp
		f.isError = true
		fallthrough
	case "data":
		f.data = append(append(f.data, value...), '\n')
		f.hasData = true
	case "event":
		name := bytes.TrimSpace(value)
		f.isError = string(name) == "error"
		f.named = len(name) > 0 && string(name) != "message"
	case "", "id", "retry":
	default:
		if room := maxStrayBytes - len(f.stray); room > 0 {
			f.stray = append(append(f.stray, line[:min(room, len(line))]...), '\n')
		}
	}
	return frame{}, false
}

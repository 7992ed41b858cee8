package workload

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// lineReader gives each line of plain text as a record with a prompt.
type lineReader struct {
	lines  *bufio.Scanner
	count  int
	record record
}

func newLineReader(text io.Reader) *lineReader {
	r := &lineReader{lines: bufio.NewScanner(text)}
	r.lines.Buffer(nil, maxRecordBytes)
	r.lines.Split(splitLines)
	r.record = record{
		fields: []field{{key: "prompt", name: "prompt"}},
		line:   func() int { return r.count },
		plain:  true,
	}
	return r
}

// splitLines ends a line at LF, CRLF or CR.
func splitLines(data []byte, atEOF bool) (int, []byte, error) {
	at := bytes.IndexAny(data, "\r\n")
	if at >= 0 && at+1 < len(data) && data[at] == '\r' && data[at+1] != '\n' {
		return at + 1, data[:at], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func (r *lineReader) next() (*record, error) {
	for r.lines.Scan() {
		r.count++
		// Files that were joined have a byte order mark at each seam.
		line := bytes.TrimSpace(bytes.TrimPrefix(r.lines.Bytes(), []byte("\ufeff")))
		if !isText(line) {
			return nil, atLine(r.count, errNotText)
		}
		if len(line) > 0 {
			r.record.fields[0].text = string(line)
			return &r.record, nil
		}
	}
	if errors.Is(r.lines.Err(), bufio.ErrTooLong) {
		return nil, atLine(r.count+1, errTooLarge)
	}
	return nil, r.lines.Err()
}

package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
)

// ErrFraming means that the body is not valid chunked HTTP.
var ErrFraming = errors.New("malformed chunked encoding")

// dechunker undoes chunked transfer encoding. Unlike net/http's reader it never waits for the rest of
// an HTTP chunk while it holds bytes, which would give an early event the time of a later packet.
type dechunker struct {
	source  *bufio.Reader
	left    uint64
	started bool
	ended   bool
}

func (d *dechunker) Read(p []byte) (int, error) {
	if d.left == 0 {
		if err := d.nextChunk(); err != nil {
			return 0, err
		}
	}
	n, err := d.source.Read(p[:min(uint64(len(p)), d.left)])
	d.left -= uint64(n)
	return n, cutShort(err)
}

func (d *dechunker) nextChunk() error {
	if d.ended {
		return io.EOF
	}
	if d.started {
		if line, err := d.line(); err != nil {
			return err
		} else if len(line) > 0 {
			return ErrFraming
		}
	}
	d.started = true
	line, err := d.line()
	if err != nil {
		return err
	}
	size, _, _ := bytes.Cut(line, []byte(";"))
	if d.left, err = strconv.ParseUint(string(bytes.TrimSpace(size)), 16, 63); err != nil {
		d.left = 0
		return ErrFraming
	}
	if d.left > 0 {
		return nil
	}
	for len(line) > 0 { // trailers
		if line, err = d.line(); err != nil {
			return err
		}
	}
	d.ended = true
	return io.EOF
}

func (d *dechunker) line() ([]byte, error) {
	line, err := d.source.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return nil, ErrFraming
	}
	return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")), cutShort(err)
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

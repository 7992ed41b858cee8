// Package textfile reads the files that users write. It is the only place where their bytes become text.
package textfile

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader gives UTF-8, whatever byte order mark the file has.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// TooLargeError is a file past its limit.
type TooLargeError struct{ Limit int64 }

func (e TooLargeError) Error() string {
	if e.Limit < 1<<20 {
		return fmt.Sprintf("over the limit of %d KiB", e.Limit>>10)
	}
	return fmt.Sprintf("over the limit of %d MiB", e.Limit>>20)
}

// Read returns a whole file of at most limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	tooLarge := fmt.Errorf("%s is %w", path, TooLargeError{limit})
	if info, err := file.Stat(); err == nil && info.Size() > limit {
		return nil, tooLarge // reading as far as the limit could exhaust a container's memory
	}
	text, err := io.ReadAll(io.LimitReader(NewReader(file), limit+1))
	if int64(len(text)) > limit {
		return nil, tooLarge
	}
	return text, err
}

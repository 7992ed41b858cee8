package workload

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

const (
	maxRecordBytes = 64 << 20
	// MaxTokens is beyond any model's context.
	MaxTokens = 10_000_000
)

var (
	errNotText  = errors.New("it is not UTF-8 text; save it as UTF-8")
	errPacked   = errors.New("it is a workbook, an archive or Parquet; export it as CSV or JSON Lines")
	errChanged  = errors.New("it has changed since it was checked")
	errTooLarge = fmt.Errorf("a record is over the limit of %d MiB", maxRecordBytes>>20)
)

// recordReader reads one form of file.
type recordReader interface {
	// next returns nil at the end. A record is valid until the next call.
	next() (*record, error)
}

// record is a line of text, a row of a table or an object of JSON, as named fields.
type record struct {
	fields []field
	// line says where it starts.
	line func() int
	// plain says that it is a line of plain text. Above counts the rows before a table's header.
	plain bool
	above int
}

// field has its value as text, or else as JSON.
type field struct {
	// key is as the file has it, and name is without its case and punctuation.
	key, name string
	text      string
	json      []byte
}

var punctuation = strings.NewReplacer(" ", "", "_", "", "-", "", "\u00a0", "", "\ufeff", "")

// nameOf makes "Request tokens", "request_tokens" and "RequestTokens" one name.
func nameOf(key string) string { return punctuation.Replace(strings.ToLower(strings.TrimSpace(key))) }

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }

func isText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

// get returns the field of the first name that has a value, or nil.
func (r *record) get(names ...string) *field {
	for _, name := range names {
		for i := range r.fields {
			if f := &r.fields[i]; f.name == name && !f.empty() {
				return f
			}
		}
	}
	return nil
}

// has reports whether any of the fields is there, even if it is empty.
func (r *record) has(names ...string) bool {
	return slices.ContainsFunc(r.fields, func(f field) bool { return slices.Contains(names, f.name) })
}

func (f *field) empty() bool {
	if f.json == nil {
		return strings.TrimSpace(f.text) == ""
	}
	return string(f.json) == "null" || string(f.json) == `""`
}

// structured is the field as JSON. A table's cell may hold some.
func (f *field) structured() []byte {
	if f.json != nil {
		return f.json
	}
	return []byte(strings.TrimSpace(f.text))
}

func (f *field) is(kind jx.Type) bool { return f.json != nil && jx.DecodeBytes(f.json).Next() == kind }

// str is "" for a field that is absent.
func (f *field) str() (string, error) {
	switch {
	case f == nil:
		return "", nil
	case f.json == nil:
		return f.text, nil
	case f.is(jx.String):
		return jx.DecodeBytes(f.json).Str()
	case f.is(jx.Number):
		return string(f.json), nil
	}
	return "", fmt.Errorf("%.40q must be text", f.key)
}

var (
	groupedDigits = regexp.MustCompile(`^\d{1,3}([, '\x{a0}\x{202f}\x{2019}]\d{3})+$`)
	notDigits     = regexp.MustCompile(`\D`)
	// groupedByPoints could be a thousand times more than it reads.
	groupedByPoints = regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3}$`)
)

// tokens reads a count, also as a spreadsheet writes one. It is 0 for a field that is absent.
func (f *field) tokens() (int, error) {
	typed, err := f.str()
	if f == nil || err != nil {
		return 0, err
	}
	typed = strings.TrimSpace(typed)
	if n, err := strconv.Atoi(typed); err == nil && n >= 0 && n <= MaxTokens {
		return n, nil
	}
	digits := strings.Replace(typed, ",", ".", 1)
	if groupedDigits.MatchString(typed) {
		digits = notDigits.ReplaceAllString(typed, "")
	}
	n, err := strconv.ParseFloat(digits, 64)
	if err != nil || n < 0 || n > MaxTokens || n != math.Trunc(n) || groupedByPoints.MatchString(digits) {
		return 0, fmt.Errorf("%.40q is %.40q: write a number of tokens in plain digits, up to %d",
			f.key, typed, MaxTokens)
	}
	return int(n), nil
}

// bounded fails once it has given more than one record's worth since it was last reset.
type bounded struct {
	io.Reader
	given int
}

func (b *bounded) Read(p []byte) (int, error) {
	if b.given > maxRecordBytes {
		return 0, errTooLarge
	}
	n, err := b.Reader.Read(p[:min(len(p), 64<<10)])
	b.given += n
	return n, err
}

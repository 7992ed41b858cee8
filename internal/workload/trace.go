package workload

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"
)

const (
	// blockTokens is what one of Mooncake's hash ids stands for.
	blockTokens = 512
	// maxUnordered bounds a trace that must be sorted in memory.
	maxUnordered = 2_000_000
)

// Trace is the times and lengths of recorded requests, every one of which has been checked.
// One that is in order is not kept in memory.
type Trace struct {
	Count int
	// Length is from its first request to its last.
	Length time.Duration
	// Digest changes when what is sent does.
	Digest string

	input   *input
	limit   TraceLimit
	notices notices
	first   time.Duration
	sorted  []traceRow
}

// TraceLimit keeps a trace's opening: so many requests, or those of so long a time. Zero keeps all.
type TraceLimit struct {
	Requests int
	Length   time.Duration
}

// OpenTrace reads a trace of Mooncake's, Azure's or BurstGPT's.
func OpenTrace(path string, limit TraceLimit) (*Trace, error) {
	return check(path, limit.checkTrace)
}

func (limit TraceLimit) checkTrace(in *input) (*Trace, error) {
	t := &Trace{input: in, limit: limit}
	if err := t.order(); err != nil {
		return nil, err
	}
	return t, t.measure()
}

// Notices says what is skipped, or is not sent as it stands.
func (t *Trace) Notices() []string { return t.notices.texts(t.input.path) }

// read yields the rows in the file's order.
func (t *Trace) read(found *notices) iter.Seq2[traceRow, error] {
	return func(yield func(traceRow, error) bool) {
		parser := traceParser{notices: found}
		for r, err := range t.input.records(traceColumns) {
			var row traceRow
			if err == nil {
				row, err = parser.parse(r)
			}
			if err != nil {
				yield(row, err)
				return
			}
			if row.output > 0 && !yield(row, nil) {
				return
			}
		}
	}
}

// order checks every row, and sorts them if they need it.
func (t *Trace) order() error {
	rows := 0
	inOrder := true
	var last time.Duration
	for row, err := range t.read(&t.notices) {
		if err != nil {
			return err
		}
		if rows == 0 {
			t.first = row.at
		} else if row.at < last {
			inOrder = false
		}
		t.first = min(t.first, row.at)
		last = row.at
		rows++
	}
	switch {
	case rows == 0:
		return errors.New("it holds no request")
	case inOrder:
		return nil
	case rows > maxUnordered:
		return fmt.Errorf("its times are out of order, and it is over the limit of %d rows for that: sort it",
			maxUnordered)
	}
	for row, err := range t.read(new(notices)) {
		if err != nil {
			return err
		}
		t.sorted = append(t.sorted, row)
	}
	slices.SortStableFunc(t.sorted, func(a, b traceRow) int { return cmp.Compare(a.at, b.at) })
	return nil
}

func (t *Trace) measure() error {
	digest := sha256.New()
	for row, err := range t.rows() {
		if err != nil {
			return err
		}
		t.Count++
		t.Length = row.at
		_, _ = fmt.Fprintln(digest, row.at.Round(time.Microsecond).Microseconds(), row.prompt, row.output, row.blocks)
	}
	t.Digest = hex.EncodeToString(digest.Sum(nil)[:6])
	return nil
}

// rows yields those within the limit, in order, with their times counted from the first.
func (t *Trace) rows() iter.Seq2[traceRow, error] {
	return func(yield func(traceRow, error) bool) {
		count := 0
		pass := func(row traceRow, err error) bool {
			row.at -= t.first
			count++
			tooMany := t.limit.Requests > 0 && count > t.limit.Requests
			tooLate := t.limit.Length > 0 && row.at >= t.limit.Length
			return (err != nil || !tooMany && !tooLate) && yield(row, err)
		}
		if t.sorted == nil {
			t.read(new(notices))(pass)
		}
		for _, row := range t.sorted {
			if !pass(row, nil) {
				return
			}
		}
	}
}

// Replay yields the time of each request, with a source of it. Replays of one salt share their prefixes.
func (t *Trace) Replay(salt uint64) iter.Seq2[time.Duration, Source] {
	return func(yield func(time.Duration, Source) bool) {
		shared := &blockSize{salt: salt}
		var latest time.Duration
		for row, err := range t.rows() {
			source := traceSource{row: row, size: shared}
			if err == nil {
				latest = row.at
			} else {
				source.err = fmt.Errorf("%s: %w", t.input.path, err)
			}
			if !yield(latest, source) {
				return
			}
		}
	}
}

// blockSize is fixed at a replay's first prompt, since a later calibration must not move the blocks.
type blockSize struct {
	salt  uint64
	words int
}

// traceSource makes up the prompt of one row.
type traceSource struct {
	row  traceRow
	size *blockSize
	err  error
}

func (s traceSource) Next(style Style) Request {
	if s.size.words == 0 {
		s.size.words = style.Calibration.wordsWithin(blockTokens)
	}
	shared := composer{blocks: s.row.blocks, blockWords: s.size.words, salt: s.size.salt}
	return Request{Prompt: style.compose(s.row.prompt, shared), OutputTokens: s.row.output, Err: s.err}
}

func (s traceSource) MeanTokens() (prompt, output float64) {
	return float64(s.row.prompt), float64(s.row.output)
}

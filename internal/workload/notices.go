package workload

import (
	"encoding/csv"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
)

// notice is one way in which some of a file's records are not sent as they stand.
type notice struct {
	what             string
	count, firstLine int
}

// notices is all that a file's user is to be told.
type notices []notice

// maxNotices bounds those of a file whose every record has other fields.
const maxNotices = 20

func (n *notices) add(r *record, what string) {
	at := slices.IndexFunc(*n, func(one notice) bool { return one.what == what })
	if at >= 0 {
		(*n)[at].count++
	} else if len(*n) < maxNotices {
		*n = append(*n, notice{what: what, count: 1, firstLine: r.line()})
	}
}

func (n notices) texts(path string) (texts []string) {
	for _, one := range n {
		where := fmt.Sprintf("line %d", one.firstLine)
		if one.count > 1 {
			where = fmt.Sprintf("%d records, from %s", one.count, where)
		}
		texts = append(texts, fmt.Sprintf("%s: %s (%s)", filepath.Base(path), one.what, where))
	}
	return texts
}

// noteTitles is for a table's first record.
func (n *notices) noteTitles(first *record) {
	if first.above > 0 {
		*n = append(*n, notice{what: "the rows above the header are skipped", count: 1, firstLine: 1})
	}
}

// check reads a whole file before anything is sent, and names the file in any error.
// Quotes are first taken strictly, since that finds one which is never closed.
func check[T any](path string, read func(*input) (*T, error)) (*T, error) {
	in, err := openInput(path)
	if err != nil {
		return nil, err
	}
	checked, err := read(in)
	if errors.Is(err, csv.ErrBareQuote) {
		in.looseQuotes = true
		checked, err = read(in)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return checked, nil
}

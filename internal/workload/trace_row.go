package workload

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// traceFormat is the columns of one kind of trace, and the unit of a time that is a plain number.
type traceFormat struct {
	prompt, output string
	unit           time.Duration
}

var traceFormats = []traceFormat{
	{prompt: "inputlength", output: "outputlength", unit: time.Millisecond}, // Mooncake
	{prompt: "contexttokens", output: "generatedtokens"},                    // Azure, which has dates
	{prompt: "requesttokens", output: "responsetokens", unit: time.Second},  // BurstGPT
}

var traceColumns = tableColumns{
	names: []string{traceFormats[0].prompt, traceFormats[1].prompt, traceFormats[2].prompt},
	hint: "a trace needs a timestamp, with input_length and output_length (Mooncake), " +
		"ContextTokens and GeneratedTokens (Azure), or Request tokens and Response tokens (BurstGPT)",
}

// dateLayouts take any fraction of a second. A date with no zone is in UTC, which moves all alike.
var dateLayouts = []string{
	"2006-01-02 15:04:05", "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04:05Z07:00", "2006-01-02T15:04:05",
	"2006-01-02 15:04:05Z0700", "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z07", "2006-01-02 15:04:05 MST",
	"2006/01/02 15:04:05", "2.1.2006 15:04:05", "2 Jan 2006 15:04:05",
}

// traceRow is one recorded request. One that is to be skipped has no output.
type traceRow struct {
	at             time.Duration
	prompt, output int
	blocks         []uint64
}

// traceParser reads one trace's rows.
type traceParser struct {
	notices *notices
	rows    int
	// layout is that of the latest date, and dated says that the first row had one.
	layout int
	dated  bool
}

func (p *traceParser) parse(r *record) (traceRow, error) {
	p.rows++
	if p.rows == 1 {
		p.notices.noteTitles(r)
	}
	row, err := p.parseFields(r)
	switch {
	case err != nil:
		return row, atLine(r.line(), err)
	case row.output == 0 || row.prompt == 0:
		p.notices.add(r, "skipped, as a request that failed: it has no tokens in or none out")
		return traceRow{}, nil
	}
	if images, _ := r.get("numimages").tokens(); images > 0 {
		p.notices.add(r, "images are not sent, only as many tokens of text")
	}
	return row, nil
}

func (p *traceParser) parseFields(r *record) (row traceRow, err error) {
	kind := slices.IndexFunc(traceFormats, func(f traceFormat) bool { return r.has(f.prompt) && r.has(f.output) })
	if kind < 0 || !r.has("timestamp") {
		return row, errors.New(traceColumns.hint)
	}
	format := traceFormats[kind]
	for _, name := range []string{"timestamp", format.prompt, format.output} {
		if r.get(name) == nil {
			return row, fmt.Errorf("%.40q is empty", r.keyOf(name))
		}
	}
	var timeErr, promptErr, outputErr error
	row.at, timeErr = p.parseTime(r.get("timestamp"), format.unit)
	row.prompt, promptErr = r.get(format.prompt).tokens()
	row.output, outputErr = r.get(format.output).tokens()
	row.blocks, err = parseBlocks(r.get("hashids"))
	return row, cmp.Or(timeErr, promptErr, outputErr, err)
}

// parseBlocks takes an id only as a name, so it may be of any size, or text.
func parseBlocks(list *field) (blocks []uint64, err error) {
	if list == nil {
		return nil, nil
	}
	ids, err := itemsOf(list.structured())
	if err != nil {
		return nil, errors.New(`"hash_ids" must be a list`)
	}
	for _, id := range ids {
		name := fnv.New64a()
		_, _ = name.Write(bytes.TrimSuffix(bytes.Trim(id, `"`), []byte(".0")))
		blocks = append(blocks, name.Sum64())
	}
	return blocks, nil
}

func (p *traceParser) parseTime(stamp *field, unit time.Duration) (time.Duration, error) {
	typed, err := stamp.str()
	if err != nil {
		return 0, err
	}
	typed = strings.TrimSpace(typed)
	at, dated := p.parseDate(typed)
	if p.rows == 1 {
		p.dated = dated
	}
	switch {
	case dated != p.dated:
		return 0, fmt.Errorf("the time %.40q is not written as that of the first row", typed)
	case dated:
		return at, nil
	case unit == 0:
		return 0, fmt.Errorf("the time %.40q is not a date such as 2024-05-12 00:00:00.25", typed)
	}
	return parseOffset(typed, unit)
}

func (p *traceParser) parseDate(typed string) (time.Duration, bool) {
	if !strings.Contains(typed, ":") {
		return 0, false
	}
	for range dateLayouts {
		if date, err := time.Parse(dateLayouts[p.layout], typed); err == nil {
			return date.Sub(time.Unix(0, 0)), date.Year() >= 1970 && date.Year() < 2200
		}
		p.layout = (p.layout + 1) % len(dateLayouts)
	}
	return 0, false
}

func parseOffset(typed string, unit time.Duration) (time.Duration, error) {
	digits := strings.Replace(typed, ",", ".", 1)
	if groupedDigits.MatchString(typed) {
		if groupedByPoints.MatchString(digits) {
			return 0, fmt.Errorf("the time %.40q may have a fraction or thousands: write it with a point, or in "+
				"plain digits", typed)
		}
		digits = notDigits.ReplaceAllString(typed, "")
	}
	number, err := strconv.ParseFloat(digits, 64)
	if err != nil || !(number >= 0 && number*float64(unit) < math.MaxInt64/2) {
		return 0, fmt.Errorf("the time %.40q is neither a number from 0 up, nor a date such as 2024-05-12 00:00:00",
			typed)
	}
	whole, fraction := math.Modf(number)
	return time.Duration(whole)*unit + time.Duration(math.Round(fraction*float64(unit))), nil
}

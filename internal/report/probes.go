// Package report renders results for people: terminal tables, Markdown, CSV and HTML.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"elanad/internal/measure"
)

// Schema is the version of every JSON document.
const Schema = 1

// ProbeLine writes a result as one line of JSON.
func ProbeLine(w io.Writer, r *measure.Result) error {
	return json.NewEncoder(w).Encode(struct {
		Schema int `json:"schema"`
		*measure.Result
	}{Schema, r})
}

// ProbeTable prints results as they come, so its columns have fixed widths.
type ProbeTable struct {
	Out io.Writer
	// Energy adds the three columns of joules.
	Energy  bool
	results []measure.Result
}

func (t *ProbeTable) row(result, load, prompt, output string, figures ...string) error {
	line := fmt.Sprintf("%-12s %-7s %7s %6s", result, load, prompt, output)
	if !t.Energy {
		figures = figures[:4]
	}
	for i, figure := range figures {
		line += fmt.Sprintf(" %*s", []int{8, 8, 8, 8, 9, 8, 9}[i], figure)
	}
	_, err := fmt.Fprintln(t.Out, strings.TrimRight(line, " "))
	return err
}

// Add prints a result, with its error or notes below it.
func (t *ProbeTable) Add(r *measure.Result) error {
	if len(t.results) == 0 {
		if err := t.row("result", "load", "prompt", "output", "connect", "TTFT", "TPOT", "TTLT", "J/prompt", "J/token", "J/request"); err != nil {
			return err
		}
	}
	t.results = append(t.results, measure.Result{Outcome: r.Outcome, Latency: r.Latency, Energy: r.Energy, ConnectSeconds: r.ConnectSeconds})
	err := t.row(string(r.Outcome), string(r.Load), count(r.PromptTokens), count(r.OutputTokens),
		connectTime(r.ConnectSeconds), seconds(r.TTFT), seconds(r.TPOT), seconds(r.TTLT), joules(r.PromptJoules), joules(r.TokenJoules), joules(r.RequestJoules))
	for _, remark := range slices.Concat([]string{r.Error}, r.Remarks()) {
		if remark != "" && err == nil {
			_, err = fmt.Fprintln(t.Out, "  "+remark)
		}
	}
	return err
}

// Close prints the median of each figure, if several probes succeeded.
func (t *ProbeTable) Close() error {
	good := len(measure.Figures(t.results, measure.TTLTOf))
	if good < 2 {
		return nil
	}
	return t.row("median", fmt.Sprint("of ", good), "", "",
		connectTime(median(t.results, func(r *measure.Result) *float64 { return r.ConnectSeconds })),
		seconds(median(t.results, measure.TTFTOf)), seconds(median(t.results, measure.TPOTOf)), seconds(median(t.results, measure.TTLTOf)),
		joules(median(t.results, func(r *measure.Result) *measure.Joules { return r.PromptJoules })),
		joules(median(t.results, func(r *measure.Result) *measure.Joules { return r.TokenJoules })),
		joules(median(t.results, func(r *measure.Result) *measure.Joules { return r.RequestJoules })))
}

func median[T ~float64](results []measure.Result, figure func(*measure.Result) *T) *T {
	if s := measure.Summarize(measure.Figures(results, figure)); s != nil {
		return new(T(s.P50))
	}
	return nil
}

func seconds(value *float64) string       { return measure.Show(value, measure.FormatSeconds) }
func joules(value *measure.Joules) string { return measure.Show(value, measure.Joules.String) }

func connectTime(value *float64) string {
	if value != nil && *value < 1e-3 {
		return fmt.Sprintf("%.2f ms", *value*1e3)
	}
	return seconds(value)
}

func count(n int) string {
	if n == 0 {
		return measure.Unknown
	}
	return measure.FormatCount(n)
}

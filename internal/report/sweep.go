package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"elanad/internal/analysis"
	"elanad/internal/measure"
	"elanad/internal/runfile"
)

// samples is shown beside quantiles, since a p99 of few is only their maximum.
func samples(s *measure.Summary) string {
	if s == nil {
		return unknown
	}
	return count(s.Count)
}

func levelHeading(run *runfile.Run) string {
	switch first := &run.Levels[0]; {
	case first.Rate > 0:
		return "requests/s sent"
	case first.Users > 0:
		return "users"
	case first.Speed > 0:
		return "speed"
	}
	return "concurrency"
}

// levelTable adds a table with a row for each level.
func levelTable(d *Document, run *runfile.Run, title string, columns []string, cells func(*runfile.Level) []string) {
	t := Table{Title: title, Columns: append([]string{levelHeading(run)}, columns...)}
	for i := range run.Levels {
		l := &run.Levels[i]
		t.Rows = append(t.Rows, append([]string{fmt.Sprint(l.Amount())}, cells(l)...))
		if run.Best != nil && l.Name() == run.Best.Name() {
			t.Marked = i + 1
		}
	}
	d.add(t, 1)
}

// accountForRequests is shown only where some request neither succeeded nor failed.
func accountForRequests(d *Document, run *runfile.Run) {
	if !slices.ContainsFunc(run.Levels, func(l runfile.Level) bool { return l.Unsent()+l.OverContext > 0 }) {
		return
	}
	levelTable(d, run, "Requests", []string{"planned", "succeeded", "failed", "over the context", "not sent"},
		func(l *runfile.Level) (cells []string) {
			for _, n := range []int{l.Sent + l.Unsent(), l.Succeeded(), l.Failed(), l.OverContext, l.Unsent()} {
				cells = append(cells, measure.FormatCount(n))
			}
			return cells
		})
}

func describeSweep(d *Document, run *runfile.Run) {
	table := func(title string, columns []string, cells func(*runfile.Level) []string) {
		levelTable(d, run, title, columns, cells)
	}
	table("Throughput",
		[]string{"requests/s", "tokens/s", "per user", "per GPU", "good tokens/s", "met SLO",
			"cached", "failures"}, func(l *runfile.Level) []string {
			return []string{
				number(&l.RequestsPerSecond), number(&l.TokensPerSecond), number(l.TokensPerUser),
				number(l.TokensPerGPU),
				number(&l.GoodTokensPerSecond), measure.Show(l.MetShare, percent),
				measure.Show(l.CachedShare, percent), describeFailures(&l.Sample),
			}
		})
	accountForRequests(d, run)
	quantiles := func(summaries ...*measure.Summary) (cells []string) {
		for _, s := range summaries {
			cells = append(cells, p50.show(s), p90.show(s), p95.show(s), p99.show(s))
		}
		return cells
	}
	table("Time to the first token, and to the last", []string{
		"TTFT p50", "p90", "p95", "p99", "TTLT p50", "p90", "p95", "p99", "samples",
	},
		func(l *runfile.Level) []string { return append(quantiles(l.TTFT, l.TTLT), samples(l.TTFT)) })
	table("Time per token, and between chunks", []string{
		"TPOT p50", "p90", "p95", "p99", "gap p50", "p90", "p95", "p99",
	},
		func(l *runfile.Level) []string { return quantiles(l.TPOT, l.ChunkGap) })
	describeCost(d, run)
	highlight(d, run)
	highlightBreakEven(d, run)
	suggestSLO(d, run)
}

func highlight(d *Document, run *runfile.Run) {
	add := func(name, value, detail string) { d.Highlights = append(d.Highlights, Highlight{name, value, detail}) }
	if best := run.Best; best != nil {
		add("Best goodput", best.Name(), number(&best.GoodTokensPerSecond)+" good tokens/s")
	} else {
		add("Best goodput", "none", "no request met the SLO")
	}
	switch highest := run.Highest; {
	case len(run.Settings.SLO.Thresholds()) == 0:
	case highest != nil:
		add("Highest within SLO", highest.Name(), measure.Show(highest.MetShare, percent)+" of requests met it")
	default:
		add("Highest within SLO", "none", "no level met the objective")
	}
	switch {
	case len(run.Levels) < 2:
	case run.Knee != nil:
		add("Saturation knee", run.Knee.Name(), "past it, latency grows faster than throughput")
	default:
		add("Saturation knee", "none", "not reached at these levels")
	}
	if least := run.LeastEnergy; least != nil {
		add("Least energy", least.Name(), joules(least.TokenJoules)+" a token, within the SLO")
	}
}

func suggestSLO(d *Document, run *runfile.Run) {
	at := analysis.OperatingPoint(run)
	if run.SuggestedSLO == nil || at == nil {
		return
	}
	var snippet strings.Builder
	fmt.Fprintf(&snippet, "slo:\n  objective: %g\n", run.SuggestedSLO.Objective)
	for _, t := range run.SuggestedSLO.Thresholds() {
		fmt.Fprintf(&snippet, "  %s: %v\n", t.Name, time.Duration(math.Round(t.Seconds*1e6))*time.Microsecond)
	}
	d.Lead = "For a probe of these lengths, at " + at.Name() + ". A threshold that was not given is 1.25 x its p99."
	d.Snippet = snippet.String()
}

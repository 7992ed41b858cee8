package report

import (
	"fmt"
	"html/template"
	"slices"
	"strings"

	"elanad/internal/chart"
	"elanad/internal/measure"
	"elanad/internal/runfile"
)

type section struct {
	Title, Caption string
	Plots          []template.HTML
}

// add leaves out a plot with nothing to show.
func (s *section) add(p chart.Plot) {
	p.Series = slices.DeleteFunc(p.Series, func(one chart.Series) bool { return len(one.Points) == 0 })
	if len(p.Series) > 0 {
		s.Plots = append(s.Plots, p.SVG())
	}
}

func tickSeconds(v float64) string { return measure.Trim(measure.FormatSeconds(v)) }
func tickNumber(v float64) string  { return measure.Trim(measure.FormatNumber(v)) }
func tickJoules(v float64) string  { return measure.Trim(measure.Joules(v).String()) }

func sections(run *runfile.Run) []section {
	all := profileSections(run)
	if run.Kind == runfile.Sweep {
		all = sweepSections(run)
	}
	return slices.DeleteFunc(append(all, distributions(run)), func(s section) bool { return len(s.Plots) == 0 })
}

// axisThrough has a tick at each value, unless they are too many, and is logarithmic if they span a wide range.
func axisThrough(label string, values []float64) chart.Axis {
	values = slices.Compact(slices.Sorted(slices.Values(values)))
	axis := chart.Axis{Label: label, Format: tickNumber, Log: values[0] > 0 && (len(values) == 1 || values[len(values)-1] >= 8*values[0])}
	for _, v := range values {
		if n := len(axis.Ticks); axis.Log && (n == 0 || v >= 1.3*axis.Ticks[n-1]) {
			axis.Ticks = append(axis.Ticks, v)
		}
	}
	return axis
}

func threshold(slo measure.SLO, figure runfile.Figure) (limit float64, label string) {
	for _, t := range slo.Thresholds() {
		if strings.EqualFold(t.Name, figure.Name) {
			return t.Seconds, "SLO " + tickSeconds(t.Seconds)
		}
	}
	return 0, ""
}

func sweepSections(run *runfile.Run) []section {
	var amounts []float64
	for i := range run.Levels {
		amounts = append(amounts, run.Levels[i].Amount())
	}
	byLevel := axisThrough(levelHeading(run), amounts)
	line := func(name string, colour int, faint bool, y func(*runfile.Level) *float64) chart.Series {
		s := chart.Series{Name: name, Colour: colour, Marks: true, Faint: faint}
		for i := range run.Levels {
			if value := y(&run.Levels[i]); value != nil {
				s.Points = append(s.Points, chart.Point{X: amounts[i], Y: *value})
			}
		}
		return s
	}

	frontier := section{Title: "Latency against throughput", Caption: "Each mark is one level, labelled with its " + levelHeading(run) + "."}
	for _, figure := range runfile.Figures {
		p := chart.Plot{Title: figure.Name, X: chart.Axis{Label: "output tokens a second", Format: tickNumber}, Y: chart.Axis{Format: tickSeconds}}
		p.Limit, p.LimitLabel = threshold(run.Settings.SLO, figure)
		typical, tail := chart.Series{Name: "p50", Marks: true, Faint: true, Colour: 5}, chart.Series{Name: "p99", Marks: true}
		for i := range run.Levels {
			if l := &run.Levels[i]; *figure.Summary(&l.Sample) != nil {
				s := *figure.Summary(&l.Sample)
				typical.Points = append(typical.Points, chart.Point{X: l.TokensPerSecond, Y: s.P50})
				tail.Points = append(tail.Points, chart.Point{X: l.TokensPerSecond, Y: s.P99, Label: fmt.Sprint(l.Amount())})
			}
		}
		p.Series = []chart.Series{typical, tail}
		frontier.add(p)
	}

	yield := section{Title: "Goodput", Caption: "Good tokens are those of requests that succeeded and met every SLO."}
	yield.add(chart.Plot{Title: "Output tokens a second", X: byLevel, Y: chart.Axis{Format: tickNumber}, Series: []chart.Series{
		line("all", 5, true, func(l *runfile.Level) *float64 { return &l.TokensPerSecond }),
		line("good", 0, false, func(l *runfile.Level) *float64 { return &l.GoodTokensPerSecond }),
	}})
	yield.add(chart.Plot{Title: "Tokens a second for each user", X: byLevel, Y: chart.Axis{Format: tickNumber}, Series: []chart.Series{
		line("", 0, false, func(l *runfile.Level) *float64 { return l.TokensPerUser }),
	}})

	energy := section{Title: "Energy", Caption: "All that the GPUs drew, idle draw and prefill included."}
	energy.add(chart.Plot{Title: "Joules a token", X: byLevel, Y: chart.Axis{Format: tickJoules, Log: true}, Series: []chart.Series{
		line("all", 5, true, func(l *runfile.Level) *float64 { return (*float64)(l.TokenJoules) }),
		line("good", 2, false, func(l *runfile.Level) *float64 {
			if l.GoodTokensPerSecond < l.TokensPerSecond/10 {
				return nil // it would flatten the rest of the plot
			}
			return (*float64)(l.GoodTokenJoules)
		}),
	}})
	energy.add(chart.Plot{Title: "Power", X: byLevel, Y: chart.Axis{Format: func(v float64) string { return tickNumber(v) + " W" }}, Series: []chart.Series{
		line("", 2, false, func(l *runfile.Level) *float64 { return (*float64)(l.Watts) }),
	}})
	return []section{frontier, yield, energy}
}

// profileSections plot against the prompt's length, or the batch size if only that varies, or else the output's length.
func profileSections(run *runfile.Run) []section {
	type dimension struct {
		label, suffix string
		of            func(*runfile.Row) int
		values        []float64
	}
	var varying []dimension
	for _, d := range []dimension{
		{label: "prompt tokens", suffix: "%d in", of: func(r *runfile.Row) int { return r.PromptTokens }},
		{label: "batch size", suffix: "batch %d", of: func(r *runfile.Row) int { return r.Batch }},
		{label: "output tokens", suffix: "%d out", of: func(r *runfile.Row) int { return r.OutputTokens }},
	} {
		for i := range run.Rows {
			d.values = append(d.values, float64(d.of(&run.Rows[i])))
		}
		if len(d.values) > 0 && slices.Min(d.values) < slices.Max(d.values) {
			varying = append(varying, d)
		}
	}
	if len(varying) == 0 {
		return nil
	}
	plot := func(title string, format func(float64) string, y func(*runfile.Row) *float64) chart.Plot {
		p := chart.Plot{Title: title, X: axisThrough(varying[0].label, varying[0].values), Y: chart.Axis{Format: format}}
		for i := range run.Rows {
			var parts []string
			for _, d := range varying[1:] {
				parts = append(parts, fmt.Sprintf(d.suffix, d.of(&run.Rows[i])))
			}
			name := strings.Join(parts, ", ")
			at := slices.IndexFunc(p.Series, func(s chart.Series) bool { return s.Name == name })
			if at < 0 {
				at = len(p.Series)
				p.Series = append(p.Series, chart.Series{Name: name, Marks: true, Colour: at % chart.Colours, Faint: at >= chart.Colours})
			}
			if value := y(&run.Rows[i]); value != nil {
				p.Series[at].Points = append(p.Series[at].Points, chart.Point{X: varying[0].values[i], Y: *value})
			}
		}
		return p
	}
	latency, energy := section{Title: "Mean latency"}, section{Title: "Energy per batch", Caption: "All that the GPUs drew, idle draw included."}
	for _, figure := range runfile.Figures {
		latency.add(plot(figure.Name, tickSeconds, func(r *runfile.Row) *float64 { return mean.value(*figure.Summary(&r.Sample)) }))
	}
	energy.add(plot("J/prompt", tickJoules, func(r *runfile.Row) *float64 { return (*float64)(r.PromptJoules) }))
	energy.add(plot("J/token", tickJoules, func(r *runfile.Row) *float64 { return (*float64)(r.TokenJoules) }))
	energy.add(plot("J/request", tickJoules, func(r *runfile.Row) *float64 { return (*float64)(r.RequestJoules) }))
	return []section{latency, energy}
}

// distributions draws each latency's quantiles, for as many rows or levels as there are colours, the first and last among them.
func distributions(run *runfile.Run) section {
	const steps = 200
	var names []string
	var samples []*runfile.Sample
	for name, sample := range run.Samples() {
		names, samples = append(names, name), append(samples, sample)
	}
	s, shown := section{Title: "Distributions", Caption: "The latency that each share of the successful requests stayed under."}, min(len(samples), chart.Colours)
	for _, figure := range runfile.Figures {
		p := chart.Plot{
			Title: figure.Name, Y: chart.Axis{Format: tickSeconds},
			X: chart.Axis{Label: "share of requests", Format: percent, Ticks: []float64{0, 0.25, 0.5, 0.75, 1}},
		}
		if run.Kind == runfile.Sweep {
			p.Limit, p.LimitLabel = threshold(run.Settings.SLO, figure)
		}
		for colour := range shown {
			at := colour * (len(samples) - 1) / max(1, shown-1)
			curve, values := chart.Series{Name: names[at], Colour: colour}, slices.Sorted(slices.Values(samples[at].Values(figure)))
			for step := 0; step <= steps && len(values) > 0; step++ {
				q := float64(step) / steps
				curve.Points = append(curve.Points, chart.Point{X: q, Y: measure.Quantile(values, q)})
			}
			p.Series = append(p.Series, curve)
		}
		s.add(p)
	}
	return s
}

package report

import (
	"fmt"
	"slices"
	"strings"

	"elanad/internal/chart"
	"elanad/internal/runfile"
)

// profileSections plot against the prompt's length, or the batch size if only that varies,
// or else the output's length.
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
		p := chart.Plot{
			Title: title, X: axisThrough(varying[0].label, varying[0].values), Y: chart.Axis{Format: format},
		}
		for i := range run.Rows {
			var parts []string
			for _, d := range varying[1:] {
				parts = append(parts, fmt.Sprintf(d.suffix, d.of(&run.Rows[i])))
			}
			name := strings.Join(parts, ", ")
			at := slices.IndexFunc(p.Series, func(s chart.Series) bool { return s.Name == name })
			if at < 0 {
				at = len(p.Series)
				p.Series = append(p.Series, chart.Series{
					Name: name, Marks: true, Colour: at % chart.Colours, Faint: at >= chart.Colours,
				})
			}
			if value := y(&run.Rows[i]); value != nil {
				p.Series[at].Points = append(p.Series[at].Points, chart.Point{X: varying[0].values[i], Y: *value})
			}
		}
		return p
	}
	latency := section{Title: "Mean latency"}
	energy := section{Title: "Energy per batch", Caption: "All that the GPUs drew, idle draw included."}
	for _, phase := range runfile.Phases {
		latency.add(plot(phase.Latency.Label, tickSeconds, func(r *runfile.Row) *float64 {
			return mean.value(phase.Of(&r.Sample))
		}))
		energy.add(plot(phase.Energy.Label, tickJoules, func(r *runfile.Row) *float64 {
			return (*float64)(phase.Joules(r))
		}))
	}
	return []section{latency, energy}
}

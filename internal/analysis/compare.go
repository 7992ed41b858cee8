package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"elanad/internal/measure"
	"elanad/internal/runfile"
)

// Unit says how a figure is written.
type Unit string

// The units.
const (
	Seconds         Unit = "seconds"
	Joules          Unit = "joules"
	TokensPerSecond Unit = "tokens_per_second"
	Ratio           Unit = "ratio"
)

// Change is one figure of a run against the same one of the baseline. Relative changes are shares of Before.
type Change struct {
	Case   string  `json:"case"`
	Figure string  `json:"figure"`
	Unit   Unit    `json:"unit"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	Change float64 `json:"change"`
	// Low and High bound the change with 95% confidence; they are nil where there are too few requests to tell.
	Low       *float64 `json:"change_low,omitempty"`
	High      *float64 `json:"change_high,omitempty"`
	Regressed bool     `json:"regressed,omitempty"`
	// Unclear says that it is past the gate's limit, with too few requests to tell that from noise.
	Unclear bool `json:"unclear,omitempty"`

	higherIsBetter bool
	ratio          *ratio
	// misses is set where requests can be counted: for a share of them, and for a p99.
	misses *misses
}

// Worse reports whether the change is for the worse.
func (c *Change) Worse() bool { return c.Change != 0 && c.Change > 0 != c.higherIsBetter }

// Clear reports whether the interval rules out no change.
func (c *Change) Clear() bool { return c.Low != nil && (*c.Low > 0 || *c.High < 0) }

// Comparison is one run against the baseline.
type Comparison struct {
	File     string         `json:"file"`
	Server   runfile.Server `json:"server"`
	Changes  []Change       `json:"changes"`
	Warnings []string       `json:"warnings,omitempty"`
	// Unjudged says what a gate had too few requests to tell.
	Unjudged []string `json:"unjudged,omitempty"`

	// tailless names the cases that have too few requests for a p99.
	tailless []string
	// unreached counts the baseline's cases that the run stopped short of.
	unreached int
}

// Compare sets the rows or levels that two runs share side by side.
func Compare(before, after *runfile.Run) (Comparison, error) {
	c := Comparison{Server: after.Server, Warnings: differences(before, after)}
	if before.Kind != after.Kind {
		return c, fmt.Errorf("a %s cannot be compared with a %s", after.Kind, before.Kind)
	}
	old := casesOf(before)
	current := casesOf(after)
	allowed := 1 - cmp.Or(after.Settings.SLO.Objective, measure.DefaultObjective)
	for _, a := range old {
		at := slices.IndexFunc(current, func(b benchCase) bool { return b.name == a.name })
		if at >= 0 {
			c.add(a, current[at], allowed)
			current = slices.Delete(current, at, at+1)
			continue
		}
		warning := a.name + " is in the baseline only"
		if after.Interrupted {
			warning += ", since this run was cut short"
			c.unreached++
		}
		c.Warnings = append(c.Warnings, warning)
	}
	for _, b := range current {
		c.Warnings = append(c.Warnings, b.name+" is not in the baseline")
	}
	// That every request went well in both is not worth a line.
	c.Changes = slices.DeleteFunc(c.Changes, func(ch Change) bool {
		return ch.Unit == Ratio && ch.Before == 1 && ch.After == 1
	})
	if len(c.Changes) == 0 {
		return c, errors.New("the runs have no row or level in common")
	}
	return c, nil
}

// add compares one row or level. Allowed is the share of requests that may go wrong.
func (c *Comparison) add(a, b benchCase, allowed float64) {
	for _, warning := range doubts(a, b) {
		c.Warnings = append(c.Warnings, a.name+": "+warning)
	}
	if min(a.sample.Succeeded(), b.sample.Succeeded()) < farTailSize {
		c.tailless = append(c.tailless, a.name)
	}
	if a.sample.Sent > 0 && b.sample.Sent == 0 {
		c.unreached++
	}
	for _, x := range a.estimates {
		at := slices.IndexFunc(b.estimates, func(y estimate) bool { return y.figure == x.figure })
		if at < 0 || x.value <= 0 {
			continue
		}
		y := b.estimates[at]
		ch := change(a.name, x, y)
		switch {
		case x.unit == Ratio:
			ch.misses = &misses{before: x.missed, after: y.missed, allowed: allowed, inBursts: x.figure == metSLO}
		case x.latencies != nil:
			far := farTailFactor * x.value
			ch.misses = &misses{before: beyond(x.latencies, far), after: beyond(y.latencies, far)}
		}
		c.Changes = append(c.Changes, ch)
	}
}

// doubts lists what, beside the server, may have made two cases differ.
func doubts(a, b benchCase) (warnings []string) {
	if lengths := lengthsDiffer(a.sample, b.sample); lengths != "" {
		warnings = append(warnings, lengths)
	}
	if a.sample.Load == measure.Busy || b.sample.Load == measure.Busy {
		warnings = append(warnings, "the server had other traffic in one of the runs")
	}
	for _, doubt := range a.doubts {
		warnings = append(warnings, "in the baseline, "+doubt)
	}
	return append(warnings, b.doubts...)
}

func change(name string, before, after estimate) Change {
	c := Change{
		Case: name, Figure: before.figure, Unit: before.unit, Before: before.value, After: after.value,
		Change: after.value/before.value - 1, higherIsBetter: before.unit == TokensPerSecond || before.unit == Ratio,
	}
	c.ratio = ratioOf(before, after)
	if c.ratio != nil {
		low, high := c.ratio.bounds(0.025)
		c.Low = &low
		c.High = &high
	}
	return c
}

func differences(before, after *runfile.Run) (warnings []string) {
	for _, s := range settingsThatDiffer(&before.Settings, &after.Settings) {
		warnings = append(warnings, "the workloads differ in "+s.String())
	}
	if before.Shard != nil || after.Shard != nil {
		warnings = append(warnings, "one of the runs is a single shard, with only its share of the load: merge first")
	}
	return warnings
}

// lengthsDiffer notices that the servers did different work for the same request.
func lengthsDiffer(before, after *runfile.Sample) string {
	means := func(s *runfile.Sample) (prompt, output float64) {
		n := 0.0
		for _, r := range s.Requests {
			if r.Outcome == measure.OK && r.Pass != runfile.PrefillPass {
				n++
				prompt += float64(r.PromptTokens)
				output += float64(r.OutputTokens)
			}
		}
		return prompt / n, output / n
	}
	apart := func(a, b float64) bool { return a > 0 && b > 0 && max(a/b, b/a) > 1.1 }
	promptA, outputA := means(before)
	promptB, outputB := means(after)
	if apart(promptA, promptB) || apart(outputA, outputB) {
		return fmt.Sprintf("the workloads differ as served: %.0f tokens in and %.0f out, against %.0f and %.0f",
			promptA, outputA, promptB, outputB)
	}
	return ""
}

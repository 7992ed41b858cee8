package analysis

import (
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

	higherIsBetter bool
	ratio          *ratio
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
}

// Compare sets the rows or levels that two runs share side by side.
func Compare(before, after *runfile.Run) (Comparison, error) {
	c := Comparison{Server: after.Server, Warnings: differences(before, after)}
	if before.Kind != after.Kind {
		return c, fmt.Errorf("a %s cannot be compared with a %s", after.Kind, before.Kind)
	}
	old := casesOf(before)
	current := casesOf(after)
	for _, a := range old {
		at := slices.IndexFunc(current, func(b benchCase) bool { return b.name == a.name })
		if at < 0 {
			c.Warnings = append(c.Warnings, a.name+" is in the baseline only")
			continue
		}
		b := current[at]
		current = slices.Delete(current, at, at+1)
		if lengths := lengthsDiffer(a.sample, b.sample); lengths != "" {
			c.Warnings = append(c.Warnings, a.name+": "+lengths)
		}
		if a.sample.Load == measure.Busy || b.sample.Load == measure.Busy {
			c.Warnings = append(c.Warnings, a.name+": the server had other traffic in one of the runs")
		}
		for _, x := range a.estimates {
			at := slices.IndexFunc(b.estimates, func(y estimate) bool { return y.figure == x.figure })
			if at >= 0 && x.value > 0 {
				c.Changes = append(c.Changes, change(a.name, x, b.estimates[at]))
			}
		}
	}
	for _, b := range current {
		c.Warnings = append(c.Warnings, b.name+" is not in the baseline")
	}
	// That every request succeeded in both is not worth a line.
	c.Changes = slices.DeleteFunc(c.Changes, func(ch Change) bool {
		return ch.Unit == Ratio && ch.Before == 1 && ch.After == 1
	})
	if len(c.Changes) == 0 {
		return c, errors.New("the runs have no row or level in common")
	}
	return c, nil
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

// falseAlarms is the chance that noise within the runs alone makes any figure pass the gate's test of significance.
const falseAlarms = 0.01

// Gate marks the changes that are worse by more than the limit, and that are beyond doubt worse by half of it.
// It counts those, and also the ones past the limit that have too few requests to tell.
func (c *Comparison) Gate(limit float64) (regressed, untold int) {
	for i := range c.Changes {
		ch := &c.Changes[i]
		if !ch.Worse() || max(ch.Change, -ch.Change) <= limit {
			continue
		}
		if ch.ratio == nil {
			untold++
			continue
		}
		low, high := ch.ratio.bounds(falseAlarms / float64(len(c.Changes)))
		ch.Regressed = low > limit/2 || high < -limit/2
		if ch.Regressed {
			regressed++
		}
	}
	return regressed, untold
}

func differences(before, after *runfile.Run) (warnings []string) {
	a := &before.Settings
	b := &after.Settings
	for _, setting := range [][3]string{
		{"prompt tokens", a.PromptTokens, b.PromptTokens}, {"output tokens", a.OutputTokens, b.OutputTokens},
		{"prompt files", a.PromptsDigest, b.PromptsDigest}, {"extra body fields", a.ExtraBodyDigest, b.ExtraBodyDigest},
		{"prefix cache", a.PrefixCache, b.PrefixCache}, {"arrivals", a.Arrivals, b.Arrivals},
		{"energy method", a.EnergyMethod, b.EnergyMethod}, {"SLO", a.SLO.Limits(), b.SLO.Limits()},
	} {
		if setting[1] != setting[2] {
			warnings = append(warnings,
				fmt.Sprintf("the workloads differ in %s: %q against %q", setting[0], setting[1], setting[2]))
		}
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

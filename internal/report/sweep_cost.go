package report

import (
	"fmt"
	"time"

	"elanad/internal/analysis"
	"elanad/internal/measure"
	"elanad/internal/runfile"
)

// volume writes a large number of tokens.
func volume(tokens float64) string {
	if tokens >= 1e6 {
		return measure.FormatNumber(tokens/1e6) + " million"
	}
	return measure.FormatNumber(tokens)
}

func tokensPerDay(l *runfile.Level) float64 { return l.TokensPerSecond * (24 * time.Hour).Seconds() }

func describeCost(d *Document, run *runfile.Run) {
	levelTable(d, run, "Energy", []string{"power", "J/token", "J/good token", "kWh/million tokens"},
		func(l *runfile.Level) []string {
			return []string{
				measure.Show(l.Watts, measure.Watts.String), joules(l.TokenJoules), joules(l.GoodTokenJoules),
				number(l.KWhPerMillion),
			}
		})
	levelTable(d, run, "Cost, of all the prices together", []string{"cost/hour", "cost/million tokens"},
		func(l *runfile.Level) []string { return []string{number(l.CostPerHour), number(l.CostPerMillion)} })
	if run.Settings.Price == nil || run.Settings.PricePerHour == 0 {
		return
	}
	levelTable(d, run, "Own server against hosted, for a million output tokens",
		[]string{"own", "hosted", "break-even tokens/day", "served tokens/day"},
		func(l *runfile.Level) []string {
			served := unknown
			if l.BreakEvenPerDay != nil {
				served = volume(tokensPerDay(l))
			}
			return []string{
				number(l.OwnCostPerMillion), number(l.HostedCostPerMillion),
				measure.Show(l.BreakEvenPerDay, volume), served,
			}
		})
}

// highlightBreakEven sets the volume beside what the server can do, since it may lie beyond.
func highlightBreakEven(d *Document, run *runfile.Run) {
	at := run.Best
	if len(run.Settings.SLO.Thresholds()) > 0 {
		at = analysis.OperatingPoint(run)
	}
	if at == nil || at.BreakEvenPerDay == nil {
		return
	}
	detail := "above it, the own server is cheaper: at %s it serves %s"
	if tokensPerDay(at) < *at.BreakEvenPerDay {
		detail = "hosted is cheaper: at %s the own server serves only %s"
	}
	d.Highlights = append(d.Highlights, Highlight{
		Name:   "Break-even",
		Value:  volume(*at.BreakEvenPerDay) + " output tokens a day",
		Detail: fmt.Sprintf(detail, at.Name(), volume(tokensPerDay(at))),
	})
}

package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"elanad/internal/measure"
	"elanad/internal/runfile"
)

var reasonTexts = map[runfile.Reason]string{
	runfile.NoPlace:       "the server kept all --max-concurrency places taken; they count as missing the SLO",
	runfile.FellBehind:    "elanad fell behind its plan",
	runfile.StartedLate:   "their time had passed when a shard started",
	runfile.NoDescriptors: "elanad had no file descriptor or port left",
}

// levelWarnings lists what, beside the server, shaped a level.
func levelWarnings(l *runfile.Level) (warnings []string) {
	for _, reason := range slices.Sorted(maps.Keys(l.NotSent)) {
		warnings = append(warnings, "planned requests were not sent, since "+reasonTexts[reason])
	}
	if l.OverContext > 0 {
		warnings = append(warnings, "prompts were longer than the model's context: they are counted apart, "+
			"and are in no other figure")
	}
	if l.Paused() {
		warnings = append(warnings, "elanad itself was paused, so times may be late and the load less than planned")
	}
	for _, late := range l.LateStarts {
		warnings = append(warnings, fmt.Sprintf("shard %d started %s late, and its load was missing until then",
			late.Shard, measure.FormatSeconds(late.Seconds)))
	}
	if l.ClientLimit != "" {
		warnings = append(warnings, "the client, not the server, was the limit: "+l.ClientLimit)
	}
	return warnings
}

// LevelLine sums up a level in one line, for a log.
func LevelLine(l *runfile.Level) string {
	parts := []string{measure.FormatCount(l.Sent) + " requests", number(&l.TokensPerSecond) + " tokens/s"}
	add := func(holds bool, text string) {
		if holds {
			parts = append(parts, text)
		}
	}
	add(l.TTFT != nil, "TTFT p50 "+p50.show(l.TTFT)+" and p99 "+p99.show(l.TTFT))
	add(l.TPOT != nil, "TPOT p50 "+p50.show(l.TPOT))
	add(l.MetShare != nil, measure.Show(l.MetShare, percent)+" met the SLO")
	add(l.CachedShare != nil, measure.Show(l.CachedShare, percent)+" cached")
	add(l.Failed() > 0, count(l.Failed())+" failed")
	add(l.OverContext > 0, count(l.OverContext)+" over the context")
	add(l.Unsent() > 0, count(l.Unsent())+" not sent")
	add(l.Paused(), "elanad was paused")
	for _, late := range l.LateStarts {
		add(true, "started "+measure.FormatSeconds(late.Seconds)+" late")
	}
	return l.Name() + ": " + strings.Join(parts, ", ")
}

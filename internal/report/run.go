package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"elanad/internal/measure"
	"elanad/internal/runfile"
)

const unknown = measure.Unknown

// Describe makes a report of a run.
func Describe(run *runfile.Run) *Document {
	d := &Document{Title: "Load sweep of " + run.Server.Model}
	if run.Kind == runfile.Profile {
		d.Title = "Profile of " + run.Server.Model
	}
	d.fact("server", describeServer(&run.Server))
	if run.Server.GPUs > 0 {
		d.fact("GPUs", fmt.Sprintf("%d x %s; energy by the %s method",
			run.Server.GPUs, run.Server.GPUModel, run.Settings.EnergyMethod))
	}
	d.fact("workload", describeWorkload(run))
	if limits := run.Settings.SLO.Limits(); limits != "" && run.Kind == runfile.Sweep {
		d.fact("SLO", fmt.Sprintf("%s, for %.6g%% of requests", limits, 100*run.Settings.SLO.Objective))
	}
	if run.MergedShards > 0 {
		d.fact("shards", fmt.Sprint(run.MergedShards, ", merged"))
	}
	d.fact("measured", run.Started.Format("2006-01-02 15:04 MST")+", by elanad "+run.Version)
	if run.Kind == runfile.Profile {
		describeProfile(d, run)
	} else {
		describeSweep(d, run)
	}
	warn(d, run)
	return d
}

func describeServer(s *runfile.Server) string {
	return fmt.Sprintf("%s at %s (%s)", strings.TrimSpace(s.Kind+" "+s.Version), s.URL, s.API)
}

func describeWorkload(run *runfile.Run) string {
	s := &run.Settings
	if s.TraceDigest != "" {
		return "a trace of " + measure.FormatCount(s.Requests) + " requests"
	}
	text := describePrompts(s)
	if run.Kind == runfile.Profile {
		return text + fmt.Sprintf("; runs: %d for TTFT, %d for TPOT, %d for TTLT",
			s.Runs.TTFT, s.Runs.TPOT, s.Runs.TTLT)
	}
	if s.Turns > 0 {
		text += fmt.Sprintf("; %d turns, with %s to think", s.Turns, tickSeconds(s.ThinkSeconds))
	}
	if s.StartTogether {
		text += "; started together"
	}
	if s.Requests > 0 {
		text += "; " + measure.FormatCount(s.Requests) + " requests a level"
	} else {
		text += "; " + tickSeconds(s.DurationSeconds) + " a level"
	}
	if s.Arrivals != "" {
		text += ", " + s.Arrivals + " arrivals"
	}
	if s.Seed != nil {
		text += fmt.Sprint("; seed ", *s.Seed)
	}
	return text
}

func describePrompts(s *runfile.Settings) string {
	text := s.PromptTokens + " tokens in"
	if s.PromptsDigest != "" {
		text = "prompts from a file"
	}
	if s.PrefixCache == "as-is" {
		text += ", unchanged"
	}
	if s.SharedPrefixTokens > 0 {
		text += fmt.Sprintf(" (the first %d tokens shared)", s.SharedPrefixTokens)
	}
	text += ", " + s.OutputTokens + " out"
	if s.PrefixCache == "hit" {
		text += ", from the prefix cache"
	}
	return text
}

// warn says each thing once, with the rows or levels that it holds for.
func warn(d *Document, run *runfile.Run) {
	if run.Interrupted {
		d.Warnings = append(d.Warnings, "the run was cut short; this is what had finished")
	}
	if run.Shard != nil {
		d.Warnings = append(d.Warnings, fmt.Sprintf("this is only shard %v: merge gives the whole run", run.Shard))
	}
	var texts []string
	places := map[string][]string{}
	all := 0
	say := func(name, text string) {
		if places[text] == nil {
			texts = append(texts, text)
		}
		places[text] = append(places[text], name)
	}
	for name, s := range run.Samples() {
		all++
		if s.Sent == 0 && run.Shard == nil {
			say(name, "no request started inside the window, so there are no latencies: raise --duration")
		}
		if s.Failed() > 0 {
			say(name, "requests failed, the first with: "+s.FirstError)
		}
		if s.Load == measure.Busy {
			say(name, "the server was not idle: it had other traffic, whose time and energy are in these figures")
		} else if s.Load == measure.UnknownLoad && s.Failed() == 0 {
			say(name, "whether the server had other traffic is unknown")
		}
		if s.EnergyAbsent != "" {
			say(name, "joules withheld: "+s.EnergyAbsent.Explain())
		}
		if s.Throttled {
			say(name, measure.GPUThrottled.Explain())
		}
		for _, note := range slices.Sorted(maps.Keys(s.Notes)) {
			if saidOfLevel := note == measure.ProberPaused && run.Kind == runfile.Sweep; saidOfLevel {
				continue
			}
			if s.Notes[note]*20 >= s.Sent {
				say(name, "in many requests "+cmp.Or(note.Explain(), string(note)))
			}
		}
	}
	for i := range run.Levels {
		for _, warning := range levelWarnings(&run.Levels[i]) {
			say(run.Levels[i].Name(), warning)
		}
	}
	for _, text := range texts {
		if len(places[text]) < all {
			text += " (" + strings.Join(places[text], "; ") + ")"
		}
		d.Warnings = append(d.Warnings, text)
	}
}

func describeFailures(s *runfile.Sample) string {
	var causes []string
	for _, outcome := range slices.Sorted(maps.Keys(s.Failures)) {
		causes = append(causes, fmt.Sprint(s.Failures[outcome], " ", outcome))
	}
	return cmp.Or(strings.Join(causes, ", "), unknown)
}

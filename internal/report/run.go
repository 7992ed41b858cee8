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
	text := s.PromptTokens + " tokens in"
	if s.PromptsDigest != "" {
		text = "prompts from a file"
	}
	text += ", " + s.OutputTokens + " out"
	if s.PrefixCache == "hit" {
		text += ", from the prefix cache"
	}
	if run.Kind == runfile.Profile {
		return text + fmt.Sprintf("; runs: %d for TTFT, %d for TPOT, %d for TTLT",
			s.Runs.TTFT, s.Runs.TPOT, s.Runs.TTLT)
	}
	text += "; " + measure.Trim(measure.FormatSeconds(s.DurationSeconds)) + " a level"
	if s.Arrivals != "" {
		text += ", " + s.Arrivals + " arrivals"
	}
	return text
}

// warn says each thing once, with the rows or levels that it holds for.
func warn(d *Document, run *runfile.Run) {
	if run.Interrupted {
		d.Warnings = append(d.Warnings, "the run was cut short; this is what had finished")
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
		if s.Sent == 0 {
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
			if s.Notes[note]*20 >= s.Sent {
				say(name, "in many requests "+cmp.Or(note.Explain(), string(note)))
			}
		}
	}
	for i := range run.Levels {
		if l := &run.Levels[i]; l.ClientLimit != "" {
			say(l.Name(), "the client, not the server, was the limit: "+l.ClientLimit)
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

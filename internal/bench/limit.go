package bench

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	"elanad/internal/measure"
	"elanad/internal/runfile"
)

// clientLimit says how the client held a level back, or "" if it did not.
func clientLimit(level *runfile.Level, cpuShare float64, heldBack bool) string {
	const mostCPU, mostPaused, leastLate = 0.8, 0.05, 0.005
	late := make([]float64, len(level.Requests))
	for i, r := range level.Requests {
		late[i] = r.LateSeconds
	}
	lateness := measure.Summarize(late)
	switch {
	case slices.ContainsFunc(level.Requests, func(r runfile.Request) bool {
		return strings.Contains(r.Error, syscall.EMFILE.Error()) || strings.Contains(r.Error, syscall.EADDRNOTAVAIL.Error())
	}):
		return "it ran out of file descriptors or ports"
	case heldBack:
		return "requests had to wait for one of the --max-concurrency places"
	case cpuShare > mostCPU:
		return fmt.Sprintf("it used %.0f%% of its CPUs", 100*cpuShare)
	case float64(level.Notes[measure.ProberPaused]) > mostPaused*float64(level.Sent):
		return "it was paused while tokens arrived, by a CPU limit or a busy host"
	case lateness != nil && level.TTFT != nil && lateness.P90 > max(leastLate, level.TTFT.P50/4):
		return "a tenth of the requests left more than " + measure.FormatSeconds(lateness.P90) + " late"
	}
	return ""
}

package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"elanad/internal/measure"
	"elanad/internal/runfile"
)

const unknown = measure.Unknown

func seconds(value *float64) string       { return measure.Show(value, measure.FormatSeconds) }
func joules(value *measure.Joules) string { return measure.Show(value, measure.Joules.String) }

func count(n int) string {
	if n == 0 {
		return measure.Unknown
	}
	return measure.FormatCount(n)
}

func number(value *float64) string { return measure.Show(value, measure.FormatNumber) }

func percent(share float64) string {
	return measure.Trim(fmt.Sprintf("%.1f", math.Floor(share*1e3+1e-9)/10)) + "%"
}

func describeFailures(s *runfile.Sample) string {
	var causes []string
	for _, outcome := range slices.Sorted(maps.Keys(s.Failures)) {
		causes = append(causes, fmt.Sprint(s.Failures[outcome], " ", outcome))
	}
	return cmp.Or(strings.Join(causes, ", "), unknown)
}

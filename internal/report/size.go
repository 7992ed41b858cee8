package report

import (
	"fmt"
	"strings"

	"elanad/internal/modelsize"
)

// DescribeSize makes a report of a model's weights and cache.
func DescribeSize(e *modelsize.Estimate, units modelsize.Units) *Document {
	d := &Document{Title: "Size of " + e.Source, Warnings: e.Notes}
	d.fact("model", describeModel(e))
	if e.Weights != nil {
		d.fact("weights", describeWeights(e.Weights, units))
	}
	d.fact("cache", e.CacheLayout)

	bytes := func(n int64) string {
		if n == 0 {
			return unknown
		}
		return units.Format(n)
	}
	sizes := Table{Title: "Memory", Columns: []string{"batch", "context", "cache", "with weights"}}
	fits := Table{
		Title:   "Sequences that fit in " + units.Format(int64(e.GPUMemory)) + ", at most",
		Columns: []string{"context", "sequences"},
	}
	for _, r := range e.Rows {
		sizes.Rows = append(sizes.Rows, []string{count(r.Batch), count(r.Context), bytes(r.CacheBytes), bytes(r.TotalBytes)})
		if r.MaxSequences != nil && r.Batch == e.Rows[0].Batch {
			fits.Rows = append(fits.Rows, []string{count(r.Context), count(int(*r.MaxSequences))})
		}
	}
	d.add(sizes, 2)
	d.add(fits, 1)
	if e.LeftOut != "" {
		d.Warnings = append([]string{"fewer will fit in practice, since this leaves out " + e.LeftOut}, d.Warnings...)
	}
	return d
}

func describeModel(e *modelsize.Estimate) string {
	var parts []string
	if e.Architecture != "" {
		parts = append(parts, e.Architecture)
	}
	if e.Weights != nil && e.Parameters > 0 {
		parts = append(parts, count(int(e.Parameters))+" parameters")
	}
	if e.MaxContext > 0 {
		parts = append(parts, "context of up to "+count(e.MaxContext)+" tokens")
	}
	return strings.Join(parts, ", ")
}

func describeWeights(w *modelsize.Weights, units modelsize.Units) string {
	total := units.Format(w.Bytes)
	switch len(w.Types) {
	case 0:
		return total
	case 1:
		return total + " in " + w.Types[0].Type
	}
	var parts []string
	for _, t := range w.Types {
		parts = append(parts, fmt.Sprint(units.Format(t.Bytes), " in ", t.Type))
	}
	return total + ": " + strings.Join(parts, ", ")
}

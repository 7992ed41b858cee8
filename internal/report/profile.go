package report

import (
	"slices"

	"elanad/internal/runfile"
)

func describeProfile(d *Document, run *runfile.Run) {
	keys := []string{"prompt", "output", "batch"}
	// table has the same group of columns for each phase.
	table := func(
		title string, columns func(runfile.Phase) []string, cells func(runfile.Phase, *runfile.Row) []string,
	) Table {
		t := Table{Title: title, Columns: slices.Clone(keys)}
		for _, phase := range runfile.Phases {
			t.Columns = append(t.Columns, columns(phase)...)
		}
		for i := range run.Rows {
			r := &run.Rows[i]
			row := []string{count(r.PromptTokens), count(r.OutputTokens), count(r.Batch)}
			for _, phase := range runfile.Phases {
				row = append(row, cells(phase, r)...)
			}
			t.Rows = append(t.Rows, row)
		}
		return t
	}

	title := "Mean latency, and energy per batch"
	if run.Server.GPUs == 0 {
		title = "Mean latency"
	}
	elana := table(title,
		func(p runfile.Phase) []string { return []string{p.Latency.Label, p.Energy.Label} },
		func(p runfile.Phase, r *runfile.Row) []string {
			return []string{mean.show(p.Of(&r.Sample)), joules(p.Joules(r))}
		})
	describeProfileSize(d, &elana, run)
	if run.ServerProfile != "" {
		d.fact("kernels", "the server wrote a trace of one more request, on its own host, to "+run.ServerProfile)
	}
	d.add(elana, len(keys))

	if slices.ContainsFunc(run.Rows, func(r runfile.Row) bool { return r.Batch > 1 }) {
		each := table("Energy per sequence",
			func(p runfile.Phase) []string { return []string{p.Energy.Label} },
			func(p runfile.Phase, r *runfile.Row) []string { return []string{joules(p.JoulesEach(r))} })
		d.add(each, len(keys))
	}

	spread := table("Spread",
		func(p runfile.Phase) []string { return []string{p.Latency.Label + " p50", "p99"} },
		func(p runfile.Phase, r *runfile.Row) []string {
			return []string{p50.show(p.Of(&r.Sample)), p99.show(p.Of(&r.Sample))}
		})
	spread.Columns = append(spread.Columns, "failures")
	for i := range run.Rows {
		spread.Rows[i] = append(spread.Rows[i], describeFailures(&run.Rows[i].Sample))
	}
	d.add(spread, len(keys))
}

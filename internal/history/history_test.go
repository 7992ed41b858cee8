package history

import (
	"testing"

	"elanad/internal/measure"
	"elanad/internal/sink"
)

func TestFailuresOutlastSuccessesAndASnapshotDoesNotChange(t *testing.T) {
	var h History
	feed := h.Open(sink.Subject{Name: "a"})
	tick := func(outcome measure.Outcome) {
		r := &measure.Record{Result: measure.Result{Outcome: outcome}}
		feed.Ticked(&sink.Tick{Record: r, Verdicts: measure.SLO{}.Judge(r).Verdicts})
	}
	tick(measure.Timeout)
	early := h.Snapshot()[0]
	for range 2 * pointsKept {
		tick(measure.OK)
	}
	late := h.Snapshot()[0]
	if early.Health != Failing || len(early.Recent) != 1 || early.SLOs[0].Probes != 1 {
		t.Errorf("the early snapshot: %+v", early)
	}
	if late.Health != Healthy || len(late.Recent) != pointsKept || len(late.Failures) != 1 {
		t.Errorf("the late snapshot: %+v", late)
	}
	feed.Close()
	if left := h.Snapshot(); len(left) > 0 {
		t.Errorf("a closed feed left %+v", left)
	}
}

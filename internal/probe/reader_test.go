package probe

import (
	"io"
	"net/http"
	"slices"
	"testing"

	"elanad/internal/measure"
	"elanad/internal/workload"
)

func TestAKeptConnectionChangesNoResult(t *testing.T) {
	token := chunk(text, -1)
	tokens := slices.Repeat([]string{token}, 40)
	for want, ending := range map[measure.Outcome][]string{
		measure.OK: {finish, done}, measure.Truncated: nil,
		measure.ServerError: {`data: {"error":"died"}` + "\n\n", token},
		measure.BadStream:   {"data: {]\n\n", token},
	} {
		p := ready(t, hosted(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			for _, event := range slices.Concat(tokens, ending) {
				_, _ = io.WriteString(w, event)
				_ = http.NewResponseController(w).Flush()
			}
		}), nil, 0)
		for _, underLoad := range []bool{false, true} {
			r := p.timer.send(t.Context(), p.NewJob(workload.WithOutput(p.source, workload.Exactly(40))), underLoad)
			inOrder := slices.IsSortedFunc(r.Trace.Chunks, func(a, b measure.Chunk) int { return int(a.At - b.At) })
			if r.Outcome != want || len(r.Trace.Chunks) != len(tokens) || !inOrder {
				t.Errorf("under load %v: %s (%s) with %v, want %s", underLoad, r.Outcome, r.Error, r.Trace.Chunks, want)
			}
		}
	}
}

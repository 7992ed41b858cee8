package probe

import (
	"context"

	"elanad/internal/measure"
	"elanad/internal/workload"
)

// warmUp brings one server to the state in which it is measured.
type warmUp struct {
	timer  *timer
	server *server
	source workload.Source
}

// run sends count unrecorded requests, and a few short ones more if the prompt's length needs calibrating.
// It returns the first failure that it cannot mend, or else a success.
func (w warmUp) run(ctx context.Context, count int) *measure.Record {
	var last *measure.Record
	mended := false
	for done := 0; done < count; {
		job := w.server.jobs.exact(ctx, w.source)
		last = w.timer.send(ctx, job, false)
		switch {
		case !mended && job.dialect != w.server.dialect.current():
			mended = true
		case last.Outcome != measure.OK:
			return last
		default:
			done++
		}
	}
	if lengths := w.timer.target.Workload.PromptTokens; last.PromptTokens > 0 && lengths.Max > 0 {
		for _, tokens := range []int{lengths.Min, lengths.Max} {
			if failure := w.calibrate(ctx, tokens); failure != nil {
				return failure
			}
		}
	}
	w.server.warm.Store(true)
	return last
}

// calibrate learns how many words make so many tokens, from the tokenizer or else from usage counts.
func (w warmUp) calibrate(ctx context.Context, tokens int) (failure *measure.Record) {
	const tries, shortOutput = 3, 16
	jobs := w.server.jobs
	spec := &w.timer.target.Workload
	for range tries {
		if jobs.calibration.Settled(tokens) {
			break
		}
		draft := jobs.fit(ctx, jobs.style().Compose(tokens))
		if draft.Counted > 0 && !spec.CacheHit {
			break
		}
		request := workload.Request{Prompt: draft, OutputTokens: min(shortOutput, spec.OutputTokens.Max)}
		record := w.timer.send(ctx, jobs.encode(request), false)
		// A reasoning model may show no token in so short a reply, and its count is good all the same.
		if record.Outcome != measure.OK && record.PromptTokens == 0 {
			return record
		}
		jobs.calibration.Observe(&draft, record.PromptTokens)
	}
	return nil
}

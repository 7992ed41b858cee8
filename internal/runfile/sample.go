package runfile

import (
	"cmp"
	"slices"

	"elanad/internal/measure"
)

// Add records a request.
func (s *Sample) Add(r *measure.Result, pass Pass, startSeconds, lateSeconds float64) {
	s.Requests = append(s.Requests, Request{
		Pass: pass, StartSeconds: startSeconds, Outcome: r.Outcome, Error: r.Error, LateSeconds: lateSeconds,
		PromptTokens: r.PromptTokens, OutputTokens: r.OutputTokens, Latency: r.Latency, Notes: r.Notes,
	})
}

// Summarize works out the summaries and counts from the requests.
func (s *Sample) Summarize() {
	slices.SortStableFunc(s.Requests, func(a, b Request) int { return cmp.Compare(a.StartSeconds, b.StartSeconds) })
	s.Sent, s.Failures, s.Notes = len(s.Requests), map[measure.Outcome]int{}, map[measure.Note]int{}
	for _, r := range s.Requests {
		if r.Outcome != measure.OK {
			s.Failures[r.Outcome]++
			s.FirstError = cmp.Or(s.FirstError, r.Error)
		}
		for _, note := range r.Notes {
			s.Notes[note]++
		}
	}
	for _, figure := range Figures {
		*figure.Summary(s) = measure.Summarize(s.Values(figure))
	}
}

// Values lists one latency of the requests that succeeded, in order. If the passes meant for it gave none, all serve.
func (s *Sample) Values(figure Figure) []float64 {
	var meant, all []float64
	for i := range s.Requests {
		if r := &s.Requests[i]; r.Outcome == measure.OK && figure.of(r) != nil {
			if slices.Contains(figure.passes, r.Pass) {
				meant = append(meant, *figure.of(r))
			} else if r.Pass != PrefillPass {
				all = append(all, *figure.of(r))
			}
		}
	}
	if meant == nil {
		return all
	}
	return meant
}

// Brief returns the run without what only a file keeps.
func (r *Run) Brief() *Run {
	brief := *r
	brief.Rows, brief.Levels = slices.Clone(r.Rows), slices.Clone(r.Levels)
	for i := range brief.Rows {
		brief.Rows[i].Requests = nil
	}
	for i := range brief.Levels {
		brief.Levels[i].Requests, brief.Levels[i].Slices = nil, nil
	}
	return &brief
}

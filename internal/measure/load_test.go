package measure

import "testing"

func TestJudgeLoad(t *testing.T) {
	own := Usage{Requests: 1, PromptTokens: 100, OutputTokens: 10}
	for name, c := range map[string]struct {
		before, after Activity
		want          Load
	}{
		"just the probe":            {Activity{}, Activity{Prompt: 100, Output: 10}, Idle},
		"a request came and went":   {Activity{}, Activity{Output: 11}, Busy},
		"or only a prefill did":     {Activity{}, Activity{Prompt: 400, Output: 10}, Busy},
		"one was queued before":     {Activity{Waiting: 1}, Activity{Output: 10}, Busy},
		"one is running after":      {Activity{}, Activity{Running: 1, Output: 10}, Busy},
		"another replica's metrics": {Activity{Running: 4}, Activity{Running: 4, Output: 3}, UnknownLoad},
		"a restart":                 {Activity{ProcessStart: 1}, Activity{ProcessStart: 2, Output: 10}, UnknownLoad},
		"a stale gauge, live steps": {
			Activity{Running: 1, StaleGauges: true, Steps: new(0.0)},
			Activity{Running: 1, Output: 10, Steps: new(10.0)}, Idle,
		},
		"steps of a long request": {
			Activity{Running: 1, StaleGauges: true, Steps: new(0.0)},
			Activity{Running: 2, Output: 10, Steps: new(30.0)}, Busy,
		},
		"a stale gauge alone": {
			Activity{Running: 1, StaleGauges: true}, Activity{Running: 1, Output: 10}, UnknownLoad,
		},
	} {
		if got, _ := JudgeLoad(&c.before, &c.after, own); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

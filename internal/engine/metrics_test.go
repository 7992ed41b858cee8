package engine

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"elanad/internal/measure"
)

const sglangPage = `# TYPE sglang:num_running_reqs gauge
sglang:num_running_reqs{dp_rank="0",tp_rank="0",priority=""} 2
sglang:num_running_reqs{dp_rank="0",tp_rank="1",priority=""} 2
sglang:num_running_reqs{dp_rank="0",tp_rank="0",priority="1"} 2
sglang:num_running_reqs{dp_rank="1",tp_rank="0",priority=""} 3
sglang:generation_tokens_total{is_streaming="true"} 10
sglang:generation_tokens_total{is_streaming="false"} 5
sglang:realtime_tokens_total{mode="decode"} 40
sglang:realtime_tokens_total{mode="prefill_compute"} 900
`

func activityOf(text string) (measure.Activity, error) {
	var page MetricsPage
	for piece := range slices.Chunk([]byte(text), 50) {
		if !page.Feed(piece) {
			break
		}
	}
	return page.Activity()
}

func TestActivity(t *testing.T) {
	a, err := activityOf(sglangPage)
	if err != nil || a.Running != 5 || a.Output != 15 || *a.Steps != 40 || !a.StaleGauges {
		t.Errorf("SGLang: %+v, %v", a, err)
	}
	for _, page := range []string{
		"vllm:num_requests_running{engine=\"0\"} 1\nvllm:num_requests_running{engine=\"1\"} " +
			"1\nvllm:num_requests_waiting 3\nvllm:generation_tokens_total 4.0\nvllm:generation_tokens_created 9\n",
		"tgi_batch_current_size 2\ntgi_queue_size 3\n# TYPE tgi_request_generated_tokens " +
			"histogram\ntgi_request_generated_tokens_sum 4\n",
		"llamacpp:requests_processing 2\r\nllamacpp:requests_deferred 3\r\nllamacpp:tokens_predicted_total 4",
		"trtllm_num_requests_running 2\ntrtllm_num_requests_waiting 3\ntrtllm_generation_tokens_total 4\n",
	} {
		if a, err := activityOf(page); err != nil || a != (measure.Activity{Running: 2, Waiting: 3, Output: 4}) {
			t.Errorf("%.20s: %+v, %v", page, a, err)
		}
	}
	for page, want := range map[string]error{
		"<html>":                       ErrNoActivity,
		"tgi_batch_current_size NaN\n": ErrNoActivity,
		strings.Repeat("other_metric 1\n", MaxMetricsBytes/14): ErrMetricsTooLarge,
	} {
		if _, err := activityOf(page); !errors.Is(err, want) {
			t.Errorf("%.20s: %v", page, err)
		}
	}
}

func FuzzServerText(f *testing.F) {
	f.Add(sglangPage)
	f.Fuzz(func(t *testing.T, text string) {
		if a, err := activityOf(text); err == nil && !(a.Running >= 0 && a.Output >= 0) {
			t.Errorf("%+v", a)
		}
		ParseCatalogue(nil, []byte(text))
	})
}

package llm

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestURLsAsPeopleTypeThem(t *testing.T) {
	const chat = "http://h:8000/v1/chat/completions"
	for _, c := range []struct {
		typed string
		api   API
		want  string
	}{
		{"h:8000", "", chat}, {" http://h:8000/ ", "", chat}, {"HTTP://h:8000/v1", "", chat}, {"h:8000/v1/", "", chat}, {chat + "/", "", chat}, {"h:8000/v1/models", "", chat},
		{"h/team/llm", "", "http://h/team/llm/v1/chat/completions"}, {"[::1]:80/x/chat/completions", "", "http://[::1]:80/x/chat/completions"},
		{"api.example.com/api/v1", "", "https://api.example.com/api/v1/chat/completions"}, {"10.0.0.1", "", "http://10.0.0.1/v1/chat/completions"},
		{"https://g.example/v1beta/openai/", "", "https://g.example/v1beta/openai/chat/completions"},
		{"h/v1/messages", "", "http://h/v1/messages"}, {"h/v1/completions", "", "http://h/v1/completions"}, {"h", OpenAIResponses, "http://h/v1/responses"},
		{"h/v1", OllamaChat, "http://h/api/chat"}, {"h/p/api/chat", "", "http://h/p/api/chat"},
		{"h?key=k", Gemini, "http://h/v1beta/models/m:streamGenerateContent?alt=sse&key=k"},
		{"h/v1/models/g:generateContent", "", "http://h/v1/models/g:streamGenerateContent?alt=sse"},
		{"https://r.example/openai/deployments/d?api-version=1", "", "https://r.example/openai/deployments/d/chat/completions?api-version=1"},
	} {
		if e, err := ParseEndpoint(c.typed, c.api); err != nil || e.Generate(cmp.Or(e.Model, "m")).String() != c.want {
			t.Errorf("%q: %v, %v; want %s", c.typed, e.Generate("m"), err, c.want)
		}
	}
	for _, typed := range []string{"", "ftp://h", "http://user:hunter2@", "http://u:hunter2@h:port", "h:99999", "h/v1/messages"} {
		if _, err := ParseEndpoint(typed, OpenAIChat); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", typed, err)
		}
	}
}

func FuzzEndpoint(f *testing.F) {
	f.Add("https://u:p@h:1/a/v1/chat/completions?x=1")
	f.Fuzz(func(t *testing.T, typed string) {
		if e, err := ParseEndpoint(typed, ""); err == nil && e.Generate("m").Host != e.Root("/metrics").Host {
			t.Errorf("%q leads to two hosts", typed)
		}
	})
}

func TestKeysGoInEachAPIsHeader(t *testing.T) {
	for typed, want := range map[string][2]string{
		"h": {"Authorization", "Bearer k"}, "h/v1/messages": {"x-api-key", "k"}, "h/models/m:generateContent": {"x-goog-api-key", "k"},
		"h/openai/deployments/d?api-version=1": {"api-key", "k"}, "r.openai.azure.com/openai/v1": {"api-key", "k"},
	} {
		if e, _ := ParseEndpoint(typed, ""); e.KeyHeader("k", "").Get(want[0]) != want[1] {
			t.Errorf("%s: %v", typed, e.KeyHeader("k", ""))
		}
	}
}

func TestEachServerIsSentOnlyWhatItAccepts(t *testing.T) {
	const head = `{"model":"m","messages":[{"role":"system","content":"s"},{"role":"user","content":"u"}],`
	for _, c := range []struct {
		server      Server
		api         API
		extra, want string
	}{
		{Generic, OpenAIChat, "", head + `"max_completion_tokens":16,"stream":true,"stream_options":{"include_usage":true}}`},
		{Ollama, OpenAIChat, "", head + `"max_tokens":16,"stream":true,"stream_options":{"include_usage":true}}`},
		{VLLM, OpenAIChat, "", head + `"max_tokens":16,"stream":true,"stream_options":{"include_usage":true,"continuous_usage_stats":true},"ignore_eos":true}`},
		{LlamaCpp, OpenAICompletions, "", `{"model":"m","prompt":"s\n\nu","max_tokens":16,"stream":true,"stream_options":{"include_usage":true},"ignore_eos":true,"timings_per_token":true}`},
		{Ollama, OllamaChat, `{"messages":null,"shift":null,"options":{"seed":1}}`, `{"model":"m","options":{"num_predict":16,"seed":1},"stream":true,"truncate":false}`},
		{Generic, Anthropic, "", `{"model":"m","system":"s","messages":[{"role":"user","content":[{"type":"text","text":"u"}]}],"max_tokens":16,"stream":true}`},
		{Generic, Gemini, "", `{"systemInstruction":{"parts":[{"text":"s"}]},"contents":[{"role":"user","parts":[{"text":"u"}]}],"generationConfig":{"maxOutputTokens":16}}`},
		{Generic, OpenAIResponses, `{"input":"x"}`, `{"input":"x","max_output_tokens":16,"model":"m","store":false,"stream":true}`},
	} {
		request := Request{Model: "m", Messages: []Message{{"system", "s"}, {"user", "u"}}, MaxTokens: 16, Dialect: c.server.Dialect(c.api)}
		if c.extra != "" {
			request.Extra = []byte(c.extra)
		}
		if body, err := c.api.Encode(&request); err != nil || string(body) != c.want {
			t.Errorf("%s, %s: %v\n got %s\nwant %s", c.server, c.api, err, body, c.want)
		}
	}
}

func TestRecognition(t *testing.T) {
	for want, c := range map[Server]struct {
		header http.Header
		owner  string
	}{
		VLLM: {nil, "vllm"}, SGLang: {nil, "sglang"}, TensorRTLLM: {nil, "tensorrt_llm"}, Generic: {nil, "openai"},
		LlamaCpp: {http.Header{"Server": {"llama.cpp"}}, ""}, TGI: {http.Header{"X-Compute-Type": {"gpu"}}, "m"},
	} {
		if got := ParseCatalogue(c.header, []byte(`{"data":[{"id":"m","owned_by":"`+c.owner+`"}]}`)); got.Server != want || got.Models[0] != "m" {
			t.Errorf("%+v, want %s", got, want)
		}
	}
}

func TestTokenizers(t *testing.T) {
	replies := map[string]string{
		`/tokenize {"model":"m","messages":[{"role":"user","content":"u"}]}`:      `{"count":3}`,
		`/v1/tokenize {"model":"m","messages":[{"role":"user","content":"u"}]}`:   `{"count":3,"tokens":[1,2,3]}`,
		`/chat_tokenize {"model":"m","messages":[{"role":"user","content":"u"}]}`: `{"tokenize_response":[{},{},{}]}`,
		`/tokenize {"inputs":"u"}`:                                                        `[{},{},{}]`,
		`/_internal/tokenize {"model":"m","prompt":"u"}`:                                  `{"tokens":[1,2,3]}`,
		`/apply-template {"model":"m","messages":[{"role":"user","content":"u"}]}`:        `{"prompt":"(u)"}`,
		`/tokenize {"model":"m","content":"(u)","add_special":true,"parse_special":true}`: `{"tokens":[1,2,3]}`,
	}
	post := func(path string, body []byte) ([]byte, error) { return []byte(replies[path+" "+string(body)]), nil }
	for api, servers := range map[API][]Server{OpenAIChat: {VLLM, SGLang, TGI, LlamaCpp}, OpenAICompletions: {TGI, TensorRTLLM}} {
		for _, server := range servers {
			if n, err := server.CountTokens(post, api, "m", []Message{{"user", "u"}}); n != 3 {
				t.Errorf("%s, %s: %d, %v", server, api, n, err)
			}
		}
	}
}

func TestRetryAfterInItsSeveralForms(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		header http.Header
		body   string
		want   time.Duration
	}{
		{http.Header{"Retry-After": {"7"}}, "", 7 * time.Second},
		{http.Header{"Retry-After": {"7"}, "Retry-After-Ms": {"1500"}}, "", 1500 * time.Millisecond},
		{http.Header{"Retry-After": {"Thu, 01 Jan 2026 05:01:00 GMT"}, "Date": {"Thu, 01 Jan 2026 05:00:00 GMT"}}, "", time.Minute},
		{http.Header{"Retry-After": {"1e30"}}, "", MaxRetryAfter},
		{http.Header{"Retry-After": {"-5"}}, "", 0},
		{http.Header{"X-Ratelimit-Reset-Tokens": {"6m0s"}, "X-Ratelimit-Remaining-Tokens": {"90"}, "X-Ratelimit-Reset-Requests": {"2s"}}, "", 2 * time.Second},
		{http.Header{"Anthropic-Ratelimit-Tokens-Reset": {"2026-01-01T00:00:09Z"}}, "", 9 * time.Second},
		{nil, `[{"error":{"details":[{},{"retryDelay":"31s"}]}}]`, 31 * time.Second},
	} {
		if got := RetryAfter(http.StatusTooManyRequests, c.header, []byte(c.body), now); got != c.want {
			t.Errorf("%v %s: %v, want %v", c.header, c.body, got, c.want)
		}
	}
}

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

func activityOf(text string) (Activity, error) {
	var page MetricsPage
	for piece := range slices.Chunk([]byte(text), 50) {
		if !page.Feed(piece) {
			break
		}
	}
	return page.Activity()
}

func TestActivity(t *testing.T) {
	if a, err := activityOf(sglangPage); err != nil || a.Running != 5 || a.Output != 15 || *a.Steps != 40 || !a.StaleGauges {
		t.Errorf("SGLang: %+v, %v", a, err)
	}
	for _, page := range []string{
		"vllm:num_requests_running{engine=\"0\"} 1\nvllm:num_requests_running{engine=\"1\"} 1\nvllm:num_requests_waiting 3\nvllm:generation_tokens_total 4.0\nvllm:generation_tokens_created 9\n",
		"tgi_batch_current_size 2\ntgi_queue_size 3\n# TYPE tgi_request_generated_tokens histogram\ntgi_request_generated_tokens_sum 4\n",
		"llamacpp:requests_processing 2\r\nllamacpp:requests_deferred 3\r\nllamacpp:tokens_predicted_total 4",
		"trtllm_num_requests_running 2\ntrtllm_num_requests_waiting 3\ntrtllm_generation_tokens_total 4\n",
	} {
		if a, err := activityOf(page); err != nil || a != (Activity{Running: 2, Waiting: 3, Output: 4}) {
			t.Errorf("%.20s: %+v, %v", page, a, err)
		}
	}
	for page, want := range map[string]error{
		"<html>": ErrNoActivity, "tgi_batch_current_size NaN\n": ErrNoActivity, strings.Repeat("other_metric 1\n", MaxMetricsBytes/14): ErrMetricsTooLarge,
	} {
		if _, err := activityOf(page); !errors.Is(err, want) {
			t.Errorf("%.20s: %v", page, err)
		}
	}
}

func FuzzServerText(f *testing.F) {
	f.Add(sglangPage)
	f.Add(`{"error":{"message":"x","details":[{"retryDelay":"3s"}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if a, err := activityOf(text); err == nil && !(a.Running >= 0 && a.Output >= 0) {
			t.Errorf("%+v", a)
		}
		if wait := RetryAfter(http.StatusTooManyRequests, http.Header{"Retry-After": {text}}, []byte(text), time.Now()); wait < 0 || wait > MaxRetryAfter {
			t.Errorf("a wait of %v", wait)
		}
		ErrorMessage([]byte(text))
		ParseCatalogue(nil, []byte(text))
	})
}

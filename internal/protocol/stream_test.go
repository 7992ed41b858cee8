package protocol

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

var streams = []struct {
	name string
	api  *API
	text string
	want []Event
}{
	{"chat", OpenAIChat,
		"\ufeff: ping\n\n" + `data:{"choices":[{"delta":{"role":"assistant","content":null,"tool_calls":[ ]}}],` +
			`"usage":null}` + "\r\n\r\n" +
			`data: {"choices":[{"delta":{"reasoning_content":"\n"}}]}` + "\r\r" +
			"data: {\"choices\":\ndata: [{\"delta\":{\"content\":\"é\"},\"finish_reason\":\"length\"}]}\n\n" +
			`data: {"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2.0,` +
			`"prompt_tokens_details":{"cached_tokens":0},"reasoning_tokens":1}}` + "\n\ndata: [DONE]",
		[]Event{
			{Slot: true},
			{Slot: true, Reasoning: true},
			{Slot: true, Answer: true, Finished: true},
			{Usage: Usage{Prompt: 9, Output: 2, Reasoning: 1, CachedKnown: true}},
			{Closed: true},
		}},
	{"llama.cpp's timings", OpenAICompletions,
		`data: {"choices":[{"text":"a","finish_reason":""}],"timings":{"cache_n":4,"prompt_n":6,"predicted_n":1,` +
			`"prompt_ms":250,"predicted_ms":500}}` + "\n\n",
		[]Event{
			{
				Slot:    true,
				Answer:  true,
				Usage:   Usage{Prompt: 10, Output: 1, Cached: 4, CachedKnown: true},
				Timings: Timings{Prefill: 0.25, Decode: 0.5},
			},
		}},
	{"vLLM's timings", OpenAIChat,
		`data: {"metrics":{"queue_time_ms":1500,"time_to_first_token_ms":250,"generation_time_ms":null}}` + "\n\n",
		[]Event{{Timings: Timings{Queue: 1.5, QueueKnown: true, Prefill: 0.25}}}},
	{"errors", OpenAIChat,
		"data: {\"error\":{\"message\":\"a\",\"code\":7}}\n\ndata: {\"error\":\"b\"}\n\ndata: " +
			"{\"object\":\"error\",\"message\":\"c\"}\n\nerror: {\"message\":\"d\"}\n\ndata: {\"error\":null}\n\n",
		[]Event{
			{Failure: Failure{Message: "a"}},
			{Failure: Failure{Message: "b"}},
			{Failure: Failure{Message: "c"}},
			{Failure: Failure{Message: "error event: d"}},
			{},
		}},
	{"responses", OpenAIResponses,
		`data: {"type":"response.reasoning_summary_text.delta","delta":"a"}` + "\n\n" +
			`data: {"delta":"b","type":"response.output_text.delta"}` + "\n\n" +
			`data: {"type":"response.output_text.done","text":"b"}` + "\n\n" +
			`data: {"type":"response.failed","response":{"error":{"message":"no"}}}` + "\n\n" +
			`data: {"type":"response.incomplete","response":{"error":null,"usage":{"input_tokens":5,` +
			`"output_tokens":20,` +
			`"output_tokens_details":{"reasoning_tokens":8}}}}` + "\n\n",
		[]Event{
			{Reasoning: true},
			{Answer: true},
			{},
			{Failure: Failure{Message: "no"}},
			{Finished: true, Closed: true, Usage: Usage{Prompt: 5, Output: 20, Reasoning: 8}},
		}},
	{"ollama", Ollama,
		`{"message":{"content":"","thinking":"a"},"done":false}` + "\n\n" +
			`{"message":{"content":""},"done":true,"eval_count":3,"prompt_eval_count":7,"load_duration":2000000000,` +
			`"prompt_eval_duration":500000000,"eval_duration":3000000000}`,
		[]Event{
			{Reasoning: true},
			{
				Finished: true,
				Closed:   true,
				Timings:  Timings{Load: 2, Prefill: 0.5, Decode: 3},
				Usage:    Usage{Prompt: 7, Output: 3},
			},
		}},
	{"anthropic", Anthropic,
		`data: {"type":"message_start","message":{"usage":{"input_tokens":2,"cache_read_input_tokens":5,` +
			`"cache_creation_input_tokens":1,"output_tokens":1}}}` + "\n\n" +
			`data: {"type":"content_block_delta","delta":{"type":"signature_delta","signature":"x"}}` + "\n\n" +
			`data: {"type":"content_block_delta","delta":{"type":"text_delta","text":"x"}}` + "\n\n" +
			`data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":4}}` +
			"\n\nevent: message_stop\n" + `data: {"type":"message_stop"}` + "\n\n",
		[]Event{
			{Usage: Usage{Prompt: 8, Cached: 5, CachedKnown: true}},
			{},
			{Answer: true},
			{Finished: true, Usage: Usage{Output: 4}},
			{Closed: true},
		}},
	{"gemini, and its error outside any event", Gemini,
		`data: {"candidates":[{"content":{"parts":[{"text":"a","thought":true}]}}],` +
			`"usageMetadata":{"candidatesTokenCount":2,"thoughtsTokenCount":3}}` +
			"\r\n\r\n{\n  \"error\": {\n    \"message\": \"overloaded\"\n  }\n}\n",
		[]Event{
			{Slot: true, Reasoning: true, Usage: Usage{Output: 5, Reasoning: 3}},
			{Failure: Failure{Message: "overloaded"}},
		}},
}

func readAll(api *API, text []byte, readSize int) (events []Event, err error) {
	stream := api.NewStream()
	for part := range slices.Chunk(text, readSize) {
		stream.Feed(part)
		for {
			event, err := stream.Next()
			if err != nil {
				return events, err
			}
			if event == nil {
				break
			}
			events = append(events, *event)
		}
	}
	if event := stream.End(); event != nil {
		events = append(events, *event)
	}
	return events, nil
}

func TestStreams(t *testing.T) {
	for _, c := range streams {
		for _, size := range []int{1, 7, len(c.text)} {
			got, err := readAll(c.api, []byte(c.text), size)
			for i := range got { // what follows from these two is tested where they are used
				got[i].TextBytes = 0
				got[i].Opaque = false
			}
			if err != nil || !slices.Equal(got, c.want) {
				t.Errorf("%s, in reads of %d: %v\n got %+v\nwant %+v", c.name, size, err, got, c.want)
			}
		}
	}
}

func TestBadInputIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"data: {\"choices\":[}\n\n": "malformed", "data: hello\n\n": "not a JSON object",
		"data: {} {}\n\n": "more than one",
		"data: {\"a\":" + strings.Repeat("[", 1<<20) + "\n\n": "deeper than the limit",
		"data: " + strings.Repeat("x", MaxEventBytes+1):       "over the limit",
		strings.Repeat("data: xxxxxxxxxxxxxxxx\n", 1<<18):     "over the limit",
	} {
		if _, err := readAll(OpenAIChat, []byte(text), 2048); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: %.100v, want %q", text, err, want)
		}
	}
	brackets := `data: {"choices":[{"delta":{"content":"\"` + strings.Repeat("[", 200) + `"}}]}` + "\n\n"
	if events, err := readAll(OpenAIChat, []byte(brackets), 2048); err != nil || !events[0].Answer {
		t.Errorf("brackets in text are no nesting: %v", err)
	}
}

func FuzzStream(f *testing.F) {
	for _, c := range streams {
		f.Add([]byte(c.text), uint8(slices.Index(APIs, c.api)), uint8(3))
	}
	f.Fuzz(func(t *testing.T, text []byte, protocol, size uint8) {
		api := APIs[int(protocol)%len(APIs)]
		whole, errWhole := readAll(api, bytes.Clone(text), len(text)+1)
		split, errSplit := readAll(api, text, int(size)+1)
		if !slices.Equal(whole, split) || (errWhole == nil) != (errSplit == nil) {
			t.Errorf("whole: %+v, %v\nsplit: %+v, %v", whole, errWhole, split, errSplit)
		}
	})
}

func TestTheAnswerIsKeptWithoutTheReasoning(t *testing.T) {
	chat := func(delta string) string { return `data: {"choices":[{"delta":` + delta + "}]}\n\n" }
	for text, api := range map[string]*API{
		chat(`{"reasoning":"no"}`) + chat(`{"content":"a\n\ud83d"}`) + chat(`{"content":"\ude00"}`):     OpenAIChat,
		chat(`{"content":"<think>no</think>\n"}`) + chat(`{"content":[{"type":"text","text":"a\n😀"}]}`): OpenAIChat,
		`data: {"delta":"a\n😀","type":"response.output_text.delta"}` +
			"\n\n": OpenAIResponses,
		`data: {"delta":{"thinking":"no"}}` + "\n\n" + `data: {"delta":{"text":"a\n😀"}}` + "\n\n": Anthropic,
		`{"message":{"thinking":"no","content":"a\n😀"}}` + "\n":                                   Ollama,

		`data: {"candidates":[{"content":{"parts":[{"text":"no","thought":true},{"text":"a\n😀"}]}}]}` + "\n\n": Gemini,
	} {
		stream := api.NewStream()
		stream.KeepAnswer()
		stream.Feed([]byte(text))
		for event, _ := stream.Next(); event != nil; {
			event, _ = stream.Next()
		}
		if got := stream.Answer(); got != "a\n😀" {
			t.Errorf("%s: %q of %s", api, got, text)
		}
	}
}

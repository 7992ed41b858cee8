package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"

	"elanad/internal/protocol"
	"elanad/internal/wait"
)

// Model is the name that the simulated server serves.
const Model = "simulated-8b"

const templateTokens = 12

const metricsPage = `vllm:num_requests_running %d
vllm:num_requests_waiting %d
vllm:prompt_tokens_total %d
vllm:generation_tokens_total %d
`

const tokenEvent = `data: {"object":"chat.completion.chunk","model":%q,` +
	`"choices":[{"index":0,"delta":{"content":" word"},"finish_reason":%s}],` +
	`"usage":{"prompt_tokens":%d,"completion_tokens":%d}}` + "\n\n"

const timingsEvent = `data: {"object":"chat.completion.chunk","model":%q,"choices":[],` +
	`"usage":{"prompt_tokens":%d,"completion_tokens":%d},` +
	`"metrics":{"queue_time_ms":%.3f,"time_to_first_token_ms":%.3f,"generation_time_ms":%.3f}}` + "\n\n"

// Behaviour is how the server acts.
type Behaviour struct {
	// A prefill takes Prefill, and PerPromptToken for each token.
	Prefill, PerPromptToken time.Duration
	// A decode step takes Step, and PerRequest for each request that is decoding.
	Step, PerRequest time.Duration
	// Jitter is the standard deviation of a request's speed, as a share of it.
	Jitter float64
	// Queue is the wait before a prefill, and Stall a pause halfway through a reply.
	Queue, Stall time.Duration
	// Running and Waiting are other clients' requests, as the metrics count them.
	Running, Waiting int
	// Timings ends each reply with the server's own times, as vLLM's --enable-per-request-metrics does.
	Timings bool
	// Status, if set, is the answer to every generation.
	Status int
	// Hang makes a generation wait until the client leaves.
	Hang bool
}

// Server answers as vLLM does, and makes its GPU draw the power of what it is doing.
type Server struct {
	http.ServeMux
	gpu *GPU

	mu                       sync.Mutex
	behaviour                Behaviour
	script                   script
	prefilling, decoding     int
	promptTotal, outputTotal int
}

// NewServer returns a server on the GPU, which may be nil.
func NewServer(behaviour Behaviour, gpu *GPU) *Server {
	s := &Server{behaviour: behaviour, gpu: gpu}
	s.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"data":[{"id":%q,"owned_by":"vllm"}]}`, Model)
	})
	s.HandleFunc("GET /version", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"version":"simulated"}`)
	})
	s.HandleFunc("POST /tokenize", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"count":%d}`, readRequest(r).tokens())
	})
	s.HandleFunc("GET /metrics", s.metrics)
	s.HandleFunc("POST /v1/chat/completions", s.generate)
	return s
}

// Set changes the behaviour for the requests to come.
func (s *Server) Set(behaviour Behaviour) { s.change(func() { s.behaviour = behaviour }) }

type request struct {
	Messages  []protocol.Message `json:"messages"`
	MaxTokens int                `json:"max_tokens"`
}

func readRequest(r *http.Request) (q request) {
	body, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(body, &q)
	return q
}

func (q request) tokens() int {
	n := templateTokens
	for _, m := range q.Messages {
		for word := range strings.FieldsSeq(m.Content) {
			n += 1 + len(word)/7
		}
	}
	return n
}

func (s *Server) change(apply func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	apply()
	switch {
	case s.gpu == nil:
	case s.prefilling > 0:
		s.gpu.Draw(PrefillWatts)
	case s.decoding > 0 || s.behaviour.Running > 0:
		s.gpu.Draw(DecodeWatts)
	default:
		s.gpu.Draw(IdleWatts)
	}
}

func (s *Server) metrics(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	running := s.prefilling + s.decoding + s.behaviour.Running
	_, _ = fmt.Fprintf(w, metricsPage, running, s.behaviour.Waiting, s.promptTotal, s.outputTotal)
}

func (s *Server) generate(w http.ResponseWriter, r *http.Request) {
	q := readRequest(r)
	arrived := time.Now()
	var b Behaviour
	s.change(func() { b = s.behaviour })
	defer s.advance()
	switch {
	case b.Hang:
		<-r.Context().Done()
		return
	case b.Status != 0:
		http.Error(w, `{"error":{"message":"simulated failure"}}`, b.Status)
		return
	}
	prompt := q.tokens()
	output := cmp.Or(q.MaxTokens, 16)
	vary := func(d time.Duration) time.Duration {
		return time.Duration(float64(d) * max(0.2, 1+b.Jitter*rand.NormFloat64()))
	}
	w.Header().Set("Content-Type", "text/event-stream")

	next := arrived.Add(vary(b.Queue))
	wait.Until(r.Context(), next)
	scheduled := time.Now()
	s.change(func() { s.prefilling++ })
	next = next.Add(vary(b.Prefill + time.Duration(prompt)*b.PerPromptToken))
	wait.Until(r.Context(), next)
	prefilled := time.Now()
	s.change(func() {
		s.prefilling--
		s.decoding++
		s.promptTotal += prompt
	})
	step := vary(b.Step)
	for n := 1; n <= output && wait.Until(r.Context(), next); n++ {
		s.change(func() {
			s.outputTotal++
			next = next.Add(step + time.Duration(s.decoding)*b.PerRequest)
		})
		if n == output/2 {
			next = next.Add(b.Stall)
		}
		finish := "null"
		if n == output {
			finish = `"length"`
		}
		_, _ = fmt.Fprintf(w, tokenEvent, Model, finish, prompt, n)
		_ = http.NewResponseController(w).Flush()
	}
	s.change(func() { s.decoding-- })
	if b.Timings {
		_, _ = fmt.Fprintf(w, timingsEvent, Model, prompt, output,
			milliseconds(arrived, scheduled), milliseconds(scheduled, prefilled), milliseconds(prefilled, time.Now()))
	}
	_, _ = io.WriteString(w, "data: [DONE]\n\n")
}

func milliseconds(from, to time.Time) float64 { return 1e3 * to.Sub(from).Seconds() }

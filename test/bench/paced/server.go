//go:build linux

// Package paced is a server whose true token times are known. It streams at a set pace, and records what it did.
package paced

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	h "elanad/test/harness"
)

// Model is the name of the one model.
const Model = "m"

// Reply is what the server really did for one request.
type Reply struct {
	// Number counts the requests from 1, as they arrive.
	Number                     int
	PromptTokens, OutputTokens int
	// Arrived is when the request reached the kernel. TTFT and TTLT are seconds from then to a token's write.
	Arrived    time.Time
	TTFT, TTLT float64
}

// TPOT is the mean time between the reply's tokens.
func (r Reply) TPOT() float64 { return (r.TTLT - r.TTFT) / float64(r.OutputTokens-1) }

// Server answers OpenAI's chat requests as vLLM does.
type Server struct {
	// Prefill is the time to the first token, and Step that to each of the others.
	Prefill, Step time.Duration
	// Numbered makes each reply tell its Number, so that a client's record of it can be found. It stands as the
	// first word and as the count of cached tokens, since some clients save only text and some only counts.
	Numbered bool
	// OnRequest, if set, is called as each request arrives. It must not block.
	OnRequest func(Reply)

	URL string
	// Chunks counts the tokens that have been written.
	Chunks atomic.Int64

	requests atomic.Int64
	mu       sync.Mutex
	replies  []Reply
}

// Start serves on loopback until the test ends.
func (s *Server) Start(t *testing.T) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	h.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	raw, _ := listener.SyscallConn()
	h.Must(t, raw.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
	}))
	s.URL = "http://" + listener.Addr().String()
	go func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			go s.converse(conn)
		}
	}()
}

// Last returns up to n of the replies that ended last.
func (s *Server) Last(n int) []Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.replies[max(0, len(s.replies)-n):])
}

// Replies lists those of the given length, which leaves out those that calibrate a prompt.
func (s *Server) Replies(outputTokens int) []Reply {
	return slices.DeleteFunc(s.Last(math.MaxInt), func(r Reply) bool { return r.OutputTokens != outputTokens })
}

// Times lists the figures of those replies.
func (s *Server) Times(outputTokens int) (ttft, tpot, ttlt []float64) {
	for _, r := range s.Replies(outputTokens) {
		ttft = append(ttft, r.TTFT)
		tpot = append(tpot, r.TPOT())
		ttlt = append(ttlt, r.TTLT)
	}
	return ttft, tpot, ttlt
}

// arrival peeks at the kernel's stamp on the next request.
func arrival(conn *net.TCPConn) (at time.Time) {
	raw, _ := conn.SyscallConn()
	_ = raw.Read(func(fd uintptr) bool {
		control := make([]byte, 64)
		_, size, _, _, err := unix.Recvmsg(int(fd), make([]byte, 1), control, unix.MSG_PEEK)
		at = time.Now()
		if messages, _ := unix.ParseSocketControlMessage(control[:size]); len(messages) > 0 {
			at = time.Unix((*unix.Timespec)(unsafe.Pointer(&messages[0].Data[0])).Unix())
		}
		return err != unix.EAGAIN
	})
	return at
}

// chatRequest is what the server reads of one.
type chatRequest struct {
	MaxTokens           int `json:"max_tokens"`
	MaxCompletionTokens int `json:"max_completion_tokens"`
	StreamOptions       struct {
		ContinuousUsage bool `json:"continuous_usage_stats"`
	} `json:"stream_options"`
}

func (s *Server) converse(conn *net.TCPConn) {
	defer func() { _ = conn.Close() }()
	reader := bufio.NewReader(conn)
	for {
		arrived := arrival(conn)
		request, err := http.ReadRequest(reader)
		if err != nil {
			return
		}
		body, _ := io.ReadAll(request.Body)
		var asked chatRequest
		_ = json.Unmarshal(body, &asked) // a GET has no body
		tokens := cmp.Or(asked.MaxCompletionTokens, asked.MaxTokens)
		if tokens == 0 {
			writePage(conn, request.URL.Path)
			continue
		}
		number := int(s.requests.Add(1))
		reply := Reply{Number: number, PromptTokens: len(body) / 4, OutputTokens: tokens, Arrived: arrived}
		if s.OnRequest != nil {
			s.OnRequest(reply)
		}
		s.stream(conn, reply, asked.StreamOptions.ContinuousUsage)
	}
}

func writePage(conn net.Conn, path string) {
	status := http.StatusOK
	page := ""
	switch path {
	case "/v1/models":
		page = `{"data":[{"id":"` + Model + `","owned_by":"vllm"}]}`
	case "/health":
	default:
		status = http.StatusNotFound
	}
	_, _ = fmt.Fprintf(conn, "HTTP/1.1 %d -\r\nContent-Length: %d\r\n\r\n%s", status, len(page), page)
}

//go:build bench && linux

package bench

import (
	"bufio"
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

// reply is what the server really did. Its times are seconds from the request reaching the kernel to a token's write.
type reply struct {
	promptTokens, outputTokens int
	ttft, ttlt                 float64
}

func (r reply) tpot() float64 { return (r.ttlt - r.ttft) / float64(r.outputTokens-1) }

// server streams tokens at a set pace, and records what it really did.
type server struct {
	url           string
	prefill, step time.Duration
	chunks        atomic.Int64

	mu      sync.Mutex
	replies []reply
}

func serve(t *testing.T, prefill, step time.Duration) *server {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	h.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	raw, _ := listener.SyscallConn()
	h.Must(t, raw.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
	}))
	s := &server{url: "http://" + listener.Addr().String(), prefill: prefill, step: step}
	go func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			go s.converse(conn)
		}
	}()
	return s
}

// last returns up to n of the latest replies.
func (s *server) last(n int) []reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.replies[max(0, len(s.replies)-n):])
}

// times lists the figures of every reply of the given length, which leaves out those that calibrate a prompt.
func (s *server) times(outputTokens int) (ttft, tpot, ttlt []float64) {
	for _, r := range s.last(math.MaxInt) {
		if r.outputTokens == outputTokens {
			ttft = append(ttft, r.ttft)
			tpot = append(tpot, r.tpot())
			ttlt = append(ttlt, r.ttlt)
		}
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

func (s *server) converse(conn *net.TCPConn) {
	defer func() { _ = conn.Close() }()
	reader := bufio.NewReader(conn)
	for {
		arrived := arrival(conn)
		request, err := http.ReadRequest(reader)
		if err != nil {
			return
		}
		body, _ := io.ReadAll(request.Body)
		var asked struct {
			Tokens int `json:"max_tokens"`
		}
		_ = json.Unmarshal(body, &asked) // a GET has no body
		if asked.Tokens > 0 {
			s.generate(conn, arrived, len(body)/4, asked.Tokens)
			continue
		}
		status := http.StatusNotFound
		page := ""
		if request.URL.Path == "/v1/models" {
			status = http.StatusOK
			page = `{"data":[{"id":"m","owned_by":"vllm"}]}`
		}
		_, _ = fmt.Fprintf(conn, "HTTP/1.1 %d -\r\nContent-Length: %d\r\n\r\n%s", status, len(page), page)
	}
}

// chunkFormat has the size and the fields of vLLM's chunks.
const chunkFormat = `data: {"id":"chatcmpl-0123456789abcdef0123456789abcdef","object":"chat.completion.chunk",` +
	`"created":1798000000,"model":"m",` +
	`"choices":[{"index":0,"delta":{"content":" word"},"logprobs":null,"finish_reason":%s}],` +
	`"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}}` + "\n\n"

func (s *server) generate(conn net.Conn, arrived time.Time, prompt, tokens int) {
	_, _ = io.WriteString(conn,
		"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n")
	record := reply{promptTokens: prompt, outputTokens: tokens}
	for n := range tokens {
		finish := "null"
		if n == tokens-1 {
			finish = `"length"`
		}
		event := fmt.Sprintf(chunkFormat, finish, prompt, n+1, prompt+n+1)
		chunk := fmt.Appendf(nil, "%x\r\n%s\r\n", len(event), event)
		time.Sleep(time.Until(arrived.Add(s.prefill + time.Duration(n)*s.step)))
		record.ttlt = time.Since(arrived).Seconds()
		if n == 0 {
			record.ttft = record.ttlt
		}
		_, _ = conn.Write(chunk)
		s.chunks.Add(1)
	}
	s.mu.Lock()
	s.replies = append(s.replies, record)
	s.mu.Unlock()
	_, _ = io.WriteString(conn, "e\r\ndata: [DONE]\n\n\r\n0\r\n\r\n")
}

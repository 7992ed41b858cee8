//go:build linux

package paced

import (
	"fmt"
	"io"
	"net"
	"time"
)

// The events have the size and the fields of vLLM's.
const (
	eventOpening = `data: {"id":"chatcmpl-0123456789abcdef0123456789abcdef","object":"chat.completion.chunk",` +
		`"created":1798000000,"model":"` + Model + `",`
	tokenFormat = eventOpening +
		`"choices":[{"index":0,"delta":{"content":" %s"},"logprobs":null,"finish_reason":%s}]%s}` + "\n\n"
	closingFormat = eventOpening + `"choices":[]%s}` + "\n\ndata: [DONE]\n\n"
	usageFormat   = `,"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d%s}`
	cachedFormat  = `,"prompt_tokens_details":{"cached_tokens":%d}`
)

func (s *Server) stream(conn net.Conn, r Reply, continuousUsage bool) {
	_, _ = io.WriteString(conn,
		"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n")
	for n := range r.OutputTokens {
		chunk := httpChunk(s.tokenEvent(r, n, continuousUsage))
		time.Sleep(time.Until(r.Arrived.Add(s.Prefill + time.Duration(n)*s.Step)))
		r.TTLT = time.Since(r.Arrived).Seconds()
		if n == 0 {
			r.TTFT = r.TTLT
		}
		_, _ = conn.Write(chunk)
		s.Chunks.Add(1)
	}
	s.mu.Lock()
	s.replies = append(s.replies, r)
	s.mu.Unlock()
	_, _ = conn.Write(append(httpChunk(s.closingEvents(r)), httpChunk("")...))
}

func (s *Server) tokenEvent(r Reply, n int, continuousUsage bool) string {
	word := "word"
	if n == 0 && s.Numbered {
		word = fmt.Sprint(r.Number)
	}
	finish := "null"
	if n == r.OutputTokens-1 {
		finish = `"length"`
	}
	usage := ""
	if continuousUsage {
		usage = fmt.Sprintf(usageFormat, r.PromptTokens, n+1, r.PromptTokens+n+1, "")
	}
	return fmt.Sprintf(tokenFormat, word, finish, usage)
}

func (s *Server) closingEvents(r Reply) string {
	cached := ""
	if s.Numbered {
		cached = fmt.Sprintf(cachedFormat, r.Number)
	}
	usage := fmt.Sprintf(usageFormat, r.PromptTokens, r.OutputTokens, r.PromptTokens+r.OutputTokens, cached)
	return fmt.Sprintf(closingFormat, usage)
}

func httpChunk(text string) []byte { return fmt.Appendf(nil, "%x\r\n%s\r\n", len(text), text) }

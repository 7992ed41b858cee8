//go:build e2e

package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	h "elanad/test/harness"
)

// tap is a proxy that passes each byte on at once, and keeps the replies to requests for completions.
type tap struct {
	*httptest.Server
	mu      sync.Mutex
	replies []*tappedReply
}

// tappedReply is a body that keeps what is read from it, and when.
type tappedReply struct {
	io.ReadCloser
	body []byte
	// arrivals has a time for each line of the body.
	arrivals []time.Time
}

func (r *tappedReply) Read(buffer []byte) (int, error) {
	n, err := r.ReadCloser.Read(buffer)
	now := time.Now()
	r.body = append(r.body, buffer[:n]...)
	for range strings.Count(string(buffer[:n]), "\n") {
		r.arrivals = append(r.arrivals, now)
	}
	return n, err
}

func startTap(t *testing.T, server string) *tap {
	target, err := url.Parse(server)
	h.Must(t, err)
	p := &tap{}
	p.Server = httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(target) },
		FlushInterval:  -1,
		ModifyResponse: p.keep,
	})
	t.Cleanup(p.Close)
	return p
}

func (p *tap) keep(r *http.Response) error {
	if !strings.HasSuffix(r.Request.URL.Path, "/completions") {
		return nil
	}
	reply := &tappedReply{ReadCloser: r.Body}
	r.Body = reply
	p.mu.Lock()
	defer p.mu.Unlock()
	p.replies = append(p.replies, reply)
	return nil
}

// last closes the tap, so that every reply is whole, and returns the latest n. Warm-ups come before them.
func (p *tap) last(t *testing.T, n int) []*tappedReply {
	t.Helper()
	p.Close()
	if len(p.replies) < n {
		t.Fatalf("%d replies passed the tap; want %d", len(p.replies), n)
	}
	return p.replies[len(p.replies)-n:]
}

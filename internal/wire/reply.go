package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Reply is a server's answer. Reading it gives the body.
type Reply struct {
	Status  int
	Header  http.Header
	Secrets Secrets
	// Connect is the time that DNS, TCP, a proxy and TLS took; 0 on a reused connection.
	Connect time.Duration
	// Sent is when the request was written; zero if it never was.
	Sent time.Time

	client    *Client
	link      *link
	body      io.Reader
	release   func() bool
	keepAlive bool
	complete  bool
}

func (r *Reply) exchange(ctx context.Context, l *link, request *http.Request, message []byte, limits Request) error {
	r.link, r.release = l, context.AfterFunc(ctx, l.close)
	r.client.gatherer.open.Add(1)
	timeout := limits.Timeout
	if limits.FirstDeadline > 0 {
		timeout = min(timeout, limits.FirstDeadline)
	}
	_ = l.socket.SetDeadline(time.Now().Add(timeout))
	l.socket.awaitingSend = true
	// A failed write is left for the read to explain: a server may refuse a request before it has all of it.
	_, _ = l.stream.Write(message)
	r.Sent = l.socket.sent

	response, err := l.readHeaders(request) //nolint:bodyclose // Closing the link ends the body.
	if err != nil {
		return err
	}
	r.Status, r.Header, r.body = response.StatusCode, response.Header, response.Body
	r.keepAlive = r.keepAlive && !response.Close
	if len(response.TransferEncoding) > 0 {
		r.body = &dechunker{source: l.reader}
	}
	return nil
}

// Read returns body bytes that all had arrived by Arrived, without waiting for more.
func (r *Reply) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	r.complete = errors.Is(err, io.EOF)
	return n, err
}

// ReadAll returns the whole body, or as much as the limit allows and an error.
func (r *Reply) ReadAll(limit int64) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(body)) > limit {
		return body[:limit], fmt.Errorf("the reply is over the limit of %d KiB", limit>>10)
	}
	return body, err
}

// Arrived is when the last byte of the latest Read reached this host.
func (r *Reply) Arrived() time.Time { return r.link.socket.arrived }

// KernelStamped reports whether Arrived is the kernel's time, and not the time of the read.
func (r *Reply) KernelStamped() bool { return r.link.socket.byKernel }

// SetTimeout moves the end of the reply's time, counted from Sent.
func (r *Reply) SetTimeout(timeout time.Duration) {
	_ = r.link.socket.SetDeadline(r.Sent.Add(timeout))
}

// Close ends the exchange. Closing an unfinished reply makes the server stop generating.
func (r *Reply) Close() {
	if r.link == nil {
		return
	}
	if r.release() && r.keepAlive && r.complete && r.link.reader.Buffered() == 0 {
		r.client.putIdle(r.link)
	} else {
		r.link.close()
	}
	r.client.gatherer.open.Add(-1)
	r.link = nil
}

package probe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"

	"elanad/internal/llm"
	"elanad/internal/measure"
	"elanad/internal/wire"
)

const (
	maxRefusalBytes = 64 << 10
	maxFetchBytes   = 32 << 20 // TGI answers a long prompt's tokenization with an object for each token
)

// Failure is a request that did not succeed. Its text is safe to show.
type Failure struct {
	Outcome    measure.Outcome
	Text       string
	Status     int
	RetryAfter time.Duration
}

func (f *Failure) Error() string { return f.Text }

// call sends a request with the target's credentials. The reply is never nil, and the caller closes it.
// The error is a *Failure for any status but 2xx.
func (p *Prober) call(ctx context.Context, request wire.Request) (*wire.Reply, *Failure) {
	key, err := p.target.Key.Read()
	if err != nil {
		return &wire.Reply{}, &Failure{Outcome: measure.Auth, Text: err.Error()}
	}
	if key != "" {
		request.Header = p.target.Endpoint.KeyHeader(key, p.target.Key.Header)
	}
	request.Public = p.headers
	reply, err := p.client.Do(ctx, request)
	if err != nil {
		return reply, explain(err, reply, request.Timeout)
	}
	if reply.Status < http.StatusMultipleChoices {
		return reply, nil
	}
	reply.SetTimeout(min(request.Timeout, time.Since(reply.Sent)+time.Second))
	body, _ := reply.ReadAll(maxRefusalBytes) // the status says enough if the body does not come
	message := llm.ErrorMessage(body)
	if reply.Status < http.StatusBadRequest {
		message = "redirects are not followed"
		if location, err := url.Parse(reply.Header.Get("Location")); err == nil && location.Path != "" {
			message += "; it points to " + wire.RedactURL(location)
		}
	}
	return reply, &Failure{
		Outcome: outcomeOf(reply.Status), Status: reply.Status,
		Text:       strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", reply.Status, reply.Secrets.Clean(message)), ": "),
		RetryAfter: llm.RetryAfter(reply.Status, reply.Header, body, time.Now()),
	}
}

func outcomeOf(status int) measure.Outcome {
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return measure.Auth
	case status == http.StatusTooManyRequests:
		return measure.RateLimited
	case status >= http.StatusInternalServerError:
		return measure.ServerError
	default:
		return measure.Rejected
	}
}

// explain classifies an error from the wire.
func explain(err error, reply *wire.Reply, timeout time.Duration) *Failure {
	f := &Failure{Text: reply.Secrets.Clean(err.Error())}
	operation, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, wire.ErrCredentials):
		f.Outcome = measure.Auth
	case errors.Is(err, wire.ErrConnect):
		f.Outcome = measure.Connect
	case errors.Is(err, os.ErrDeadlineExceeded):
		f.Outcome, f.Text = measure.Timeout, fmt.Sprintf("no complete reply within %v", timeout)
	case errors.Is(err, wire.ErrNoReply) && operation != nil && operation.Op == "remote error":
		f.Outcome = measure.Connect // TLS 1.3 refuses a client's certificate only after the handshake
	case errors.Is(err, wire.ErrNoReply):
		f.Outcome, f.Text = measure.Truncated, "the server closed the connection without a reply"
	case errors.Is(err, io.EOF):
		f.Outcome, f.Text = measure.Truncated, "the reply ended with no finish reason"
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), operation != nil:
		f.Outcome, f.Text = measure.Truncated, "the connection dropped before the reply finished"
	default:
		f.Outcome = measure.BadStream
	}
	return f
}

// document is the whole reply to an untimed request.
type document struct {
	body    []byte
	header  http.Header
	secrets wire.Secrets
}

func (p *Prober) fetch(ctx context.Context, u *url.URL, body []byte, timeout time.Duration) (document, *Failure) {
	reply, failure := p.call(ctx, wire.Request{URL: u, Body: body, Timeout: timeout})
	defer reply.Close()
	doc := document{header: reply.Header, secrets: reply.Secrets}
	if failure != nil {
		return doc, failure
	}
	var err error
	if doc.body, err = reply.ReadAll(maxFetchBytes); err != nil {
		return doc, explain(err, reply, timeout)
	}
	return doc, nil
}

// asideTimeout bounds a request that only informs a probe, so that a hung server still gets the probe itself.
func (p *Prober) asideTimeout() time.Duration { return min(p.target.Timeout/2, 3*time.Second) }

package probe

import (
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

	"elanad/internal/measure"
	"elanad/internal/protocol"
	"elanad/internal/secret"
	"elanad/internal/wire"
)

// Failure is a request that did not succeed. Its text is safe to show.
type Failure struct {
	Outcome    measure.Outcome
	Text       string
	Status     int
	RetryAfter time.Duration
	// Exhausted says that this host had no descriptor or port left.
	Exhausted bool
}

func (f *Failure) Error() string { return f.Text }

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
		f.Exhausted = errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.EADDRNOTAVAIL)
	case errors.Is(err, os.ErrDeadlineExceeded):
		f.Outcome = measure.Timeout
		f.Text = fmt.Sprintf("no complete reply within %v", timeout)
	case errors.Is(err, wire.ErrNoReply) && operation != nil && operation.Op == "remote error":
		f.Outcome = measure.Connect // TLS 1.3 refuses a client's certificate only after the handshake
	case errors.Is(err, wire.ErrNoReply):
		f.Outcome = measure.Truncated
		f.Text = "the server closed the connection without a reply"
	case errors.Is(err, io.EOF):
		f.Outcome = measure.Truncated
		f.Text = "the reply ended with no finish reason"
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), operation != nil:
		f.Outcome = measure.Truncated
		f.Text = "the connection dropped before the reply finished"
	default:
		f.Outcome = measure.BadStream
	}
	return f
}

// refusal reads a reply whose status is not 2xx.
func refusal(reply *wire.Reply, timeout time.Duration) *Failure {
	reply.SetTimeout(min(timeout, time.Since(reply.Sent)+time.Second))
	body, _ := reply.ReadAll(maxRefusalBytes) // the status says enough if the body does not come
	message := protocol.ErrorMessage(body)
	if reply.Status < http.StatusBadRequest {
		message = "redirects are not followed"
		if location, err := url.Parse(reply.Header.Get("Location")); err == nil && location.Path != "" {
			message += "; it points to " + secret.RedactURL(location)
		}
	}
	return &Failure{
		Outcome:    outcomeOf(reply.Status),
		Status:     reply.Status,
		Text:       strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", reply.Status, reply.Secrets.Clean(message)), ": "),
		RetryAfter: protocol.RetryAfter(reply.Status, reply.Header, body, time.Now()),
	}
}

// mark makes the record that of a failure, which keeps no time but the first token's.
func (f *Failure) mark(r *measure.Record) {
	r.Outcome = f.Outcome
	r.Error = f.Text
	r.RetryAfter = f.RetryAfter
	r.Exhausted = f.Exhausted
	r.Latency = measure.Latency{TTFT: r.TTFT}
}

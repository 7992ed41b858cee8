package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	kubeletTimeout  = 2 * time.Second
	maxKubeletBytes = 16 << 20
	// frameBytes is what gRPC puts before a message: a flag for compression, and the length.
	frameBytes = 5
)

// listPodResources makes the one gRPC call that elanad needs. The gRPC library would cost every daemon a megabyte.
func listPodResources(ctx context.Context, socket string) (message, error) {
	transport := &http.Transport{
		Protocols:         new(http.Protocols),
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}
	transport.Protocols.SetUnencryptedHTTP2(true)

	const method = "http://localhost/v1.PodResourcesLister/List"
	emptyMessage := make([]byte, frameBytes)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, method, bytes.NewReader(emptyMessage))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/grpc")
	request.Header.Set("TE", "trailers")
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reply.Body.Close() }()
	return messageIn(reply)
}

func messageIn(reply *http.Response) (message, error) {
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxKubeletBytes+1))
	// A call that fails at once has its trailers among the headers.
	trailer := func(name string) string { return cmp.Or(reply.Trailer.Get(name), reply.Header.Get(name)) }
	switch {
	case err != nil:
		return nil, err
	case len(body) > maxKubeletBytes:
		return nil, fmt.Errorf("its reply is over the limit of %d MiB", maxKubeletBytes>>20)
	case trailer("Grpc-Status") != "0":
		return nil, fmt.Errorf("gRPC status %q: %q", trailer("Grpc-Status"), trailer("Grpc-Message"))
	case len(body) < frameBytes || body[0] != 0 || int(binary.BigEndian.Uint32(body[1:])) != len(body)-frameBytes:
		return nil, errors.New("its reply is not one plain gRPC message")
	}
	return body[frameBytes:], nil
}

// message is a message of Protocol Buffers, as it was sent.
type message []byte

// all gives each value of a field that holds messages or strings.
func (m message) all(field protowire.Number) (values []message) {
	for len(m) > 0 {
		number, kind, size := protowire.ConsumeField(m)
		if size < 0 {
			return nil
		}
		if number == field && kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(m)
			value, _ := protowire.ConsumeBytes(m[tag:])
			values = append(values, value)
		}
		m = m[size:]
	}
	return values
}

func (m message) text(field protowire.Number) (last string) {
	for _, value := range m.all(field) {
		last = string(value)
	}
	return last
}

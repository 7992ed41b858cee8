package wire

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	xproxy "golang.org/x/net/proxy"
)

var errProxyScheme = errors.New("the proxy must be an http://, https://, socks5:// or socks5h:// URL")

// CheckProxy fails on a kind of proxy that cannot be used. Nil is no proxy.
func CheckProxy(proxy *url.URL) error {
	if proxy == nil || proxy.Scheme == "http" || proxy.Scheme == "https" || isSOCKS(proxy) {
		return nil
	}
	return errProxyScheme
}

func isSOCKS(proxy *url.URL) bool { return proxy.Scheme == "socks5" || proxy.Scheme == "socks5h" }

// established hands the library the connection to the proxy, so that it stays one that stamps arrivals.
type established struct{ net.Conn }

func (e established) Dial(_, _ string) (net.Conn, error) { return e.Conn, nil }

func tunnelBySOCKS(l *link, target, proxy *url.URL) error {
	dialer, err := xproxy.FromURL(proxy, established{l.stream})
	if err == nil {
		_, err = dialer.Dial("tcp", address(target))
	}
	return err
}

func (c *Client) tunnel(l *link, target, proxy *url.URL) error {
	connect := &http.Request{
		Method: http.MethodConnect, URL: &url.URL{Opaque: address(target)}, Host: address(target),
		Header: c.proxyHeaders(proxy),
	}
	if err := connect.Write(l.stream); err != nil {
		return err
	}
	response, err := l.readHeaders(connect) //nolint:bodyclose // What follows is the tunnel, not a body.
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("CONNECT was answered with status %d", response.StatusCode)
	}
	return nil
}

func (c *Client) proxyHeaders(proxy *url.URL) http.Header {
	headers := c.config.GetProxyConnectHeader()
	if headers == nil {
		headers = http.Header{}
	}
	if proxy.User != nil {
		headers.Set("Proxy-Authorization", basicAuth(proxy.User))
	}
	return headers
}

package wire

import (
	"errors"
	"fmt"
	"net/http"

	promconfig "github.com/prometheus/common/config"
	"golang.org/x/oauth2"
)

// credentials borrows Prometheus's round trippers for the headers that they add. Their chain ends
// in a mirror instead of a transport, since Prometheus's own transport hides the connection.
type credentials struct {
	chain http.RoundTripper
	// fetching holds a place while an OAuth2 token may be on its way; nil without OAuth2.
	fetching chan struct{}
}

type mirror struct{}

func (mirror) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{Request: r, Body: http.NoBody}, nil
}

func secretFrom(inline promconfig.Secret, file string) promconfig.SecretReader {
	if file != "" {
		return promconfig.NewFileSecret(file)
	}
	return promconfig.NewInlineSecret(string(inline))
}

func newCredentials(config *promconfig.HTTPClientConfig) *credentials {
	c := &credentials{chain: mirror{}}
	if auth := config.Authorization; auth != nil {
		token := secretFrom(auth.Credentials, auth.CredentialsFile)
		c.chain = promconfig.NewAuthorizationCredentialsRoundTripper(auth.Type, token, c.chain)
	}
	if basic := config.BasicAuth; basic != nil {
		user := secretFrom(promconfig.Secret(basic.Username), basic.UsernameFile)
		c.chain = promconfig.NewBasicAuthRoundTripper(user, secretFrom(basic.Password, basic.PasswordFile), c.chain)
	}
	if oauth := config.OAuth2; oauth != nil {
		proof := secretFrom(oauth.ClientSecret, oauth.ClientSecretFile)
		if oauth.ClientCertificateKey != "" || oauth.ClientCertificateKeyFile != "" {
			proof = secretFrom(oauth.ClientCertificateKey, oauth.ClientCertificateKeyFile)
		}
		c.chain = promconfig.NewOAuth2RoundTripper(proof, oauth, c.chain)
		c.fetching = make(chan struct{}, 1)
	}
	if config.HTTPHeaders != nil {
		c.chain = promconfig.NewHeadersRoundTripper(config.HTTPHeaders, c.chain)
	}
	return c
}

// apply returns the request's headers with the credentials added.
func (c *credentials) apply(r *http.Request) (http.Header, error) {
	if c.fetching == nil {
		return c.decorate(r)
	}
	// The token request obeys no context, so it is left behind if need be, but only one at a time.
	errSlow := errors.New("the OAuth2 token server did not answer in time")
	select {
	case c.fetching <- struct{}{}:
	case <-r.Context().Done():
		return nil, errSlow
	}
	var header http.Header
	done := make(chan error, 1)
	own := r.Clone(r.Context())
	go func() {
		var err error
		header, err = c.decorate(own)
		<-c.fetching
		done <- err
	}()
	select {
	case err := <-done:
		return header, err
	case <-r.Context().Done():
		return nil, errSlow
	}
}

func (c *credentials) decorate(r *http.Request) (http.Header, error) {
	mirrored, err := c.chain.RoundTrip(r)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The token server's text may repeat the client secret.
		return nil, fmt.Errorf("the OAuth2 token server answered with status %d", refusal.Response.StatusCode)
	}
	if err != nil {
		return nil, err
	}
	return mirrored.Request.Header, mirrored.Body.Close()
}

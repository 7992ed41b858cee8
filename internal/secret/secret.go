// Package secret keeps credentials out of all that is shown.
package secret

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/go-faster/jx"
)

// Hidden stands in for a secret.
const Hidden = "<secret>"

const (
	// fragment is the shortest part of a secret that is hidden: servers echo keys cut or partly masked.
	fragment = 8
	// maxShown is the longest text from a server that is passed on, in characters.
	maxShown = 300
	// maxExamined leaves room for a long secret that starts inside the shown part.
	maxExamined = 16 << 10
)

// publicParameters are the query parameters whose values are known to be no secret.
var publicParameters = []string{"api-version", "alt", "model"}

// Set is everything confidential that one request carried.
type Set []string

// Add takes one secret, also in the form that it has in a URL.
func (s *Set) Add(value string) {
	if value != "" {
		*s = append(*s, value)
		if escaped := url.QueryEscape(value); escaped != value {
			*s = append(*s, escaped)
		}
	}
}

// AddHeaders takes the value of each header, and of an authorization the credentials alone.
func (s *Set) AddHeaders(headers http.Header) {
	for name, values := range headers {
		for _, value := range values {
			scheme, token, found := strings.Cut(value, " ")
			if !found || !strings.HasSuffix(name, "Authorization") {
				s.Add(value)
				continue
			}
			s.Add(token)
			if pair, err := base64.StdEncoding.DecodeString(token); scheme == "Basic" && err == nil {
				_, password, _ := strings.Cut(string(pair), ":")
				s.Add(password)
			}
		}
	}
}

// AddURL takes the credentials and the private query values.
func (s *Set) AddURL(u *url.URL) {
	if password, set := u.User.Password(); set {
		s.Add(password)
	} else {
		s.Add(u.User.Username())
	}
	for name, values := range u.Query() {
		switch {
		case slices.Contains(publicParameters, name):
		case values[0] == "" && len(name) >= fragment: // a bare token, and not a switch such as "debug"
			s.Add(name)
		default:
			s.Add(strings.Join(values, " "))
		}
	}
}

// Clean makes text from a server fit to show: without secrets, on one line, printable and short.
func (s Set) Clean(text string) string {
	text = text[:min(len(text), maxExamined)]
	hide := make([]bool, len(text))
	for _, secret := range s {
		size := min(fragment, len(secret))
		for at := 0; at+size <= len(text); at++ {
			if strings.Contains(secret, text[at:at+size]) {
				for i := range size {
					hide[at+i] = true
				}
			}
		}
	}
	var shown strings.Builder
	for i := range len(text) {
		switch {
		case !hide[i]:
			shown.WriteByte(text[i])
		case i == 0 || !hide[i-1]:
			shown.WriteString(Hidden)
		}
	}
	separates := func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }
	words := strings.FieldsFunc(strings.ToValidUTF8(shown.String(), "?"), separates)
	line := []rune(strings.Join(words, " "))
	if len(line) > maxShown {
		return string(line[:maxShown]) + "..."
	}
	return string(line)
}

// CleanName is Clean for a name, which only a whole secret of some length may change:
// a header whose value is "1" must not garble every model's name.
func (s Set) CleanName(name string) string {
	var whole Set
	for _, secret := range s {
		if len(secret) >= fragment && strings.Contains(name, secret) {
			whole = append(whole, secret)
		}
	}
	return whole.Clean(name)
}

// RedactURL writes a URL without its credentials and private query values.
func RedactURL(u *url.URL) string {
	bare := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
	var query []string
	for name, values := range u.Query() {
		switch {
		case slices.Contains(publicParameters, name):
			query = append(query, name+"="+url.QueryEscape(values[0]))
		case values[0] == "": // a bare token
			query = append(query, Hidden)
		default:
			query = append(query, url.QueryEscape(name)+"="+Hidden)
		}
	}
	slices.Sort(query)
	bare.RawQuery = strings.Join(query, "&")
	if u.User != nil {
		return strings.Replace(bare.String(), "://", "://"+Hidden+"@", 1)
	}
	return bare.String()
}

// secretKey is a name under which even a short text is confidential.
var secretKey = regexp.MustCompile(`(?i)key|token|secret|passw|auth|credential`)

// AddJSON takes the texts of a document. A short one counts only under a telling key:
// to hide "low" or "auto" would garble every message.
func (s *Set) AddJSON(document []byte) { s.addValue(jx.DecodeBytes(document), "") }

func (s *Set) addValue(d *jx.Decoder, key string) {
	switch d.Next() {
	case jx.Object:
		_ = d.Obj(func(d *jx.Decoder, key string) error {
			s.addValue(d, key)
			return nil
		})
	case jx.Array:
		_ = d.Arr(func(d *jx.Decoder) error {
			s.addValue(d, key)
			return nil
		})
	case jx.String:
		if text, _ := d.Str(); len(text) >= fragment || secretKey.MatchString(key) {
			s.Add(text)
		}
	default:
		_ = d.Skip()
	}
}

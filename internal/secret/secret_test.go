package secret

import (
	"net/url"
	"strings"
	"testing"
)

func TestAURLsBareTokenIsASecret(t *testing.T) {
	var secrets Set
	u := &url.URL{Scheme: "http", Host: "h", RawQuery: "0123456789abcdef&model=m"}
	secrets.AddURL(u)
	if got := secrets.Clean("no route for " + u.String()); got != "no route for http://h?<secret>&model=m" {
		t.Error(got)
	}
}

func TestClean(t *testing.T) {
	secrets := Set{"sk-proj-0123456789abcdef"}
	for text, want := range map[string]string{
		"bad key sk-proj-0123456789abcdef.": "bad key <secret>.", "sk-proj-01******cdef": "<secret>******cdef",
		"a\x1b[2J\r\nb\xff\u202e":                       "a [2J b?",
		strings.Repeat("é", 295) + secrets[0] + " tail": strings.Repeat("é", 295) + "<secr...",
	} {
		if got := secrets.Clean(text); got != want {
			t.Errorf("%q, want %q", got, want)
		}
	}
}

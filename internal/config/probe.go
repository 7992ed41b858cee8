package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	promconfig "github.com/prometheus/common/config"
	"golang.org/x/net/http/httpguts"

	"elanad/internal/kube"
	"elanad/internal/llm"
	"elanad/internal/measure"
	"elanad/internal/power"
	"elanad/internal/probe"
)

// The defaults.
const (
	DefaultInterval     = 30 * time.Second
	DefaultPromptTokens = 256
	DefaultOutputTokens = 64
)

// shortestInterval keeps a slip of the unit from turning a probe into a flood.
const shortestInterval = 10 * time.Millisecond

// Probe is a validated Spec.
type Probe struct {
	// Spec has every default filled in.
	Spec   Spec
	Target probe.Target
	SLO    measure.SLO
	// Pods is set where the servers are discovered. The target's host then stands for each pod's address.
	Pods *kube.Query
}

// Interval is the time from one probe's start to the next.
func (p *Probe) Interval() time.Duration { return time.Duration(p.Spec.Interval) }

// keyError is a mistake in one key of a probe.
type keyError struct {
	key   string
	cause error
}

func (e *keyError) Error() string { return e.key + ": " + e.cause.Error() }

func mistake(key, format string, args ...any) error {
	return &keyError{key, fmt.Errorf(format, args...)}
}

// Build validates a spec that came from flags, and words any error in their terms.
func (s Spec) Build() (Probe, error) {
	p, err := s.build(".", promptFiles{})
	if wrong, ok := errors.AsType[*keyError](err); ok {
		return p, fmt.Errorf("--%s: %w", strings.ReplaceAll(wrong.key, "_", "-"), wrong.cause)
	}
	return p, err
}

func (s Spec) build(dir string, files promptFiles) (Probe, error) {
	for _, path := range []*string{&s.APIKeyFile, &s.PromptFile, &s.GPUsFile} {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(dir, *path)
		}
	}
	p := Probe{Spec: s}
	for _, step := range []func() error{
		p.setServer, p.setNames, p.setTimes, p.setGPUs, p.setObjectives,
		func() error { return p.setCredentials(dir) },
		func() error { return p.setWorkload(files) },
		p.checkBudget,
	} {
		if err := step(); err != nil {
			return p, err
		}
	}
	return p, nil
}

func oneOf[T ~string](key, typed string, valid ...T) (T, error) {
	if typed == "" || slices.Contains(valid, T(typed)) {
		return T(typed), nil
	}
	names := make([]string, len(valid))
	for i, name := range valid {
		names[i] = string(name)
	}
	return "", mistake(key, "%q is not one of %s; did you mean %q?", typed, strings.Join(names, ", "), nearest(typed, names))
}

func (p *Probe) setServer() (err error) {
	s, t := &p.Spec, &p.Target
	api, err := oneOf("api", s.API, llm.APIs...)
	if err != nil {
		return err
	}
	address, key := s.URL, "url"
	switch {
	case s.URL != "" && s.Kubernetes != nil:
		return mistake(key, "set either url or kubernetes, not both")
	case s.Kubernetes != nil:
		key = "kubernetes"
		if address, err = p.setPods(); err != nil {
			return err
		}
	case s.URL == "":
		return mistake(key, "it is missing; give the server's, such as http://127.0.0.1:8000")
	}
	if t.Endpoint, err = llm.ParseEndpoint(address, api); err != nil {
		return &keyError{key, err}
	}
	s.API = string(t.Endpoint.API)
	if s.Server != "auto" {
		if t.Server, err = oneOf("server", s.Server, append(slices.Clone(llm.Servers), "auto")...); err != nil {
			return err
		}
	}
	if t.NoMetrics = s.MetricsURL == "none"; t.NoMetrics || s.MetricsURL == "" {
		return nil
	}
	if s.Kubernetes != nil {
		return mistake("metrics_url", "discovered pods are asked for their own metrics, so it can only be none")
	}
	if t.MetricsURL, err = url.Parse(s.MetricsURL); err != nil || !strings.HasPrefix(t.MetricsURL.Scheme, "http") || t.MetricsURL.Host == "" {
		return mistake("metrics_url", "it must be none, or a URL such as http://host:8000/metrics")
	}
	return nil
}

var namespaceName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)

// setPods returns the URL that every pod is probed at, with a stand-in for its address.
func (p *Probe) setPods() (string, error) {
	const key = "kubernetes"
	k := *p.Spec.Kubernetes
	p.Spec.Kubernetes = &k
	node, errNode := oneOf(key, k.Node, "local", "all")
	scheme, errScheme := oneOf(key, k.Scheme, "http", "https")
	k.Node, k.Scheme = cmp.Or(node, "local"), cmp.Or(scheme, "http")
	switch {
	case errNode != nil || errScheme != nil:
		return "", cmp.Or(errNode, errScheme)
	case strings.TrimSpace(k.Selector) == "":
		return "", mistake(key, "it needs a selector, such as app=vllm")
	case k.Port < 1 || k.Port > 65535:
		return "", mistake(key, "it needs a port from 1 to 65535")
	}
	for _, namespace := range k.Namespaces {
		if !namespaceName.MatchString(namespace) {
			return "", mistake(key, "%q is not the name of a namespace", namespace)
		}
	}
	p.Pods = &kube.Query{Namespaces: k.Namespaces, Selector: k.Selector, LocalOnly: k.Node == "local"}
	if err := p.Pods.Validate(); err != nil {
		return "", &keyError{key, err}
	}
	return fmt.Sprintf("%s://pod:%d/%s", k.Scheme, k.Port, strings.TrimPrefix(k.Path, "/")), nil
}

func (p *Probe) setNames() error {
	const longest = 253
	p.Spec.Name = cmp.Or(p.Spec.Name, p.Target.Endpoint.Base().Host)
	p.Target.Name, p.Target.Model = p.Spec.Name, p.Spec.Model
	for _, field := range [][2]string{{"name", p.Spec.Name}, {"model", p.Spec.Model}} {
		if len(field[1]) > longest || strings.ContainsFunc(field[1], func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }) {
			return mistake(field[0], "it must be printable text of at most %d bytes", longest)
		}
	}
	return nil
}

func (p *Probe) setTimes() error {
	s := &p.Spec
	s.Interval = cmp.Or(s.Interval, Duration(DefaultInterval))
	s.Timeout = cmp.Or(s.Timeout, s.Interval)
	p.Target.Timeout, p.Target.FirstTokenTimeout = time.Duration(s.Timeout), time.Duration(s.FirstTokenTimeout)
	switch {
	case p.Interval() < shortestInterval:
		return mistake("interval", "%v is under the least, %v", p.Interval(), shortestInterval)
	case s.Timeout > s.Interval:
		return mistake("timeout", "%v is longer than the interval, %v, so probes would pile up", p.Target.Timeout, p.Interval())
	case s.FirstTokenTimeout > s.Timeout:
		return mistake("first_token_timeout", "%v is longer than the timeout, %v", p.Target.FirstTokenTimeout, p.Target.Timeout)
	}
	return nil
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (p *Probe) setCredentials(dir string) error {
	s, t := &p.Spec, &p.Target
	t.Key = probe.Key{File: s.APIKeyFile, Env: s.APIKeyEnv, Header: s.APIKeyHeader}
	switch {
	case s.APIKeyFile != "" && s.APIKeyEnv != "":
		return mistake("api_key_env", "set either a file or a variable for the key, not both")
	case s.APIKeyEnv != "" && !variableName.MatchString(s.APIKeyEnv):
		return mistake("api_key_env", "it must be the name of an environment variable, not the key or $NAME")
	case s.APIKeyHeader != "" && !httpguts.ValidHeaderFieldName(s.APIKeyHeader):
		return mistake("api_key_header", "it must be the name of a header")
	case s.HTTPClient == nil:
		return nil
	}
	s.HTTPClient.SetDirectory(dir)
	t.HTTP = *s.HTTPClient
	authorizes := t.HTTP.Authorization != nil || t.HTTP.BasicAuth != nil || t.HTTP.OAuth2 != nil
	if authorizes && s.APIKeyFile+s.APIKeyEnv != "" && t.Endpoint.KeyHeader("", s.APIKeyHeader)["Authorization"] != nil {
		return mistake("http_client", "it sets the Authorization header, and so does the API key: drop one, or set api_key_header")
	}
	if _, err := promconfig.NewTLSConfig(&t.HTTP.TLSConfig); err != nil {
		return &keyError{"http_client", err}
	}
	return nil
}

func (p *Probe) setWorkload(files promptFiles) (err error) {
	s, t := &p.Spec, &p.Target
	if s.PromptFile == "" {
		s.PromptTokens = cmp.Or(s.PromptTokens, Tokens(probe.Exactly(DefaultPromptTokens)))
	} else if s.PromptTokens != (Tokens{}) {
		return mistake("prompt_tokens", "prompts from a file are sent as they are, so their length cannot be set")
	} else if t.Prompts, err = files.load(s.PromptFile); err != nil {
		return &keyError{"prompt_file", err}
	}
	s.OutputTokens = cmp.Or(s.OutputTokens, Tokens(probe.Exactly(DefaultOutputTokens)))
	if least := t.Endpoint.API.MinOutputTokens(); s.OutputTokens.Min < least {
		return mistake("output_tokens", "the %s API takes at least %d", t.Endpoint.API, least)
	}
	if s.PrefixCache, err = oneOf("prefix_cache", cmp.Or(s.PrefixCache, "miss"), "miss", "hit"); err != nil {
		return err
	}
	t.PromptTokens, t.OutputTokens = probe.Range(s.PromptTokens), probe.Range(s.OutputTokens)
	t.CacheHit, t.ExtraBody = s.PrefixCache == "hit", []byte(s.ExtraBody)
	if t.CacheHit && t.PromptTokens.Min != t.PromptTokens.Max {
		return mistake("prefix_cache", "hit repeats one prompt, so prompt_tokens cannot be a range")
	}
	return nil
}

func (p *Probe) setGPUs() (err error) {
	s, t := &p.Spec, &p.Target
	if t.Method, err = oneOf("energy_method", cmp.Or(s.EnergyMethod, string(power.Phase)), power.Phase, power.Recipe); err != nil {
		return err
	}
	s.EnergyMethod = string(t.Method)
	if s.GPUsFile != "" {
		if t.GPUs = (probe.GPUChoice{Mode: probe.NamedGPUs, File: s.GPUsFile}); s.GPUs != nil {
			return mistake("gpus_file", "set either gpus or a file of them, not both")
		}
		return nil
	}
	if s.GPUs == nil {
		s.GPUs = GPUs{string(probe.AutoGPUs)}
	}
	t.GPUs = probe.GPUChoice{Mode: probe.NamedGPUs, IDs: s.GPUs}
	for _, id := range s.GPUs {
		switch mode := probe.GPUMode(strings.ToLower(id)); {
		case mode != probe.AutoGPUs && mode != probe.AllGPUs && mode != probe.NoGPUs:
			if !gpuName.MatchString(id) {
				return mistake("gpus", "%q is not auto, all, none, a UUID or an index; \"elanad doctor\" lists the GPUs", id)
			}
		case len(s.GPUs) > 1:
			return mistake("gpus", "%s cannot be one item of a list", id)
		default:
			t.GPUs = probe.GPUChoice{Mode: mode}
		}
	}
	return nil
}

var gpuName = regexp.MustCompile(`(?i)^(\d+|rapl|(nvidia|card)\d+\S*|(GPU|MIG|amdgpu|jetson)-\S+)$`)

func (p *Probe) setObjectives() error {
	s := &p.Spec
	s.SLO.Objective = cmp.Or(s.SLO.Objective, measure.DefaultObjective)
	p.SLO = measure.SLO{Objective: float64(s.SLO.Objective), TTFT: s.SLO.TTFT.Seconds(), TPOT: s.SLO.TPOT.Seconds(), TTLT: s.SLO.TTLT.Seconds()}
	switch {
	case p.SLO.Objective >= 1:
		return mistake("slo", "the objective must be under 100%%, or there is no budget to burn")
	case !(s.Reference.TokenJoules >= 0):
		return mistake("reference", "token_joules cannot be negative")
	case s.Price != nil && !(s.Price.Input >= 0 && s.Price.Output >= 0):
		return mistake("price", "it cannot be negative")
	}
	return nil
}

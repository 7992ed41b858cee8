package config

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"elanad/internal/secret"

	"go.yaml.in/yaml/v3"
)

// plainKeys are the keys inside http_client whose values are known to be no secret.
var plainKeys = []string{
	"type", "server_name", "insecure_skip_verify", "min_version", "max_version", "no_proxy", "proxy_from_environment",
	"scopes", "grant_type",
}

// Redacted writes the probes as YAML, with their defaults filled in and without any secret.
func Redacted(probes []Probe) ([]byte, error) {
	specs := make([]Spec, len(probes))
	for i, p := range probes {
		s := p.Spec
		if s.URL != "" {
			s.URL = secret.RedactURL(p.Target.Endpoint.Base())
		}
		s.URLs = nil
		for _, replica := range p.replicas {
			s.URLs = append(s.URLs, secret.RedactURL(replica.Base()))
		}
		if p.Target.MetricsURL != nil {
			s.MetricsURL = secret.RedactURL(p.Target.MetricsURL)
		}
		if _, err := p.Target.Key.Read(); err != nil { // what names no key may be the key itself
			for _, field := range []*string{&s.APIKeyFile, &s.APIKeyEnv} {
				if *field != "" {
					*field = secret.Hidden
				}
			}
		}
		specs[i] = s
	}
	var list yaml.Node
	if err := list.Encode(specs); err != nil {
		return nil, err
	}
	for _, spec := range list.Content {
		if client := child(spec, "http_client"); client != nil {
			hideValues(client, "")
		}
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(map[string]*yaml.Node{"probes": &list})
	return []byte(text.String()), err
}

func hideValues(node *yaml.Node, key string) {
	switch {
	case slices.Contains(plainKeys, key) || strings.HasSuffix(key, "_file"):
	case node.Kind == yaml.MappingNode:
		var kept []*yaml.Node
		for name, value := range pairs(node) {
			if name.Value != "follow_redirects" && name.Value != "enable_http2" { // neither is ever done
				hideValues(value, name.Value)
				kept = append(kept, name, value)
			}
		}
		node.Content = kept
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			hideValues(item, key)
		}
	case node.Value != "":
		if u, err := url.Parse(node.Value); err == nil && strings.HasSuffix(key, "_url") {
			node.SetString(secret.RedactURL(u))
		} else {
			node.SetString(secret.Hidden)
		}
	}
}

// MarshalYAML shows the keys, and the values that are not text: a gateway may take its key in the body.
func (o JSONObject) MarshalYAML() (any, error) {
	var tree yaml.Node
	compact, err := json.Marshal(json.RawMessage(o))
	if err == nil {
		err = yaml.Unmarshal(compact, &tree)
	}
	if err != nil {
		return nil, err
	}
	hideText(tree.Content[0])
	return tree.Content[0], nil
}

func hideText(node *yaml.Node) {
	for i, item := range node.Content {
		if item.Tag == "!!str" && (node.Kind != yaml.MappingNode || i%2 == 1) {
			item.SetString(secret.Hidden)
		}
		hideText(item)
	}
}

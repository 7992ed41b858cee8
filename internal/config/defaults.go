package config

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// rivals are keys that exclude each other: a probe that sets one does not inherit the other.
var rivals = [][]string{
	{"url", "urls", "kubernetes"},
	{"model", "models"},
	{"api_key_file", "api_key_env"},
	{"gpus", "gpus_file"},
	{"prompt_tokens", "prompt_file", "prompt"},
}

// withDefaults lays a probe over the defaults, key by key, down through mappings.
// An http_client is replaced whole, since two ways of authenticating must not mix.
func withDefaults(own, defaults *yaml.Node) *yaml.Node {
	if defaults == nil || own.Kind != yaml.MappingNode || defaults.Kind != yaml.MappingNode {
		return own
	}
	merged := &yaml.Node{Kind: yaml.MappingNode, Tag: own.Tag, Line: own.Line}
	for key, value := range pairs(own) {
		if key.Value != "http_client" {
			value = withDefaults(value, child(defaults, key.Value))
		}
		merged.Content = append(merged.Content, key, value)
	}
	isSet := func(name string) bool { return child(own, name) != nil }
	for key, value := range pairs(defaults) {
		if !isSet(key.Value) && !slices.ContainsFunc(rivals, func(names []string) bool {
			return slices.Contains(names, key.Value) && slices.ContainsFunc(names, isSet)
		}) {
			merged.Content = append(merged.Content, key, value)
		}
	}
	return merged
}

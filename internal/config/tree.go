package config

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

const (
	// maxNodes and maxDepth bound a file after its aliases are expanded.
	maxNodes = 500_000
	maxDepth = 64
)

func errorAt(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", node.Line, fmt.Errorf(format, args...))
}

// expander copies a tree with its aliases and merge keys resolved.
type expander struct{ nodes int }

func (e *expander) expand(node *yaml.Node, depth int) (*yaml.Node, error) {
	e.nodes++
	if e.nodes > maxNodes || depth > maxDepth {
		return nil, errorAt(node, "the file, with its aliases expanded, is over the limit of %d values or %d levels",
			maxNodes, maxDepth)
	}
	if node.Kind == yaml.AliasNode {
		return e.expand(node.Alias, depth+1)
	}
	plain := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value, Line: node.Line}
	for _, child := range node.Content {
		copied, err := e.expand(child, depth+1)
		if err != nil {
			return nil, err
		}
		plain.Content = append(plain.Content, copied)
	}
	if plain.Kind != yaml.MappingNode {
		return plain, nil
	}
	return plain, applyMergeKeys(plain)
}

func applyMergeKeys(mapping *yaml.Node) error {
	var own, sources []*yaml.Node
	lines := map[string]int{}
	for key, value := range pairs(mapping) {
		switch first, twice := lines[key.Value]; {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		case key.Tag == "!!merge":
			sources = append(sources, value)
		case twice:
			return errorAt(key, "%q is already set on line %d", key.Value, first)
		default:
			own = append(own, key, value)
			lines[key.Value] = key.Line
		}
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			return errorAt(source, "only a mapping can be merged with <<")
		}
		for key, value := range pairs(source) {
			if _, set := lines[key.Value]; !set {
				own = append(own, key, value)
				lines[key.Value] = key.Line
			}
		}
	}
	mapping.Content = own
	return nil
}

func pairs(mapping *yaml.Node) func(yield func(key, value *yaml.Node) bool) {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; mapping != nil && mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
			if !yield(mapping.Content[i], mapping.Content[i+1]) {
				return
			}
		}
	}
}

func child(mapping *yaml.Node, name string) *yaml.Node {
	for key, value := range pairs(mapping) {
		if key.Value == name {
			return value
		}
	}
	return nil
}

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

// check walks the tree beside the type that it is to fill, so that every mistake gets its line.
// The YAML library's strict mode knows no nearest name, and gives no line for a value's own errors.
func check(node *yaml.Node, kind reflect.Type, name string) error {
	for kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	value := reflect.New(kind).Interface()
	_, ownYAML := value.(yaml.Unmarshaler)
	_, ownText := value.(encoding.TextUnmarshaler)
	fields, rest := fieldsOf(kind)
	switch {
	case node.Tag == "!!null":
		return nil
	case ownYAML || ownText || len(fields) == 0 && rest == nil && kind.Kind() != reflect.Slice:
		if !ownYAML && node.Kind != yaml.ScalarNode {
			return errorAt(node, "%s must be a single value", name)
		}
	case kind.Kind() == reflect.Slice:
		return checkList(node, kind.Elem(), name)
	default:
		if err := checkMapping(node, fields, rest, name); err != nil {
			return err
		}
		if kind.PkgPath() == reflect.TypeFor[Spec]().PkgPath() {
			return nil // only other packages' types have checks of their own
		}
	}
	if err := node.Decode(value); err != nil {
		return errorAt(node, "%s: %s", name, wordDecodeError(err, kind))
	}
	return nil
}

func checkList(node *yaml.Node, item reflect.Type, name string) error {
	if node.Kind != yaml.SequenceNode {
		return errorAt(node, "%s must be a list", name)
	}
	var problems []error
	for _, each := range node.Content {
		problems = append(problems, check(each, item, "an item of "+name))
	}
	return errors.Join(problems...)
}

func checkMapping(node *yaml.Node, fields map[string]reflect.Type, rest reflect.Type, name string) error {
	if node.Kind != yaml.MappingNode {
		return errorAt(node, "%s must be a mapping of keys to values", name)
	}
	var problems []error
	for key, value := range pairs(node) {
		switch kind, known := fields[key.Value]; {
		case known && strings.HasSuffix(key.Value, "_ref"):
			problems = append(problems,
				errorAt(key, "%s needs a secret manager, which elanad lacks: use a file", key.Value))
		case known:
			problems = append(problems, check(value, kind, key.Value))
		case rest != nil:
			problems = append(problems, check(value, rest, key.Value))
		case name != topLevel || !strings.HasPrefix(key.Value, "x-"): // a place for anchors
			problems = append(problems,
				errorAt(key, "unknown key %s", suggestKey(key.Value, slices.Sorted(maps.Keys(fields)), name)))
		}
	}
	return errors.Join(problems...)
}

const topLevel = "the file"

// fieldsOf lists the keys that a type takes, and the type of any others if it takes those too.
func fieldsOf(kind reflect.Type) (fields map[string]reflect.Type, rest reflect.Type) {
	fields = map[string]reflect.Type{}
	if kind.Kind() == reflect.Map {
		return fields, kind.Elem()
	}
	if kind.Kind() != reflect.Struct {
		return fields, nil
	}
	for field := range kind.Fields() {
		switch name, options, _ := strings.Cut(field.Tag.Get("yaml"), ","); {
		case options == "inline":
			var inner map[string]reflect.Type
			inner, rest = fieldsOf(field.Type)
			maps.Copy(fields, inner)
		case name != "" && name != "-":
			fields[name] = field.Type
		}
	}
	return fields, rest
}

var (
	keyShaped = regexp.MustCompile(`^[A-Za-z_. -]{1,32}$`)
	quoted    = regexp.MustCompile(`^parse ".*": `)
)

func suggestKey(typed string, valid []string, place string) string {
	if !keyShaped.MatchString(typed) { // "password:hunter2" without its space is a key
		return "in " + place + "; is the space after a colon missing?"
	}
	if probeKeys, _ := fieldsOf(reflect.TypeFor[Spec]()); place == topLevel && probeKeys[typed] != nil {
		return fmt.Sprintf("%q; it belongs in a probe, or under defaults", typed)
	}
	return fmt.Sprintf("%q; did you mean %q?", typed, nearest(typed, valid))
}

func nearest(typed string, valid []string) string {
	typed = strings.ToLower(typed)
	letters := func(word string) []byte { return slices.Sorted(slices.Values([]byte(word))) }
	distance := func(name string) int {
		// Swapped letters and a missing ending are nearer than their edit distance says.
		if strings.HasPrefix(name, typed) || slices.Equal(letters(name), letters(typed)) {
			return 0
		}
		return levenshtein.ComputeDistance(typed, name)
	}
	return slices.MinFunc(valid, func(a, b string) int { return distance(a) - distance(b) })
}

// wordDecodeError leaves out the values that libraries quote, which may be secrets.
func wordDecodeError(err error, kind reflect.Type) string {
	if _, mistyped := errors.AsType[*yaml.TypeError](err); !mistyped {
		return quoted.ReplaceAllString(err.Error(), "")
	}
	switch kind.Kind() {
	case reflect.Bool:
		return "it must be true or false"
	case reflect.Float64:
		return "it must be a number"
	case reflect.Int:
		return "it must be a whole number"
	default:
		return "it has the wrong type"
	}
}

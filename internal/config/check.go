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

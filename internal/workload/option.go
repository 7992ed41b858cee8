package workload

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-faster/jx"
)

// options gathers the fields that go to the server, and says which others are left.
func (p *entryParser) options() (string, error) {
	var options []field
	for i := range p.fields {
		f := &p.fields[i]
		switch {
		case f.empty() || slices.Contains(p.used, f):
		case f.name == "model":
			p.note(`"model" gives way to the model that is measured`)
		case f.name == "n" && string(f.json) != "1":
			p.note(`"n" is not sent, since one reply is timed`)
		case slices.Contains(idleNames, f.name) && !(p.inBody && f.name == "metadata"):
		case slices.Contains(optionNames, f.name), p.inBody && !slices.Contains(capNames, f.name):
			option, err := parseOption(f)
			if err != nil {
				return "", err
			}
			if string(option.json) != "[]" {
				options = append(options, option)
			}
		default:
			p.note(fmt.Sprintf("the field %.40q is not sent", f.key))
		}
	}
	if options == nil {
		return "", nil
	}
	return objectOf(options), nil
}

// parseOption also reads JSON that is kept as text, as tables and LLaMA-Factory's sets keep their tools.
func parseOption(f *field) (field, error) {
	option := field{key: strings.ToLower(f.key), json: f.structured()}
	if f.name == "tools" && f.is(jx.String) {
		text, _ := f.str() // it has been checked
		option.json = []byte(text)
	}
	switch {
	case f.name == "tools":
		tools, err := parseTools(option.json)
		option.json = tools
		return option, err
	case jx.Valid(option.json):
	case f.name == "stop", f.name == "toolchoice", f.name == "reasoningeffort":
		option.json = quoted(f.text)
	default:
		return option, fmt.Errorf("%.40q is %.40q, which is not JSON", f.key, f.text)
	}
	return option, nil
}

// parseTools wraps a bare function as chat wants it.
func parseTools(list []byte) ([]byte, error) {
	tools, err := itemsOf(list)
	var e jx.Encoder
	e.ArrStart()
	for _, tool := range tools {
		fields, notObject := fieldsOf(tool)
		err = cmp.Or(err, notObject)
		if described := (record{fields: fields}); !described.has("type") {
			tool = fmt.Appendf(nil, `{"type":"function","function":%s}`, tool)
		}
		e.Raw(tool)
	}
	e.ArrEnd()
	if err != nil {
		return nil, errors.New(`"tools" must be a list of tools in JSON`)
	}
	return e.Bytes(), nil
}

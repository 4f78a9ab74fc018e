package formats

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/qualm/qualm/internal/jsonscan"
)

// shape holds the fields of a record or the columns of a table, by folded name.
type shape map[string]jsontext.Value

func shapeOfHeader(names []string) shape {
	s := shape{}
	for _, name := range names {
		s[fold(name)] = nil
	}
	return s
}

// fold makes "Trace ID", "trace_id" and "traceId" one name.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// shapeOf returns the fields of an object, or of an array's first element.
func shapeOf(outline []byte) shape {
	var fields map[string]jsontext.Value
	_ = json.Unmarshal(firstOf(outline), &fields, lenient) // anything but an object has no fields
	s := shape{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		s[fold(name)] = fields[name]
	}
	return s
}

func firstOf(outline []byte) []byte {
	if jsontext.Value(outline).Kind() == '[' {
		return outline[1 : len(outline)-1]
	}
	return outline
}

func (s shape) has(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { _, found := s[name]; return !found })
}

func (s shape) hasAny(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return s.has(name) })
}

func (s shape) hasSuffix(suffixes ...string) bool {
	for name := range s {
		if slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) }) {
			return true
		}
	}
	return false
}

func (s shape) at(name string) shape { return shapeOf(s[name]) }

var errStop = errors.New("stopped early")

// findLayouts returns the places where the records may be: the top level, and then each
// array of objects in the first record, as in an API's {"data": [...]}.
func (in *input) findLayouts() ([]*layout, error) {
	var first []byte
	err := in.eachValue(nil, func(d *jsontext.Decoder) (err error) {
		if first, err = appendOutline(nil, d, in.meter()); err != nil {
			return err
		}
		return errStop
	})
	if !errors.Is(err, errStop) {
		return nil, err
	}
	top := shapeOf(first)
	layouts := []*layout{{shape: top, outline: first}}
	for _, name := range slices.Sorted(maps.Keys(top)) {
		if inner := top.at(name); top[name].Kind() == '[' && len(inner) > 0 {
			layouts = append(layouts, &layout{shape: inner, outline: firstOf(top[name]), path: []string{name}})
		}
	}
	return layouts, nil
}

// appendOutline copies a value, keeping only the first element of each array. A document
// of any size shrinks to its header and one row.
func appendOutline(out []byte, d *jsontext.Decoder, meter *recordMeter) ([]byte, error) {
	start := len(out) + 1
	switch d.PeekKind() {
	case '[':
		out = append(out, '[')
		err := eachElement(d, func() (err error) {
			if len(out) > start {
				_, err = d.ReadValue()
			} else {
				out, err = appendOutline(out, d, meter)
			}
			return err
		})
		return append(out, ']'), err
	case '{':
		out = append(out, '{')
		err := eachField(d, func(name string) (err error) {
			if err := meter.add(fieldMemory); err != nil {
				return err
			}
			if len(out) > start {
				out = append(out, ',')
			}
			out, _ = jsontext.AppendQuote(out, name) // it replaces what is not UTF-8
			out, err = appendOutline(append(out, ':'), d, meter)
			return err
		})
		return append(out, '}'), err
	}
	value, err := d.ReadValue()
	return append(out, jsonscan.CutStrings(value, maxText)...), err
}

// header decodes the fields of a document that apply to all its rows.
func header[T any](in *input, l *layout) (*T, error) {
	var head T
	if err := json.Unmarshal(l.outline, &head, lenient); err != nil {
		return nil, locateInValue(err)
	}
	in.single = true
	return &head, nil
}

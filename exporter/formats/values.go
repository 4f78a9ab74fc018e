package formats

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

// The types in this file accept each way in which a tool's versions have written a field.
// Null always means absent.

// value is any JSON value: a string's content, or the JSON of anything else.
type value struct {
	kind jsontext.Kind
	text string
}

func (v *value) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	raw, err := d.ReadValue()
	*v = value{kind: raw.Kind()}
	switch {
	case err != nil || v.kind == 'n':
		v.kind = 0
	case v.kind != '"':
		v.text = string(raw)
	case bytes.IndexByte(raw, '\\') < 0:
		v.text = string(raw[1 : len(raw)-1])
	default:
		unquoted, _ := jsontext.AppendUnquote(make([]byte, 0, len(raw)), raw) // it replaces what is not UTF-8
		v.text = string(unquoted)
	}
	return err
}

func (v value) composite() bool { return v.kind == '{' || v.kind == '[' }

// applyTo sets r's outcome from the value. A number is a score, a boolean is an answer
// with a score of 1 or 0, and a word is a grade.
func (v value) applyTo(r *result.Result) {
	score, err := parseNumber(v.text)
	switch {
	case v.kind == 't' || v.kind == 'f':
		r.SetBoolean(v.kind == 't')
	case err == nil:
		r.Score = score
	case !v.composite():
		r.Grade = v.text
	}
}

func setVerdict(r *result.Result, passed bool) {
	r.Pass, r.Score = result.VerdictOf(passed), result.Some(0)
	if passed {
		r.Score.Value = 1
	}
}

// text is any JSON value, read as text.
type text string

func (t *text) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	var v value
	err := v.UnmarshalJSONFrom(d)
	*t = text(v.text)
	return err
}

// number is a number, in quotes or not. NaN means absent.
type number result.Number

func (n *number) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	var v value
	if err := v.UnmarshalJSONFrom(d); err != nil {
		return err
	}
	parsed, err := parseNumber(v.text)
	*n = number(parsed)
	return err
}

func parseNumber(text string) (result.Number, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return result.Number{}, nil
	}
	v, err := strconv.ParseFloat(text, 64)
	switch {
	case math.IsNaN(v):
		return result.Number{}, nil
	case err != nil && !math.IsInf(v, 0):
		return result.Number{}, notNumber(text)
	}
	return result.Some(v), nil
}

// notNumber formats its message lazily, since most callers discard the error.
type notNumber string

func (n notNumber) Error() string {
	return fmt.Sprintf("must be a number such as 0.75, not %s", usertext.Quote(string(n)))
}

func (n number) get() result.Number { return result.Number(n) }

// seconds converts from milliseconds.
func (n number) seconds() result.Number { return result.Number{Value: n.Value / 1000, Valid: n.Valid} }

// count returns n as a result's N, or absent unless it is a whole number above 1.
func (n number) count() result.Number {
	if n.Value < 2 || n.Value != math.Trunc(n.Value) {
		return result.Number{}
	}
	return n.get()
}

// sum adds the numbers that are present.
func sum(numbers ...number) (total number) {
	for _, n := range numbers {
		total.Value += n.Value
		total.Valid = total.Valid || n.Valid
	}
	return total
}

// verdict is true or false.
type verdict result.Verdict

func (v *verdict) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	var word value
	if err := word.UnmarshalJSONFrom(d); err != nil || word.text == "" {
		return err
	}
	passed, err := strconv.ParseBool(word.text)
	if err != nil {
		return fmt.Errorf("must be true or false, not %s", usertext.Quote(word.text))
	}
	*v = verdict(result.VerdictOf(passed))
	return nil
}

func (v verdict) get() result.Verdict { return result.Verdict(v) }

func (v verdict) isTrue() bool { return v.get() == result.Passed }

// timestamp is a time in any layout that parseTime reads.
type timestamp result.Time

func (s *timestamp) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	var v value
	if err := v.UnmarshalJSONFrom(d); err != nil || v.text == "" {
		return err
	}
	t, err := parseTime(v.text)
	*s = timestamp(t)
	return err
}

func (s timestamp) get() result.Time { return result.Time(s) }

// field is a named value of an object.
type field[T any] struct {
	name  string
	value T
}

// fields is an object whose names are the user's, in the order of the file.
// Anything but an object has no fields.
type fields[T any] []field[T]

func (f *fields[T]) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	*f = (*f)[:0]
	if d.PeekKind() != '{' {
		return d.SkipValue()
	}
	return eachField(d, func(name string) error {
		*f = append(*f, field[T]{name: name})
		return json.UnmarshalDecode(d, &(*f)[len(*f)-1].value)
	})
}

// get returns the value of the first of names that the object has.
func (f fields[T]) get(names ...string) (none T) {
	for _, name := range names {
		for _, candidate := range f {
			if strings.EqualFold(candidate.name, name) {
				return candidate.value
			}
		}
	}
	return none
}

// maxToolLabels leaves room for the labels that the user adds.
const maxToolLabels = result.MaxLabels / 2

// addLabels keeps the short, plain values of a tool's metadata, for slices to use.
func addLabels(r *result.Result, metadata fields[value]) {
	for _, f := range metadata {
		plain := !f.value.composite() && len(f.value.text) <= result.MaxName && !strings.HasPrefix(f.name, "_")
		if plain && len(r.Labels) < maxToolLabels && r.Labels.Get(f.name) == "" {
			r.Labels.Set(f.name, f.value.text)
		}
	}
}

// checkName names an unnamed check, which would otherwise default to "overall".
func checkName(name string) string { return cmp.Or(name, "unnamed") }

// checkOf returns a result for one check, with the identifying fields of the case's overall result.
func checkOf(overall *result.Result, name string) result.Result {
	return result.Result{
		Subject: overall.Subject, Check: checkName(name), Suite: overall.Suite, Env: overall.Env, Labels: overall.Labels,
		Run: overall.Run, Case: overall.Case, URL: overall.URL, Version: overall.Version, Time: overall.Time,
	}
}

// compact returns the text, without white space if it is an object or an array.
func (v value) compact() string {
	raw := jsontext.Value(v.text)
	if !v.composite() || raw.Compact() != nil {
		return v.text
	}
	return string(raw)
}

// decode reads the JSON in v, which some tools write inside a string. It ignores errors,
// and leaves those fields unset.
func decode[T any](v value) (inner T) {
	_ = unmarshal([]byte(v.text), &inner)
	return inner
}

// message reads an error that is text, or an object with its text in one of the named fields.
func (v value) message(names ...string) string {
	if v.kind != '{' {
		return v.text
	}
	return cmp.Or(string(decode[fields[text]](v).get(names...)), v.compact())
}

// each visits the plain values in v: a list's under the same name, and an
// object's under the name and their key.
func (v value) each(name string, visit func(name string, v value) error) error {
	if !v.composite() {
		return visit(name, v)
	}
	d := jsontext.NewDecoder(strings.NewReader(v.text), lenient)
	part := func(name string) error {
		var inner value
		if err := inner.UnmarshalJSONFrom(d); err != nil || inner.composite() {
			return err
		}
		return visit(name, inner)
	}
	if v.kind == '[' {
		return eachElement(d, func() error { return part(name) })
	}
	return eachField(d, func(key string) error { return part(name + "." + key) })
}

// ifObject reads an object, and takes anything else as absent.
type ifObject[T any] struct{ value T }

func (o *ifObject[T]) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if d.PeekKind() != '{' {
		return d.SkipValue()
	}
	return json.UnmarshalDecode(d, &o.value)
}

package result

import (
	"errors"
	"io"
	"math"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/go-faster/jx"

	"github.com/qualm/qualm/internal/jsonscan"
	"github.com/qualm/qualm/internal/usertext"
)

// ReadJSON calls emit for each record of an object, an array or JSON Lines. It
// stops at the first error, its own or emit's, and returns it as a *LineError.
// The results are as written: emit still has to Normalize them.
func ReadJSON(body []byte, emit func(*Result) error) error {
	reader := jsonReaders.Get().(*jsonReader)
	defer jsonReaders.Put(reader)
	err := reader.read(body, emit, 0)
	if err != nil && reader.problem == nil {
		// The syntax error may be Python's bare NaN. Quote those, and go on after the records already emitted.
		if quoted := jsonscan.QuoteNonFinite(body); len(quoted) > len(body) {
			body, err = quoted, reader.read(quoted, emit, reader.records)
		}
	}
	switch {
	case err == nil:
		return nil
	case reader.problem == nil:
		return syntaxError(body)
	}
	return locate(body, reader.records, reader.problem)
}

var errNoRecord = errors.New(`expected a result such as {"subject": "bot", "score": 0.9}, an array of them, or one on each line`)

type jsonReader struct {
	emit    func(*Result) error
	result  Result
	records int   // how many have been read whole
	emitted int   // how many an earlier pass has emitted
	problem error // what is wrong with the record, as opposed to its JSON

	decoder jx.Decoder
	prose   []byte // holds the record's unescaped reason and error
}

var jsonReaders = sync.Pool{New: func() any { return new(jsonReader) }}

func (j *jsonReader) read(body []byte, emit func(*Result) error, emitted int) error {
	j.emit, j.records, j.emitted, j.problem = emit, 0, emitted, nil
	j.decoder.ResetBytes(body)
	err := eachRecord(&j.decoder, j.record)
	j.decoder.ResetBytes(nil)
	j.emit, j.result = nil, Result{}
	return err
}

// eachRecord calls read with d at each value of a stream, or of the arrays in it.
func eachRecord(d *jx.Decoder, read func(*jx.Decoder) error) error {
	for {
		var err error
		switch d.Next() {
		case jx.Invalid: // the end, or something that is not JSON
			if err = d.Skip(); errors.Is(err, io.EOF) {
				return nil
			}
		case jx.Array:
			err = d.Arr(read)
		default:
			err = read(d)
		}
		if err != nil {
			return err
		}
	}
}

func (j *jsonReader) record(d *jx.Decoder) error {
	if d.Next() != jx.Object {
		if err := d.Skip(); err != nil {
			return err
		}
		j.problem = errNoRecord
		return j.problem
	}
	j.result.reset()
	j.prose = j.prose[:0]
	if err := d.ObjBytes(j.field); err != nil {
		if field, ok := errors.AsType[*FieldError](err); ok {
			j.problem = field
		}
		return err
	}
	if j.records >= j.emitted {
		j.problem = j.emit(&j.result)
		if j.problem != nil {
			return j.problem
		}
	}
	j.records++
	return nil
}

func (j *jsonReader) field(d *jx.Decoder, key []byte) error {
	r, value := &j.result, jsonField{d, borrow(key), d.Next()}
	f := fieldNamed(value.name)
	if f == nil {
		return fieldErrorf(value.name, `is unknown; did you mean %q? Your own fields go under "labels"`, usertext.Nearest(value.name, Fields()))
	}
	switch f.kind {
	case kindName, kindURL:
		return value.text(r.text(f))
	case kindScalar:
		return value.scalar(r.text(f))
	case kindProse:
		return value.prose(r.text(f), &j.prose)
	case kindSigned, kindAmount:
		return value.number(r.number(f))
	case kindFlag:
		return value.flag(r.flag(f))
	case kindVerdict:
		return value.verdict(&r.Pass)
	case kindTime:
		return value.time(&r.Time)
	default:
		return value.labels(&r.Labels)
	}
}

// borrow views bytes of the request as text without copying them, which is why
// a result is valid only while it is being emitted.
func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// jsonField is a field whose value the decoder is about to read.
type jsonField struct {
	d    *jx.Decoder
	name string
	kind jx.Type
}

// wrongType refuses a value that is not of the wanted type. It accepts null, which means absent.
func (f jsonField) wrongType(want string) error {
	raw, err := f.d.Raw()
	if err != nil || f.kind == jx.Null {
		return err
	}
	return fieldErrorf(f.name, "must be %s, not %s", want, usertext.Cut(strings.ToValidUTF8(string(raw), "?"), 40))
}

func (f jsonField) text(into *string) error {
	if f.kind != jx.String {
		return f.wrongType("text in quotes")
	}
	text, err := f.d.StrBytes()
	*into = borrow(text)
	return err
}

// prose reads text into the end of a buffer.
func (f jsonField) prose(into *string, buf *[]byte) (err error) {
	if f.kind != jx.String {
		return f.text(into)
	}
	start := len(*buf)
	*buf, err = f.d.StrAppend(*buf)
	*into = borrow((*buf)[start:])
	return err
}

// scalar reads text, or a number or boolean as it is spelt: run 128 is run "128".
func (f jsonField) scalar(into *string) error {
	if f.kind != jx.Number && f.kind != jx.Bool {
		return f.text(into)
	}
	raw, err := f.d.Raw()
	*into = borrow(raw)
	return err
}

func (f jsonField) number(into *Number) error {
	if f.kind != jx.Number && f.kind != jx.String {
		return f.wrongType("a number")
	}
	var text string
	if err := f.scalar(&text); err != nil {
		return err
	}
	v, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if errors.Is(err, strconv.ErrRange) {
		v = math.Copysign(math.MaxFloat64, v) // finite as written, so it is refused as too large
	} else if err != nil {
		return fieldErrorf(f.name, "must be a number such as 0.75, not %s", usertext.Quote(text))
	}
	*into = Some(v)
	return nil
}

func (f jsonField) flag(into *bool) (err error) {
	if f.kind != jx.Bool {
		return f.wrongType("true or false")
	}
	*into, err = f.d.Bool()
	return err
}

func (f jsonField) verdict(into *Verdict) error {
	if f.kind != jx.Bool {
		return f.wrongType(`true or false (a word goes in "grade", a number in "score")`)
	}
	passed, err := f.d.Bool()
	*into = VerdictOf(passed)
	return err
}

func (f jsonField) time(into *Time) error {
	var text string
	err := f.scalar(&text)
	if err != nil || text == "" {
		return err
	}
	*into, err = ParseTime(text)
	if err != nil {
		return fieldErrorf(f.name, "%v", err)
	}
	return nil
}

func (f jsonField) labels(into *Labels) error {
	if f.kind != jx.Object {
		return f.wrongType(`an object of texts, such as {"language": "de"}`)
	}
	return f.d.ObjBytes(func(d *jx.Decoder, name []byte) error {
		var value string
		if err := (jsonField{d, f.name, d.Next()}).scalar(&value); err != nil {
			return err
		}
		into.Set(borrow(name), value)
		if len(*into) > MaxLabels {
			return fieldErrorf(f.name, "is over the limit of %d labels; drop some", MaxLabels)
		}
		return nil
	})
}

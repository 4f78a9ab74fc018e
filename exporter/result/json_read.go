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
	done    int   // how many an earlier pass has emitted
	problem error // what is wrong with the record, as opposed to its JSON

	decoder jx.Decoder
	prose   []byte // the record's reason and error, which often have escapes to undo
}

var jsonReaders = sync.Pool{New: func() any { return new(jsonReader) }}

func (j *jsonReader) read(body []byte, emit func(*Result) error, done int) error {
	j.emit, j.records, j.done, j.problem = emit, 0, done, nil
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
	j.result.empty()
	j.prose = j.prose[:0]
	if err := d.ObjBytes(j.field); err != nil {
		if field, ok := errors.AsType[*FieldError](err); ok {
			j.problem = field
		}
		return err
	}
	if j.records >= j.done {
		if j.problem = j.emit(&j.result); j.problem != nil {
			return j.problem
		}
	}
	j.records++
	return nil
}

func (j *jsonReader) field(d *jx.Decoder, key []byte) error {
	r, f := &j.result, jsonField{d, borrow(key), d.Next()}
	switch f.name {
	case "subject":
		return f.text(&r.Subject)
	case "check":
		return f.text(&r.Check)
	case "suite":
		return f.text(&r.Suite)
	case "env":
		return f.text(&r.Env)
	case "error":
		return f.prose(&r.Error, &j.prose)
	case "reason":
		return f.prose(&r.Reason, &j.prose)
	case "url":
		return f.text(&r.URL)
	case "run":
		return f.scalar(&r.Run)
	case "case":
		return f.scalar(&r.Case)
	case "id":
		return f.scalar(&r.ID)
	case "version":
		return f.scalar(&r.Version)
	case "judge":
		return f.scalar(&r.Judge)
	case "grade":
		return f.scalar(&r.Grade)
	case "score":
		return f.number(&r.Score)
	case "latency":
		return f.number(&r.Latency)
	case "cost":
		return f.number(&r.Cost)
	case "tokens":
		return f.number(&r.Tokens)
	case "reported_cost":
		return f.number(&r.ReportedCost)
	case "n":
		return f.number(&r.N)
	case "pass":
		return f.verdict(&r.Pass)
	case "skip":
		return f.flag(&r.Skip)
	case "human":
		return f.flag(&r.Human)
	case "simulated":
		return f.flag(&r.Simulated)
	case "time":
		return f.time(&r.Time)
	case "labels":
		return f.labels(&r.Labels)
	}
	return fieldErrorf(f.name, `is unknown; did you mean %q? Your own fields go under "labels"`, usertext.Nearest(f.name, Fields()))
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

// other handles a value that is not of the wanted type. Null means absent.
func (f jsonField) other(want string) error {
	raw, err := f.d.Raw()
	if err != nil || f.kind == jx.Null {
		return err
	}
	return fieldErrorf(f.name, "must be %s, not %s", want, usertext.Cut(strings.ToValidUTF8(string(raw), "?"), 40))
}

func (f jsonField) text(into *string) error {
	if f.kind != jx.String {
		return f.other("text in quotes")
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
		return f.other("a number")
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
		return f.other("true or false")
	}
	*into, err = f.d.Bool()
	return err
}

func (f jsonField) verdict(into *Verdict) error {
	if f.kind != jx.Bool {
		return f.other(`true or false (a word goes in "grade", a number in "score")`)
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
	if *into, err = ParseTime(text); err != nil {
		return fieldErrorf(f.name, "%v", err)
	}
	return nil
}

func (f jsonField) labels(into *Labels) error {
	if f.kind != jx.Object {
		return f.other(`an object of texts, such as {"language": "de"}`)
	}
	return f.d.ObjBytes(func(d *jx.Decoder, name []byte) error {
		var value string
		if err := (jsonField{d, f.name, d.Next()}).scalar(&value); err != nil {
			return err
		}
		if into.Set(borrow(name), value); len(*into) > MaxLabels {
			return fieldErrorf(f.name, "is over the limit of %d labels; drop some", MaxLabels)
		}
		return nil
	})
}

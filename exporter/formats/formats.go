// Package formats reads the files and requests of evaluation tools as results.
//
// The format is detected from the content. Every entry point passes normalized
// results, with the overrides applied, to an emit function. A result is valid
// only during that call. An error can come after some results were emitted, so
// a caller must not commit any until the end.
package formats

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/qualm/qualm/exporter/result"
)

// Options control reading, and override fields of every result.
type Options struct {
	result.Overrides
	// Now is the time of arrival. Zero means the current time.
	Now result.Time
	// Format is one of Names. If it is empty, the format is detected.
	Format string
	// Map maps a result's field to the table column that holds it.
	Map map[string]string
	// OTLPLabels maps a label to the OTLP attribute that holds it.
	OTLPLabels map[string]string
	// Slices are labels that are read from OTLP attributes of the same name.
	Slices []string
}

func (o *Options) now() result.Time {
	if o.Now != 0 {
		return o.Now
	}
	return result.At(time.Now())
}

// Names lists the formats.
func Names() []string {
	var names []string
	for _, r := range readers() {
		if !slices.Contains(names, r.format) {
			names = append(names, r.format)
		}
	}
	return names
}

// ReadBody reads the body of a request. JSON that matches no tool's format is read as
// qualm's own records, unless o.Format is "table".
func ReadBody(body []byte, o Options, emit func(*result.Result) error) error {
	o.Now = o.now()
	if (o.Format == "" || o.Format == nativeFormat) && mayBeJSON(body) {
		native := nativeReaders.Get().(*nativeReader)
		native.options, native.emit, native.emitted = o, emit, false
		err := result.ReadJSON(body, native.onRecord)
		// Any other format fails on an unknown field before the first record is emitted.
		isNativeBody := native.emitted || err == nil
		native.emit = nil
		nativeReaders.Put(native)
		if isNativeBody {
			return err
		}
	}
	in := requestInput(o, emit)
	in.data = io.NewSectionReader(bytes.NewReader(body), 0, int64(len(body)))
	if jsontext.Value(body).IsValid(lenient) {
		in.document = body
	}
	return in.read()
}

// mayBeJSON spares other bodies the copies that ReadJSON makes to look for a syntax error's cause.
func mayBeJSON(body []byte) bool {
	body = bytes.TrimSpace(body)
	return len(body) == 0 || body[0] == '{' || body[0] == '['
}

// nativeReader is pooled because most requests hold one record, and allocating it would
// add a sixth to the time.
type nativeReader struct {
	options        Options
	emit, onRecord func(*result.Result) error
	emitted        bool
}

var nativeReaders = sync.Pool{New: func() any {
	native := &nativeReader{}
	native.onRecord = func(r *result.Result) error {
		native.emitted = true
		return native.options.finish(r, native.emit)
	}
	return native
}}

func requestInput(o Options, emit func(*result.Result) error) *input {
	o.Now = o.now()
	nameRun := func(own result.Time) string { return runName(cmp.Or(own, o.Now)) }
	return &input{Options: &o, request: true, emit: emit, nameRun: nameRun}
}

func (o *Options) finish(r *result.Result, emit func(*result.Result) error) error {
	o.Apply(r)
	if err := r.Normalize(o.Now); err != nil {
		return err
	}
	return emit(r)
}

// runName keeps the fraction of a second, since a quick suite can run several times a second.
func runName(t result.Time) string { return t.Std().Format(time.RFC3339Nano) }

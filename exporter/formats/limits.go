package formats

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/qualm/qualm/exporter/result"
)

// A small request can cost much memory or CPU. These limits apply only to requests, since
// a file is read on its owner's machine.
const (
	// maxRecordMemory bounds the values that are decoded from one JSON record, apart from their text.
	maxRecordMemory = 32 << 20
	// leastValueMemory allows for the name or the map entry that goes with a small value.
	leastValueMemory = 32
	// fieldMemory is what format detection allocates for each field of the first record.
	fieldMemory = 64

	// maxWork bounds the bytes of names and cells that are processed, counting each repeat.
	maxWork = 4 << 30
	// cellWork is the work counted for each cell of a table, even an empty one.
	cellWork = 16
)

// maxText is how much is read of one text in XML or OTLP. That is far more than a result
// keeps, so that long names which begin alike still differ.
const maxText = 1 << 20

// ErrTooLarge is returned for content that would take too much memory or work to read.
var ErrTooLarge = errors.New("over the limit")

var (
	errRecordTooLarge = fmt.Errorf("the values of one record are %w of %d MiB once decoded; split it, or send it with `qualm push`",
		ErrTooLarge, maxRecordMemory>>20)
	errTooMuchWork = fmt.Errorf("with its shared names and empty cells written out, the request is %w of %d GiB; send it with `qualm push`",
		ErrTooLarge, maxWork>>30)
)

// recordMeter adds up the memory of one record. A nil meter allows any amount.
type recordMeter struct{ used int }

func (m *recordMeter) reset() {
	if m != nil {
		m.used = 0
	}
}

func (m *recordMeter) add(size int) error {
	if m == nil {
		return nil
	}
	m.used += size
	if m.used > maxRecordMemory {
		return errRecordTooLarge
	}
	return nil
}

// options make a decoder count each value that it keeps. What it skips, such as a transcript, is free.
func (m *recordMeter) options() json.Options {
	if m == nil {
		return lenient
	}
	return json.JoinOptions(lenient, json.WithUnmarshalers(json.UnmarshalFromFunc(func(_ *jsontext.Decoder, value any) error {
		if err := m.add(max(leastValueMemory, int(reflect.TypeOf(value).Elem().Size()))); err != nil {
			return err
		}
		return errors.ErrUnsupported // decode it as usual
	})))
}

// unmarshal decodes JSON that is in memory, within the limit for a record.
func unmarshal(data []byte, into any) error {
	if len(data) <= bufferSize { // too short to exceed the limit
		return json.Unmarshal(data, into, lenient)
	}
	return json.Unmarshal(data, into, new(recordMeter).options())
}

// meter returns a meter for a request's records, or nil if the request is too short to exceed the limit.
func (in *input) meter() *recordMeter {
	if !in.request || in.unpack == nil && in.data.Size() <= bufferSize {
		return nil
	}
	return &recordMeter{}
}

// countWork adds work towards a request's limit.
func (in *input) countWork(work int) error {
	in.work += int64(work)
	if in.request && in.work > maxWork {
		return errTooMuchWork
	}
	return nil
}

// namesSize returns the bytes that shortening r's names has to read.
func namesSize(r *result.Result) int {
	size := len(r.Subject) + len(r.Check) + len(r.Suite) + len(r.Env) + len(r.Run) + len(r.Case) +
		len(r.ID) + len(r.Version) + len(r.Judge) + len(r.Grade)
	for _, l := range r.Labels {
		size += len(l.Name) + len(l.Value)
	}
	return size
}

// metered counts each row of a table at its full width, since a row of two bytes may stand for thousands of empty cells.
func (in *input) metered(t *table) *table {
	rows := t.rows
	t.rows = func(visit func([]string) error) error {
		return rows(func(cells []string) error {
			if err := in.countWork(cellWork * len(cells)); err != nil {
				return err
			}
			return visit(cells)
		})
	}
	return t
}

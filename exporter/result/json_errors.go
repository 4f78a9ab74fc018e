package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/go-faster/jx"
)

// LineError says where in a file or a request something is wrong.
type LineError struct {
	Line   int // from 1
	Record int // from 1; 0 if each record has its own line
	Err    error
}

func (e *LineError) Error() string {
	if e.Record > 0 {
		return fmt.Sprintf("line %d, record %d: %v", e.Line, e.Record, e.Err)
	}
	return fmt.Sprintf("line %d: %v", e.Line, e.Err)
}

func (e *LineError) Unwrap() error { return e.Err }

// locate finds the line of a problem in the record with the given index.
func locate(body []byte, index int, problem error) error {
	var offset, seen, record int
	lineAt := func(offset int) int { return 1 + bytes.Count(body[:offset], []byte("\n")) }
	field, _ := errors.AsType[*FieldError](problem)
	// The walk stops at the record or at bad JSON. seen tells which, so its error is not needed.
	_ = eachRecord(jx.DecodeBytes(body), func(d *jx.Decoder) error {
		d.Next() // past white space
		raw, err := d.Raw()
		if err != nil {
			return err
		}
		start := cap(body) - cap(raw)
		if seen > 0 && bytes.IndexByte(body[offset:start], '\n') < 0 {
			record = index + 1 // records share a line, so the line alone is not enough
		}
		offset = start
		seen++
		if seen <= index {
			return nil
		}
		if field != nil {
			offset += max(0, bytes.Index(raw, []byte(strconv.Quote(field.Field))))
		}
		return io.ErrNoProgress
	})
	if seen <= index { // the record itself is not whole JSON
		return syntaxError(body)
	}
	return &LineError{Line: lineAt(offset), Record: record, Err: problem}
}

// syntaxError parses the body again with encoding/json, whose errors have an offset.
func syntaxError(body []byte) error {
	d := json.NewDecoder(bytes.NewReader(body))
	for {
		start := int(d.InputOffset())
		var value json.RawMessage
		err := d.Decode(&value)
		if err == nil {
			continue
		}
		offset := len(bytes.TrimSpace(body))
		if _, bad := errors.AsType[*json.SyntaxError](err); !bad {
			err = errors.New("the JSON is cut off; expected the rest of the record")
		} else if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(body[start:], &value)); ok {
			offset = start + int(syntax.Offset) - 1
			err = fmt.Errorf("not valid JSON: %w; %w", err, errNoRecord)
		}
		return &LineError{Line: 1 + bytes.Count(body[:offset], []byte("\n")), Err: err}
	}
}

package formats

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/transform"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/jsonscan"
	"github.com/qualm/qualm/internal/usertext"
)

// lenient lets one struct read both traceId and trace_id, and accepts invalid UTF-8 in a model's output.
var lenient = json.JoinOptions(
	jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), json.MatchCaseInsensitiveNames(true),
)

func (in *input) jsonText() io.Reader {
	if in.document != nil {
		return bytes.NewBuffer(in.document)
	}
	return bufio.NewReaderSize(transform.NewReader(in.text(), &jsonscan.NonFiniteQuoter{}), bufferSize)
}

// eachRecord decodes, one at a time, the records that path leads to in each
// value of the input. A step of the path may be several names joined by "|".
func eachRecord[T any](in *input, path []string, visit func(*T) error) error {
	var record, zero T
	return in.eachValue(path, func(d *jsontext.Decoder) error {
		record = zero
		if err := json.UnmarshalDecode(d, &record); err != nil {
			return err
		}
		return visit(&record)
	})
}

var errSecondDocument = errors.New("a second document follows the first; give each its own file or request")

// eachValue is eachRecord for a reader that does its own decoding.
func (in *input) eachValue(path []string, read func(*jsontext.Decoder) error) error {
	meter := in.meter()
	d := jsontext.NewDecoder(in.jsonText(), meter.options())
	var start int64
	record := func(d *jsontext.Decoder) error {
		unread := d.UnreadBuffer()
		start = d.InputOffset() + int64(len(unread)-len(bytes.TrimLeft(unread, " \t\r\n,:")))
		meter.reset()
		return read(d)
	}
	for d.PeekKind() != 0 {
		if in.single && d.InputOffset() > 0 {
			return in.locate(errSecondDocument, d.InputOffset(), "")
		}
		if err := descend(d, path, record); err != nil {
			return in.locate(err, start, d.StackPointer())
		}
	}
	if _, err := d.ReadToken(); !errors.Is(err, io.EOF) {
		return in.locate(err, d.InputOffset(), "")
	}
	return nil
}

func descend(d *jsontext.Decoder, path []string, read func(*jsontext.Decoder) error) error {
	switch kind := d.PeekKind(); {
	case kind == '[' && len(path) == 0:
		return eachElement(d, func() error { return read(d) })
	case kind == '[':
		return eachElement(d, func() error { return descend(d, path, read) })
	case kind != 'n' && len(path) == 0:
		return read(d)
	case kind != '{':
		return d.SkipValue()
	}
	return eachField(d, func(name string) error {
		if slices.Contains(strings.Split(path[0], "|"), fold(name)) {
			return descend(d, path[1:], read)
		}
		return d.SkipValue()
	})
}

// eachElement calls read before each element of the array that d is at.
func eachElement(d *jsontext.Decoder, read func() error) error {
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != ']' && d.PeekKind() != '}' {
		err = read()
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return err
}

// eachField calls read before each value of the object that d is at.
func eachField(d *jsontext.Decoder, read func(name string) error) error {
	return eachElement(d, func() error {
		name, err := d.ReadToken()
		if err != nil {
			return err
		}
		return read(name.String())
	})
}

// locate adds a line number to an error: the error's own position if it has one, else the record's.
func (in *input) locate(err error, offset int64, pointer jsontext.Pointer) error {
	lines := 0
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, pointer, err = syntax.ByteOffset, "", describeSyntax(syntax.Err)
	} else if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		offset, pointer, err = max(offset, wrong.ByteOffset), wrong.JSONPointer, describeType(wrong)
	} else if inner, ok := errors.AsType[*result.LineError](err); ok {
		lines, err = inner.Line-1, inner.Err
	}
	if pointer != "" {
		err = fmt.Errorf("at %s: %w", usertext.Quote(string(pointer)), err)
	}
	if in.derived {
		return err
	}
	return &result.LineError{Line: lineAt(in.jsonText(), offset) + lines, Err: err}
}

// locateInValue is locate without line numbers, for JSON that the user did not write.
func locateInValue(err error) error { return (&input{derived: true}).locate(err, 0, "") }

func describeSyntax(err error) error {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the JSON is cut off; expected the rest of it, so let the tool finish or copy the file again")
	case strings.Contains(err.Error(), "max depth"):
		return errors.New("the JSON is nested deeper than the limit of 10,000 levels")
	}
	return fmt.Errorf("not valid JSON: %w", err)
}

func describeType(wrong *json.SemanticError) error {
	if wrong.Err != nil {
		return wrong.Err
	}
	kinds := map[jsontext.Kind]string{'{': "an object", '[': "an array", '"': "text", '0': "a number", 't': "true", 'f': "false"}
	return fmt.Errorf("this format does not have %s here; use the file as the tool wrote it, or choose another format", kinds[wrong.JSONKind])
}

func lineAt(text io.Reader, offset int64) int {
	line, buf := 1, make([]byte, bufferSize)
	for before := io.LimitReader(text, offset); ; {
		n, err := before.Read(buf)
		line += bytes.Count(buf[:n], []byte("\n"))
		if err != nil {
			return line
		}
	}
}

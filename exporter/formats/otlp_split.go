package formats

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/qualm/qualm/internal/jsonscan"
	"github.com/qualm/qualm/internal/usertext"
)

// pdata decodes a whole request at once, and allocates up to 200 bytes for an element (a
// record, event, attribute or value) that was two bytes on the wire. So a large request is
// split into small ones, which are decoded in turn.
const (
	// maxElements bounds what is decoded at once, and so a single record or resource.
	maxElements = 250_000
	// pieceElements is about the size of those small requests.
	pieceElements = 1 << 16
	// elementBytes is how many bytes count as an element too, so that long texts make no large piece.
	elementBytes = 16
	// wrapRoom is more than a request adds around a record.
	wrapRoom = 128
)

var (
	errRecordTooWide   = fmt.Errorf("a log record or span is %w of %d attributes, events and values", ErrTooLarge, maxElements)
	errResourceTooWide = fmt.Errorf("a resource is %w of %d attributes and values", ErrTooLarge, maxElements)
)

// otlpField is a field that holds messages.
type otlpField struct {
	number       protowire.Number
	camel, snake string
	holds        otlpMessage
}

// otlpPath leads from a request to its resources, their scopes and their records.
type otlpPath [3]otlpField

const (
	resourceLevel = iota
	scopeLevel
	recordLevel
)

var (
	logsPath = otlpPath{
		{number: 1, camel: "resourceLogs", snake: "resource_logs"},
		{number: 2, camel: "scopeLogs", snake: "scope_logs"},
		{2, "logRecords", "log_records", logRecordMessage},
	}
	tracesPath = otlpPath{
		{number: 1, camel: "resourceSpans", snake: "resource_spans"},
		{number: 2, camel: "scopeSpans", snake: "scope_spans"},
		{2, "spans", "spans", spanMessage},
	}
	resourceField = otlpField{1, "resource", "resource", resourceMessage}
)

// otlpSyntax is what splitting needs to know of an encoding.
type otlpSyntax interface {
	// elementsAtMost is a quick upper bound on elements.
	elementsAtMost(message []byte) int
	elements(message []byte, kind otlpMessage) int
	// each visits the messages in a field.
	each(message []byte, field otlpField, visit func([]byte) error) error
	// appendTo adds a message to the content of a field.
	appendTo(content []byte, field otlpField, message []byte) []byte
	// enclose turns the content of a field, in place, into a message that has only that field.
	enclose(field otlpField, content []byte) []byte
	// wrap turns a message, in place, into one that has only that message in a field.
	wrap(field otlpField, message []byte) []byte
}

// otlpSplitter hands a request to decode in pieces.
type otlpSplitter struct {
	syntax otlpSyntax
	path   otlpPath
	// decode decodes one piece. continued says that it has the same resource as the piece before.
	decode func(request []byte, continued bool) error
	// reject is called for each record that is left out.
	reject func(error)
}

func (s *otlpSplitter) read(request []byte) error {
	if s.size(request) <= maxElements {
		return s.decode(request, false)
	}
	return s.split(request, resourceLevel)
}

// size is an upper bound on a message's elements.
func (s *otlpSplitter) size(message []byte) int {
	return max(s.syntax.elementsAtMost(message), len(message)/elementBytes)
}

// split gathers the small children of a message into pieces, and splits the large ones further.
func (s *otlpSplitter) split(message []byte, level int) error {
	var content []byte
	field, gathered := s.path[level], 0
	flush := func() error {
		if gathered == 0 {
			return nil
		}
		piece := s.request(s.syntax.enclose(field, content), level)
		content, gathered = content[:0], 0
		if len(piece) > maxElements*elementBytes { // one long record, which need not be kept once it is decoded
			content = nil
		}
		return s.decode(piece, level > resourceLevel)
	}
	err := s.syntax.each(message, field, func(child []byte) error {
		size := 1 + s.size(child)
		if gathered+size > pieceElements {
			if err := flush(); err != nil {
				return err
			}
		}
		switch {
		case size > pieceElements && level == resourceLevel:
			return s.splitResource(child)
		case size > pieceElements && level == scopeLevel:
			return s.split(child, recordLevel)
		case size > maxElements && s.syntax.elements(child, field.holds) > maxElements:
			s.reject(errRecordTooWide)
		default:
			content = s.syntax.appendTo(slices.Grow(content, len(child)+wrapRoom), field, child)
			gathered += size
		}
		return nil
	})
	if err != nil {
		return err
	}
	return flush()
}

// splitResource decodes the resource's own attributes once, and then its scopes.
func (s *otlpSplitter) splitResource(message []byte) error {
	var content []byte
	size := 0
	err := s.syntax.each(message, resourceField, func(resource []byte) error {
		size += 1 + s.syntax.elements(resource, resourceField.holds)
		if size > maxElements {
			return errResourceTooWide
		}
		content = s.syntax.appendTo(slices.Grow(content, len(resource)+wrapRoom), resourceField, resource)
		return nil
	})
	if err == nil {
		err = s.decode(s.request(s.syntax.enclose(resourceField, content), scopeLevel), false)
	}
	if err != nil {
		return err
	}
	return s.split(message, scopeLevel)
}

// request wraps a message, whose children are at the given level, into a whole request.
func (s *otlpSplitter) request(message []byte, level int) []byte {
	for above := level - 1; above >= resourceLevel; above-- {
		message = s.syntax.wrap(s.path[above], message)
	}
	return message
}

// otlpMessage is a message type. It tells which fields to count.
type otlpMessage uint8

const (
	plainMessage otlpMessage = iota
	resourceMessage
	entityMessage
	logRecordMessage
	spanMessage
	eventMessage
	linkMessage
	attributeMessage
	valueMessage
	arrayMessage
	mapMessage
)

// otlpChildren lists, by their numbers, the fields that repeat or that lead to ones that do.
var otlpChildren = [...]map[protowire.Number]otlpMessage{
	resourceMessage:  {1: attributeMessage, 3: entityMessage},
	entityMessage:    {3: plainMessage, 4: plainMessage},
	logRecordMessage: {5: valueMessage, 6: attributeMessage},
	spanMessage:      {9: attributeMessage, 11: eventMessage, 13: linkMessage},
	eventMessage:     {3: attributeMessage},
	linkMessage:      {4: attributeMessage},
	attributeMessage: {2: valueMessage},
	valueMessage:     {5: arrayMessage, 6: mapMessage},
	arrayMessage:     {1: valueMessage},
	mapMessage:       {1: attributeMessage},
}

type protobufSyntax struct{}

func (protobufSyntax) elementsAtMost(message []byte) int { return len(message) / 2 }

func (protobufSyntax) elements(message []byte, kind otlpMessage) int {
	count := 0
	var walk func(message []byte, kind otlpMessage) error
	walk = func(message []byte, kind otlpMessage) error {
		return eachProtobufField(message, func(number protowire.Number, value []byte) error {
			child, counts := otlpChildren[kind][number]
			if !counts {
				return nil
			}
			count++
			if count > maxElements {
				return errStop
			}
			if child == plainMessage {
				return nil
			}
			return walk(value, child)
		})
	}
	if err := walk(message, kind); err != nil {
		return max(count, len(message)/2) // pdata may parse further than this did, so assume the worst
	}
	return count
}

func (protobufSyntax) each(message []byte, field otlpField, visit func([]byte) error) error {
	return eachProtobufField(message, func(number protowire.Number, value []byte) error {
		if number != field.number {
			return nil
		}
		return visit(value)
	})
}

// eachProtobufField visits the fields that hold a message or a text.
func eachProtobufField(message []byte, visit func(protowire.Number, []byte) error) error {
	for len(message) > 0 {
		number, wireType, n := protowire.ConsumeTag(message)
		if n < 0 || number > protowire.MaxValidNumber {
			return fmt.Errorf("%w: a field has no valid tag", ErrNotOTLP)
		}
		message = message[n:]
		var value []byte
		switch wireType {
		case protowire.BytesType:
			value, n = protowire.ConsumeBytes(message)
		case protowire.StartGroupType:
			return fmt.Errorf("%w: it has a group", ErrNotOTLP)
		default:
			n = protowire.ConsumeFieldValue(number, wireType, message)
		}
		if n < 0 {
			return fmt.Errorf("%w: %s", ErrNotOTLP, usertext.Quote(protowire.ParseError(n).Error()))
		}
		message = message[n:]
		if wireType == protowire.BytesType {
			if err := visit(number, value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (protobufSyntax) appendTo(content []byte, field otlpField, message []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(content, field.number, protowire.BytesType), message)
}

func (protobufSyntax) enclose(_ otlpField, content []byte) []byte { return content }

func (protobufSyntax) wrap(field otlpField, message []byte) []byte {
	head := protowire.AppendVarint(protowire.AppendTag(nil, field.number, protowire.BytesType), uint64(len(message)))
	return slices.Insert(message, 0, head...)
}

type jsonSyntax struct{}

// Each element of a list follows a bracket or a comma.
func (jsonSyntax) elementsAtMost(message []byte) int {
	return bytes.Count(message, []byte("[")) + bytes.Count(message, []byte(","))
}

func (jsonSyntax) elements(message []byte, _ otlpMessage) int {
	return jsonscan.CountElements(message, maxElements+1)
}

func (jsonSyntax) each(message []byte, field otlpField, visit func([]byte) error) error {
	d := jsontext.NewDecoder(bytes.NewBuffer(message), lenient)
	var visitErr error
	one := func() error {
		value, err := d.ReadValue()
		if err != nil {
			return err
		}
		visitErr = visit(value)
		return visitErr
	}
	if d.PeekKind() != '{' {
		return fmt.Errorf("%w: expected a JSON object", ErrNotOTLP)
	}
	err := eachField(d, func(name string) error {
		switch kind := d.PeekKind(); {
		case kind == 'n' || name != field.camel && name != field.snake:
			_, err := d.ReadValue()
			return err
		case field == resourceField:
			return one()
		case kind != '[':
			visitErr = fmt.Errorf("%w: expected a list in %q", ErrNotOTLP, name)
			return visitErr
		}
		return eachElement(d, one)
	})
	if err != nil && visitErr == nil {
		return fmt.Errorf("%w: %w", ErrNotOTLP, describeSyntax(err))
	}
	return err
}

func (jsonSyntax) appendTo(content []byte, field otlpField, message []byte) []byte {
	if field == resourceField { // not a list, so the last one wins
		content = content[:0]
	} else if len(content) > 0 {
		content = append(content, ',')
	}
	return append(content, message...)
}

func (jsonSyntax) enclose(field otlpField, content []byte) []byte {
	head, tail := `{"`+field.camel+`":[`, "]}"
	switch {
	case len(content) == 0:
		return []byte("{}")
	case field == resourceField:
		head, tail = `{"`+field.camel+`":`, "}"
	}
	return append(slices.Insert(content, 0, []byte(head)...), tail...)
}

func (j jsonSyntax) wrap(field otlpField, message []byte) []byte { return j.enclose(field, message) }

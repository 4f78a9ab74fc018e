package formats

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/jsonscan"
	"github.com/qualm/qualm/internal/usertext"
)

// OTLPEncoding is how an OTLP request is written, which its Content-Type says.
type OTLPEncoding int

// The encodings.
const (
	OTLPProtobuf OTLPEncoding = iota
	OTLPJSON
)

// Rejected is the partial success of an OTLP request: the number of log records or spans
// with an invalid evaluation, and the reason for the first.
type Rejected struct {
	Count  int
	Reason string
}

// ErrNotOTLP is returned for a body that cannot be decoded.
var ErrNotOTLP = errors.New("not an OTLP export request, or one that is cut off")

// ReadOTLPLogs reads the body of a request to /v1/logs, and ignores records that are not
// evaluations. Each result's id is a hash of its content, so a retried export counts once.
// An error is ErrNotOTLP, ErrTooLarge or emit's.
func ReadOTLPLogs(body []byte, encoding OTLPEncoding, o Options, emit func(*result.Result) error) (Rejected, error) {
	return newOTLPReader(requestInput(o, emit), encoding).logs(body)
}

// ReadOTLPTraces is ReadOTLPLogs for a request to /v1/traces.
func ReadOTLPTraces(body []byte, encoding OTLPEncoding, o Options, emit func(*result.Result) error) (Rejected, error) {
	return newOTLPReader(requestInput(o, emit), encoding).traces(body)
}

func (o *otlpReader) logs(body []byte) (Rejected, error) { return o.read(body, logsPath, o.logsPiece) }

func (o *otlpReader) traces(body []byte) (Rejected, error) {
	return o.read(body, tracesPath, o.tracesPiece)
}

func (o *otlpReader) read(body []byte, path otlpPath, decode func([]byte, bool) error) (Rejected, error) {
	s := otlpSplitter{syntax: protobufSyntax{}, path: path, decode: decode, reject: o.reject}
	if o.encoding == OTLPJSON {
		// pdata would take several times the size of a long text to unescape it.
		s.syntax, body = jsonSyntax{}, jsonscan.CutStrings(body, maxText)
	}
	err := s.read(body)
	return o.rejected, err
}

func (o *otlpReader) logsPiece(request []byte, continued bool) error {
	logs, err := decodeOTLP(request, o.encoding, new(plog.ProtoUnmarshaler).UnmarshalLogs, new(plog.JSONUnmarshaler).UnmarshalLogs)
	if err != nil {
		return err
	}
	for _, resource := range logs.ResourceLogs().All() {
		if !continued {
			o.service = o.withAttributes(result.Result{}, resource.Resource().Attributes())
		}
		for _, scope := range resource.ScopeLogs().All() {
			for _, record := range scope.LogRecords().All() {
				if err := o.rejectIfInvalid(o.logRecord(&o.service, record)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (o *otlpReader) tracesPiece(request []byte, continued bool) error {
	traces, err := decodeOTLP(request, o.encoding, new(ptrace.ProtoUnmarshaler).UnmarshalTraces, new(ptrace.JSONUnmarshaler).UnmarshalTraces)
	if err != nil {
		return err
	}
	for _, resource := range traces.ResourceSpans().All() {
		if !continued {
			o.service = o.withAttributes(result.Result{}, resource.Resource().Attributes())
		}
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				if err := o.rejectIfInvalid(o.span(&o.service, span)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// rejectIfInvalid counts an invalid record as rejected. It returns only errors that must stop the request.
func (o *otlpReader) rejectIfInvalid(err error) error {
	if err == nil || o.emitFailed {
		return err
	}
	o.reject(err)
	return nil
}

func (o *otlpReader) reject(err error) {
	o.rejected.Count++
	if o.rejected.Count == 1 {
		o.rejected.Reason = err.Error()
	}
}

// JavaScript writes NaN as null, for which pdata would refuse the whole request.
var nullDouble = regexp.MustCompile(`"doubleValue"\s*:\s*null`)

// replaceNullDoubles copies the body once at most, which ReplaceAll would not.
func replaceNullDoubles(body []byte) []byte {
	if !bytes.Contains(body, []byte("null")) {
		return body
	}
	nulls := nullDouble.FindAllIndex(body, -1)
	if nulls == nil {
		return body
	}
	replaced, done := make([]byte, 0, len(body)+len(nulls)), 0
	for _, null := range nulls {
		replaced, done = append(append(replaced, body[done:null[0]]...), `"doubleValue":"NaN"`...), null[1]
	}
	return append(replaced, body[done:]...)
}

func decodeOTLP[T any](body []byte, encoding OTLPEncoding, fromProtobuf, fromJSON func([]byte) (T, error)) (decoded T, err error) {
	unmarshal := fromProtobuf
	if encoding == OTLPJSON {
		body = replaceNullDoubles(body)
		// pdata follows nested JSON until the stack overflows, which ends the process.
		if _, err := jsontext.NewDecoder(bytes.NewBuffer(body), lenient).ReadValue(); err != nil {
			return decoded, fmt.Errorf("%w: %w", ErrNotOTLP, describeSyntax(err))
		}
		unmarshal = fromJSON
	}
	if decoded, err = unmarshal(body); err != nil {
		err = fmt.Errorf("%w: %s", ErrNotOTLP, usertext.Quote(err.Error()))
	}
	return decoded, err
}

func isOTLP(s shape) bool { return s.hasAny("resourcelogs", "resourcespans") }

// readOTLPJSON reads requests one after another, as the Collector's file
// exporter writes them. It may mix signals; each decoder ignores the other's.
func readOTLPJSON(in *input, l *layout) error {
	o := newOTLPReader(in, OTLPJSON)
	return in.eachValue(l.path, func(d *jsontext.Decoder) error {
		request, err := d.ReadValue()
		clear(o.seen) // a request that was recorded twice is a retry
		if err == nil && (bytes.Contains(request, []byte("resourceSpans")) || bytes.Contains(request, []byte("resource_spans"))) {
			err = noneRejected(o.traces(request))
		}
		if err == nil && (bytes.Contains(request, []byte("resourceLogs")) || bytes.Contains(request, []byte("resource_logs"))) {
			err = noneRejected(o.logs(request))
		}
		return err
	})
}

// readOTLPProtobuf tries logs, then traces. Neither decodes as the other: a span's first
// field is bytes, and a log record's is a time.
func readOTLPProtobuf(in *input, _ *layout) error {
	request, err := in.readAll(in.bytes(), "the OTLP request", "send smaller batches")
	if err != nil {
		return err
	}
	o := newOTLPReader(in, OTLPProtobuf)
	if err = noneRejected(o.logs(request)); errors.Is(err, ErrNotOTLP) {
		err = noneRejected(o.traces(request))
	}
	return err
}

// noneRejected turns a partial success into an error, since a file is stored whole or not at all.
func noneRejected(rejected Rejected, err error) error {
	if err == nil && rejected.Count > 0 {
		return errors.New(rejected.Reason)
	}
	return err
}

package formats

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/qualm/qualm/exporter/result"
)

const (
	evaluationEvent = "gen_ai.evaluation.result"
	evaluationName  = "gen_ai.evaluation.name"
)

// otlpReader turns log records and spans into results.
type otlpReader struct {
	in         *input
	encoding   OTLPEncoding
	labels     []result.Label // each with the attribute that holds it
	service    result.Result  // the fields that the current resource sets
	rejected   Rejected
	emitFailed bool

	seen map[uint64]uint32 // how often each record has come in this request
	buf  []byte
}

func newOTLPReader(in *input, encoding OTLPEncoding) *otlpReader {
	o := &otlpReader{in: in, encoding: encoding, seen: map[uint64]uint32{}}
	attributes := map[string]string{"model": "gen_ai.request.model"}
	for _, slice := range in.Slices {
		o.labels = append(o.labels, result.Label{Name: slice, Value: slice})
	}
	maps.Copy(attributes, in.OTLPLabels)
	o.labels = append(o.labels, result.LabelsOf(attributes)...)
	emit := in.emit
	in.emit = func(r *result.Result) error {
		err := emit(r)
		o.emitFailed = err != nil
		return err
	}
	return o
}

// withAttributes returns r with the identifying fields that the attributes set. Call it
// for the resource, then the span, then the event, so that the innermost wins.
func (o *otlpReader) withAttributes(r result.Result, attributes pcommon.Map) result.Result {
	var service, agent, target, oldEnv string
	copied := false
	for key, v := range attributes.All() {
		switch key {
		case "service.name":
			service = textOf(v)
		case "gen_ai.agent.name":
			agent = textOf(v)
		case "gen_ai.evaluation.target":
			target = textOf(v)
		case "service.version":
			r.Version = textOf(v)
		case "deployment.environment.name":
			r.Env = textOf(v)
		case "deployment.environment":
			oldEnv = textOf(v)
		case "test.suite.name":
			r.Suite = textOf(v)
		case "test.suite.run.id":
			r.Run = textOf(v)
		case "test.case.id":
			r.Case = textOf(v)
		}
		for _, l := range o.labels {
			if l.Value == key {
				if !copied { // the resource's other records share its labels
					r.Labels, copied = slices.Clone(r.Labels), true
				}
				r.Labels.Set(l.Name, textOf(v))
			}
		}
	}
	r.Subject = cmp.Or(target, agent, r.Subject, service)
	r.Env = cmp.Or(r.Env, oldEnv)
	return r
}

// origin is where an evaluation was recorded. It distinguishes evaluations that are otherwise equal.
type origin struct {
	trace    pcommon.TraceID
	span     pcommon.SpanID
	observed pcommon.Timestamp
}

func (at origin) name() string {
	if at.trace.IsEmpty() {
		return ""
	}
	name := hex.AppendEncode(make([]byte, 0, 64), at.trace[:])
	if !at.span.IsEmpty() {
		name = hex.AppendEncode(append(name, '/'), at.span[:])
	}
	return string(name)
}

func (o *otlpReader) logRecord(service *result.Result, record plog.LogRecord) error {
	attributes, name := record.Attributes(), record.EventName()
	if name == "" {
		name = attribute(attributes, "event.name")
	}
	if name != evaluationEvent && (name != "" || attribute(attributes, evaluationName) == "") {
		return nil
	}
	r := o.withAttributes(*service, attributes)
	r.Time = result.Time(cmp.Or(record.Timestamp(), record.ObservedTimestamp()))
	return o.evaluation(&r, attributes, origin{record.TraceID(), record.SpanID(), record.ObservedTimestamp()})
}

func attribute(attributes pcommon.Map, key string) string {
	if v, found := attributes.Get(key); found {
		return textOf(v)
	}
	return ""
}

// textOf returns a value as text. Writing out a list or a map takes tens of times its size in memory.
func textOf(v pcommon.Value) string {
	if v.Type() != pcommon.ValueTypeStr && sizeOf(v) > maxText {
		return fmt.Sprintf("(a value of over %d MiB)", maxText>>20)
	}
	text := v.AsString()
	return text[:min(len(text), maxText)]
}

// sizeOf returns the bytes of the texts and keys in a value.
func sizeOf(v pcommon.Value) (size int) {
	switch v.Type() {
	case pcommon.ValueTypeSlice:
		for _, item := range v.Slice().All() {
			size += sizeOf(item)
		}
	case pcommon.ValueTypeMap:
		for key, item := range v.Map().All() {
			size += len(key) + sizeOf(item)
		}
	case pcommon.ValueTypeBytes:
		size = v.Bytes().Len()
	default:
		size = len(v.Str())
	}
	return size
}

func (o *otlpReader) evaluation(r *result.Result, attributes pcommon.Map, at origin) (err error) {
	if label, found := attributes.Get("gen_ai.evaluation.score.label"); found { // first, since it decides what a boolean is
		r.Grade = textOf(label)
	}
	var response string
	for key, v := range attributes.All() {
		switch key {
		case evaluationName:
			r.Check = textOf(v)
		case "gen_ai.evaluation.score.value":
			err = setScore(r, key, v)
		case "gen_ai.evaluation.explanation":
			r.Reason = textOf(v)
		case "gen_ai.evaluation.evaluator.version":
			r.Judge = textOf(v)
		case "gen_ai.evaluation.evaluator.type":
			r.Human = strings.EqualFold(v.Str(), "human")
		case "gen_ai.response.id":
			response = textOf(v)
		case "error.type":
			r.Error = textOf(v)
		}
	}
	if r.Check == "" {
		return &result.FieldError{Field: evaluationName, Problem: "is required; set it to the name of the check"}
	} else if err != nil {
		return err
	}
	r.Case = cmp.Or(r.Case, at.name(), response)
	return o.add(r, at)
}

func setScore(r *result.Result, key string, v pcommon.Value) (err error) {
	switch v.Type() {
	case pcommon.ValueTypeDouble:
		if !math.IsNaN(v.Double()) {
			r.Score = result.Some(v.Double())
		}
	case pcommon.ValueTypeInt:
		r.Score = result.Some(float64(v.Int()))
	case pcommon.ValueTypeBool:
		r.SetBoolean(v.Bool())
	default:
		if r.Score, err = parseNumber(textOf(v)); err != nil {
			return &result.FieldError{Field: key, Problem: fmt.Sprintf("%v; a word goes in the label", err)}
		}
	}
	return nil
}

// span emits every valid evaluation of a span, and returns the error of the first invalid one.
func (o *otlpReader) span(service *result.Result, span ptrace.Span) (err error) {
	attributes, at := span.Attributes(), origin{trace: span.TraceID(), span: span.SpanID()}
	call := o.withAttributes(*service, attributes)
	call.Time = result.Time(cmp.Or(span.EndTimestamp(), span.StartTimestamp()))
	call.Case = cmp.Or(call.Case, at.name())
	evaluations := 0
	keepError := func(next error) {
		evaluations++
		if err == nil || o.emitFailed {
			err = cmp.Or(next, err)
		}
	}
	for _, event := range span.Events().All() {
		if event.Name() == evaluationEvent && !o.emitFailed {
			r := o.withAttributes(call, event.Attributes())
			r.Time = cmp.Or(result.Time(event.Timestamp()), r.Time)
			keepError(o.evaluation(&r, event.Attributes(), at))
		}
	}
	if evaluations == 0 && attribute(attributes, evaluationName) != "" {
		return o.evaluation(&call, attributes, at) // the span is the evaluation, and its usage the judge's
	}
	for _, annotation := range openInferenceAnnotations(attributes) {
		if r := call; !o.emitFailed {
			keepError(o.evaluation(&r, annotation, at))
		}
	}
	if evaluations > 0 && !o.emitFailed && describeCall(&call, span) {
		keepError(o.add(&call, at))
	}
	return err
}

// describeCall makes r the overall result of a model call, if the span is one.
func describeCall(r *result.Result, span ptrace.Span) bool {
	count := func(key string) number {
		n, _ := parseNumber(attribute(span.Attributes(), key)) // a value that is not a number is ignored
		return number(n)
	}
	r.Tokens = cmp.Or(sum(count("gen_ai.usage.input_tokens"), count("gen_ai.usage.output_tokens")), count("llm.token_count.total")).get()
	if span.StartTimestamp() != 0 && span.EndTimestamp() > span.StartTimestamp() {
		r.Latency = result.Some(float64(span.EndTimestamp()-span.StartTimestamp()) / 1e9)
	}
	if span.Status().Code() == ptrace.StatusCodeError {
		r.Error = cmp.Or(span.Status().Message(), "the span ended in an error")
	}
	return r.Tokens.Valid
}

// openInferenceAnnotations gathers attributes such as "trace.evaluations.0.evaluation.score"
// into a map for each annotation, under the names that the evaluation event has for them.
func openInferenceAnnotations(attributes pcommon.Map) (annotations []pcommon.Map) {
	var byPrefix map[string]pcommon.Map
	for key, v := range attributes.All() {
		list := strings.TrimPrefix(strings.TrimPrefix(key, "trace."), "session.")
		if !strings.HasPrefix(list, "evaluations.") && !strings.HasPrefix(list, "annotations.") {
			continue
		}
		dot := strings.LastIndexByte(key, '.')
		prefix, name := key[:dot], openInferenceNames[key[dot+1:]]
		if name == "" || !strings.HasSuffix(prefix, ".evaluation") && !strings.HasSuffix(prefix, ".annotation") {
			continue
		}
		if byPrefix == nil {
			byPrefix = map[string]pcommon.Map{}
		}
		if _, found := byPrefix[prefix]; !found {
			byPrefix[prefix] = pcommon.NewMap()
			annotations = append(annotations, byPrefix[prefix])
		}
		v.CopyTo(byPrefix[prefix].PutEmpty(name))
	}
	return annotations
}

var openInferenceNames = map[string]string{
	"name": evaluationName, "score": "gen_ai.evaluation.score.value", "label": "gen_ai.evaluation.score.label",
	"explanation": "gen_ai.evaluation.explanation", "annotator_kind": "gen_ai.evaluation.evaluator.type",
}

// add derives an id from the whole record, its time included, and from its position among
// identical ones. A record with neither a time nor a trace gets no id, since a retry would
// look the same as a new result.
func (o *otlpReader) add(r *result.Result, at origin) error {
	if r.Subject == "" && o.in.Subject == "" && o.in.request {
		return &result.FieldError{Field: "service.name", Problem: "is required; set it on the resource, or gen_ai.agent.name on the record"}
	}
	if r.Time != 0 || !at.trace.IsEmpty() {
		o.buf = r.Append(o.buf[:0])
		o.buf = append(o.buf, at.trace[:]...)
		o.buf = append(o.buf, at.span[:]...)
		o.buf = binary.LittleEndian.AppendUint64(o.buf, uint64(at.observed))
		hash := xxh3.Hash128(o.buf)
		o.seen[hash.Hi]++
		hash.Lo += uint64(o.seen[hash.Hi])
		id := hash.Bytes()
		r.ID = hex.EncodeToString(id[:])
	}
	err := o.in.add(r)
	o.emitFailed = o.emitFailed || errors.Is(err, ErrTooLarge)
	return err
}

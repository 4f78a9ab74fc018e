package formats

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/qualm/qualm/exporter/result"
)

var asBot = Options{Overrides: result.Overrides{Subject: "bot"}, Now: testNow}

func discard(*result.Result) error { return nil }

// filled repeats a part up to about 8 MiB.
func filled(part string) string { return strings.Repeat(part, 8<<20/len(part)) }

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestBodyThatWouldDecodeToFarMoreIsRefused(t *testing.T) {
	const record, test = "the values of one record are over the limit", "<testsuite><testcase>"
	for name, c := range map[string]struct{ body, want string }{
		"XML depth":            {"<testsuite>" + filled("<a>"), "nesting of the XML is over the limit of 256"},
		"XML depth in a test":  {test + filled("<a>"), "nesting of the XML is over the limit of 256"},
		"XML attributes":       {"<testsuite>text<a " + filled(`b='"'`) + "/>", "over the limit of 256 attributes"},
		"XML properties":       {test + "<properties>" + filled("<property/>"), "over the limit of 100000 properties"},
		"XML name":             {test + "<" + filled("a") + "/>", "a name or a declaration in the XML is over the limit of 2 MiB"},
		"XML entity":           {test + "&" + filled("a") + ";", "a name or a declaration in the XML is over the limit of 2 MiB"},
		"CSV cells":            {"\"title\nscore,case\n1,\"a\"" + filled(",") + "\n", "over the limit of 4096 columns"},
		"JSON fields":          {"{" + numbered(`"%x":0,`, 600_000) + `"z":0}`, record},
		"JSON row":             {`{"columns":["a/score"],"data":[[` + filled("0,") + "0]]}", record},
		"DeepEval spans":       {`{"testCases":[{"metricsData":[],"llmSpans":[` + filled("{},") + "{}]}]}", record},
		"promptfoo assertions": {`{"success":true,"prompt":{},"gradingResult":{"componentResults":[` + filled("{},") + "{}]}}", record},
		"promptfoo CSV scores": {"[p] q,Status,Score,Named Scores\no,PASS,1,\"{" + filled(`"""":0,`) + "\"\"\"\":0}\"\n", "named scores are over the limit"},
		"MLflow assessments":   {`{"trace_id":"t","assessments":[` + filled("{},") + "{}]}", record},
		"LangSmith runs":       {`{"rule_id":"r","runs":[` + filled("{},") + "{}]}", record},
		"Inspect archive":      {zipOf(t, "header.json", `{"eval":{"task":"t","model":"m"}}`, "summaries.json", `[{"scores":{`+filled(`"":{},`)+`"":{}}}]`), record},
		"YAML repeated keys":   {"results: {" + strings.Repeat("a,", 3000) + "}", `mapping key "a" already defined`},
		"YAML keys":            {"results: {" + numbered("%x,", 20_000) + "}", "over the limit of 10000 keys"},
		"YAML binary aliases":  {"results: &a !!binary " + strings.Repeat("AAAA", 1<<18) + "\nb: [" + strings.Repeat("*a,", 500) + "]", "with its aliases written out"},
	} {
		t.Run(name, func(t *testing.T) {
			var err error
			body := []byte(c.body)
			allocated := allocatedBy(func() { err = ReadBody(body, asBot, discard) })
			refused(t, err, c.want)
			if allocated > 300<<20 { // garbage included
				t.Errorf("it allocated %d MiB", allocated>>20)
			}
		})
	}
}

func TestBodyThatRepeatsTooMuchIsRefused(t *testing.T) {
	body := "score" + strings.Repeat(",c", 4000) + "\n" + strings.Repeat("1\n", 100)
	in := requestInput(asBot, discard)
	in.data, in.work = io.NewSectionReader(strings.NewReader(body), 0, int64(len(body))), maxWork-1<<20
	refused(t, in.read(), "the request is over the limit of 4 GiB")

	long := `{"key":"service.version","value":{"stringValue":"` + strings.Repeat("v", 1<<20) + `"}},{"key":"region"`
	one := evaluationOf(`{"doubleValue":1}`, evaluationName, "tone")
	in = requestInput(asBot, discard)
	in.work = maxWork - 2<<20
	_, err := newOTLPReader(in, OTLPJSON).logs(bytes.Replace(logsOf(one, one, one), []byte(`{"key":"region"`), []byte(long), 1))
	refused(t, err, "the request is over the limit of 4 GiB")
}

func TestLargeHonestBodiesAreRead(t *testing.T) {
	for name, c := range map[string]struct {
		body string
		want int
	}{
		"a transcript of millions of values": {`{"eval":{"task":"t","model":"m"},"samples":[{"id":1,"events":[` + filled("0,") + "0]}]}", 1},
		"more records than one may hold":     {strings.Repeat(`{"name":"n","annotator_kind":"LLM","result":{"score":1}}`, 100_000), 100_000},
		"commas within quotes":               {"score,reason\n1,\"" + filled(`"",`) + "\"\n0,short\n", 2},
		"output that looks like attributes":  {"<testsuite><testcase name='t'><system-out>" + filled(`a="b" `) + "<![CDATA[<a " + filled(`a="b" `) + "]]></system-out></testcase></testsuite>", 2},
		"joined Latin-1 reports":             {strings.Repeat("<?xml version='1.0' encoding='ISO-8859-1'?><testsuite><testcase name='\xe4'/></testsuite>", 100), 200},
	} {
		t.Run(name, func(t *testing.T) {
			count := 0
			equal(t, ReadBody([]byte(c.body), asBot, func(r *result.Result) error {
				count++
				equal(t, strings.Contains(r.Case, "Ã"), false)
				return nil
			}), nil)
			equal(t, count, c.want)
		})
	}
}

// Each text passes the limit at every offset within its repeated part, and what follows it is still read.
func TestLongXMLTextIsCut(t *testing.T) {
	for name, c := range map[string]struct{ before, part, after string }{
		"text":      {"<failure>", "&lt;é\n", "</failure>"},
		"attribute": {"<failure message='", "&lt;é\n", "'/>"},
		"CDATA":     {"<failure><![CDATA[", "<é]]&\n", "]]></failure>"},
		"pieces":    {"<failure>", "<!-- -->" + strings.Repeat("é", 500), "</failure>"},
		"comment":   {"<failure>é<!--", "<é-\n", "--></failure>"},
	} {
		t.Run(name, func(t *testing.T) {
			for offset := range min(len(c.part), 8) {
				size := maxText
				if offset == 0 {
					size *= 8
				}
				long := c.before + strings.Repeat("x", offset) + strings.Repeat(c.part, size/len(c.part)+1) + c.after
				body := []byte("<testsuite><testcase name='a'>" + long + "</testcase><testcase name='b'/>\n<a></b>")
				var rs results
				var err error
				if allocated := allocatedBy(func() { err = ReadBody(body, asBot, rs.emit) }); allocated > 12*maxText {
					t.Errorf("it allocated %d MiB", allocated>>20)
				}
				refused(t, err, fmt.Sprintf("line %d: not valid XML: element <a> closed by </b>", 2+strings.Count(long, "\n")))
				equal(t, len(rs), 4)
				equal(t, strings.Contains(rs[0].Reason, "é"), true)
			}
		})
	}
}

// nested wraps a protobuf message in fields, the outermost first.
func nested(message string, numbers ...protowire.Number) string {
	for _, number := range slices.Backward(numbers) {
		message = string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), message))
	}
	return message
}

type otlpRead = func([]byte, OTLPEncoding, Options, func(*result.Result) error) (Rejected, error)

// Each body ends in a sample with six results, which are emitted while the rest would still be in memory.
func TestOTLPIsNotDecodedWhole(t *testing.T) {
	logs, traces := contents(t, "otlp/logs.pb"), contents(t, "otlp/traces.pb")
	asJSON := func(resources string) string {
		return strings.Replace(contents(t, "otlp/logs.json"), "[", "["+resources+",", 1)
	}
	for name, c := range map[string]struct {
		read     otlpRead
		encoding OTLPEncoding
		body     string
		rejected int
	}{
		"resources":       {ReadOTLPLogs, OTLPProtobuf, filled(nested("", 1)) + logs, 0},
		"scopes":          {ReadOTLPLogs, OTLPProtobuf, nested(filled(nested("", 2)), 1) + logs, 0},
		"scope's own":     {ReadOTLPLogs, OTLPProtobuf, nested(filled(nested("", 3)), 1, 2, 1) + logs, 0},
		"records":         {ReadOTLPLogs, OTLPProtobuf, nested(filled(nested("", 2)), 1, 2) + logs, 0},
		"attributes":      {ReadOTLPLogs, OTLPProtobuf, nested(filled(nested("", 6)), 1, 2, 2) + logs, 1},
		"values":          {ReadOTLPLogs, OTLPProtobuf, nested(filled(nested("", 1)), 1, 2, 2, 5, 6, 1, 2, 5) + logs, 1},
		"a long body":     {ReadOTLPLogs, OTLPProtobuf, nested(filled(nested("", 1)), 1, 2, 2, 5, 1) + logs, 0},
		"spans":           {ReadOTLPTraces, OTLPProtobuf, nested(filled(nested("", 2)), 1, 2) + traces, 0},
		"events":          {ReadOTLPTraces, OTLPProtobuf, nested(filled(nested("", 11)), 1, 2, 2) + traces, 1},
		"link attributes": {ReadOTLPTraces, OTLPProtobuf, nested(filled(nested("", 4)), 1, 2, 2, 13) + traces, 1},
		"JSON records":    {ReadOTLPLogs, OTLPJSON, asJSON(`{"scopeLogs":[{"log_records":[` + filled("{},") + `{}]}]}`), 0},
		"JSON attributes": {ReadOTLPLogs, OTLPJSON, asJSON(`{"scopeLogs":[{"logRecords":[{"attributes":[` + filled("{},") + `{}]}]}]}`), 1},
		"JSON long body":  {ReadOTLPLogs, OTLPJSON, asJSON(`{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"` + filled("{},") + `"}}]}]}`), 0},
	} {
		t.Run(name, func(t *testing.T) {
			body := []byte(c.body)
			before, grown, count := heapInUse(), int64(0), 0
			rejected, err := c.read(body, c.encoding, Options{Now: testNow}, func(*result.Result) error {
				if count++; count == 1 {
					grown = heapInUse() - before
				}
				return nil
			})
			equal(t, err, nil)
			equal(t, count, 6)
			equal(t, rejected.Count, c.rejected)
			if grown > 32<<20 {
				t.Errorf("it held %d MiB", grown>>20)
			}
		})
	}
	_, err := ReadOTLPLogs([]byte(nested(filled(nested("", 1)), 1, 1)), OTLPProtobuf, Options{}, nil)
	refused(t, err, "a resource is over the limit")
	equal(t, errors.Is(err, ErrTooLarge), true)
}

// Resources, scopes and records of every size, so that each level is both gathered and split.
func TestOTLPInPiecesGivesTheSameResults(t *testing.T) {
	logs, traces := plog.NewLogs(), ptrace.NewTraces()
	var want []string
	for r, scopes := range [][]int{{1}, {2, 3}, {5, 25_000, 1, 700, 700}, {1}, {6000}} {
		logged, traced := logs.ResourceLogs().AppendEmpty(), traces.ResourceSpans().AppendEmpty()
		logged.Resource().Attributes().PutStr("service.name", fmt.Sprint("bot-", r))
		logged.Resource().CopyTo(traced.Resource())
		for _, records := range scopes {
			recordList, spanList := logged.ScopeLogs().AppendEmpty().LogRecords(), traced.ScopeSpans().AppendEmpty().Spans()
			for range records {
				attributes := recordList.AppendEmpty().Attributes()
				for _, key := range []string{evaluationName, "test.case.id", "a", "b", "c"} {
					attributes.PutStr(key, fmt.Sprint(len(want)))
				}
				attributes.CopyTo(spanList.AppendEmpty().Attributes())
				want = append(want, fmt.Sprint("bot-", r, "/", len(want)))
			}
		}
	}
	check := func(read otlpRead, encoding OTLPEncoding, body []byte, err error) {
		t.Helper()
		equal(t, err, nil)
		var got []string
		rejected, err := read(body, encoding, Options{Now: testNow}, func(r *result.Result) error {
			got = append(got, r.Subject+"/"+r.Case)
			return nil
		})
		equal(t, err, nil)
		equal(t, rejected, Rejected{})
		equal(t, slices.Equal(got, want), true)
		_, err = read(body[:len(body)-5], encoding, Options{Now: testNow}, discard)
		equal(t, errors.Is(err, ErrNotOTLP), true)
	}
	for encoding, marshaler := range []plog.Marshaler{new(plog.ProtoMarshaler), new(plog.JSONMarshaler)} {
		body, err := marshaler.MarshalLogs(logs)
		check(ReadOTLPLogs, OTLPEncoding(encoding), body, err)
	}
	for encoding, marshaler := range []ptrace.Marshaler{new(ptrace.ProtoMarshaler), new(ptrace.JSONMarshaler)} {
		body, err := marshaler.MarshalTraces(traces)
		check(ReadOTLPTraces, OTLPEncoding(encoding), body, err)
	}
}

// FuzzOTLPSplit splits requests that are small enough to be decoded whole, and compares.
func FuzzOTLPSplit(f *testing.F) {
	f.Add([]byte(contents(f, "otlp/logs.pb")), false)
	f.Add([]byte(contents(f, "otlp/logs.json")), true)
	f.Fuzz(func(t *testing.T, body []byte, isJSON bool) {
		var whole, pieces results
		encoding, syntax := OTLPProtobuf, otlpSyntax(protobufSyntax{})
		if isJSON {
			encoding, syntax = OTLPJSON, jsonSyntax{}
		}
		_, wholeErr := ReadOTLPLogs(body, encoding, asBot, whole.emit)
		o := newOTLPReader(requestInput(asBot, pieces.emit), encoding)
		s := otlpSplitter{syntax: syntax, path: logsPath, decode: o.logsPiece, reject: o.reject}
		syntax.elements(body, spanMessage)
		if err := syntax.each(body, logsPath[resourceLevel], s.splitResource); err == nil && wholeErr == nil {
			equal(t, len(pieces), len(whole))
		}
	})
}

func TestExpands(t *testing.T) {
	for body, want := range map[string]bool{
		ownRecord: false, "score\n1\n": false, "<testsuite/>": false, "": false,
		gzipped(t, ownRecord): true, zipOf(t, "header.json", "{}"): true, "# from promptfoo\nevalId: 1": true, "\ufeffevalId: 1": true,
	} {
		equal(t, Expands([]byte(body)), want)
	}
}

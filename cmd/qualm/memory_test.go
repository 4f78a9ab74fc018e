package main

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/exporter/result"
)

// within wraps a protobuf message in fields, the outermost first.
func within(message string, numbers ...protowire.Number) string {
	for _, number := range slices.Backward(numbers) {
		head := protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.BytesType), uint64(len(message)))
		message = string(head) + message
	}
	return message
}

// Each body is near the limit of a request, and brings few results or is refused.
func TestALargeBodyKeepsAnEmptyServerBelow400MB(t *testing.T) {
	t.Parallel()
	type route struct{ path, mediaType string }
	xml := route{"/api/v1/results?subject=bot", "application/xml"}
	protobuf, json := route{"/v1/logs?subject=bot", "application/x-protobuf"}, route{"/v1/logs?subject=bot", "application/json"}
	const ok, tooLarge, test, end = http.StatusOK, http.StatusRequestEntityTooLarge, "<testsuite><testcase>", "</testcase></testsuite>"

	between := func(before, after string) func(string) string {
		return func(repeats string) string { return before + repeats + after }
	}
	attribute := func(key, value string) string { return within(key, 1) + within(value, 2) }
	longText := within(strings.Repeat("x", result.MaxName), 1)
	check := within(attribute("gen_ai.evaluation.name", within("tone", 1)), 6)
	explainedIn := func(fields ...protowire.Number) func(string) string {
		return func(text string) string {
			return within(check+within(attribute("gen_ai.evaluation.explanation", within(text, fields...)), 6), 1, 2, 2)
		}
	}

	for name, c := range map[string]struct {
		route
		repeated string
		body     func(repeats string) string
		status   int
	}{
		"XML nesting":    {xml, "<a>", between(test, ""), tooLarge},
		"XML output":     {xml, "a line\n", between(test+"<system-out>", "</system-out>"+end), ok},
		"XML message":    {xml, "a line ", between(test+"<failure message='", "'/>"+end), ok},
		"XML entity":     {xml, "a", between(test+"&", ";"+end), tooLarge},
		"XML tests":      {xml, "<testcase/>", between("<testsuite name='"+strings.Repeat("s", 250)+"'>", "</testsuite>"), tooLarge},
		"OTLP records":   {protobuf, within("", 2), func(records string) string { return within(records, 1, 2) }, ok},
		"OTLP text":      {protobuf, "x", explainedIn(1), ok},
		"OTLP list":      {protobuf, "x", explainedIn(5, 1, 1), ok},
		"OTLP JSON text": {json, `null, a line\n`, between(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"`, `"}}]}]}]}`), ok},
		"OTLP evaluations": {protobuf, within(check, 2), func(records string) string {
			return within(within(attribute("service.version", longText), 1, 1)+within(records, 2), 1)
		}, tooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			testenv.WriteFile(t, dir, "qualm.yml", "rules: []")
			p := startProcess(t, dir)
			body := c.body(strings.Repeat(c.repeated, (result.MaxRequest-1024)/len(c.repeated)))
			status, answer, err := fetch(http.MethodPost, p.url+c.path, body, "Content-Type:"+c.mediaType)
			if err != nil || status != c.status {
				t.Fatalf("got %d, want %d: %.200s %v", status, c.status, answer, err)
			}
			if _, peak := testenv.Memory(t, p.Pid()); peak > 400 {
				t.Errorf("the server took %.0f MB", peak)
			}
		})
	}
}

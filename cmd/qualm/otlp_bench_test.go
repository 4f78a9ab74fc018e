package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/loadtest"
)

// logs returns the nth request's body: evaluation events of about 400 bytes, each with its trace.
func (l load) logs(_ []byte, n int, random *rand.Rand) []byte {
	logs := plog.NewLogs()
	resource := logs.ResourceLogs().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.version", "v4")
	resource.Resource().Attributes().PutStr("deployment.environment.name", "prod")
	records := resource.ScopeLogs().AppendEmpty().LogRecords()
	for i := n * l.batch; i < (n+1)*l.batch; i++ {
		record, series := records.AppendEmpty(), i%l.series
		var trace pcommon.TraceID
		binary.BigEndian.PutUint64(trace[:], random.Uint64())
		record.SetTraceID(trace)
		record.SetSpanID(pcommon.SpanID(trace[:8]))
		record.SetEventName("gen_ai.evaluation.result")
		record.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
		attributes := record.Attributes()
		attributes.PutStr("gen_ai.agent.name", fmt.Sprint("agent-", series/10))
		attributes.PutStr("gen_ai.evaluation.name", fmt.Sprint("check-", series%10))
		attributes.PutDouble("gen_ai.evaluation.score.value", 0.5+random.Float64()/2)
		attributes.PutStr("gen_ai.evaluation.score.label", []string{"fail", "pass"}[min(1, random.IntN(10))])
		attributes.PutStr("gen_ai.evaluation.explanation", string(loadtest.AppendWords(nil, 110, random)))
	}
	body, _ := new(plog.ProtoMarshaler).MarshalLogs(logs) // it has no way to fail
	return body
}

// BenchmarkOTLP measures durable results per second of the server's CPU, over protobuf and with rules at work.
func BenchmarkOTLP(b *testing.B) {
	const turn = 400 // requests
	l, dir := load{10_000, 512, "otlp"}, b.TempDir()
	testenv.WriteFile(b, dir, "qualm.yml", benchRules)
	qualm := startProcess(b, dir)
	url := func(int) string { return qualm.url + "/v1/logs" }
	l.send(b, qualm.Pid(), 0, turn, url, l.logs) // makes the series
	cpu, sent := 0.0, turn
	for b.Loop() {
		cpu, sent = cpu+l.send(b, qualm.Pid(), sent, sent+turn, url, l.logs), sent+turn
	}
	if _, page, _ := fetch(http.MethodGet, qualm.url+"/metrics", ""); !strings.Contains(page, `qualm_series{project="default"} 10000`) ||
		!strings.Contains(page, `qualm_results_duplicate_total{project="default"} 0`) {
		b.Fatal("the results were not all stored")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64((sent-turn)*l.batch)/cpu, "results/cpu-s")
}

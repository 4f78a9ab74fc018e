package api_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/qualm/qualm/cmd/qualm/internal/server"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
)

const (
	protobufType = "application/x-protobuf"
	jsonType     = "application/json"
	otlpTokens   = `tokens:
  - {name: root, secret: root-secret, scopes: [admin]}
  - {name: app, secret: app-secret, scopes: [results:write]}
  - {name: reader, secret: reader-secret, scopes: [alerts:read]}`
)

var (
	appResource = resource.NewSchemaless(attribute.String("service.name", "bot"))
	appHeaders  = map[string]string{"Authorization": "Bearer app-secret"}
)

func startForOTLP(t *testing.T, maxSeries int) *servertest.Server {
	s := servertest.Start(t, otlpTokens, servertest.Flags(func(o *server.Options) { o.MaxSeries = maxSeries }))
	s.Client = s.As("root-secret")
	return s
}

func wantStored(s *servertest.Server, accepted, duplicates int) {
	s.Get("/metrics").Want(http.StatusOK, fmt.Sprintf("qualm_results_accepted_total{project=\"default\"} %d\n", accepted),
		fmt.Sprintf("qualm_results_duplicate_total{project=\"default\"} %d\n", duplicates))
}

// losesFirstReply delivers a request, and then tells its sender to try again.
type losesFirstReply struct{ lost bool }

func (l *losesFirstReply) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(r)
	if err == nil && !l.lost {
		response.Body.Close()
		response.StatusCode, response.Body, l.lost = http.StatusGatewayTimeout, io.NopCloser(strings.NewReader("")), true
	}
	return response, err
}

// exportLogs sends an evaluation for each check, and an unrelated record, in one export.
func exportLogs(t *testing.T, s *servertest.Server, checks []string, options ...otlploghttp.Option) error {
	exporter, err := otlploghttp.New(t.Context(), append(options, otlploghttp.WithEndpointURL(s.URL+"/v1/logs"), otlploghttp.WithHeaders(appHeaders),
		otlploghttp.WithRetry(otlploghttp.RetryConfig{Enabled: true, InitialInterval: time.Millisecond, MaxInterval: time.Second, MaxElapsedTime: time.Minute}))...)
	if err != nil {
		t.Fatal(err)
	}
	provider := sdklog.NewLoggerProvider(sdklog.WithResource(appResource), sdklog.WithProcessor(sdklog.NewBatchProcessor(exporter, sdklog.WithExportInterval(time.Hour))))
	provider.Logger("app").Emit(t.Context(), log.Record{})
	for _, check := range checks {
		var record log.Record
		record.SetEventName("gen_ai.evaluation.result")
		record.AddAttributes(evaluationOf(check)...)
		provider.Logger("app").Emit(t.Context(), record)
	}
	return provider.Shutdown(context.Background())
}

func evaluationOf(check string) []attribute.KeyValue {
	return []attribute.KeyValue{attribute.String("gen_ai.evaluation.name", check), attribute.Float64("gen_ai.evaluation.score.value", 0.25)}
}

func TestOTLPRetryFromTheSDKCountsOnce(t *testing.T) {
	s := startForOTLP(t, 0)
	err := exportLogs(t, s, []string{"tone", "tone", "facts"},
		otlploghttp.WithCompression(otlploghttp.GzipCompression), otlploghttp.WithHTTPClient(&http.Client{Transport: &losesFirstReply{}}))
	if err != nil {
		t.Fatal(err)
	}
	wantStored(s, 3, 3)
	s.Get("/api/v1/results").Want(http.StatusOK, `{"subject":"bot","check":"facts",`, `"score":0.25,`)
}

func TestOTLPKeepsWhatItCan(t *testing.T) {
	s := startForOTLP(t, 1)
	err := exportLogs(t, s, []string{"tone", "over", "", "tone"})
	if err == nil || !strings.Contains(err.Error(), "gen_ai.evaluation.name") || !strings.Contains(err.Error(), "1 log") {
		t.Errorf("the SDK was told %v, want a partial success of 1 record", err)
	}
	wantStored(s, 3, 0)

	exporter, err := otlptracehttp.New(t.Context(), otlptracehttp.WithEndpointURL(s.URL+"/v1/traces"), otlptracehttp.WithHeaders(appHeaders))
	if err != nil {
		t.Fatal(err)
	}
	var spans []sdktrace.ReadOnlySpan
	for _, checks := range [][]string{{"over", "further"}, {"tone"}, {}} {
		_, span := sdktrace.NewTracerProvider(sdktrace.WithResource(appResource)).Tracer("app").Start(t.Context(), "chat")
		for _, check := range checks {
			span.AddEvent("gen_ai.evaluation.result", trace.WithAttributes(evaluationOf(check)...))
		}
		span.End()
		spans = append(spans, span.(sdktrace.ReadOnlySpan))
	}
	err = exporter.ExportSpans(t.Context(), spans)
	if err == nil || !strings.Contains(err.Error(), "limit of series") || !strings.Contains(err.Error(), "(0 spans rejected)") {
		t.Errorf("the SDK was told %v, want a warning about the series limit", err)
	}
	wantStored(s, 6, 0)
	if stored := s.Get("/api/v1/results").Body; strings.Count(stored, "\n") != 6 {
		t.Errorf("the export should have all but the invalid result:\n%s", stored)
	}
}

func TestOTLPUnrelatedRecordsCostNoWrite(t *testing.T) {
	now := time.Now()
	s := servertest.Start(t, "", servertest.Flags(func(o *server.Options) { o.Now = func() time.Time { return now } }))
	commits := func() string {
		return regexp.MustCompile(`qualm_journal_commits_total{.*`).FindString(s.Get("/metrics").Body)
	}
	before := commits()
	if err := exportLogs(t, s, nil); err != nil || before == "" || commits() != before {
		t.Errorf("got %v, and %s after %s", err, commits(), before)
	}
}

func TestOTLPSamples(t *testing.T) {
	for _, signal := range []string{"logs", "traces"} {
		var stored []string
		for extension, mediaType := range map[string]string{".pb": protobufType, ".json": jsonType} {
			body, err := os.ReadFile("../../../../exporter/formats/testdata/otlp/" + signal + extension)
			if err != nil {
				t.Fatal(err)
			}
			s := startForOTLP(t, 0)
			for range 2 {
				answer := s.With("Content-Type", mediaType+"; charset=utf-8").Post("/v1/"+signal, string(body)).Want(http.StatusOK)
				if want := map[string]string{jsonType: "{}"}[mediaType]; answer.Body != want || answer.Header.Get("Content-Type") != mediaType {
					t.Errorf("%s%s: got %q as %s", signal, extension, answer.Body, answer.Header.Get("Content-Type"))
				}
			}
			stored = append(stored, regexp.MustCompile(`,"id":.*`).ReplaceAllString(s.Get("/api/v1/results").Body, ""))
			count := strings.Count(stored[0], "\n")
			wantStored(s, count, count)
		}
		if stored[0] == "" || stored[0] != stored[1] {
			t.Errorf("the two encodings of %s gave\n%s\nand\n%s", signal, stored[0], stored[1])
		}
	}
}

func TestOTLPRefusalsAreAStatus(t *testing.T) {
	s := startForOTLP(t, 0)
	for _, c := range []struct {
		token, mediaType, encoding, path, body string
		status                                 int
		code                                   code.Code
		message                                string
	}{
		{"", protobufType, "", "/v1/logs", "", 401, code.Code_UNAUTHENTICATED, "needs a valid token"},
		{"reader-secret", jsonType, "", "/v1/traces", "{}", 403, code.Code_PERMISSION_DENIED, "results:write"},
		{"app-secret", protobufType, "", "/v1/logs", "\x0a\x7f\xff", 400, code.Code_INVALID_ARGUMENT, "cut off"},
		{"app-secret", jsonType, "", "/v1/logs", `{"resourceLogs":[`, 400, code.Code_INVALID_ARGUMENT, "cut off"},
		{"app-secret", protobufType, "zstd", "/v1/logs", "", 415, code.Code_INVALID_ARGUMENT, "send gzip"},
		{"app-secret", "text/plain", "", "/v1/logs", "{}", 415, code.Code_INVALID_ARGUMENT, protobufType},
		{"app-secret", protobufType, "", "/v1/metrics", "", 404, code.Code_NOT_FOUND, "no such path"},
	} {
		answer := s.As(c.token).With("Content-Type", c.mediaType).With("Content-Encoding", c.encoding).Post(c.path, c.body).Want(c.status)
		unmarshal, got := protojson.Unmarshal, &status.Status{}
		if c.mediaType == protobufType {
			unmarshal = proto.Unmarshal
		}
		if err := unmarshal([]byte(answer.Body), got); err != nil || got.Code != int32(c.code) || !strings.Contains(got.Message, c.message) {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
	const nameless = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"eventName":"gen_ai.evaluation.result"}]}]}]}`
	s.With("Content-Type", jsonType).Post("/v1/logs", nameless).Want(http.StatusOK, `{"partialSuccess":{"rejectedLogRecords":"1","errorMessage":"`)
}

func TestLangSmithsWebhookPostsStraightIn(t *testing.T) {
	s := startForOTLP(t, 0)
	hook := s.As("app-secret").With("Content-Type", jsonType)
	const body = `{"rule_id":"r1","start_time":"2026-01-05T10:00:00+00:00","runs":[{"id":"run-1","name":"support-bot","status":"success",
	  "start_time":"2026-01-05T10:00:00","end_time":"2026-01-05T10:00:02","total_tokens":80,"feedback_stats":{"tone":{"n":2,"avg":0.5}}}]}`
	hook.Post("/api/v1/results", body).Want(http.StatusOK, `"accepted":2`)
	hook.Post("/api/v1/results", body).Want(http.StatusOK, `"duplicates":2`) // LangSmith retries
	s.Get("/api/v1/results?check=tone").Want(http.StatusOK, `"subject":"support-bot"`, `"score":0.5`, `"n":2`)

	sample, err := os.ReadFile(filepath.FromSlash("../../../../../shared/samples/langsmith/webhook.json"))
	if err != nil {
		t.Skip("the shared samples are not here")
	}
	hook.Post("/api/v1/results", string(sample)).Want(http.StatusOK)
	s.Get("/api/v1/results?check=thumbs_down").Want(http.StatusOK, `"score":-1`)
}

package datasource

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	commoncfg "github.com/prometheus/common/config"
	"pgregory.net/rapid"

	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/query"
)

func open(t *testing.T, c Config) *Client {
	t.Helper()
	client, err := New(c, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// ask writes an answer as sorted rows, or as its error.
func ask(t *testing.T, c *Client, text string) string {
	rows, err := c.Ask(t.Context(), query.Spec{PromQL: text, SQL: text})
	if err != nil {
		return "error: " + err.Error()
	}
	if len(rows) > 10 {
		return fmt.Sprint(len(rows), " rows")
	}
	var lines []string
	for _, row := range rows {
		value, _ := row.Value.MarshalJSON()
		lines = append(lines, fmt.Sprintf("{%s} %s", row.Labels, value))
	}
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}

// expect compares whole answers, and looks for a part of an error.
func expect(t *testing.T, c *Client, answers map[string]string) {
	t.Helper()
	for query, want := range answers {
		got := ask(t, c, query)
		if part, fails := strings.CutPrefix(want, "error: "); got != want && (!fails || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, part)) {
			t.Errorf("%s\n got %s\nwant %s", query, got, want)
		}
	}
}

func TestPrometheus(t *testing.T) {
	t.Parallel()
	server := testenv.Prometheus(t, "")
	c := open(t, Config{Type: Prometheus, URL: commoncfg.Secret(server.URL)})
	with := func(query, name, value string) string {
		return fmt.Sprintf("label_replace(%s, %q, %q, '', '')", query, name, value)
	}
	expect(t, c, map[string]string{
		"vector(3)": "{} 3", "1 + 1": "{} 2", "vector(3) > 5": "", "vector(NaN)": "{} null", "vector(-Inf)": "{} -1000000000000000",
		with(with("vector(1)", "__name__", "up"), "severity", "high"):      `{exported_severity="high"} 1`,
		with("vector(1)", "q", "a") + " or " + with("vector(2)", "q", "b"): `{q="a"} 1; {q="b"} 2`,
		"sum(": "error: parse error", "up[5m]": "error: avg_over_time", `"text"`: "error: string",
	})
	expect(t, open(t, Config{Type: Prometheus, URL: commoncfg.Secret(server.URL + "/graph")}), map[string]string{"1": "error: 404"})
	server.Kill()
	expect(t, c, map[string]string{"1": "error: refused"})
}

func TestPrometheusWithRemoteStorageDown(t *testing.T) {
	t.Parallel()
	remote := serve(t, http.StatusServiceUnavailable, "down")
	server := testenv.Prometheus(t, "remote_read: [{url: '"+remote+"', read_recent: true}]")
	expect(t, open(t, Config{Type: Prometheus, URL: commoncfg.Secret(server.URL)}), map[string]string{"queue_depth": "error: may be partial"})
}

func serve(t *testing.T, status int, body string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, strings.ReplaceAll(body, "$URL", r.URL.String()))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestBadAnswersAreErrorsWithNoSecret(t *testing.T) {
	t.Parallel()
	const vector = `{"status":"success",%s"data":{"resultType":"vector","result":[%s]}}`
	const sample = `{"metric":{},"value":[1,"1"]}`
	for _, c := range []struct {
		kind       string
		status     int
		body, want string
	}{
		{Prometheus, 200, fmt.Sprintf(vector, `"isPartial":true,`, ""), "is partial"},
		{Prometheus, 200, fmt.Sprintf(vector, `"warnings":["results truncated due to limit"],`, strings.Repeat(sample+",", 10_000)+sample), "over 10000 rows"},
		{Prometheus, 200, fmt.Sprintf(vector, "", sample+","+sample), "several rows"},
		{Prometheus, 200, `{}`, "that of a Prometheus"},
		{Prometheus, 200, "<html>Log in to see $URL", "that of a Prometheus"},
		{Prometheus, 200, strings.Repeat(" ", maxBytes+1), "over 16 MiB"},
		{Prometheus, 502, "Cannot reach $URL", "502"},
		{ClickHouse, 200, strings.Repeat(" ", maxBytes+1), "over 16 MiB"},
		{ClickHouse, 200, "", "not a whole table"},
		{ClickHouse, 200, `{"meta":[],"data":[]}`, "not a whole table"},
		{ClickHouse, 200, `{"meta":[{"name":"a","type":"String"}],"data":[[]],"rows":1}`, "do not fit"},
		{ClickHouse, 200, `{"meta":[],"data":[],"rows":0,"exception":"Code: 241. DB::Exception: Memory limit"}`, "241: Memory limit"},
		{ClickHouse, 502, "Cannot reach $URL", "502"},
		{ClickHouse, 302, "", "302"},
	} {
		address := strings.Replace(serve(t, c.status, c.body), "//", "//me:hunter2@", 1) + "?password=hunter2"
		got := ask(t, open(t, Config{Type: c.kind, URL: commoncfg.Secret(address)}), "1")
		if !strings.HasPrefix(got, "error: ") || !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s, %d %.80s: got %s, want an error with %q", c.kind, c.status, c.body, got, c.want)
		}
	}
}

func TestOnlyHintsAmongWarningsAreIgnored(t *testing.T) {
	t.Parallel()
	const info = `"PromQL info: metric might not be a counter, name does not end in _total/_sum/_count/_bucket: \"queue\" (1:6)"`
	for warnings, blockedBy := range map[string]string{
		info: "",
		info + `, "3 more info annotations omitted"`:                               "",
		`"remote query warning (eu:10901): PromQL info: ignored histogram in sum"`: "",

		info + `, "fetch series: store unavailable"`:                       "store unavailable",
		info + `, "3 more annotations omitted"`:                            "3 more",
		`"PromQL warning: encountered a mix of histograms and floats"`:     "a mix",
		`"remote query warning (eu:10901): fetch series: connection lost"`: "connection lost",
		`"warning querying tenant_id a: no store for PromQL info: x"`:      "tenant_id a",
	} {
		body := `{"status":"success","warnings":[` + warnings + `],"data":{"resultType":"scalar","result":[1,"7"]}}`
		got := ask(t, open(t, Config{Type: Prometheus, URL: commoncfg.Secret(serve(t, 200, body))}), "7")
		if judged := got == "{} 7"; judged != (blockedBy == "") || !strings.Contains(got, blockedBy) {
			t.Errorf("%s: got %s", warnings, got)
		}
	}
}

type silent struct{}

func (silent) RoundTrip(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func TestSlowDatasourceGets15Seconds(t *testing.T) {
	for _, kind := range []string{Prometheus, ClickHouse} {
		synctest.Test(t, func(t *testing.T) {
			c, began := open(t, Config{Type: kind, URL: "http://127.0.0.1/?password=hunter2"}), time.Now()
			c.http.Transport = silent{}
			if got := ask(t, c, "1"); got != "error: "+errTimeout.Error() || time.Since(began) != 15*time.Second {
				t.Errorf("%s gave %s after %s", kind, got, time.Since(began))
			}
		})
	}
}

func TestEveryLabelIsKeptAndFitForAlerts(t *testing.T) {
	names := rapid.OneOf(rapid.StringN(1, 300, -1), rapid.SampledFrom([]string{
		"severity", "exported_severity", "a.b", "a_b", "a b", "__a", "1", "owner", strings.Repeat("n", 300),
	}))
	rapid.Check(t, func(t *rapid.T) {
		labels := result.LabelsOf(rapid.MapOfN(names, rapid.StringN(1, 300, -1), 0, 8).Draw(t, "labels"))
		sanitized := sanitizeLabels(labels)
		if len(sanitized) != len(labels) {
			t.Fatalf("{%s} became {%s}", labels, sanitized)
		}
		for _, l := range sanitized {
			if !rules.ValidLabelName(l.Name) || slices.Contains(rules.AlertLabels, l.Name) || len(l.Value) > result.MaxName {
				t.Fatalf("%v is unfit", l)
			}
		}
	})
}

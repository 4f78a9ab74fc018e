package scrapetest

import (
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/prometheus/common/expfmt"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/server"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/rules/query"
	"github.com/qualm/qualm/rules/rulefmt"
)

var update = flag.Bool("update", false, "rewrite the golden scrape")

// steady matches the lines that depend on nothing but the results and the clock.
var steady = regexp.MustCompile(`(?m)^qualm_(results|score|latency|cost|reported|tokens|last|run|drift|health|subject|rule|incidents|series|open|ids?|project)[_{].*\n`)

func TestGoldenScrape(t *testing.T) {
	const golden = "testdata/scrape.txt"
	got := strings.Join(steady.FindAllString(startFilled(t).scrape(), -1), "")
	if *update {
		check(t, os.WriteFile(golden, []byte(got), 0o644))
	}
	if diff := cmp.Diff(read(t, golden), got); diff != "" {
		t.Errorf("if this change is meant, run the test with -update:\n%s", diff)
	}
}

func TestLintFindsNothing(t *testing.T) {
	q := startFilled(t)
	for _, linter := range []*promlint.Linter{promlint.New(strings.NewReader(q.scrape())), promlint.NewWithMetricFamilies(q.families(expfmt.FmtProtoDelim))} {
		if problems, err := linter.Lint(); err != nil || len(problems) > 0 {
			t.Error(problems, err)
		}
	}
	promtool := exec.Command(testenv.Program(t, "promtool"), "check", "metrics")
	promtool.Stdin = strings.NewReader(q.scrape())
	if output, err := promtool.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}

func TestNegotiation(t *testing.T) {
	q := startFilled(t)
	for accept, want := range map[string]string{
		"":          "text/plain; version=0.0.4",
		"*/*":       "text/plain; version=0.0.4",
		"text/html": "text/plain; version=0.0.4",
		"application/openmetrics-text;version=1.0.0,text/plain;version=0.0.4;q=0.5": "application/openmetrics-text; version=1.0.0",
		string(expfmt.FmtProtoDelim) + ",text/plain;version=0.0.4;q=0.5":            string(expfmt.FmtProtoDelim),
	} {
		reply := q.With("Accept", accept).With("Accept-Encoding", "gzip").Get("/metrics")
		if got := reply.Header.Get("Content-Type"); !strings.HasPrefix(got, want) {
			t.Errorf("Accept: %s gave %s", accept, got)
		}
		reader, err := gzip.NewReader(strings.NewReader(reply.Body))
		check(t, err)
		plain, err := io.ReadAll(reader)
		check(t, err)
		if strings.HasSuffix(string(plain), "\n# EOF\n") != strings.Contains(want, "openmetrics") || !strings.Contains(string(plain), "qualm_score") {
			t.Errorf("Accept: %s gave:\n%s", accept, plain)
		}
	}
}

func TestTokenSeesOnlyItsProjects(t *testing.T) {
	text := startFilled(t).As(labSecret).Get("/metrics").Body
	if strings.Contains(text, `project="default"`) || !strings.Contains(text, `qualm_series{project="research"} 1`) {
		t.Error(text)
	}
}

func TestRefusalsAreCountedFromZero(t *testing.T) {
	q := startFilled(t)
	q.scrape(`qualm_refused_requests_total{reason="invalid"} 0`, `qualm_refused_requests_total{reason="limit"} 0`)
	q.Post("/api/v1/results", `{"score":1}`)
	q.scrape(`qualm_refused_requests_total{reason="invalid"} 1`)
}

// answer gives the project a query rule, and one answer to it.
func (q qualm) answer(rule string, rows ...query.Row) {
	spec := &rulefmt.Spec{Alert: rule, Query: &query.Spec{Datasource: "prom", PromQL: "queue_depth"}}
	for _, entry := range []*engine.Entry{
		{Rule: &engine.RuleChange{Verb: engine.CreateRule, Name: rule, Spec: spec, Admin: true}},
		{Answer: &query.Answer{Rule: rule, Query: *spec.Query, Rows: rows}},
	} {
		_, err := q.Project("default").Submit(q.t.Context(), entry)
		check(q.t, err)
	}
}

// regress gives the project a regression rule, and a subject whose pass rate falls from 90% to 20%.
func (q qualm) regress(now time.Time) {
	q.Post("/api/v1/rules", `{"alert":"Fell","match":"subject=\"coder\"","regression":{"measure":"pass_rate"}}`).Want(http.StatusCreated)
	testenv.WaitFor(q.t, "the rule to be given the stored results", func() (filled bool) {
		q.Project("default").Read(func(e *engine.Engine) { filled = len(e.Rules.FillRequests()) == 0 })
		return filled
	})
	for day := 20; day >= 0; day-- {
		passes := 90
		if day == 0 {
			passes = 20
		}
		q.post(fmt.Sprintf("complete=true&subject=coder&suite=unit&run=%d&time=%d", day, now.AddDate(0, 0, -day).Unix()),
			strings.Repeat(`{"pass":true}`+"\n", passes)+strings.Repeat(`{"pass":false}`+"\n", 100-passes))
	}
}

func TestRegressionShowsBaselineAndEvidence(t *testing.T) {
	q := startFilled(t)
	q.regress(noon)
	const group = `{project="default",rule="Fell",check="overall",subject="coder",suite="unit"}`
	text := q.scrape("qualm_rule_evidence_ratio" + group + " 1")
	_, rest, _ := strings.Cut(text, "qualm_rule_baseline"+group)
	var baseline float64
	if _, err := fmt.Sscan(rest, &baseline); err != nil || math.Abs(baseline-0.9) > 0.01 {
		t.Errorf("the baseline is %v: %v", baseline, err)
	}
}

func TestQueryLabelsNeverCollide(t *testing.T) {
	q := startFilled(t)
	rows := []query.Row{{}}
	for _, name := range []string{"project", "rule", "state", "severity", "owner", "job", "le"} {
		rows = append(rows,
			query.Row{Labels: result.LabelsOf(map[string]string{name: "x"})},
			query.Row{Labels: result.LabelsOf(map[string]string{"exported_" + name: "x"})},
			query.Row{Labels: result.LabelsOf(map[string]string{name: "x", "exported_" + name: "x"})})
	}
	q.answer("Queue", rows...)
	text := q.scrape(`qualm_rule_state{project="default",rule="Queue",exported_state="x",state="firing"} 1`)
	wantNoDuplicates(t, text)
	if got := strings.Count(text, `qualm_rule_state{project="default",rule="Queue"`); got != len(rows) {
		t.Errorf("%d groups, want %d", got, len(rows))
	}
	q.families(expfmt.FmtText) // which refuses a label that appears twice
}

func wantNoDuplicates(t *testing.T, text string) {
	t.Helper()
	seen := map[string]bool{}
	for line := range strings.Lines(text) {
		if name := line[:strings.LastIndex(line, " ")]; seen[name] {
			t.Fatalf("%s appears twice", name)
		} else if line[0] != '#' {
			seen[name] = true
		}
	}
}

// There are enough series for a scrape to let writes in between them.
func TestScrapesBesideWrites(t *testing.T) {
	q := start(t, read(t, "testdata/qualm.yml"), time.Now)
	var writer sync.WaitGroup
	writer.Go(func() {
		for round := range 10 {
			var body strings.Builder
			for i := range 100*round + 1 {
				fmt.Fprintf(&body, `{"subject":"s%d","score":%d,"pass":true,"version":"v%d"}`+"\n", i, round, round)
			}
			q.post("", body.String())
		}
	})
	for range 5 {
		wantNoDuplicates(t, q.scrape())
		q.families(expfmt.FmtProtoDelim)
	}
	writer.Wait()
	q.scrape(`qualm_score_count{project="default",subject="s0",check="overall"} 10`, `qualm_series{project="default"} 901`)
}

var documented = regexp.MustCompile("(?m)^\\| `(qualm_\\w+)[^`]*` \\| (\\w+) \\|")

func TestReferenceListsEveryMetric(t *testing.T) {
	var want, got []string
	for _, row := range documented.FindAllStringSubmatch(read(t, root+"docs/metrics.md"), -1) {
		want = append(want, row[1]+" "+row[2])
	}
	q := startFilled(t)
	q.answer("Queue")
	q.regress(noon)
	redis := testenv.Redis(t)
	replica := qualm{servertest.Start(t, "", servertest.Flags(func(o *server.Options) { o.Redis.URL = redis.URL })), t}
	for _, family := range append(q.families(expfmt.FmtText), replica.families(expfmt.FmtText)...) {
		if strings.HasPrefix(family.GetName(), "qualm_") {
			got = append(got, family.GetName()+" "+strings.ToLower(family.GetType().String()))
		}
	}
	slices.Sort(want)
	slices.Sort(got)
	if diff := cmp.Diff(want, slices.Compact(got)); diff != "" {
		t.Errorf("docs/metrics.md (-) differs from a scrape (+):\n%s", diff)
	}
}

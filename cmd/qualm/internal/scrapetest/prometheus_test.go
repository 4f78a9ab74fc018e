package scrapetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/testenv"
)

// prometheusConfig is the shipped one, with target labels that qualm has too.
// The two targets are one server, as replicas export equal values.
func prometheusConfig(t *testing.T, address string) string {
	rules, err := filepath.Abs(root + "mixins/rendered/*")
	check(t, err)
	config := strings.NewReplacer(
		"scrape_interval: 1m", "scrape_interval: 1s\n  evaluation_interval: 1s",
		"/etc/prometheus/qualm-rules/*.yml", strconv.Quote(rules),
		"credentials_file: /run/secrets/prometheus.token", "credentials: "+rootSecret,
	).Replace(read(t, root+"cmd/qualm/deploy/prometheus.yml"))
	var targets string
	for i, instance := range []string{"a", "b"} {
		targets += fmt.Sprintf("      - {targets: [%q], labels: {instance: %s, pod: qualm-%d, env: live, project: cloud, version: '7', $1}}\n", address, instance, i)
	}
	return regexp.MustCompile(` +- targets: .*\n(?: +labels: \{(.*)\}\n)?`).ReplaceAllString(config, targets)
}

// prometheus answers queries about one moment, at which it has all there is to have.
type prometheus struct {
	v1.API
	at time.Time
}

func startPrometheus(t *testing.T, flags ...string) prometheus {
	q := start(t, read(t, "testdata/qualm.yml"), time.Now)
	q.fill(time.Now())
	q.answer("Queue")
	q.regress(time.Now())
	q.post(fmt.Sprintf("complete=true&subject=imported&run=old&version=v1&time=%d", time.Now().AddDate(0, 0, -3).Unix()), `{"pass":false}`)
	process := testenv.Prometheus(t, prometheusConfig(t, q.Options.ListenAddress), flags...)
	client, err := api.NewClient(api.Config{Address: process.URL})
	check(t, err)
	p := prometheus{API: v1.NewAPI(client)}
	testenv.WaitFor(t, "both targets' scrapes, and the rules that follow from them", func() bool {
		q.live(5)
		p.at = time.Now().Add(-2 * time.Second) // scrapes and evaluations that began before then are over
		return len(p.query(t, `min(up) == 1 and on () count(count_over_time(up[1h]) > 2) == 4 and on () check:qualm_latency_seconds:p95_1h
			and on () objective:qualm_error_budget_left:ratio and on () ALERTS{alertname="QualmRuleFiring"}`)) > 0
	})
	return p
}

func (p prometheus) query(t *testing.T, expr string) model.Vector {
	t.Helper()
	value, _, _, err := p.Query(t.Context(), expr, p.at)
	if err != nil {
		t.Fatalf("%v in %s", err, expr)
	}
	return value.(model.Vector)
}

func (p prometheus) wantData(t *testing.T, expr string) model.Vector {
	t.Helper()
	samples := p.query(t, expr)
	if !slices.ContainsFunc(samples, func(s *model.Sample) bool { return !math.IsNaN(float64(s.Value)) }) {
		t.Errorf("no data from %s", expr)
	}
	return samples
}

func (p prometheus) checkValues(t *testing.T) {
	for expr, want := range map[string]model.SampleValue{
		`qualm_results_total{instance="a", suite="nightly", check="tone", outcome="pass"}`:                                      2,
		`qualm_score_bucket{instance="a", suite="nightly", check="overall", le="0.25"}`:                                         1,
		`qualm_score_bucket{instance="a", suite="nightly", check="overall", le="+Inf"}`:                                         2,
		`qualm_score_sum{instance="a", subject="a \"quoted\\\" name, ünï"}`:                                                     42,
		`count(qualm_run_score{check="overall", env="prod", project="default", target_env="live"})`:                             2,
		`count({instance="a", __name__=~"qualm_series|qualm_incidents", project="default", state=~"|open", severity=~"|info"})`: 2,
		`qualm_run_score{instance="a", check="overall"}`:                                                                        0.25,
		`count(ALERTS{alertname="QualmRuleFiring", rule="CheckFailing", owner="support"})`:                                      1,
	} {
		if got := p.query(t, expr); len(got) != 1 || got[0].Value != want {
			t.Errorf("%s is %v, want %v", expr, got, want)
		}
	}
}

func TestPrometheusReadsProtobuf(t *testing.T) {
	t.Parallel()
	startPrometheus(t, "--enable-feature=native-histograms").checkValues(t) // which makes it ask for protobuf
}

func TestPrometheus(t *testing.T) {
	t.Parallel()
	p := startPrometheus(t)
	t.Run("values", p.checkValues)
	t.Run("manual", p.checkManual)
	t.Run("mixin", p.checkMixin)
	files, _ := filepath.Glob(root + "dashboards/json/*.json") // none is an error below
	if len(files) != 4 {
		t.Errorf("the dashboards are %v", files)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) { p.checkDashboard(t, file) })
	}
}

var (
	promqlBlock  = regexp.MustCompile("(?s)```promql\n(.*?)```|`(topk\\(.*?)`")
	recordedList = regexp.MustCompile(`^\w+:`)
)

func (p prometheus) checkManual(t *testing.T) {
	blocks := promqlBlock.FindAllStringSubmatch(read(t, root+"docs/promql.md")+read(t, root+"docs/runbooks.md"), -1)
	if len(blocks) == 0 {
		t.Fatal("the manual has no queries")
	}
	for _, block := range blocks {
		queries := []string{cmp.Or(block[1], block[2])}
		if recordedList.MatchString(queries[0]) {
			queries = slices.Collect(strings.Lines(queries[0]))
		}
		for _, expr := range queries {
			expr = strings.Replace(expr, "26 * 3600", "-60", 1) // nothing that is live has been silent for long
			for _, s := range p.wantData(t, expr) {
				if s.Metric["subject"] == "imported" && strings.ContainsAny(expr, "<>") {
					t.Errorf("an imported run gives %v from %s", s, expr)
				}
			}
		}
	}
}

// checkMixin finds what promtool's made-up series cannot: a rule over a metric that qualm does not have.
func (p prometheus) checkMixin(t *testing.T) {
	reference := read(t, root+"docs/metrics.md") + read(t, root+"docs/sources.md")
	for _, name := range regexp.MustCompile(`[ ("](qualm_\w+?)(?:_sum|_count|_bucket)?\{`).FindAllStringSubmatch(
		read(t, root+"mixins/rendered/alerts.yml")+read(t, root+"mixins/rendered/records.yml"), -1) {
		if !regexp.MustCompile("`" + name[1] + "[`{]").MatchString(reference) {
			t.Errorf("the mixin uses %s, which the manual does not list", name[1])
		}
	}
	if failed := p.query(t, `ALERTS{alertname!~"QualmRuleFiring|QualmErrorBudget.*|QualmDown|QualmReplicaDown|QualmScrapeFailing|QualmQueryBlocked"}`); len(failed) > 0 {
		t.Errorf("a healthy qualm has the alerts %v", failed)
	}
}

// variables expands a dashboard's variables as Grafana does at first, for some of the replicas.
func variables(replicas string) *strings.Replacer {
	return strings.NewReplacer(`"$job"`, `"qualm", instance=~"`+replicas+`|"`, "$subject", "support-bot",
		"$project", ".*", "$suite", ".*", "$env", ".*", "$check", ".*", "$rule", ".*",
		"$__rate_interval", "4m", "$__interval", "5m", "$__range", "1h")
}

type target struct{ Expr, LegendFormat string }

func (p prometheus) checkDashboard(t *testing.T, file string) {
	var dashboard struct {
		Panels      []struct{ Targets []target }
		Annotations struct{ List []target }
		Templating  struct {
			List []struct{ Type, Query string }
		}
	}
	check(t, json.Unmarshal([]byte(read(t, file)), &dashboard))
	for _, variable := range dashboard.Templating.List {
		if parts := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).FindStringSubmatch(variable.Query); variable.Type == "query" {
			p.wantData(t, fmt.Sprintf(`count by (%s) (%s) unless on (%[1]s) vector(1)`, parts[2], variables("a|b").Replace(parts[1])))
		}
	}
	targets := dashboard.Annotations.List
	for _, panel := range dashboard.Panels {
		targets = append(targets, panel.Targets...)
	}
	for _, target := range targets {
		p.checkReplicas(t, target)
	}
}

// checkReplicas wants the same series from two replicas as from one, and no
// larger values. They are not equal, as each is scraped at its own moments.
func (p prometheus) checkReplicas(t *testing.T, target target) {
	alone := map[model.Fingerprint]float64{}
	for _, replica := range []string{"a", "b"} {
		for _, s := range p.query(t, variables(replica).Replace(target.Expr)) {
			alone[s.Metric.Fingerprint()] = max(alone[s.Metric.Fingerprint()], math.Abs(float64(s.Value)))
		}
	}
	for _, s := range p.wantData(t, variables("a|b").Replace(target.Expr)) {
		if one, known := alone[s.Metric.Fingerprint()]; !known || math.Abs(float64(s.Value)) > 1.1*one {
			t.Errorf("two replicas give %v and one gives %v from %s", s, one, target.Expr)
		}
		if (s.Metric["instance"] != "" || s.Metric["pod"] != "") && !strings.Contains(target.LegendFormat, "{{instance}}") {
			t.Errorf("each replica has its own %v from %s", s, target.Expr)
		}
	}
}

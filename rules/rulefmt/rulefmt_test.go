package rulefmt

import (
	"encoding/json"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// How each kind behaves is tested by the scenarios in its folder.

func compileText(text string) (*Compiled, error) {
	var spec Spec
	if err := yaml.Unmarshal([]byte("{alert: R, "+text+"}"), &spec); err != nil {
		return nil, err
	}
	rule, err := Compile(spec, []string{"language"})
	return &Compiled{spec, rule}, err
}

var sentences = map[string]string{
	`when: failures > 0, streak: 3`: "Raises a warning when failures > 0 in 3 runs or lone results in a row, for each subject, suite, check and env.",
	`when: score < pinned, fallback: 80%, runs_only: true, match: 'env!="pr"', overrides: {toxicity: {when: score > 0.2, severity: critical}}`: `Raises a warning when score < pinned (80% where there is no baseline) in a run, for each subject, suite, check and env where env!="pr"; for toxicity, a critical alert when score > 0.2 in a run.`,
	`by: [subject, language], over: 1h, when: pass_rate < previous - 0.05, streak: 3 of 5`:                                                     "Raises a warning when pass_rate < previous - 0.05 over 3 of the last 5 windows of 1h with at least 30 samples, judged every 1h, for each subject and language.",
	`over: 7d, when: [score(a) > 0.8, score(b) < 0.6, latency_p95 > 5s], require: 2, repeat: 4h`:                                               "Raises a warning when at least 2 of score(a) > 0.8, score(b) < 0.6 and latency_p95 > 5s hold over the last 7d with at least 30 samples, judged every 1h, for each subject, suite and env; it repeats at most every 4h.",
	`drift: {measures: [score, cost]}, by: []`:                                                                                                 "Raises a warning when a day's score or cost is 2.5 standard deviations worse than in the 14 days before, over all results together; it fires at most once in 24h.",
	`absent: 26h, by: [subject], severity: info, resolve: manual`:                                                                              "Raises an info alert when no result has arrived for 26h, for each subject; a person must resolve it.",
	`by: [subject], match: 'outcome="error", tool="bash"', event: {contains: timed out}`:                                                       `Raises a warning when a result's error or reason contains "timed out", until none has for 5m, for each subject where outcome="error", tool="bash".`,
	`query: {datasource: prom, promql: sum(depth), when: value > 100}`:                                                                         `Raises a warning when the query "sum(depth)" on prom, run every 1m, returns value > 100.`,
}

func TestEachRuleRestatesItself(t *testing.T) {
	for text, want := range sentences {
		rule, err := compileText(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := rule.Sentence(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		if reasons := rule.NeverFires(nil); reasons != nil {
			t.Errorf("%s: %v", text, reasons)
		}
	}
}

func TestMistakesNameTheKeyAndTheFix(t *testing.T) {
	for text, want := range map[string]string{
		`severity: info`:                                 "says nothing to alert on",
		`when: scor < 1`:                                 `when: "scor < 1" has the unknown measure "scor"; did you mean "score"?`,
		`when: score = 1`:                                "unknown operator =; write <, <=, >, >= or ==",
		`when: score < previus`:                          `did you mean "previous"?`,
		`when: score < 0.8 and failures > 0`:             "several conditions go in a list",
		`when: score < previous - 5%`:                    "is ambiguous: for points write `- 0.05`, for a share of the baseline `* 0.95`",
		`when: score < 5s`:                               "compares score with a duration",
		`when: score < NaN`:                              "unknown limit",
		`when: score is low`:                             "is not a condition",
		`when: p_worse < 0.1, over: 1h`:                  "needs `over: run`",
		`when: score < 1, match: 'lang="de"'`:            `match: "lang" is not a label of a series; add it to ` + "`slices`" + `, or did you mean "language"?`,
		`when: score < 1, match: 'env="a'`:               "write matchers like",
		`when: score(a) < 1, by: [check]`:                "a measure names its own check",
		`when: score < 1, streak: 5 of 3`:                "more breaches than it has steps",
		`when: score < 1, streak: 1 of 1001`:             "from 1 to 1000",
		`when: score < 1, require: 2`:                    "require: must be any, all",
		`when: score < 1, severity: page`:                "write warning, info or critical",
		`when: score < 1, repeat: always`:                "write never, each or a duration",
		`when: score < 1, over: 90s`:                     "over: must be whole minutes",
		`when: score < 1, over: 25h30m`:                  "over: must be whole hours",
		`when: score < 1, over: 31d`:                     "write from 1m to 30d",
		`when: score < 1, over: 1h, every: 2h`:           "every: is longer than `over`",
		`when: score < 1, every: 1h`:                     "every: is only for",
		`when: score < 1, labels: {notice: a}`:           "labels.notice: is a label that qualm sets itself",
		`when: score < 1, labels: {a.b: c}`:              "is not a valid name",
		`when: score < 1, drift: {}`:                     "drift: cannot stand beside `when`",
		`drift: {}, streak: 2`:                           "streak: is only for other kinds than `drift`",
		`drift: {measures: [latncy]}`:                    `did you mean "latency"?`,
		`drift: {days: 3, min_days: 4}`:                  "drift.min_days:",
		`absent: 1h, expect: [{tenant: a}]`:              "not in `by`",
		`event: {}, match: 'outcome="failed"'`:           "fits no outcome",
		`query: {datasource: a}`:                         "needs either `promql` or `sql`",
		`query: {datasource: a, sql: b, every: 5s}`:      "write from 30s",
		`when: score < 1, overrides: {a: {when: x > 1}}`: `overrides.a.when: "x > 1" has the unknown measure`,
	} {
		if _, err := compileText(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	for text, want := range map[string]float64{
		"80%": 0.8, "-0.5": -0.5, "1e-3": 0.001, "$0.02": 0.02, "250ms": 0.25, "1m30s": 90,
		"pinned": 10, "previous-0.5": 9.5, "previous + 2s": 12, "pinned * 90%": 9, "4 * 2": 8,
	} {
		c, err := rules.ParseCondition("latency_p95 > "+text, series.MeasureNames)
		got := c.Offset
		if c.Baseline != rules.Fixed {
			got += 10 * c.Factor
		}
		if err != nil || !rules.Equal.Holds(got, want) {
			t.Errorf("%s with a baseline of 10 is %v, want %v; %v", text, got, want, err)
		}
	}
}

func TestRulesThatCanNeverFire(t *testing.T) {
	checks := series.Checks{"tone": {Scale: []float64{1, 5}}}
	for text, want := range map[string]string{
		`when: pass_rate > 90`:                                     "pass_rate lies between 0 and 1",
		`when: failures < 0`:                                       "failures is never negative",
		`when: score < 0.8, match: 'check="tone"'`:                 "score lies between 1 and 5",
		`when: score(tone) < pinned - 5`:                           "score(tone) lies between 1 and 5",
		`when: score < 1, match: 'env="a", env=~"b.*"'`:            `no result has both env="a" and env=~"b.*"`,
		`when: score(a) < 1, match: 'check="b"'`:                   "names a check that `match` leaves out",
		`when: [score < 0.2, score > 0.8], require: all`:           "cannot both hold",
		`when: failures > 0, overrides: {tone: {when: score > 5}}`: "for tone, `score > 5` cannot hold",
	} {
		rule, err := compileText(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(rule.NeverFires(checks), "; "); !strings.Contains(got, want) {
			t.Errorf("%s:\ngot  %s\nwant %s", text, got, want)
		}
	}
}

func TestAShareWithoutItsPercentSignIsPointedOut(t *testing.T) {
	const hint = "`pass_rate < 80` holds for any results, since pass_rate is at most 1; write 80% or 0.8"
	for text, want := range map[string]string{
		`when: pass_rate < 80`: hint,
		`when: failures > 0, overrides: {tone: {when: pass_rate < 80}}`:        hint,
		`when: pass_rate < 80, overrides: {tone: {severity: info}}`:            hint,
		`when: [pass_rate < 80%, pass_rate <= 1, error_rate > 25, score < 80]`: "",
	} {
		rule, err := compileText(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(rule.AlwaysBreaches(), "; "); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", text, got, want)
		}
	}
}

// FuzzCompile holds that a rule which compiles is the same rule after an export in either form.
func FuzzCompile(f *testing.F) {
	for text := range sentences {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rule, err := compileText(text)
		if err != nil {
			return
		}
		rule.NeverFires(nil)
		asYAML, yamlErr := yaml.Marshal(rule.Spec)
		asJSON, jsonErr := json.Marshal(rule.Spec)
		var fromYAML, fromJSON Spec
		if yamlErr != nil || jsonErr != nil || yaml.Unmarshal(asYAML, &fromYAML) != nil || json.Unmarshal(asJSON, &fromJSON) != nil {
			t.Fatalf("cannot read back %s or %s", asYAML, asJSON)
		}
		for _, spec := range []Spec{fromYAML, fromJSON} {
			if again, err := Compile(spec, []string{"language"}); err != nil || again.Sentence() != rule.Sentence() {
				t.Fatalf("%s came back otherwise: %v", asYAML, err)
			}
		}
	})
}

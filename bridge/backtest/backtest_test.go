package backtest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/rules/rulefmt"
)

var start = result.At(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))

func settingsOf(t testing.TB, text string) engine.Settings {
	t.Helper()
	var file struct {
		Slices []string
		Rules  []rulefmt.Spec
	}
	if err := yaml.Unmarshal([]byte(text), &file); err != nil {
		t.Fatal(err)
	}
	return engine.Settings{Slices: file.Slices, Rules: file.Rules}
}

func sourceOf(results ...result.Result) Source {
	return Source{Time: start, Read: func(emit func(*result.Result) error) error {
		for _, r := range results {
			if err := emit(&r); err != nil {
				return err
			}
		}
		return nil
	}}
}

func inRun(run string, at time.Duration, passed bool) result.Result {
	return result.Result{Subject: "bot", Check: "tone", Run: run, Case: "a", Pass: result.VerdictOf(passed), Time: start.Add(at)}
}

func timeline(r *Report) string {
	var lines []string
	for _, e := range r.Events {
		lines = append(lines, fmt.Sprint(e.Time.Sub(start), " ", e.Event, " ", e.Rule, " ", e.Value.Value))
	}
	return strings.Join(lines, "; ")
}

func try(t *testing.T, rules string, until result.Time, sources ...Source) *Report {
	t.Helper()
	report, err := Run(t.Context(), Options{Settings: settingsOf(t, "rules: ["+rules+"]"), Until: until}, sources...)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestClockAndRuns(t *testing.T) {
	const failing = "{alert: Red, when: failures > 0}"
	review, untimed := inRun("1", 3*day, true), inRun("2", 0, false)
	review.Human, untimed.Time = true, 0
	for name, c := range map[string]struct {
		rules   string
		until   result.Time
		sources []Source
		want    string
	}{
		"a run completes at its last result, and counts equal ones": {failing, 0,
			[]Source{sourceOf(inRun("1", time.Hour, false), inRun("1", 0, false))}, "1h0m0s firing Red 2"},
		"a run given twice counts once": {failing, 0,
			[]Source{sourceOf(inRun("1", 0, false)), sourceOf(inRun("1", 0, false))}, "0s firing Red 1"},
		"a run that goes on past the end is not judged": {failing, start.Add(time.Hour),
			[]Source{sourceOf(inRun("1", 0, false), inRun("1", 2*time.Hour, false))}, ""},
		"a review does not hold its run back": {failing + ", {alert: Differ, when: disagreement > 0}", 0,
			[]Source{sourceOf(inRun("1", 0, false), review)}, "0s firing Red 1; 72h0m0s firing Differ 1"},
		"a tick comes before the results of its time": {"{alert: Silent, absent: 1h}", 0,
			[]Source{sourceOf(inRun("", 0, true), inRun("", time.Hour, true))}, "1h0m0s firing Silent 3600; 1h0m0s recovered Silent 0"},
		"the clock runs on to the end": {"{alert: Silent, absent: 1h}", start.Add(day),
			[]Source{sourceOf(inRun("", 0, true))}, "1h0m0s firing Silent 3600"},
		"no time is that of the result before": {failing, 0,
			[]Source{sourceOf(inRun("1", time.Hour, true), untimed, inRun("3", 2*time.Hour, true))}, "1h0m0s firing Red 1; 2h0m0s recovered Red 0"},
		"no time at all is the source's": {failing, 0, []Source{sourceOf(untimed)}, "0s firing Red 1"},
	} {
		if got := timeline(try(t, c.rules, c.until, c.sources...)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAnAbsurdTimeChangesNoRate(t *testing.T) {
	ancient := inRun("0", 0, true)
	ancient.Time = 1
	r := try(t, "{alert: Red, when: failures > 0}, {alert: Silent, absent: 30d}, {alert: Few, over: 1h, when: count > 5}, {alert: Drift, drift: {}}", 0,
		sourceOf(ancient, inRun("1", 0, true), inRun("2", 2*week, false)))
	if r.Total.PagesPerWeek != result.Some(0.5) || len(r.Notes) != 1 || !strings.Contains(r.Notes[0], "1970-01-01") {
		t.Errorf("got %+v", r)
	}
}

func TestIncidentsThatOpenTogetherAreOnePage(t *testing.T) {
	other := inRun("1", 0, false)
	other.Check = "facts"
	r := try(t, "{alert: A, when: failures > 0, repeat: each}, {alert: B, when: pass_rate < 1}", 0,
		sourceOf(inRun("1", 0, false), other, inRun("2", day, false), inRun("3", week, true)))
	got := fmt.Sprint(r.Rules[0].Pages, r.Rules[0].Incidents, r.Rules[0].Repeats, r.Rules[0].StillFiring, r.Total.Pages, r.Total.Incidents, r.Runs)
	if want := "1 2 1 1 1 4 3"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestANoteIsNoPage(t *testing.T) {
	var c Counts
	c.count(&engine.Event{Event: engine.Fired, Incident: 1, Notice: 1, Note: true})
	c.count(&engine.Event{Event: engine.Fired, Incident: 2, Notice: 2})
	c.finish(0)
	if c.Notes != 1 || c.Pages != 1 || c.Incidents != 1 || c.StillFiring != 1 {
		t.Errorf("got %+v", c)
	}
}

func TestARuleThatJudgedNothingSaysSo(t *testing.T) {
	for rule, want := range map[string]string{
		"when: failures > 0": "",
		"regression: {measure: pass_rate, baseline: pinned}": "no run was pinned",
		"event: {contains: boom}":                            "",
		"when: failures > 0, enabled: false":                 "it is disabled",
		"when: pass_rate < pinned":                           "no run was pinned, so it had none to compare with",
		`when: failures > 0, match: 'env="x"'`:               "no result matched it",
		"when: score < 1, over: 1h":                          "no step of it was due",
		"when: pass_rate < 0.5, min_samples: 10":             "it never came to a verdict",
	} {
		got := try(t, "{alert: A, "+rule+"}", 0, sourceOf(inRun("1", 0, true))).Rules[0].Untried
		if !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", rule, got, want)
		}
	}
}

func TestNoResultsAndCancelling(t *testing.T) {
	for _, results := range [][]result.Result{nil, {inRun("1", 0, true)}} {
		if _, err := Run(t.Context(), Options{Since: start.Add(day)}, sourceOf(results...)); !errors.Is(err, ErrNoResults) {
			t.Errorf("%d results, none in the period: got %v", len(results), err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stopSoon := func(_ int, clock result.Time) {
		if clock > start {
			cancel()
		}
	}
	if _, err := Run(ctx, Options{Until: start.Add(100 * year), OnProgress: stopSoon}, sourceOf(inRun("1", 0, true))); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// month makes results over 30 days for 20 subjects and 5 checks. A fifth of them are in runs.
func month(count int) Source {
	return Source{Read: func(emit func(*result.Result) error) error {
		random := rand.New(rand.NewPCG(1, 0))
		for i := range count {
			score := min(1, max(0, 0.8+random.NormFloat64()/6))
			r := result.Result{
				Subject: "bot-" + strconv.Itoa(random.IntN(20)), Check: "check-" + strconv.Itoa(i%5),
				Score: result.Some(score), Pass: result.VerdictOf(score > 0.5), Latency: result.Some(random.ExpFloat64()),
				Reason: "The answer is polite, and covers what was asked.", Time: start.Add(30 * day / time.Duration(count) * time.Duration(i)),
			}
			if block := i / 200; block%5 == 0 {
				r.Subject, r.Suite, r.Run, r.Case = "bot-"+strconv.Itoa(block/5%20), "nightly", strconv.Itoa(block), strconv.Itoa(i%200/5)
			}
			if err := emit(&r); err != nil {
				return err
			}
		}
		return nil
	}}
}

func BenchmarkMonth(b *testing.B) {
	settings := settingsOf(b, everyKind)
	for _, count := range []int{100_000, 1_000_000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			for b.Loop() {
				if _, err := Run(b.Context(), Options{Settings: settings}, month(count)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/engine/enginetest"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/rulefmt"
)

// inLanguages returns 100 results in each of two languages, of which so many fail.
func inLanguages(run string, failedDE, failedEN int) (results []result.Result) {
	for i := range 200 {
		language, failed := "de", failedDE
		if i >= 100 {
			language, failed = "en", failedEN
		}
		results = append(results, result.Result{
			Subject: "bot", Run: run, Case: fmt.Sprint(i), Pass: result.VerdictOf(i%100 >= failed),
			Labels: result.Labels{{Name: "language", Value: language}},
		})
	}
	return results
}

func sendNight(s *engine.Simulation, failedDE, failedEN int) {
	s.AdvanceTo(s.Clock().Add(24 * time.Hour))
	s.Submit(enginetest.Upload(s.Clock(), ingest.Sending{Complete: true}, inLanguages(s.Clock().String(), failedDE, failedEN)...))
}

func removeSlices(s *engine.Simulation, settings engine.Settings) {
	settings.Slices = nil
	s.Submit(&engine.Entry{Settings: &settings})
}

func describeEvents(events []engine.Event) string {
	var parts []string
	for _, event := range events {
		parts = append(parts, event.Rule+" "+string(event.Event))
	}
	return strings.Join(parts, ", ")
}

func TestRemovingASliceFreesItsSeriesAndKeepsBaselines(t *testing.T) {
	for _, rule := range []string{"drift: {}", "regression: {}", "regression: {baseline: pinned}", "when: pass_rate < previous - 0.2", "when: pass_rate < pinned - 0.2"} {
		settings := enginetest.Settings(t, "[{alert: Fell, "+rule+"}]")
		s := engine.NewSimulation(settings, enginetest.Epoch)
		s.KeepUploads = true
		for range 10 {
			sendNight(s, 5, 5)
		}
		s.Submit(&engine.Entry{Pin: &engine.PinChange{Run: runs.Key{Scope: series.Scope{Subject: "bot"}}}})
		removeSlices(s, settings)
		if count := s.Stats().Series; count != 1 {
			t.Errorf("%s: there are %d series, want 1", rule, count)
		}
		sendNight(s, 60, 60)
		if got := describeEvents(s.Events); got != "Fell firing" {
			t.Errorf("%s: a fall after the slice was removed gave %q", rule, got)
		}
	}
}

func TestARunThatIsOpenWhenASliceIsRemovedIsJudgedWhole(t *testing.T) {
	settings := enginetest.Settings(t, "[{alert: Failing, when: failures > 10}]")
	s := engine.NewSimulation(settings, enginetest.Epoch)
	results := inLanguages("1", 6, 6)
	s.Submit(enginetest.Upload(enginetest.Epoch, ingest.Sending{}, results[:100]...))
	removeSlices(s, settings)
	s.Submit(enginetest.Upload(enginetest.Epoch, ingest.Sending{Complete: true}, results[100:]...))
	if len(s.Events) != 1 || s.Events[0].Value.Value != 12 {
		t.Errorf("got %v, want one page for 12 failures", s.Events)
	}
}

func TestRemovingASliceIsNoRecovery(t *testing.T) {
	settings := enginetest.Settings(t, "[{alert: Fell, regression: {}}]")
	s := engine.NewSimulation(settings, enginetest.Epoch)
	for range 20 {
		sendNight(s, 30, 60)
	}
	sendNight(s, 60, 30) // the whole is as it was
	if got := describeEvents(s.Events); got != "Fell firing" {
		t.Fatalf("a fall in one language gave %q", got)
	}
	removeSlices(s, settings)
	sendNight(s, 60, 30)
	if got := describeEvents(s.Events); strings.Contains(got, string(engine.Recovered)) {
		t.Errorf("got %q", got)
	}
}

func TestChangingOneRuleLinksAsAFullReloadWould(t *testing.T) {
	t.Parallel()
	specs := enginetest.Settings(t, everyKind).Rules
	verbs := []engine.RuleVerb{engine.CreateRule, engine.CreateRule, engine.EditRule, engine.RenameRule, engine.DeleteRule, engine.DisableRule, engine.EnableRule}
	w := newWorld(t, 3)
	plain, restarted := engine.NewSimulation(w.settings[0], enginetest.Epoch), engine.NewSimulation(w.settings[0], enginetest.Epoch)
	plain.KeepUploads, restarted.KeepUploads = true, true
	for range 400 {
		act := w.next(plain.Clock(), plain.Incidents.Last)
		act(plain)
		act(restarted)
		if w.IntN(3) > 0 {
			continue
		}
		change := engine.RuleChange{Verb: verbs[w.IntN(len(verbs))], Name: w.pick("A", "B", "C"), NewName: w.pick("A", "B", "C"), Admin: true}
		if change.Verb == engine.CreateRule || change.Verb == engine.EditRule {
			change.Spec = new(specs[w.IntN(len(specs))])
			change.Spec.Alert = change.Name
		}
		plain.Submit(&engine.Entry{Rule: &change})
		restarted.Submit(&engine.Entry{Rule: &change})
		restart(t, restarted) // which links every rule anew
	}
	if got, want := fmt.Sprint(plain.Events), fmt.Sprint(restarted.Events); got != want || !strings.Contains(got, " B ") {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func createRule(s *engine.Simulation, number int) {
	spec := rulefmt.Spec{Alert: fmt.Sprint("Rule", number), Match: rules.List{fmt.Sprintf(`subject="agent-%d"`, number)}}
	spec.When = rules.List{"score < 0.5"}
	if refusal := s.Submit(&engine.Entry{Rule: &engine.RuleChange{Verb: engine.CreateRule, Name: spec.Alert, Spec: &spec}}).Err; refusal != nil {
		panic(refusal)
	}
}

func TestANewRuleCompilesNoOther(t *testing.T) {
	s, created := engine.NewSimulation(engine.Settings{}, enginetest.Epoch), 0
	create := func() { created++; createRule(s, created) }
	first := testing.AllocsPerRun(10, create)
	for range 500 {
		create()
	}
	if later := testing.AllocsPerRun(10, create); later > 2*first {
		t.Errorf("a new rule takes %.0f allocations among 500, and %.0f among few", later, first)
	}
}

func BenchmarkThousandRules(b *testing.B) {
	for b.Loop() {
		s := engine.NewSimulation(engine.Settings{}, enginetest.Epoch)
		for i := range 1000 {
			s.Submit(enginetest.Upload(enginetest.Epoch, ingest.Sending{}, result.Result{Subject: fmt.Sprint("agent-", i), Score: result.Some(1)}))
		}
		for i := range 1000 {
			createRule(s, i)
		}
	}
}

func TestResultsThatWereLeftOutStayOutOfANewRule(t *testing.T) {
	settings := engine.Settings{MaxSeries: 1}
	s := engine.NewSimulation(settings, enginetest.Epoch)
	s.KeepUploads = true
	failing := func(check string) result.Result {
		return result.Result{Subject: "bot", Check: check, Pass: result.Failed}
	}
	s.Submit(enginetest.Upload(enginetest.Epoch, ingest.Sending{}, failing("known"), failing("new")))
	settings = enginetest.Settings(t, "[{alert: Failing, by: [subject], over: 1h, when: failures > 0}]")
	s.Submit(&engine.Entry{Settings: &settings})
	s.AdvanceTo(enginetest.Epoch.Add(5 * time.Minute))
	if len(s.Events) != 1 || s.Events[0].Value.Value != 1 {
		t.Errorf("got %v, want a page for the one failure that was judged", s.Events)
	}
}

func TestAnOlderConfigurationDoesNotWin(t *testing.T) {
	older, newer := enginetest.Settings(t, "[]"), enginetest.Settings(t, "[{alert: Failing, when: failures > 0}]")
	at := func(minutes time.Duration) result.Time { return enginetest.Epoch.Add(minutes * time.Minute) }
	for name, c := range map[string]struct {
		age  engine.ConfigAge
		wins bool
	}{
		"it missed the reload":            {engine.ConfigAge{Loaded: at(1), Chosen: at(1)}, false},
		"it restarted with its old files": {engine.ConfigAge{Loaded: at(9), Chosen: at(1)}, false},
		"a person went back to them":      {engine.ConfigAge{Loaded: at(9), Chosen: at(9)}, true},
	} {
		s := engine.NewSimulation(engine.Settings{}, enginetest.Epoch)
		s.Submit(&engine.Entry{Settings: &older, Age: &engine.ConfigAge{Loaded: at(1), Chosen: at(1)}})
		s.Submit(&engine.Entry{Settings: &newer, Age: &engine.ConfigAge{Loaded: at(5), Chosen: at(5)}})
		s.Submit(&engine.Entry{Settings: &older, Age: &c.age})
		if won := len(s.Rules.All()) == 0; won != c.wins {
			t.Errorf("%s: the older one won: %t", name, won)
		}
	}
}

func TestResultsThatAreLeftOutCauseNoRecovery(t *testing.T) {
	for _, rule := range []string{"when: pass_rate < 0.8", "when: failures > 10", "over: 1d, when: pass_rate < 0.8"} {
		s := atTheLimit(t, "[{alert: Failing, "+rule+"}]")
		sendNight(s, 90, 0)
		s.AdvanceTo(s.Clock().Add(23 * time.Hour))
		s.Submit(enginetest.Upload(s.Clock(), ingest.Sending{Complete: true}, withoutRoom("renamed", 90, 0)...))
		s.AdvanceTo(s.Clock().Add(12 * time.Hour))
		why := enginetest.Must(s.Rules.Why(engine.Question{Limit: 1})).Groups[0].Explanation
		if got := describeEvents(s.Events); got != "Failing firing" || !strings.Contains(why, "left out at the series limit") {
			t.Errorf("%s: got %q, and why says: %s", rule, got, why)
		}
		sendNight(s, 0, 0)
		s.AdvanceTo(s.Clock().Add(2 * time.Hour))
		if got := describeEvents(s.Events); got != "Failing firing, Failing recovered" {
			t.Errorf("%s: a whole run that passed gave %q", rule, got)
		}
	}
}

// withoutRoom returns a run whose results in German pass the series limit.
func withoutRoom(run string, failedDE, failedEN int) []result.Result {
	results := inLanguages(run, failedDE, failedEN)
	for i := range 100 {
		results[i].Labels[0].Value = "de-DE"
	}
	return results
}

func atTheLimit(t *testing.T, rules string) *engine.Simulation {
	settings := enginetest.Settings(t, rules)
	settings.MaxSeries = 2
	return engine.NewSimulation(settings, enginetest.Epoch)
}

func TestResultsThatAreLeftOutOfRunsSideBySideCauseNoRecovery(t *testing.T) {
	s := atTheLimit(t, "[{alert: Failing, when: pass_rate < 0.8}]")
	sendNight(s, 90, 0)
	for run := range 40 {
		s.AdvanceTo(s.Clock().Add(time.Second))
		send(s, withoutRoom(fmt.Sprint(run), 90, 0)...)
	}
	s.AdvanceTo(s.Clock().Add(time.Hour))
	if got := describeEvents(s.Events); got != "Failing firing" {
		t.Errorf("got %q", got)
	}
}

func TestARunThatIsPartlyLeftOutPagesOnlyForWhatIsSure(t *testing.T) {
	const fires = "Failing firing"
	for rule, want := range map[string]string{
		"when: pass_rate < 0.7":                                           "",
		"when: pass_rate < previous - 0.1":                                "",
		"when: count < 150":                                               "",
		"when: count < 150, over: 1d":                                     "",
		"when: [count < 150, failures > 45], require: all":                "",
		"regression: {}":                                                  "",
		"when: failures > 45":                                             fires,
		"when: [count < 150, failures > 45]":                              fires,
		"when: pass_rate < 0.7, by: [language], match: 'language=\"en\"'": fires,
	} {
		s := atTheLimit(t, "[{alert: Failing, "+rule+"}]")
		for range 10 {
			sendNight(s, 20, 20)
		}
		s.AdvanceTo(s.Clock().Add(24 * time.Hour))
		s.Submit(enginetest.Upload(s.Clock(), ingest.Sending{Complete: true}, withoutRoom("part", 0, 60)...))
		s.AdvanceTo(s.Clock().Add(2 * time.Hour))
		why := enginetest.Must(s.Rules.Why(engine.Question{Limit: 1})).Groups[0].Explanation
		if got := describeEvents(s.Events); got != want || want == "" && !strings.Contains(why, "left out at the series limit") {
			t.Errorf("%s: got %q, and why says: %s", rule, got, why)
		}
	}
}

func TestARunThatIsPartlyLeftOutIsNoBaseline(t *testing.T) {
	const rules = "[{alert: Failing, when: pass_rate < previous - 0.1}]"
	s := atTheLimit(t, rules)
	sendNight(s, 60, 0)
	s.AdvanceTo(s.Clock().Add(time.Hour))
	s.Submit(enginetest.Upload(s.Clock(), ingest.Sending{Complete: true}, withoutRoom("part", 60, 0)...))
	if out := s.Submit(&engine.Entry{Pin: &engine.PinChange{Run: runs.Key{Scope: series.Scope{Subject: "bot"}, Name: "part"}}}); out.Err == nil {
		t.Error("it was pinned")
	}
	sendNight(s, 60, 0)
	if got := describeEvents(s.Events); got != "" {
		t.Errorf("a run like the last whole one gave %q", got)
	}
}

func TestACheckThatIsLeftOutOfARunIsNotMissing(t *testing.T) {
	s := atTheLimit(t, "[{alert: Failing, when: failures > 0, on_missing: breach}]")
	for run, labels := range []result.Labels{nil, {{Name: "language", Value: "de"}}} {
		s.Submit(enginetest.Upload(s.Clock(), ingest.Sending{Complete: true},
			result.Result{Subject: "bot", Run: fmt.Sprint(run), Check: "tone", Pass: result.Passed, Labels: labels},
			result.Result{Subject: "bot", Run: fmt.Sprint(run), Check: "facts", Pass: result.Passed}))
	}
	if got := describeEvents(s.Events); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestANewRuleLearnsNothingFromRunsThatWerePartlyLeftOut(t *testing.T) {
	learned := func(partRuns int) string {
		s := atTheLimit(t, "[]")
		s.KeepUploads = true
		for range 3 {
			sendNight(s, 60, 0)
		}
		for run := range partRuns {
			s.Submit(enginetest.Upload(s.Clock(), ingest.Sending{Complete: true}, withoutRoom(fmt.Sprint(run), 60, 0)...))
		}
		s.Submit(&engine.Entry{Settings: new(enginetest.Settings(t, "[{alert: Failing, regression: {}}]"))})
		sendNight(s, 60, 0)
		return enginetest.Must(s.Rules.Why(engine.Question{Limit: 1})).Groups[0].Last.Sentence()
	}
	if got, want := learned(20), learned(0); got != want {
		t.Errorf("got %q, but the whole runs alone give %q", got, want)
	}
}

func TestAFlagCanBeSetBackOnReplicas(t *testing.T) {
	s := engine.NewSimulation(engine.Settings{}, enginetest.Epoch)
	for i, limit := range []int{100, 200, 100} {
		s.Submit(&engine.Entry{Settings: &engine.Settings{MaxSeries: limit}, Age: &engine.ConfigAge{Loaded: enginetest.Epoch + result.Time(i), Chosen: enginetest.Epoch - 1}})
		if got := s.Stats().SeriesLimit; got != limit {
			t.Errorf("after a start with a limit of %d, it is %d", limit, got)
		}
	}
}

func TestAChangedPatternThatMatchesNothingHoldsTheRules(t *testing.T) {
	for _, format := range []int{0, engine.Format} {
		settings := enginetest.Settings(t, "[{alert: Failing, when: failures > 0}]")
		if format == engine.Format {
			settings.RuleFiles = map[string]string{"Failing": "rules/a.yml"}
		}
		e := engine.New()
		e.Apply(1, enginetest.Epoch, &engine.Entry{Term: &engine.Term{Format: format}, Settings: &settings})
		e.Apply(2, enginetest.Epoch, enginetest.Upload(enginetest.Epoch, ingest.Sending{}, result.Result{Subject: "bot", Pass: result.Failed}))
		for seq := range uint64(2) {
			e.Apply(3+seq, enginetest.Epoch, &engine.Entry{Term: &engine.Term{Format: engine.Format}, Settings: &engine.Settings{MissingFiles: []string{"rules.d/*.yml"}}})
		}
		later := enginetest.Epoch.Add(incident.HoldTime)
		e.Apply(5, later, &engine.Entry{Tick: true})
		held := e.Incidents.CountOpen("warning")
		e.Apply(6, later, &engine.Entry{Settings: &engine.Settings{}})
		e.Apply(7, later.Add(incident.HoldTime), &engine.Entry{Tick: true})
		if left := e.Incidents.CountOpen("warning"); held != 1 || left != 0 {
			t.Errorf("format %d: %d incidents were open while the pattern matched nothing, and %d without it", format, held, left)
		}
	}
}

func TestADeletedRuleEndsAfterItsHoldAndPagesNoMore(t *testing.T) {
	s := engine.NewSimulation(enginetest.Settings(t, "[{alert: Failing, when: failures > 0, repeat: 10m}, {alert: Quiet, when: failures > 5}]"), enginetest.Epoch)
	send(s, result.Result{Subject: "bot", Pass: result.Failed})
	for _, after := range []time.Duration{0, incident.HoldTime - time.Minute} { // a second reload does not lengthen the hold
		s.AdvanceTo(enginetest.Epoch.Add(after))
		s.Submit(&engine.Entry{Settings: &engine.Settings{RunSettle: time.Minute + after}})
	}
	send(s, result.Result{Subject: "bot", Pass: result.Failed}, result.Result{Subject: "other", Pass: result.Failed})
	if got := describeEvents(s.Events); got != "Failing firing" || len(s.Rules.All()) != 1 || s.Incidents.CountOpen("warning") != 1 {
		t.Errorf("during the hold: %q, with %d rules", got, len(s.Rules.All()))
	}
	s.AdvanceTo(enginetest.Epoch.Add(incident.HoldTime + time.Minute))
	if open := s.Incidents.CountOpen("warning"); open != 0 || len(s.Rules.All()) != 0 {
		t.Errorf("after the hold: %d incidents and %d rules", open, len(s.Rules.All()))
	}
}

func TestFormat1EndsARemovedRulesIncidentAtOnce(t *testing.T) {
	e := engine.New()
	e.Apply(1, enginetest.Epoch, &engine.Entry{Settings: new(enginetest.Settings(t, "[{alert: Failing, when: failures > 0}]"))})
	e.Apply(2, enginetest.Epoch, enginetest.Upload(enginetest.Epoch, ingest.Sending{}, result.Result{Subject: "bot", Pass: result.Failed}))
	if out := e.Apply(3, enginetest.Epoch, &engine.Entry{Settings: &engine.Settings{}}); len(out.Resolved) != 1 {
		t.Errorf("%d incidents ended", len(out.Resolved))
	}
}

func TestWhyNamesTheSeriesLimit(t *testing.T) {
	settings := enginetest.Settings(t, `[{alert: Failing, match: 'subject="new"', when: failures > 0}]`)
	settings.MaxSeries = 1
	s := engine.NewSimulation(settings, enginetest.Epoch)
	s.Submit(enginetest.Upload(s.Clock(), ingest.Sending{}, result.Result{Subject: "old"}, result.Result{Subject: "new", Pass: result.Failed}))
	if why := enginetest.Must(s.Rules.Why(engine.Question{})).Silent[0]; !strings.Contains(why, "at its limit of 1 series") {
		t.Error(why)
	}
}

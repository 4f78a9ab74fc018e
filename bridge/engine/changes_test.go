package engine

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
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

func sendNight(s *Simulation, failedDE, failedEN int) {
	s.AdvanceTo(s.Clock().Add(24 * time.Hour))
	s.Submit(upload(s.Clock(), Sending{Complete: true}, inLanguages(s.Clock().String(), failedDE, failedEN)...))
}

func removeSlices(s *Simulation, settings Settings) {
	settings.Slices = nil
	s.Submit(&Entry{Settings: &settings})
}

func describeEvents(events []Event) string {
	var parts []string
	for _, event := range events {
		parts = append(parts, event.Rule+" "+string(event.Event))
	}
	return strings.Join(parts, ", ")
}

func TestRemovingASliceFreesItsSeriesAndKeepsBaselines(t *testing.T) {
	for _, rule := range []string{"drift: {}", "regression: {}", "regression: {baseline: pinned}", "when: pass_rate < previous - 0.2", "when: pass_rate < pinned - 0.2"} {
		settings := settingsWith(t, "[{alert: Fell, "+rule+"}]")
		s := NewSimulation(settings, epoch)
		s.KeepUploads = true
		for range 10 {
			sendNight(s, 5, 5)
		}
		s.Submit(&Entry{Pin: &PinChange{Run: RunKey{Scope: series.Scope{Subject: "bot"}}}})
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
	settings := settingsWith(t, "[{alert: Failing, when: failures > 10}]")
	s := NewSimulation(settings, epoch)
	results := inLanguages("1", 6, 6)
	s.Submit(upload(epoch, Sending{}, results[:100]...))
	removeSlices(s, settings)
	s.Submit(upload(epoch, Sending{Complete: true}, results[100:]...))
	if len(s.Events) != 1 || s.Events[0].Value.Value != 12 {
		t.Errorf("got %v, want one page for 12 failures", s.Events)
	}
}

func TestRemovingASliceIsNoRecovery(t *testing.T) {
	settings := settingsWith(t, "[{alert: Fell, regression: {}}]")
	s := NewSimulation(settings, epoch)
	for range 20 {
		sendNight(s, 30, 60)
	}
	sendNight(s, 60, 30) // the whole is as it was
	if got := describeEvents(s.Events); got != "Fell firing" {
		t.Fatalf("a fall in one language gave %q", got)
	}
	removeSlices(s, settings)
	sendNight(s, 60, 30)
	if got := describeEvents(s.Events); strings.Contains(got, string(Recovered)) {
		t.Errorf("got %q", got)
	}
}

func TestChangingOneRuleLinksAsAFullReloadWould(t *testing.T) {
	t.Parallel()
	specs := settingsWith(t, everyKind).Rules
	verbs := []RuleVerb{CreateRule, CreateRule, EditRule, RenameRule, DeleteRule, DisableRule, EnableRule}
	w := newWorld(t, 3)
	plain, restarted := NewSimulation(w.settings[0], epoch), NewSimulation(w.settings[0], epoch)
	plain.KeepUploads, restarted.KeepUploads = true, true
	for range 400 {
		act := w.next(plain.Clock(), plain.Book.Last)
		act(plain)
		act(restarted)
		if w.IntN(3) > 0 {
			continue
		}
		change := RuleChange{Verb: verbs[w.IntN(len(verbs))], Name: w.pick("A", "B", "C"), NewName: w.pick("A", "B", "C"), Admin: true}
		if change.Verb == CreateRule || change.Verb == EditRule {
			change.Spec = new(specs[w.IntN(len(specs))])
			change.Spec.Alert = change.Name
		}
		plain.Submit(&Entry{Rule: &change})
		restarted.Submit(&Entry{Rule: &change})
		restart(t, restarted) // which links every rule anew
	}
	if got, want := fmt.Sprint(plain.Events), fmt.Sprint(restarted.Events); got != want || !strings.Contains(got, " B ") {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func createRule(s *Simulation, number int) {
	spec := rules.Spec{Alert: fmt.Sprint("Rule", number), Match: rules.List{fmt.Sprintf(`subject="agent-%d"`, number)}}
	spec.When = rules.List{"score < 0.5"}
	if refusal := s.Submit(&Entry{Rule: &RuleChange{Verb: CreateRule, Name: spec.Alert, Spec: &spec}}).Err; refusal != nil {
		panic(refusal)
	}
}

func TestANewRuleCompilesNoOther(t *testing.T) {
	s, created := NewSimulation(Settings{}, epoch), 0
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
		s := NewSimulation(Settings{}, epoch)
		for i := range 1000 {
			s.Submit(upload(epoch, Sending{}, result.Result{Subject: fmt.Sprint("agent-", i), Score: result.Some(1)}))
		}
		for i := range 1000 {
			createRule(s, i)
		}
	}
}

func TestResultsThatWereLeftOutStayOutOfANewRule(t *testing.T) {
	settings := Settings{MaxSeries: 1}
	s := NewSimulation(settings, epoch)
	s.KeepUploads = true
	failing := func(check string) result.Result {
		return result.Result{Subject: "bot", Check: check, Pass: result.Failed}
	}
	s.Submit(upload(epoch, Sending{}, failing("known"), failing("new")))
	settings = settingsWith(t, "[{alert: Failing, by: [subject], over: 1h, when: failures > 0}]")
	s.Submit(&Entry{Settings: &settings})
	s.AdvanceTo(epoch.Add(5 * time.Minute))
	if len(s.Events) != 1 || s.Events[0].Value.Value != 1 {
		t.Errorf("got %v, want a page for the one failure that was judged", s.Events)
	}
}

func TestAnOlderConfigurationDoesNotWin(t *testing.T) {
	older, newer := settingsWith(t, "[]"), settingsWith(t, "[{alert: Failing, when: failures > 0}]")
	at := func(minutes time.Duration) result.Time { return epoch.Add(minutes * time.Minute) }
	for name, c := range map[string]struct {
		age  ConfigAge
		want incident.State
	}{
		"it missed the reload":            {ConfigAge{Loaded: at(1), Chosen: at(1)}, incident.Open},
		"it restarted with its old files": {ConfigAge{Loaded: at(9), Chosen: at(1)}, incident.Open},
		"a person went back to them":      {ConfigAge{Loaded: at(9), Chosen: at(9)}, incident.Resolved},
	} {
		s := NewSimulation(Settings{}, epoch)
		s.Submit(&Entry{Settings: &older, Age: &ConfigAge{Loaded: at(1), Chosen: at(1)}})
		s.Submit(&Entry{Settings: &newer, Age: &ConfigAge{Loaded: at(5), Chosen: at(5)}})
		s.Submit(upload(epoch, Sending{}, result.Result{Subject: "bot", Pass: result.Failed}))
		in := s.Book.Incidents[1]
		s.Submit(&Entry{Settings: &older, Age: &c.age})
		if in.State != c.want {
			t.Errorf("%s: the incident is %s, want %s", name, in.State, c.want)
		}
	}
}

package engine_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/engine/enginetest"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/exporter/result"
)

// drama plays scores to one dramatized rule.
type drama struct {
	*engine.Simulation
	t    *testing.T
	sent int
}

const lowScore = "[{alert: Low, when: score < 0.5}]"

func newDrama(t *testing.T) *drama {
	d := &drama{Simulation: engine.NewSimulation(enginetest.Settings(t, lowScore), enginetest.Epoch), t: t}
	enginetest.Dramatize(d.Engine, "Low")
	return d
}

// play sends a score, and checks the events since the last as "EVENT INCIDENT/NOTICE SEVERITY".
func (d *drama) play(run string, score float64, want string) {
	d.t.Helper()
	d.sent++
	r := result.Result{ID: strconv.Itoa(d.sent), Subject: "bot", Run: run, Case: "a", Score: result.Some(score)}
	d.Submit(enginetest.Upload(d.Clock(), ingest.Sending{Complete: true}, r))
	var got []string
	for _, e := range d.Events {
		got = append(got, fmt.Sprintf("%s %s/%s %s", e.Event, e.Incident, e.Notice, e.Severity))
	}
	if d.Events = nil; strings.Join(got, ", ") != want {
		d.t.Fatalf("result %d gave %q, want %q", d.sent, got, want)
	}
}

func (d *drama) act(id incident.ID, verb incident.Verb) {
	d.Submit(&engine.Entry{Action: &incident.Action{Incident: id, Verb: verb, Author: "ada"}})
}

func (d *drama) restart() {
	restart(d.t, d.Simulation)
	enginetest.Dramatize(d.Engine, "Low")
}

func (d *drama) wantWhy(part string) {
	d.t.Helper()
	if why := enginetest.Must(d.Rules.Why(engine.Question{Limit: 1})).Groups[0].Explanation; !strings.Contains(why, part) {
		d.t.Errorf("%q is missing from %q", part, why)
	}
}

func TestANoteStandsApartFromItsGroupsIncident(t *testing.T) {
	d := newDrama(t)
	d.play("", enginetest.Noted, "firing 1/1 info")
	if got := d.Incidents.ByID[1].Summary(); got != "bot / overall: the judge is now <b>new</b>" {
		t.Errorf("the summary is %q", got)
	}
	d.play("", 0.4, "firing 2/2 warning")
	d.restart()
	d.play("", enginetest.Noted, "")
	d.act(1, incident.Resolve)
	d.play("", 0.4, "")
	d.play("", enginetest.Noted, "firing 3/3 info")
	d.play("", 0.9, "recovered 2/2 warning")

	d.AdvanceTo(d.Clock().Add(72*time.Hour - time.Minute))
	d.play("", enginetest.Noted, "")
	d.AdvanceTo(d.Clock().Add(time.Minute))
	d.play("", enginetest.Noted, "firing 4/4 info")
	d.Submit(&engine.Entry{Rule: &engine.RuleChange{Verb: engine.DisableRule, Name: "Low"}})
	if open := d.Incidents.CountOpen("info"); open != 0 {
		t.Errorf("%d notes of a disabled rule are open", open)
	}
}

func TestAnIncidentThatGetsWorseSaysSo(t *testing.T) {
	d := newDrama(t)
	d.play("1", enginetest.Worsened, "firing 1/1 warning")
	d.play("2", 0.4, "")
	d.wantWhy("Z, and the rule does not repeat.")
	d.play("3", enginetest.Worsened, "repeated 1/1 warning")
	d.restart()
	d.play("3", enginetest.Worsened, "") // a retried job
	d.wantWhy("when it had got worse, and the rule does not repeat unless it gets much worse.")
	d.act(1, incident.Acknowledge)
	d.play("4", enginetest.Critical, "repeated 1/1 critical")
	d.restart()
	d.play("5", enginetest.Critical, "")
	d.play("6", enginetest.Worsened, "repeated 1/1 critical")
	d.play("7", 0.9, "recovered 1/1 critical")
	d.play("8", enginetest.Critical, "firing 2/2 critical")
	if warning, critical := d.Incidents.CountOpen("warning"), d.Incidents.CountOpen("critical"); warning != 0 || critical != 1 {
		t.Errorf("%d warnings and %d critical incidents are open", warning, critical)
	}
}

func TestFormat1HasNoNotesAndNothingGetsWorse(t *testing.T) {
	d := newDrama(t)
	d.Format = 0
	d.play("", enginetest.Noted, "")
	d.play("", enginetest.Critical, "firing 1/1 warning")
	d.play("", enginetest.Worsened, "")
}

func TestFormat1KeepsItsRulesRatherThanTakeNewOnes(t *testing.T) {
	inForce, known := enginetest.Settings(t, lowScore).Rules, enginetest.Settings(t, "[{alert: Fell, regression: {measure: cost}}]").Rules
	newKey := enginetest.Settings(t, "[{alert: Fell, regression: {collapse: critical}}]").Rules
	for want, all := range map[string][]engine.Settings{
		"Fell": {{Rules: known}},
		"Low":  {{Rules: newKey}, {Rules: known, StarterRules: known, GateRules: known}},
	} {
		for _, settings := range all {
			if got := settings.Format1(inForce); got.Rules[0].Alert != want || got.StarterRules != nil || got.GateRules != nil {
				t.Errorf("%+v became %+v", settings, got)
			}
		}
	}
}

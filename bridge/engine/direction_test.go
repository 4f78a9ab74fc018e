package engine_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/engine/enginetest"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// sendNights sends a run of 100 cases each night, of which so many are like yes and the rest like no.
func sendNights(s *engine.Simulation, nights, count int, yes, no result.Result) (last *engine.Output) {
	for range nights {
		s.AdvanceTo(s.Clock().Add(24 * time.Hour))
		results := make([]result.Result, 100)
		for i := range results {
			results[i] = no
			if i < count {
				results[i] = yes
			}
			results[i].Subject, results[i].Run, results[i].Case = "bot", s.Clock().String(), strconv.Itoa(i)
		}
		last = s.Submit(enginetest.Upload(s.Clock(), ingest.Sending{Complete: true}, results...))
	}
	return last
}

func answers(check string) (yes, no result.Result) {
	return result.Result{Check: check, Grade: "yes"}, result.Result{Check: check, Grade: "no"}
}

func TestAnswersOfUnknownDirectionPageEitherWayAndNameTheWord(t *testing.T) {
	for word, count := range map[string]int{"yes": 90, "no": 5} {
		s := engine.NewSimulation(enginetest.Settings(t, "[{alert: Fell, regression: {measure: pass_rate}}]"), enginetest.Epoch)
		yes, no := answers("hallucination")
		if told := sendNights(s, 1, 50, yes, no).Assumptions; len(told) != 1 || !strings.Contains(told[0], "either way") {
			t.Errorf("the sender was told %q", told)
		}
		sendNights(s, 20, 50, yes, no)
		if why := enginetest.Must(s.Rules.Why(engine.Question{Limit: 1})).Groups[0].Explanation; !strings.Contains(why, "declare `better") {
			t.Errorf("why says %q", why)
		}
		sendNights(s, 3, count, yes, no)
		if len(s.Events) == 0 || !strings.Contains(s.Events[0].Summary, `more answers are "`+word+`"`) {
			t.Errorf("as %s grew, the events were %+v", word, s.Events)
		}
	}
}

func TestDeclaringTheDirectionDoesNotEndAnIncident(t *testing.T) {
	settings := enginetest.Settings(t, "[{alert: Fell, regression: {measure: pass_rate}}]")
	s := engine.NewSimulation(settings, enginetest.Epoch)
	s.KeepUploads = true
	yes, no := answers("hallucination")
	sendNights(s, 20, 5, yes, no)
	sendNights(s, 3, 50, yes, no)
	s.Events, settings.Checks = nil, series.Checks{"hallucination": {Better: result.Lower}}
	s.Submit(&engine.Entry{Settings: &settings})
	sendNights(s, 10, 50, yes, no)
	if got := describeEvents(s.Events); got != "" {
		t.Errorf("while yes stayed at half, the events were %q", got)
	}
	sendNights(s, 10, 5, yes, no)
	if len(s.Events) != 1 || s.Events[0].Event != engine.Recovered {
		t.Errorf("once yes was rare again, the events were %q", describeEvents(s.Events))
	}
}

func TestTheUpgradeTurnsYesIntoAFailureAndPagesNobody(t *testing.T) {
	settings := enginetest.Settings(t, `[{alert: Fell, regression: {measure: pass_rate}}, {alert: Drifted, drift: {measures: [pass_rate]}},
		{alert: Pinned, when: pass_rate < pinned - 0.1}, {alert: Previous, when: pass_rate < previous - 0.1}]`)
	s := enginetest.Format1(settings)
	const check = "User Distress"
	yes, no := answers(check)
	sendNights(s, 10, 80, yes, no)
	sendNights(s, 10, 80, result.Result{Check: check, Pass: result.Passed, Score: result.Some(1)}, result.Result{Check: check, Pass: result.Failed, Score: result.Some(0)})
	scope := series.Scope{Subject: "bot"}
	s.Submit(&engine.Entry{Pin: &engine.PinChange{Run: runs.Key{Scope: scope}}})
	passRate := func() float64 { return s.Series.In(scope)[0].LastRun.PassRate.Value }
	if outcomes := s.Series.In(scope)[0].Outcomes; outcomes[result.Pass] != 1600 {
		t.Errorf("format 1 counted %v, want 1600 passes", outcomes)
	}

	s.Submit(&engine.Entry{Term: &engine.Term{Format: engine.Format}, Settings: &settings})
	yes.SetBoolean(true)
	no.SetBoolean(false)
	sendNights(s, 5, 80, yes, no)
	if got := describeEvents(s.Events); got != "" || passRate() != 0.2 {
		t.Errorf("after the upgrade the pass rate is %g, want 0.2, and the events were %q", passRate(), got)
	}
	sendNights(s, 1, 100, yes, no)
	if got := describeEvents(s.Events); !strings.Contains(got, "Pinned") || !strings.Contains(got, "Previous") {
		t.Errorf("when every answer was yes, the events were %q", got)
	}
}

func TestInFormat1OneFailedTrialStillFailsACase(t *testing.T) {
	s := enginetest.Format1(enginetest.Settings(t, "[{alert: Broke, when: newly_failing > 0}]"))
	for run, verdicts := range [][]result.Verdict{{result.Passed}, {result.Passed, result.Passed, result.Failed}} {
		var trials []result.Result
		for _, verdict := range verdicts {
			trials = append(trials, result.Result{Subject: "bot", Run: strconv.Itoa(run), Case: "a", Pass: verdict})
		}
		s.Submit(enginetest.Upload(s.Clock(), ingest.Sending{Complete: true}, trials...))
	}
	if len(s.Events) != 1 {
		t.Errorf("the events were %q, want one", describeEvents(s.Events))
	}
}

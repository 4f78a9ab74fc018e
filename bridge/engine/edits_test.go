package engine_test

import (
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/engine/enginetest"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/exporter/result"
)

func send(s *engine.Simulation, results ...result.Result) {
	s.Submit(enginetest.Upload(s.Clock(), ingest.Sending{}, results...))
}

func loadRules(t *testing.T, s *engine.Simulation, rulesYAML string) {
	s.Submit(&engine.Entry{Settings: new(enginetest.Settings(t, rulesYAML))})
}

func TestAnOlderResultStaysLateAfterEditsToAWindowAndBack(t *testing.T) {
	const overRuns = "[{alert: Failing, when: failures > 0}]"
	s := engine.NewSimulation(enginetest.Settings(t, overRuns), enginetest.Epoch)
	send(s, result.Result{Subject: "bot", Pass: result.Passed})
	loadRules(t, s, "[{alert: Failing, when: failures > 0, over: 1h}]")
	restart(t, s)
	loadRules(t, s, overRuns)
	send(s, result.Result{Subject: "bot", Pass: result.Failed, Time: s.Clock().Add(-12 * time.Hour)})
	if got := describeEvents(s.Events); got != "" {
		t.Errorf("a failure from long before the last pass gave %q", got)
	}
}

func TestAWindowIsNotJudgedAgainAfterEditsToRunsAndBack(t *testing.T) {
	const overWindows = "[{alert: Failing, when: failures > 0, over: 1h, every: 1h, min_samples: 1, streak: 2}]"
	s := engine.NewSimulation(enginetest.Settings(t, overWindows), enginetest.Epoch)
	s.KeepUploads = true
	send(s, result.Result{Subject: "bot", Pass: result.Failed})
	s.AdvanceTo(enginetest.Epoch.Add(70 * time.Minute))
	loadRules(t, s, "[{alert: Failing, when: failures > 0, streak: 2}]")
	restart(t, s)
	loadRules(t, s, overWindows)
	s.Submit(&engine.Entry{Rule: &engine.RuleChange{Verb: engine.EvaluateRule, Name: "Failing"}})
	if got := describeEvents(s.Events); got != "" {
		t.Errorf("with a streak of two, one window gave %q", got)
	}
}

func TestAWindowIsNotJudgedAgainAfterAnEditToItsGroups(t *testing.T) {
	s := engine.NewSimulation(enginetest.Settings(t, "[{alert: Failing, when: failures > 0, over: 1h, every: 1h, min_samples: 1}]"), enginetest.Epoch)
	s.KeepUploads = true
	send(s, result.Result{Subject: "bot", Pass: result.Failed})
	s.AdvanceTo(enginetest.Epoch.Add(70 * time.Minute))
	loadRules(t, s, "[{alert: Failing, by: [subject], when: failures > 0, over: 1h, every: 1h, min_samples: 1}]")
	s.Submit(&engine.Entry{Rule: &engine.RuleChange{Verb: engine.EvaluateRule, Name: "Failing"}})
	if got := describeEvents(s.Events); got != "Failing firing" {
		t.Errorf("one window gave %q", got)
	}
}

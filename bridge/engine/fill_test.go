package engine_test

import (
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/engine/enginetest"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/exporter/result"
)

func TestARebuiltWindowCountsEachResultOnce(t *testing.T) {
	for _, when := range []string{"count < 10", "count > 14"} {
		settings := enginetest.Settings(t, "[{alert: Traffic, over: 1h, min_samples: 0, when: "+when+"}]")
		s := engine.NewSimulation(settings, enginetest.Epoch)
		s.KeepUploads = true
		sendSteadily := func(results int) {
			for range results {
				send(s, result.Result{Subject: "bot"})
				s.AdvanceTo(s.Clock().Add(5 * time.Minute))
			}
		}
		sendSteadily(24)
		restartWithNewStateVersion(s)
		sendSteadily(6) // as the tail of the journal, before the rebuild
		s.Submit(&engine.Entry{Term: &engine.Term{Format: engine.Format}, Settings: &settings})
		sendSteadily(6)
		if got := describeEvents(s.Events); got != "" {
			t.Errorf("with %s, twelve results an hour gave %q", when, got)
		}
	}
}

func TestTheUpgradeStartsTheFillsThatWereWaiting(t *testing.T) {
	e, now := engine.New(), enginetest.Epoch
	older, newer := enginetest.Settings(t, "[]"), enginetest.Settings(t, "[{alert: Failing, over: 1h, when: failures > 0}]")
	e.Apply(1, now, &engine.Entry{Settings: &older, Age: &engine.ConfigAge{Loaded: now, Chosen: now}})
	e.Apply(2, now, enginetest.Upload(now, ingest.Sending{}, result.Result{Subject: "bot"}))
	later := now.Add(time.Minute)
	e.Apply(3, later, &engine.Entry{Settings: &newer, Age: &engine.ConfigAge{Loaded: later, Chosen: later}})

	// The replica that upgrades has the older configuration, which is turned down.
	out := e.Apply(4, later, &engine.Entry{Term: &engine.Term{Format: engine.Format}, Settings: &older, Age: &engine.ConfigAge{Loaded: now, Chosen: now}})
	if requests := e.Rules.FillRequests(); len(requests) != 1 || !out.Reconfigured {
		t.Errorf("%d fills are waiting, and Reconfigured is %t; want one, and true", len(requests), out.Reconfigured)
	}
}

package regression_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/engine/enginetest"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/exporter/result"
)

// suite is a project with a regression rule, and a nightly suite of 200 cases.
type suite struct {
	*engine.Simulation
	t *testing.T
}

const oneDay = 24 * time.Hour

func newSuite(t *testing.T, measure string) suite {
	return suite{engine.NewSimulation(enginetest.Settings(t, "[{alert: Fell, regression: {measure: "+measure+"}}]"), enginetest.Epoch), t}
}

func (s suite) send(results ...result.Result) {
	for i := range results {
		results[i].Subject = "bot"
	}
	s.Submit(enginetest.Upload(s.Clock(), ingest.Sending{Complete: true}, results...))
}

// run sends a run of some age, whose first cases fail. Of those, and then of the others, so many are errors instead.
func (s suite) run(name any, age time.Duration, failures, errors int) {
	results := make([]result.Result, 200)
	for i := range results {
		r := &results[i]
		r.Run, r.Case, r.Time = fmt.Sprint(name), fmt.Sprint(i), s.Clock().Add(-age)
		if r.Pass, r.Score = result.Passed, result.Some(0.9); i < errors {
			r.Error = "The judge timed out."
		} else if i < failures {
			r.Pass, r.Score = result.Failed, result.Some(0.1)
		}
	}
	s.send(results...)
}

func (s suite) healthyNights() {
	for night := range 20 {
		s.run(night, 0, 10, 0)
		s.AdvanceTo(s.Clock().Add(oneDay))
	}
}

func (s suite) wantEvents(want string) {
	s.t.Helper()
	got := []engine.EventKind{}
	for _, e := range s.Events {
		got = append(got, e.Event)
	}
	if fmt.Sprint(got) != want {
		s.t.Errorf("got the events %v, want %s", got, want)
	}
}

func TestARetryThatIsMostlyErrorsIsNoRecovery(t *testing.T) {
	for _, measure := range []string{"pass_rate", "score"} {
		s := newSuite(t, measure)
		s.healthyNights()
		s.run("bad", 0, 80, 0)
		s.run("bad", 0, 80, 150)
		s.wantEvents("[firing]")
		s.run("bad", 0, 10, 0)
		s.wantEvents("[firing recovered]")
	}
}

func TestARunThatCompletesAgainBringsBackNoAlarmFromHistory(t *testing.T) {
	s := newSuite(t, "pass_rate")
	for age := 30; age > 2; age-- {
		s.run(age, time.Duration(age)*oneDay, 10, 0)
	}
	s.run("old and bad", 2*oneDay, 80, 0)
	s.run("live", 0, 11, 0)
	s.wantEvents("[]")
	s.send(result.Result{Run: "live", Case: "one more", Pass: result.Passed})
	s.wantEvents("[]")
}

func TestARunCountsOnceThoughLiveResultsWait(t *testing.T) {
	for failures := 12; failures < 30; failures++ {
		once, twice := newSuite(t, "score"), newSuite(t, "score")
		for _, s := range []suite{once, twice} {
			s.healthyNights()
			s.run("last", 0, failures, 0)
			s.send(result.Result{Score: result.Some(0.9)})
		}
		twice.send(result.Result{Run: "last", Case: "one more", Skip: true})
		if len(once.Events) != len(twice.Events) {
			t.Errorf("a run with %d failures gave %v, but when it completed again %v", failures, once.Events, twice.Events)
		}
	}
}

package monitor

import (
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/result"
)

func minute(n int) result.Time { return result.At(time.Date(2027, 3, 1, 0, n, 0, 0, time.UTC)) }

// hourly returns a set with one hourly monitor, which was loaded at minute 0.
func hourly(spec Spec) *Set {
	spec.Name, spec.Suite, spec.Schedule = "m", "smoke", "hourly"
	project := Project{Incidents: &incident.Store{}, Runs: &runs.Store{}, Format: new(2)}
	project.Incidents.Init()
	project.Runs.Init()
	s := &Set{}
	s.Attach(project, Config{})
	s.Configure(minute(0), Config{Monitors: []Spec{spec}, Zone: time.UTC})
	return s
}

// advance reports whether a progress was accepted. Number 0 claims a run.
func advance(s *Set, at, number int, status RunStatus) bool {
	store := func() (Stored, *refusal.Error) { return Stored{}, nil }
	return s.Advance(minute(at), &Progress{Monitor: "m", Number: number, Status: status}, store) == nil
}

func TestWhenARunCanBeClaimed(t *testing.T) {
	for _, c := range []struct {
		name string
		spec Spec
		at   int
		want bool
	}{
		{"early", Spec{}, 59, false},
		{"on time", Spec{}, 60, true},
		{"paused", Spec{Paused: true}, 60, false},
		{"before its start", Spec{Start: "2027-03-02"}, 23 * 60, false},
		{"at its start", Spec{Start: "2027-03-02"}, 24 * 60, true},
		{"on its last day", Spec{End: "2027-03-01"}, 23 * 60, true},
		{"missed, and past its end", Spec{End: "2027-03-01"}, 24 * 60, false},
	} {
		if got := advance(hourly(c.spec), c.at, 0, RunRunning); got != c.want {
			t.Errorf("%s: claimed is %t", c.name, got)
		}
	}
}

func TestRunsNeverOverlapAndFailuresShareAnIncident(t *testing.T) {
	s := hourly(Spec{})
	for _, step := range []struct {
		name       string
		at, number int
		status     RunStatus
		accepted   bool
		open       int
	}{
		{"the first claim", 60, 0, RunRunning, true, 0},
		{"a claim while it runs", 120, 0, RunRunning, false, 0},
		{"it fails", 130, 1, RunFailed, true, 1},
		{"the time that came during the run is skipped", 131, 0, RunRunning, false, 1},
		{"the next claim", 180, 0, RunRunning, true, 1},
		{"a late report of the first run", 181, 1, RunCompleted, false, 1},
		{"it fails again", 182, 2, RunFailed, true, 1},
		{"a claim after hours of downtime", 600, 0, RunRunning, true, 1},
		{"it completes", 601, 3, RunCompleted, true, 0},
		{"only one missed run is made up", 602, 0, RunRunning, false, 0},
	} {
		accepted := advance(s, step.at, step.number, step.status)
		if open := s.project.Incidents.CountOpen("warning"); accepted != step.accepted || open != step.open {
			t.Fatalf("%s: accepted is %t, with %d open incidents", step.name, accepted, open)
		}
	}
}

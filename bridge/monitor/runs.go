package monitor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// RunStatus is where a monitor's run stands.
type RunStatus string

// The statuses.
const (
	RunRunning   RunStatus = "running"
	RunCompleted RunStatus = "completed"
	RunFailed    RunStatus = "failed"
)

// Run is one run of a monitor's suite.
type Run struct {
	Number int `json:"number"`
	// Run is the `run` of its results.
	Run    string    `json:"run"`
	Status RunStatus `json:"status"`
	// Trigger is "schedule", or who asked for the run.
	Trigger    string      `json:"trigger"`
	StartedAt  result.Time `json:"started_at"`
	EndedAt    result.Time `json:"ended_at"`
	Results    int         `json:"results"`
	Duplicates int         `json:"duplicates,omitzero"`
	History    int         `json:"history,omitzero"`
	LeftOut    int         `json:"left_out,omitzero"`
	RunReport
}

// RunReport is what the process that ran a suite has to say.
type RunReport struct {
	ExitCode *int `json:"exit_code,omitzero"`
	// Error is why the run failed or, while it is running, why its command has not started yet.
	Error string `json:"error,omitzero"`
	// Output is the end of what a failed run's command wrote.
	Output string   `json:"output,omitzero"`
	Notes  []string `json:"notes,omitzero"`
}

// Progress moves a monitor's run on. It is stored in the journal. Results that
// come with it are stored only while that run is under way.
type Progress struct {
	Monitor string `cbor:"Monitor"`
	// Number is 0 to claim the run that is due or has been asked for.
	Number int       `cbor:"Number"`
	Status RunStatus `cbor:"Status"`
	// Interrupted says that the run's process is gone, so that it ended some time before now.
	Interrupted bool `cbor:"Interrupted"`
	RunReport
}

// Stored counts what became of the results that came with a Progress.
type Stored struct{ Accepted, Duplicates, History, LeftOut int }

// FailedRule stands for the rule in the incident of a failed run.
const FailedRule = "MonitorFailed"

const incidentKind rules.Kind = "monitor"

const keptRuns = 50

// running returns the run that is under way, or nil.
func (m *Monitor) running() *Run {
	if len(m.Runs) == 0 || m.Runs[0].Status != RunRunning {
		return nil
	}
	return &m.Runs[0]
}

func (m *Monitor) due(now result.Time) bool {
	next := m.nextRun(now)
	return m.running() == nil && next != 0 && next <= now
}

// startRun adds a run to a monitor that has none under way.
func (s *Set) startRun(m *Monitor, now result.Time, trigger string) {
	s.RunNumbers[m.Spec.Name]++
	number := s.RunNumbers[m.Spec.Name]
	run := Run{Number: number, Run: fmt.Sprintf("%s-%d", m.Spec.Name, number), Status: RunRunning, Trigger: trigger, StartedAt: now}
	m.Runs = slices.Insert(m.Runs[:min(len(m.Runs), keptRuns-1)], 0, run)
	m.Claimed = false
}

func (s *Set) claimRun(m *Monitor, now result.Time) *refusal.Error {
	if m.due(now) {
		s.startRun(m, now, "schedule")
	}
	if m.running() == nil || m.Claimed {
		return refusal.New(refusal.Conflict, "the monitor %q has no run to take up", m.Spec.Name)
	}
	m.Claimed, m.Since = true, now
	s.schedule(m)
	return nil
}

// Advance applies a Progress. It calls store, if the run is under way, to store the results that came with it.
func (s *Set) Advance(now result.Time, p *Progress, store func() (Stored, *refusal.Error)) *refusal.Error {
	m, err := s.find(p.Monitor)
	if err != nil {
		return err
	}
	if p.Number == 0 {
		return s.claimRun(m, now)
	}
	run := m.running()
	if run == nil || run.Number != p.Number {
		return refusal.New(refusal.Conflict, "run %d of the monitor %q is over", p.Number, p.Monitor)
	}
	stored, err := store()
	if err != nil {
		return err
	}
	run.Results += stored.Accepted
	run.Duplicates += stored.Duplicates
	run.History += stored.History
	run.LeftOut += stored.LeftOut
	run.RunReport = p.RunReport

	switch p.Status {
	case RunRunning:
		return nil
	case RunCompleted:
		s.completeRun(m, run, now)
	case RunFailed:
		s.failRun(m, run)
	}
	run.Status, run.EndedAt = p.Status, now
	if !p.Interrupted { // a scheduled time that came during the run is skipped
		m.Since = now
		s.schedule(m)
	}
	return nil
}

func (s *Set) completeRun(m *Monitor, run *Run, now result.Time) {
	m.Completed++
	m.LastCompleted = now
	s.endIncident(m, incident.Recovered, fmt.Sprintf("run %d completed", run.Number))
	if run.Duplicates > 0 || run.LeftOut > 0 { // they are in no run, so this one does not show all that was reported
		return
	}
	earlier, checks := slices.Concat(m.Lost, m.Reported), map[string]bool{}
	m.Reported = s.project.Runs.SeriesOf(run.Run)
	for _, key := range m.Reported {
		checks[series.ParseKey(key).Check] = true
	}
	m.Lost = slices.DeleteFunc(earlier, func(key string) bool {
		return !s.project.HasSeries(key) || checks[series.ParseKey(key).Check]
	})
}

func (s *Set) failRun(m *Monitor, run *Run) {
	m.Failed++
	s.dropUnfinished(m)
	if s.config.Retired {
		return
	}
	detail := fmt.Sprintf("Run %d failed: %s.", run.Number, run.Error)
	if in := s.openIncident(m); in != nil {
		in.Detail = detail
		in.FireCount++
		s.project.Incidents.Touch(in)
		return
	}
	in := &incident.Incident{
		Rule: FailedRule, Kind: incidentKind, Severity: cmp.Or(m.Spec.Severity, "warning"),
		Title: "The monitor " + m.Spec.Name + " failed to run the suite " + m.Spec.Suite, Detail: detail,
	}
	in.Group.Set("monitor", m.Spec.Name)
	in.Group.Set("suite", m.Spec.Suite)
	in.Labels.Set("owner", m.Spec.Owner)
	s.project.Incidents.Open(in, incident.Automated)
	m.Incident = in.ID
}

// dropUnfinished keeps the first parts of a large run that never got its last from being judged as the whole.
func (s *Set) dropUnfinished(m *Monitor) {
	if run := m.running(); run != nil && run.Results > 0 {
		s.project.Runs.DropOpen(run.Run)
	}
}

// openIncident returns the monitor's incident, unless a person has resolved it.
func (s *Set) openIncident(m *Monitor) *incident.Incident {
	if in := s.project.Incidents.ByID[m.Incident]; in != nil && in.State != incident.Resolved {
		return in
	}
	return nil
}

func (s *Set) endIncident(m *Monitor, why incident.Resolution, note string) {
	if in := s.openIncident(m); in != nil {
		s.project.Incidents.Resolve(in, why, incident.Automated, note)
	}
}

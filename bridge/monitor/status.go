package monitor

import (
	"fmt"
	"slices"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

// Status is a copy of a monitor at work, as the API shows it.
type Status struct {
	Spec
	Source string `json:"source"` // file or api
	// State is running, paused, ended or scheduled.
	State         string      `json:"state"`
	NextRunAt     result.Time `json:"next_run_at"`
	LastCompleted result.Time `json:"last_completed_at"`
	Completed     uint64      `json:"completed_runs"`
	Failed        uint64      `json:"failed_runs"`
	// Incident is the open one about a failed run.
	Incident incident.ID `json:"incident,omitzero"`
	Warnings []string    `json:"warnings,omitzero"`
	// Runs begin with the latest.
	Runs []Run `json:"runs"`
}

// Statuses lists the monitors as they stand at a time: the file's in their order, then the API's.
func (s *Set) Statuses(now result.Time) []Status {
	statuses := make([]Status, len(s.All))
	for i, m := range s.All {
		statuses[i] = s.status(m, now)
	}
	return statuses
}

// Status returns one monitor, or a refusal that names the nearest.
func (s *Set) Status(name string, now result.Time) (Status, error) {
	m, err := s.find(name)
	if err != nil {
		return Status{}, err
	}
	return s.status(m, now), nil
}

func (s *Set) status(m *Monitor, now result.Time) Status {
	status := Status{
		Spec: m.Spec, Source: "file", State: "scheduled", NextRunAt: m.nextRun(now),
		LastCompleted: m.LastCompleted, Completed: m.Completed, Failed: m.Failed, Runs: append([]Run{}, m.Runs...),
	}
	status.Paused = m.Paused
	if m.FromAPI {
		status.Source = "api"
	}
	switch {
	case m.running() != nil:
		status.State = string(RunRunning)
	case m.Paused:
		status.State = "paused"
	case status.NextRunAt == 0:
		status.State = "ended"
	}
	if in := s.openIncident(m); in != nil {
		status.Incident = in.ID
	}
	if m.HeldUntil != 0 {
		status.Warnings = append(status.Warnings, incident.HeldNote("monitor", m.HeldUntil))
	} else if !slices.Contains(s.config.Suites, m.Spec.Suite) {
		status.Warnings = append(status.Warnings, fmt.Sprintf("the suite %q has left the configuration, so every run fails; choose another", m.Spec.Suite))
	}
	for rule := range s.project.EnabledRules {
		status.Warnings = append(status.Warnings, m.lostChecks(rule)...)
	}
	return status
}

// LostChecks warns of each check that a rule names and that a monitor used to report, but no longer does.
func (s *Set) LostChecks(rule *rules.Rule) (warnings []string) {
	for _, m := range s.All {
		warnings = append(warnings, m.lostChecks(rule)...)
	}
	return warnings
}

func (m *Monitor) lostChecks(rule *rules.Rule) (warnings []string) {
	for _, key := range m.Lost {
		if id := series.ParseKey(key); rule.NamesCheck(id) {
			warnings = append(warnings, fmt.Sprintf("the rule %q names the check %s, which the monitor %q no longer reports", rule.Name, usertext.Quote(id.Check), m.Spec.Name))
		}
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}

// Task is a monitor whose run is due or under way.
type Task struct {
	Monitor, Suite string
	// Number and Run are those of the run that some process has claimed. They are zero while one waits for that.
	Number int
	Run    string
}

// Tasks lists what there is to do at a time.
func (s *Set) Tasks(now result.Time) (tasks []Task) {
	for _, m := range s.All {
		if run := m.running(); run != nil && m.Claimed {
			tasks = append(tasks, Task{m.Spec.Name, m.Spec.Suite, run.Number, run.Run})
		} else if run != nil || m.due(now) {
			tasks = append(tasks, Task{Monitor: m.Spec.Name})
		}
	}
	return tasks
}

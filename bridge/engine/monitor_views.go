package engine

import (
	"fmt"
	"slices"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

// MonitorStatus is a copy of a monitor at work, as the API shows it.
type MonitorStatus struct {
	MonitorSpec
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
	Runs []MonitorRun `json:"runs"`
}

// Monitors lists the monitors as they stand at a time: the file's in their order, then the API's.
func (e *Engine) Monitors(now result.Time) []MonitorStatus {
	statuses := make([]MonitorStatus, len(e.Monitoring.All))
	for i, m := range e.Monitoring.All {
		statuses[i] = e.monitorStatus(m, now)
	}
	return statuses
}

// Monitor returns one monitor, or a refusal that names the nearest.
func (e *Engine) Monitor(name string, now result.Time) (MonitorStatus, error) {
	m, unknown := e.findMonitor(name)
	if unknown != nil {
		return MonitorStatus{}, unknown
	}
	return e.monitorStatus(m, now), nil
}

func (e *Engine) monitorStatus(m *monitor, now result.Time) MonitorStatus {
	s := MonitorStatus{
		MonitorSpec: m.Spec, Source: "file", State: "scheduled", NextRunAt: m.next(now),
		LastCompleted: m.LastCompleted, Completed: m.Completed, Failed: m.Failed, Runs: append([]MonitorRun{}, m.Runs...),
	}
	if s.Paused = m.Paused; m.Own {
		s.Source = "api"
	}
	switch {
	case m.running() != nil:
		s.State = string(RunRunning)
	case m.Paused:
		s.State = "paused"
	case s.NextRunAt == 0:
		s.State = "ended"
	}
	if in := e.monitorIncident(m); in != nil {
		s.Incident = in.ID
	}
	if !slices.Contains(e.Settings.Suites, m.Spec.Suite) {
		s.Warnings = append(s.Warnings, fmt.Sprintf("the suite %q has left the configuration, so every run fails; choose another", m.Spec.Suite))
	}
	for _, w := range e.Watches {
		s.Warnings = append(s.Warnings, m.lostChecks(w)...)
	}
	return s
}

// LostChecks warns of each check that a rule names and that a monitor used to report, but no longer does.
func (e *Engine) LostChecks(rule string) (warnings []string) {
	for _, m := range e.Monitoring.All {
		warnings = append(warnings, m.lostChecks(e.byRule[rule])...)
	}
	return warnings
}

func (m *monitor) lostChecks(w *watch) (warnings []string) {
	for i := 0; w.Enabled && i < len(m.Lost); i++ {
		if id := series.ParseKey(m.Lost[i]); namesCheck(w.rule, id) {
			warnings = append(warnings, fmt.Sprintf("the rule %q names the check %s, which the monitor %q no longer reports", w.rule.Name, usertext.Quote(id.Check), m.Spec.Name))
		}
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}

// namesCheck reports whether a rule watches a series and singles its check out.
func namesCheck(r *rules.Rule, id series.Identity) bool {
	another := id
	another.Check = "any other check"
	_, overridden := r.Spec.Overrides[id.Check]
	return r.Matches(&id) && (overridden || !r.Matches(&another) ||
		slices.ContainsFunc(r.When.Conditions, func(c rules.Condition) bool { return c.Check == id.Check }) ||
		slices.ContainsFunc(r.Absent.Expect, func(group result.Labels) bool { return group.Get("check") == id.Check }))
}

// MonitorTask is a monitor whose run is due or under way.
type MonitorTask struct {
	Monitor, Suite string
	// Number and Run are those of the run that some process has taken up. They are zero while one waits for that.
	Number int
	Run    string
}

// MonitorTasks lists what there is to do for the monitors at a time.
func (e *Engine) MonitorTasks(now result.Time) (tasks []MonitorTask) {
	for _, m := range e.Monitoring.All {
		if run := m.running(); run != nil && m.Claimed {
			tasks = append(tasks, MonitorTask{m.Spec.Name, m.Spec.Suite, run.Number, run.Run})
		} else if run != nil || m.due(now) {
			tasks = append(tasks, MonitorTask{Monitor: m.Spec.Name})
		}
	}
	return tasks
}

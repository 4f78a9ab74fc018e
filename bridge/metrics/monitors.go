package metrics

import (
	"slices"

	"github.com/qualm/qualm/bridge/monitor"
)

func collectMonitor(e emitter, m *monitor.Status) {
	for status, count := range map[string]uint64{string(monitor.RunCompleted): m.Completed, string(monitor.RunFailed): m.Failed} {
		e.with("status", status).counter("qualm_monitor_runs_total",
			"Runs of a monitor that have ended, by status.", count)
	}
	e.boolean("qualm_monitor_running",
		"Whether a run is under way.", m.State == string(monitor.RunRunning))
	e.boolean("qualm_monitor_paused",
		"Whether the monitor is paused.", m.Paused)
	e.timestamp("qualm_monitor_last_success_timestamp_seconds",
		"When a run last completed.", m.LastCompleted)
	e.timestamp("qualm_monitor_next_run_timestamp_seconds",
		"When the schedule next calls for a run.", m.NextRunAt)
	e.gauge("qualm_monitor_warnings",
		"Warnings about the monitor, such as a check that a rule names and that it no longer reports.", float64(len(m.Warnings)))

	lastEnded := slices.IndexFunc(m.Runs, func(run monitor.Run) bool { return run.Status != monitor.RunRunning })
	if lastEnded < 0 {
		return
	}
	run := &m.Runs[lastEnded]
	e.boolean("qualm_monitor_last_run_successful",
		"Whether the last run that ended was completed.", run.Status == monitor.RunCompleted)
	e.gauge("qualm_monitor_last_run_duration_seconds",
		"How long the last run that ended took.", run.EndedAt.Sub(run.StartedAt).Seconds())
}

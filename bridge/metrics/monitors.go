package metrics

import (
	"slices"

	"github.com/qualm/qualm/bridge/engine"
)

func collectMonitor(e emitter, m *engine.MonitorStatus) {
	for status, count := range map[string]uint64{string(engine.RunCompleted): m.Completed, string(engine.RunFailed): m.Failed} {
		e.with("status", status).counter("qualm_monitor_runs_total",
			"Runs of a monitor that have ended, by status.", count)
	}
	e.boolean("qualm_monitor_running",
		"Whether a run is under way.", m.State == string(engine.RunRunning))
	e.boolean("qualm_monitor_paused",
		"Whether the monitor is paused.", m.Paused)
	e.timestamp("qualm_monitor_last_success_timestamp_seconds",
		"When a run last completed.", m.LastCompleted)
	e.timestamp("qualm_monitor_next_run_timestamp_seconds",
		"When the schedule next calls for a run.", m.NextRunAt)
	e.gauge("qualm_monitor_warnings",
		"Warnings about the monitor, such as a check that a rule names and that it no longer reports.", float64(len(m.Warnings)))

	lastEnded := slices.IndexFunc(m.Runs, func(run engine.MonitorRun) bool { return run.Status != engine.RunRunning })
	if lastEnded < 0 {
		return
	}
	run := &m.Runs[lastEnded]
	e.boolean("qualm_monitor_last_run_successful",
		"Whether the last run that ended was completed.", run.Status == engine.RunCompleted)
	e.gauge("qualm_monitor_last_run_duration_seconds",
		"How long the last run that ended took.", run.EndedAt.Sub(run.StartedAt).Seconds())
}

package metrics

import (
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/exporter"
)

type monitorRow struct {
	project string
	engine.MonitorStatus
}

// lastEnded gives a value of the latest run that is over, if there is one.
func lastEnded(value func(*engine.MonitorRun) float64) func(*monitorRow, *exporter.Encoder) {
	return func(r *monitorRow, out *exporter.Encoder) {
		for i := range r.Runs {
			if r.Runs[i].Status != engine.RunRunning {
				out.Value(value(&r.Runs[i]))
				return
			}
		}
	}
}

var monitorTable = exporter.Table[monitorRow]{
	Labels: func(r *monitorRow, out *exporter.Encoder) {
		out.Label("project", r.project)
		out.Label("monitor", r.Name)
		out.Label("suite", r.Suite)
	},
	Metrics: []exporter.Metric[monitorRow]{
		exporter.Counter("qualm_monitor_runs_total", "Runs of a monitor that have ended, by status.", func(r *monitorRow, out *exporter.Encoder) {
			out.Value(float64(r.Completed), "status", string(engine.RunCompleted))
			out.Value(float64(r.Failed), "status", string(engine.RunFailed))
		}),
		exporter.Gauge("qualm_monitor_running", "Whether a run is under way.",
			func(r *monitorRow, out *exporter.Encoder) {
				out.Value(exporter.Truth(r.State == string(engine.RunRunning)))
			}),
		exporter.Gauge("qualm_monitor_paused", "Whether the monitor is paused.",
			func(r *monitorRow, out *exporter.Encoder) { out.Value(exporter.Truth(r.Paused)) }),
		exporter.Gauge("qualm_monitor_last_run_successful", "Whether the last run that ended was completed.",
			lastEnded(func(run *engine.MonitorRun) float64 { return exporter.Truth(run.Status == engine.RunCompleted) })),
		exporter.Gauge("qualm_monitor_last_run_duration_seconds", "How long the last run that ended took.",
			lastEnded(func(run *engine.MonitorRun) float64 { return run.EndedAt.Sub(run.StartedAt).Seconds() })),
		exporter.Gauge("qualm_monitor_last_success_timestamp_seconds", "When a run last completed.",
			func(r *monitorRow, out *exporter.Encoder) { out.Number(exporter.Timestamp(r.LastCompleted)) }),
		exporter.Gauge("qualm_monitor_next_run_timestamp_seconds", "When the schedule next calls for a run.",
			func(r *monitorRow, out *exporter.Encoder) { out.Number(exporter.Timestamp(r.NextRunAt)) }),
		exporter.Gauge("qualm_monitor_warnings", "Warnings about the monitor, such as a check that a rule names and that it no longer reports.",
			func(r *monitorRow, out *exporter.Encoder) { out.Value(float64(len(r.Warnings))) }),
	},
}

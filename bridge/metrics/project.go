package metrics

import (
	"github.com/qualm/qualm/bridge"
	"github.com/qualm/qualm/exporter"
)

type projectRow struct {
	name string
	bridge.Stats
}

var projectTable = exporter.Table[projectRow]{
	Labels: func(r *projectRow, out *exporter.Encoder) { out.Label("project", r.name) },
	Metrics: []exporter.Metric[projectRow]{
		exporter.Counter("qualm_results_accepted_total", "Results stored, history included.",
			func(r *projectRow, out *exporter.Encoder) { out.Value(float64(r.Accepted)) }),
		exporter.Counter("qualm_results_duplicate_total", "Results ignored because their id was known.",
			func(r *projectRow, out *exporter.Encoder) { out.Value(float64(r.Duplicates)) }),
		exporter.Counter("qualm_results_history_total", "Results that were more than 24 hours old on arrival.",
			func(r *projectRow, out *exporter.Encoder) { out.Value(float64(r.History)) }),
		exporter.Counter("qualm_results_left_out_total", "Results that were stored but not judged, since their series would pass the limit.",
			func(r *projectRow, out *exporter.Encoder) { out.Value(float64(r.LeftOut)) }),
		exporter.Gauge("qualm_series", "Series in the project.",
			func(r *projectRow, out *exporter.Encoder) { out.Value(float64(r.Series)) }),
		exporter.Gauge("qualm_series_limit", "The number of series at which new ones are left out.",
			func(r *projectRow, out *exporter.Encoder) { out.Value(float64(r.SeriesLimit)) }),
		exporter.Gauge("qualm_open_runs", "Runs that are not yet complete.",
			func(r *projectRow, out *exporter.Encoder) { out.Value(float64(r.OpenRuns)) }),
		exporter.Gauge("qualm_ids", "Ids that are remembered in order to find duplicates.",
			func(r *projectRow, out *exporter.Encoder) { out.Value(float64(r.IDs)) }),
		exporter.Gauge("qualm_id_horizon_timestamp_seconds", "Since when every id is remembered.",
			func(r *projectRow, out *exporter.Encoder) { out.Number(exporter.Timestamp(r.IDHorizon)) }),
		exporter.Gauge("qualm_last_tick_timestamp_seconds", "The last minute whose scheduled steps were taken.",
			func(r *projectRow, out *exporter.Encoder) { out.Value(exporter.Timestamp(r.LastTick).Value) }),
		exporter.Gauge("qualm_project_stopped", "Whether the project has stopped, at an entry that it cannot apply or because Redis has lost entries.",
			func(r *projectRow, out *exporter.Encoder) { out.Value(exporter.Truth(r.Stopped)) }),
		exporter.Gauge("qualm_storage_full", "Whether the disk that has the project is too full to take results.",
			func(r *projectRow, out *exporter.Encoder) { out.Value(exporter.Truth(r.StorageFull)) }),
		exporter.Gauge("qualm_storage_damaged", "Whether damage has been found in the store that has the project.",
			func(r *projectRow, out *exporter.Encoder) { out.Value(exporter.Truth(r.StorageDamaged)) }),
		exporter.Counter("qualm_journal_commits_total", "Durable writes to the journal, each of one or more entries.",
			func(r *projectRow, out *exporter.Encoder) { out.Value(float64(r.Commits)) }),
		exporter.Counter("qualm_journal_commit_failures_total", "Writes that the journal refused.",
			func(r *projectRow, out *exporter.Encoder) { out.Value(float64(r.CommitFailures)) }),
		exporter.Counter("qualm_snapshots_total", "Snapshots saved.",
			func(r *projectRow, out *exporter.Encoder) { out.Value(float64(r.Snapshots)) }),
		exporter.Counter("qualm_snapshot_failures_total", "Snapshots that could not be saved.",
			func(r *projectRow, out *exporter.Encoder) { out.Value(float64(r.SnapshotFailures)) }),
		exporter.Gauge("qualm_write_queue_usage_ratio", "How full the write queue is, by requests or by bytes. At 1, writes are refused.",
			func(r *projectRow, out *exporter.Encoder) { out.Value(r.QueueUsage) }),
	},
}

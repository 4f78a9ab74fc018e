package metrics

import (
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/exporter"
)

// collectHealth sends the metrics of the health collector for one project.
func collectHealth(e emitter, p *service.Project) {
	stats := p.Stats()
	collectIngest(e, &stats)
	collectStorage(e, &stats)
	for _, rule := range stats.Rules {
		collectRule(e.with("rule", rule.Name), rule)
	}
	for _, monitor := range stats.Monitors {
		collectMonitor(e.with("monitor", monitor.Name).with("suite", monitor.Suite), &monitor)
	}
	for _, source := range stats.Sources {
		collectSource(e.with("source", source.Name), source)
	}
	if stats.Replica != nil {
		collectReplica(e, stats.Replica)
	}
}

func collectIngest(e emitter, s *service.Stats) {
	e.counter("qualm_results_accepted_total",
		"Results stored, history included.", s.Accepted)
	e.counter("qualm_results_duplicate_total",
		"Results ignored because their id was known.", s.Duplicates)
	e.counter("qualm_results_history_total",
		"Results that were more than 24 hours old on arrival.", s.History)
	e.counter("qualm_results_left_out_total",
		"Results that were stored but not judged, since their series would pass the limit.", s.LeftOut)
	e.gauge("qualm_series",
		"Series in the project.", float64(s.Series))
	e.gauge("qualm_series_limit",
		"The number of series at which new ones are left out.", float64(s.SeriesLimit))
	e.gauge("qualm_open_runs",
		"Runs that are not yet complete.", float64(s.OpenRuns))
	e.gauge("qualm_ids",
		"Ids that are remembered in order to find duplicates.", float64(s.IDs))
	e.timestamp("qualm_id_horizon_timestamp_seconds",
		"Since when every id is remembered.", s.IDHorizon)
	e.gauge("qualm_last_tick_timestamp_seconds",
		"The last minute whose scheduled steps were taken.", exporter.Timestamp(s.LastTick).Value)
	e.boolean("qualm_project_stopped",
		"Whether the project has stopped, at an entry that it cannot apply or because Redis has lost entries.", s.Stopped)
}

func collectStorage(e emitter, s *service.Stats) {
	e.boolean("qualm_storage_full",
		"Whether the disk that has the project is too full to take results.", s.StorageFull)
	e.boolean("qualm_storage_damaged",
		"Whether damage has been found in the store that has the project.", s.StorageDamaged)
	e.counter("qualm_journal_commits_total",
		"Durable writes to the journal, each of one or more entries.", s.Commits)
	e.counter("qualm_journal_commit_failures_total",
		"Writes that the journal refused.", s.CommitFailures)
	e.counter("qualm_snapshots_total",
		"Snapshots saved.", s.Snapshots)
	e.counter("qualm_snapshot_failures_total",
		"Snapshots that could not be saved.", s.SnapshotFailures)
	e.gauge("qualm_write_queue_usage_ratio",
		"How full the write queue is, by requests or by bytes. At 1, writes are refused.", s.QueueUsage)
}

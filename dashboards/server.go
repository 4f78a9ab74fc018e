package main

import "github.com/grafana/grafana-foundation-sdk/go/units"

// each has a series for every replica, for what replicas do not share.
func each(expr, suffix string, labels ...string) query {
	labels = append([]string{"instance"}, labels...)
	return query{by("sum", expr, labels...), legend(labels...) + suffix}
}

var server = board{
	uid: "qualm-server", title: "Server", description: "Whether qualm itself is taking results, judging them and paging.", since: "6h",
	panels: []panel{
		{
			look: number(colors("red", from(1, "green"))), width: 4, unit: units.PercentUnit, title: "Targets up",
			description: "The share of qualm's targets that Prometheus reaches.",
			queries:     one(by("avg", ofQualm(process.of("up")))),
		},
		{
			look: number(colors("green", from(180, "red"))), width: 5, unit: units.Seconds, title: "Since the last tick",
			description: "Scheduled rules are judged each minute.",
			queries:     one("time() - min(" + by("max", project.of("qualm_last_tick_timestamp_seconds"), "job", "project") + ")"),
		},
		{
			look: number(redFromOne), width: 5, unit: units.Short, title: "Stopped projects",
			description: "Projects that have stopped at a journal entry that qualm cannot apply.",
			queries:     one(total(project.of("qualm_project_stopped"))),
		},
		{
			look: number(colors("red", from(1, "green"))), width: 5, unit: units.BoolYesNo, title: "Configuration loaded",
			description: "Whether the last reload succeeded on every replica.",
			queries:     one(by("min", process.of("qualm_config_last_reload_successful"))),
		},
		{
			look: number(colors("green", from(0.8, "orange"), from(1, "red"))), width: 5, unit: units.PercentUnit, title: "Series limit used",
			description: "In the fullest project. At the limit, the results of new series are not judged.",
			queries:     one(by("max", project.of("qualm_series")+" / "+project.of("qualm_series_limit"))),
		},
		{
			look: lines, width: 8, unit: units.OpsPerSecond, title: "Results",
			description: "History and results left out at the series limit are among those accepted; duplicates are not.",
			queries: []query{
				{total(project.rate("qualm_results_accepted_total")), "accepted"},
				{total(project.rate("qualm_results_history_total")), "history"},
				{total(project.rate("qualm_results_duplicate_total")), "duplicate"},
				{total(project.rate("qualm_results_left_out_total")), "left out"},
			},
		},
		{
			look: lines, width: 8, unit: units.RequestsPerSecond, title: "Refused requests",
			description: "Requests whose results were not stored. Each got an answer that says why.",
			queries:     []query{each(process.rate("qualm_refused_requests_total"), "", "reason")},
		},
		{
			look: steps, width: 8, unit: units.Short, title: "Series and open runs",
			description: "Memory follows the number of series.",
			queries: []query{
				{total(project.of("qualm_series"), "project"), "{{project}} series"},
				{total(project.of("qualm_open_runs"), "project"), "{{project}} open runs"},
			},
		},
		{
			look: lines, width: 8, unit: units.OpsPerMinute, title: "Notifications",
			description: "Attempts to deliver, by how they ended. Failed ones are tried again.",
			queries:     []query{each("60 * "+process.rate("qualm_notifications_total"), "", "channel", "status")},
		},
		{
			look: steps, width: 8, unit: units.Short, title: "Waiting for delivery",
			description: "Alerts whose page or recovery has not yet reached every receiver.",
			queries:     []query{each(process.of("qualm_notifications_pending"), "")},
		},
		{
			look: lines, width: 8, unit: units.Seconds, title: "Duplicates are known for",
			description: "A result that is sent again after longer than this counts twice.",
			queries:     grouped("min", "time() - "+project.of("qualm_id_horizon_timestamp_seconds"), "project"),
		},
		{
			look: lines, width: 8, unit: units.OpsPerSecond, title: "Journal",
			description: "One commit holds all the requests that arrived during the one before.",
			queries: []query{
				each(project.rate("qualm_journal_commits_total"), " commits"),
				each(project.rate("qualm_journal_commit_failures_total"), " failed commits"),
				each(project.rate("qualm_snapshot_failures_total"), " failed snapshots"),
			},
		},
		{
			look: ratios, width: 8, unit: units.PercentUnit, title: "Write queue",
			description: "When it is full, writes get 503.",
			queries:     grouped("max", project.of("qualm_write_queue_usage_ratio"), "instance", "project"),
		},
		{
			look: lines, width: 8, unit: units.BytesIEC, title: "Disk",
			description: "The size of the store, which the retention flags bound.",
			queries:     []query{each(process.of("qualm_storage_bytes"), "")},
		},
		{
			look: lines, width: 12, unit: units.BytesIEC, title: "Memory",
			description: "Resident memory.",
			queries:     []query{each(ofQualm(process.of("process_resident_memory_bytes")), "")},
		},
		{
			look: lines, width: 12, unit: units.PercentUnit, title: "CPU",
			description: "100% is one core.",
			queries:     []query{each(ofQualm(process.rate("process_cpu_seconds_total")), "")},
		},
	},
}

// ofQualm leaves out other programs, which have the same metric and match when every job is chosen.
func ofQualm(expr string) string {
	return expr + " and on (job) present_over_time(" + process.of("qualm_build_info") + "[$__range])"
}

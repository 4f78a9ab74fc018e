package metrics

import (
	"github.com/qualm/qualm/bridge/replica"
	"github.com/qualm/qualm/exporter"
)

func collectReplica(e emitter, r *replica.Stats) {
	e.gauge("qualm_replica_lag_seconds",
		"How long ago this replica last had all of the journal.", r.Lag.Seconds())
	e.boolean("qualm_replica_stale",
		"Whether this replica cannot follow the journal, so that it refuses writes and its values are old.", r.Stale)
	e.boolean("qualm_replica_lease_held",
		"Whether this replica is the one that ticks, asks queries, runs monitors and sends.", r.Leader)
	e.counter("qualm_replica_lease_acquisitions_total",
		"Times that this replica took the lease.", r.Terms)
	e.counter("qualm_replica_digest_checks_total",
		"Comparisons of this replica's state with the lease holder's.", r.DigestChecks)
	e.counter("qualm_replica_digest_mismatches_total",
		"Comparisons that found a difference.", r.DigestMismatches)
	e.counter("qualm_replica_reloads_total",
		"Times that this replica replaced its state with the shared snapshot while running.", r.Reloads)
	if r.HistorySince != nil {
		e.gauge("qualm_replica_history_since_timestamp_seconds",
			"From when this replica has every raw result. 0 is from the beginning.", exporter.Timestamp(*r.HistorySince).Value)
	}
}

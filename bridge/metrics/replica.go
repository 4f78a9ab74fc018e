package metrics

import (
	"github.com/qualm/qualm/bridge"
	"github.com/qualm/qualm/exporter"
)

type replicaRow struct {
	name string
	*bridge.ReplicaStats
}

var replicaTable = exporter.Table[replicaRow]{
	Labels: func(r *replicaRow, out *exporter.Encoder) { out.Label("project", r.name) },
	Metrics: []exporter.Metric[replicaRow]{
		exporter.Gauge("qualm_replica_lag_seconds", "How long ago this replica last had all of the journal.",
			func(r *replicaRow, out *exporter.Encoder) { out.Value(r.Lag.Seconds()) }),
		exporter.Gauge("qualm_replica_stale", "Whether this replica cannot follow the journal, so that it refuses writes and its values are old.",
			func(r *replicaRow, out *exporter.Encoder) { out.Value(exporter.Truth(r.Stale)) }),
		exporter.Gauge("qualm_replica_lease_held", "Whether this replica is the one that ticks, asks queries, runs monitors and sends.",
			func(r *replicaRow, out *exporter.Encoder) { out.Value(exporter.Truth(r.Leader)) }),
		exporter.Counter("qualm_replica_lease_acquisitions_total", "Times that this replica took the lease.",
			func(r *replicaRow, out *exporter.Encoder) { out.Value(float64(r.Terms)) }),
		exporter.Counter("qualm_replica_digest_checks_total", "Comparisons of this replica's state with the lease holder's.",
			func(r *replicaRow, out *exporter.Encoder) { out.Value(float64(r.DigestChecks)) }),
		exporter.Counter("qualm_replica_digest_mismatches_total", "Comparisons that found a difference.",
			func(r *replicaRow, out *exporter.Encoder) { out.Value(float64(r.DigestMismatches)) }),
		exporter.Counter("qualm_replica_reloads_total", "Times that this replica replaced its state with the shared snapshot while running.",
			func(r *replicaRow, out *exporter.Encoder) { out.Value(float64(r.Reloads)) }),
		exporter.Gauge("qualm_replica_history_since_timestamp_seconds", "From when this replica has every raw result. 0 is from the beginning.",
			func(r *replicaRow, out *exporter.Encoder) {
				if r.HistorySince != nil {
					out.Value(exporter.Timestamp(*r.HistorySince).Value)
				}
			}),
	},
}

package metrics

import (
	"github.com/qualm/qualm/bridge"
	"github.com/qualm/qualm/exporter"
)

type sourceRow struct {
	project string
	bridge.SourceStats
}

var sourceTable = exporter.Table[sourceRow]{
	Labels: func(r *sourceRow, out *exporter.Encoder) {
		out.Label("project", r.project)
		out.Label("source", r.Name)
	},
	Metrics: []exporter.Metric[sourceRow]{
		exporter.Gauge("qualm_source_lag_seconds", "How long ago the time is up to which the source has been read.",
			func(r *sourceRow, out *exporter.Encoder) {
				out.Number(r.Lag)
			}),
		exporter.Counter("qualm_source_failures_total", "Requests to the source that failed, and polls that had to leave scores out.",
			func(r *sourceRow, out *exporter.Encoder) { out.Value(float64(r.Failures)) }),
	},
}

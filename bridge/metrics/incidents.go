package metrics

import (
	"github.com/qualm/qualm/bridge"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter"
	"github.com/qualm/qualm/rules"
)

type incidentRow struct {
	project string
	counts  map[bridge.IncidentClass]uint64
}

// writeCounts writes zeros too: the mixin tells by them that a project's incidents were scraped.
func (r *incidentRow) writeCounts(out *exporter.Encoder) {
	for _, state := range []incident.State{incident.Open, incident.Acknowledged, incident.Resolved} {
		for _, severity := range rules.Severities {
			out.Value(float64(r.counts[bridge.IncidentClass{State: state, Severity: severity}]), "state", string(state), "severity", severity)
		}
	}
}

var incidentTable = exporter.Table[incidentRow]{
	Labels: func(r *incidentRow, out *exporter.Encoder) { out.Label("project", r.project) },
	Metrics: []exporter.Metric[incidentRow]{
		exporter.Gauge("qualm_incidents", "Incidents by state and severity.", (*incidentRow).writeCounts),
	},
}

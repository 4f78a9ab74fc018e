package bridge

import (
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter"
	"github.com/qualm/qualm/rules"
)

// incidentRow counts a project's incidents.
type incidentRow struct {
	project string
	counts  map[incidentClass]float64
}

type incidentClass struct {
	state    incident.State
	severity string
}

func writeIncidents(out *exporter.Encoder, projects []*Project) {
	rows := make([]incidentRow, len(projects))
	for i, p := range projects {
		counts := map[incidentClass]float64{}
		p.Read(func(e *engine.Engine) {
			book := e.Incidents()
			for _, in := range book.Incidents {
				counts[incidentClass{in.State, in.Severity}]++
			}
			for severity, count := range book.Resolved { // the book itself keeps only some of them
				counts[incidentClass{incident.Resolved, severity}] = float64(count)
			}
		})
		rows[i] = incidentRow{p.Name, counts}
	}
	incidentTable.Write(out, rows)
}

// writeCounts writes zeros too: the mixin tells by them that a project's incidents were scraped.
func (r *incidentRow) writeCounts(out *exporter.Encoder) {
	for _, state := range []incident.State{incident.Open, incident.Acknowledged, incident.Resolved} {
		for _, severity := range rules.Severities {
			out.Value(r.counts[incidentClass{state, severity}], "state", string(state), "severity", severity)
		}
	}
}

var incidentTable = exporter.Table[incidentRow]{
	Labels: func(r *incidentRow, out *exporter.Encoder) { out.Label("project", r.project) },
	Metrics: []exporter.Metric[incidentRow]{
		exporter.Gauge("qualm_incidents", "Incidents by state and severity.", (*incidentRow).writeCounts),
	},
}

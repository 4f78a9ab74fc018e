package metrics

import (
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/rules"
)

// collectIncidents sends zeros too. The mixin relies on them to tell that a project's incidents were scraped.
func collectIncidents(e emitter, p *service.Project) {
	counts := p.IncidentCounts()
	for _, state := range []incident.State{incident.Open, incident.Acknowledged, incident.Resolved} {
		for _, severity := range rules.Severities {
			count := counts[service.IncidentClass{State: state, Severity: severity}]
			e.with("state", string(state)).with("severity", severity).gauge("qualm_incidents",
				"Incidents by state and severity.", float64(count))
		}
	}
}

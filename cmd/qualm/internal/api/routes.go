package api

import (
	"net/http"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/monitor"
	"github.com/qualm/qualm/cmd/qualm/internal/access"
)

// route is one call of the API, with what it takes to make it.
type route struct {
	method, path string
	access       gate
	handle       func(*call) error
	// prefix makes the route take every path below its own.
	prefix bool
}

func (r *route) methods() []string {
	if r.method == http.MethodGet {
		return []string{http.MethodGet, http.MethodHead}
	}
	return []string{r.method}
}

// gate says who may pass. Its zero value lets nobody but an admin.
type gate struct {
	scope access.Scope
	reach reach
}

// reach is which projects a call concerns.
type reach uint8

const (
	oneProject  reach = iota // the one that ?project= names
	ownProjects              // whichever the caller sees
	allProjects              // every one, so the caller must see them all
	// The rest need no token.
	public
	probe // answers while qualm is starting, too
	nowhere
)

func in(scope access.Scope) gate { return gate{scope, oneProject} }

var unrouted = gate{reach: nowhere}

func (a *API) routes() []route {
	const (
		get, post, put, del = http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete
		v1                  = "/api/v1"
	)
	// The router tries them in turn, so the busiest come first.
	return append([]route{
		{post, v1 + "/results", in(access.ResultsWrite), (*call).postResults, false},
		{post, "/v1/logs", in(access.ResultsWrite), postOTLP(otlpLogs), false},
		{post, "/v1/traces", in(access.ResultsWrite), postOTLP(otlpTraces), false},
		{get, "/metrics", gate{access.MetricsRead, ownProjects}, (*call).metrics, false},
		{get, v1 + "/results", in(access.AlertsRead), (*call).exportResults, false},
		{get, v1 + "/uploads", in(access.AlertsRead), (*call).exportUploads, false},
		{get, v1 + "/series", in(access.AlertsRead), (*call).listSeries, false},
		{get, v1 + "/runs", in(access.AlertsRead), (*call).listRuns, false},
		{get, v1 + "/runs/{run:.+}", in(access.AlertsRead), (*call).getRun, false},
		{get, v1 + "/baselines", in(access.AlertsRead), (*call).listBaselines, false},
		{put, v1 + "/baselines", in(access.AlertsWrite), (*call).changeBaseline, false},
		{del, v1 + "/baselines", in(access.AlertsWrite), (*call).changeBaseline, false},
		{get, v1 + "/why", in(access.AlertsRead), (*call).why, false},
		{post, v1 + "/gate", in(access.ResultsWrite), (*call).judgeTrial, false},

		{get, v1 + "/rules", in(access.AlertsRead), (*call).listRules, false},
		{post, v1 + "/rules", in(access.AlertsWrite), writeRule(engine.CreateRule), false},
		{get, v1 + "/rules/{name}", in(access.AlertsRead), (*call).getRule, false},
		{put, v1 + "/rules/{name}", in(access.AlertsWrite), writeRule(engine.EditRule), false},
		{del, v1 + "/rules/{name}", in(access.AlertsWrite), (*call).deleteRule, false},
		{post, v1 + "/rules/{name}/rename", in(access.AlertsWrite), (*call).renameRule, false},
		{post, v1 + "/rules/{name}/enable", in(access.AlertsWrite), switchRule(engine.EnableRule), false},
		{post, v1 + "/rules/{name}/disable", in(access.AlertsWrite), switchRule(engine.DisableRule), false},
		{post, v1 + "/rules/{name}/test", in(access.AlertsWrite), (*call).testRule, false},
		{post, v1 + "/rules/{name}/evaluate", in(access.AlertsWrite), (*call).evaluateRule, false},

		{get, v1 + "/monitors", in(access.AlertsRead), (*call).listMonitors, false},
		{post, v1 + "/monitors", in(access.MonitorsWrite), changeMonitor(monitor.Create, http.StatusCreated), false},
		{get, v1 + "/monitors/{name}", in(access.AlertsRead), (*call).getMonitor, false},
		{put, v1 + "/monitors/{name}", in(access.MonitorsWrite), changeMonitor(monitor.Edit, http.StatusOK), false},
		{del, v1 + "/monitors/{name}", in(access.MonitorsWrite), changeMonitor(monitor.Delete, http.StatusOK), false},
		{post, v1 + "/monitors/{name}/pause", in(access.MonitorsWrite), changeMonitor(monitor.Pause, http.StatusOK), false},
		{post, v1 + "/monitors/{name}/resume", in(access.MonitorsWrite), changeMonitor(monitor.Resume, http.StatusOK), false},
		{post, v1 + "/monitors/{name}/run", in(access.MonitorsWrite), changeMonitor(monitor.RunNow, http.StatusOK), false},

		{get, v1 + "/incidents", in(access.IncidentsRead), (*call).listIncidents, false},
		{post, v1 + "/incidents", in(access.IncidentsWrite), (*call).openIncident, false},
		{get, v1 + "/incidents/{id}", in(access.IncidentsRead), (*call).getIncident, false},
		{post, v1 + "/incidents/{id}/ack", in(access.IncidentsAck), triage(incident.Acknowledge), false},
		{post, v1 + "/incidents/{id}/resolve", in(access.IncidentsWrite), triage(incident.Resolve), false},
		{post, v1 + "/incidents/{id}/assign", in(access.IncidentsWrite), triage(incident.Assign), false},
		{post, v1 + "/incidents/{id}/comments", in(access.IncidentsWrite), triage(incident.Comment), false},
		{post, v1 + "/incidents/{id}/subscribe", in(access.IncidentsWrite), triage(incident.Subscribe), false},
		{post, v1 + "/incidents/{id}/unsubscribe", in(access.IncidentsWrite), triage(incident.Unsubscribe), false},

		{get, v1 + "/deliveries", in(access.IncidentsRead), (*call).listDeliveries, false},
		{post, v1 + "/deliveries/{id}/retry", in(access.IncidentsWrite), (*call).retryDelivery, false},
		{post, v1 + "/relay/{receiver}", gate{access.AlertsWrite, ownProjects}, (*call).relay, false},
		{get, "/alertmanager/", gate{access.AlertsRead, allProjects}, (*call).alertmanager, true},
		{post, "/alertmanager/", gate{access.AlertsWrite, allProjects}, (*call).alertmanager, true},
		{del, "/alertmanager/", gate{access.AlertsWrite, allProjects}, (*call).alertmanager, true},

		{get, v1 + "/public/drift", gate{reach: public}, (*call).publicDrift, false},
		{get, v1 + "/openapi.yaml", gate{access.AlertsRead, ownProjects}, (*call).describe, false},
		{get, v1 + "/backup", gate{access.Admin, allProjects}, (*call).backup, false},
		{get, "/debug/pprof/", gate{access.Admin, allProjects}, (*call).profile, true},
		{post, "/-/reload", gate{access.Admin, allProjects}, (*call).reload, false},
		{get, "/-/healthy", gate{reach: probe}, (*call).healthy, false},
		{get, "/-/ready", gate{reach: probe}, (*call).ready, false},
	}, pageRoutes()...)
}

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
	access       accessRule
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

// accessRule says who may call a route.
type accessRule struct {
	scope    access.Scope
	projects projectAccess
}

// projectAccess is which projects a call concerns.
type projectAccess uint8

const (
	oneProject  projectAccess = iota // the one that ?project= names
	ownProjects                      // whichever the caller sees
	allProjects                      // every one, so the caller must see them all
	// The rest need no token.
	public
	probe // answers while qualm is starting, too
	noRoute
)

func inProject(scope access.Scope) accessRule { return accessRule{scope, oneProject} }

var unrouted = accessRule{projects: noRoute}

func (a *API) routes() []route {
	const (
		get, post, put, del = http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete
		v1                  = "/api/v1"
	)
	// The router tries them in turn, so the busiest come first.
	return append([]route{
		{post, v1 + "/results", inProject(access.ResultsWrite), (*call).postResults, false},
		{post, "/v1/logs", inProject(access.ResultsWrite), postOTLP(otlpLogs), false},
		{post, "/v1/traces", inProject(access.ResultsWrite), postOTLP(otlpTraces), false},
		{get, "/metrics", accessRule{access.MetricsRead, ownProjects}, (*call).metrics, false},
		{get, v1 + "/results", inProject(access.AlertsRead), (*call).exportResults, false},
		{get, v1 + "/uploads", inProject(access.AlertsRead), (*call).exportUploads, false},
		{get, v1 + "/series", inProject(access.AlertsRead), (*call).listSeries, false},
		{get, v1 + "/runs", inProject(access.AlertsRead), (*call).listRuns, false},
		{get, v1 + "/runs/{run:.+}", inProject(access.AlertsRead), (*call).getRun, false},
		{get, v1 + "/baselines", inProject(access.AlertsRead), (*call).listBaselines, false},
		{put, v1 + "/baselines", inProject(access.AlertsWrite), (*call).changeBaseline, false},
		{del, v1 + "/baselines", inProject(access.AlertsWrite), (*call).changeBaseline, false},
		{get, v1 + "/why", inProject(access.AlertsRead), (*call).why, false},
		{post, v1 + "/gate", inProject(access.ResultsWrite), (*call).postGate, false},

		{get, v1 + "/rules", inProject(access.AlertsRead), (*call).listRules, false},
		{post, v1 + "/rules", inProject(access.AlertsWrite), writeRule(engine.CreateRule), false},
		{get, v1 + "/rules/{name}", inProject(access.AlertsRead), (*call).getRule, false},
		{put, v1 + "/rules/{name}", inProject(access.AlertsWrite), writeRule(engine.EditRule), false},
		{del, v1 + "/rules/{name}", inProject(access.AlertsWrite), (*call).deleteRule, false},
		{post, v1 + "/rules/{name}/rename", inProject(access.AlertsWrite), (*call).renameRule, false},
		{post, v1 + "/rules/{name}/enable", inProject(access.AlertsWrite), switchRule(engine.EnableRule), false},
		{post, v1 + "/rules/{name}/disable", inProject(access.AlertsWrite), switchRule(engine.DisableRule), false},
		{post, v1 + "/rules/{name}/test", inProject(access.AlertsWrite), (*call).testRule, false},
		{post, v1 + "/rules/{name}/evaluate", inProject(access.AlertsWrite), (*call).evaluateRule, false},

		{get, v1 + "/monitors", inProject(access.AlertsRead), (*call).listMonitors, false},
		{post, v1 + "/monitors", inProject(access.MonitorsWrite), changeMonitor(monitor.Create, http.StatusCreated), false},
		{get, v1 + "/monitors/{name}", inProject(access.AlertsRead), (*call).getMonitor, false},
		{put, v1 + "/monitors/{name}", inProject(access.MonitorsWrite), changeMonitor(monitor.Edit, http.StatusOK), false},
		{del, v1 + "/monitors/{name}", inProject(access.MonitorsWrite), changeMonitor(monitor.Delete, http.StatusOK), false},
		{post, v1 + "/monitors/{name}/pause", inProject(access.MonitorsWrite), changeMonitor(monitor.Pause, http.StatusOK), false},
		{post, v1 + "/monitors/{name}/resume", inProject(access.MonitorsWrite), changeMonitor(monitor.Resume, http.StatusOK), false},
		{post, v1 + "/monitors/{name}/run", inProject(access.MonitorsWrite), changeMonitor(monitor.RunNow, http.StatusOK), false},

		{get, v1 + "/incidents", inProject(access.IncidentsRead), (*call).listIncidents, false},
		{post, v1 + "/incidents", inProject(access.IncidentsWrite), (*call).openIncident, false},
		{get, v1 + "/incidents/{id}", inProject(access.IncidentsRead), (*call).getIncident, false},
		{post, v1 + "/incidents/{id}/ack", inProject(access.IncidentsAck), triage(incident.Acknowledge), false},
		{post, v1 + "/incidents/{id}/resolve", inProject(access.IncidentsWrite), triage(incident.Resolve), false},
		{post, v1 + "/incidents/{id}/assign", inProject(access.IncidentsWrite), triage(incident.Assign), false},
		{post, v1 + "/incidents/{id}/comments", inProject(access.IncidentsWrite), triage(incident.Comment), false},
		{post, v1 + "/incidents/{id}/subscribe", inProject(access.IncidentsWrite), triage(incident.Subscribe), false},
		{post, v1 + "/incidents/{id}/unsubscribe", inProject(access.IncidentsWrite), triage(incident.Unsubscribe), false},

		{get, v1 + "/deliveries", inProject(access.IncidentsRead), (*call).listDeliveries, false},
		{post, v1 + "/deliveries/{id}/retry", inProject(access.IncidentsWrite), (*call).retryDelivery, false},
		{post, v1 + "/relay/{receiver}", accessRule{access.AlertsWrite, ownProjects}, (*call).relay, false},
		{get, "/alertmanager/", accessRule{access.AlertsRead, allProjects}, (*call).alertmanager, true},
		{post, "/alertmanager/", accessRule{access.AlertsWrite, allProjects}, (*call).alertmanager, true},
		{del, "/alertmanager/", accessRule{access.AlertsWrite, allProjects}, (*call).alertmanager, true},

		{get, v1 + "/public/drift", accessRule{projects: public}, (*call).publicDrift, false},
		{get, v1 + "/openapi.yaml", accessRule{access.AlertsRead, ownProjects}, (*call).getOpenAPI, false},
		{get, v1 + "/backup", accessRule{access.Admin, allProjects}, (*call).backup, false},
		{get, "/debug/pprof/", accessRule{access.Admin, allProjects}, (*call).profile, true},
		{post, "/-/reload", accessRule{access.Admin, allProjects}, (*call).reload, false},
		{get, "/-/healthy", accessRule{projects: probe}, (*call).healthy, false},
		{get, "/-/ready", accessRule{projects: probe}, (*call).ready, false},
	}, pageRoutes()...)
}

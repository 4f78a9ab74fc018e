package api

import (
	"net/http"
	"slices"
	"strings"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/monitor"
	"github.com/qualm/qualm/cmd/qualm/internal/access"
	"github.com/qualm/qualm/cmd/qualm/internal/web"
)

// pageRoutes is the web UI's part of the route table.
func pageRoutes() []route {
	const get, post = http.MethodGet, http.MethodPost
	return []route{
		page(get, "/", inProject(access.AlertsRead), (*web.Visit).Overview),
		page(get, "/subject", inProject(access.AlertsRead), (*web.Visit).Subject),

		page(get, "/runs", inProject(access.AlertsRead), (*web.Visit).Runs),
		page(get, "/run", inProject(access.AlertsRead), (*web.Visit).Run),
		page(get, "/run.csv", inProject(access.AlertsRead), (*web.Visit).RunCSV),
		page(get, "/compare", inProject(access.AlertsRead), (*web.Visit).Compare),
		page(get, "/checks", inProject(access.AlertsRead), (*web.Visit).Checks),
		page(post, "/baseline", inProject(access.AlertsWrite), (*web.Visit).ChangeBaseline),

		page(get, "/rules", inProject(access.AlertsRead), (*web.Visit).Rules),
		page(get, "/new-rule", inProject(access.AlertsRead), (*web.Visit).NewRule),
		page(post, "/new-rule", inProject(access.AlertsWrite), (*web.Visit).SaveRule),
		page(get, "/rules/{name}", inProject(access.AlertsRead), (*web.Visit).Rule),
		page(get, "/rules/{name}/edit", inProject(access.AlertsRead), (*web.Visit).EditRule),
		page(post, "/rules/{name}/edit", inProject(access.AlertsWrite), (*web.Visit).SaveRule),
		page(post, "/rules/{name}/enable", inProject(access.AlertsWrite), web.ChangeRule(engine.EnableRule, "")),
		page(post, "/rules/{name}/disable", inProject(access.AlertsWrite), web.ChangeRule(engine.DisableRule, "")),
		page(post, "/rules/{name}/evaluate", inProject(access.AlertsWrite), (*web.Visit).EvaluateRule),
		page(post, "/rules/{name}/delete", inProject(access.AlertsWrite), web.ChangeRule(engine.DeleteRule, "deleted")),
		page(post, "/rules/{name}/test", inProject(access.AlertsWrite), (*web.Visit).TestRule),

		page(get, "/monitors", inProject(access.AlertsRead), (*web.Visit).Monitors),
		page(get, "/new-monitor", inProject(access.AlertsRead), (*web.Visit).NewMonitor),
		page(post, "/new-monitor", inProject(access.MonitorsWrite), (*web.Visit).SaveMonitor),
		page(get, "/monitors/{name}", inProject(access.AlertsRead), (*web.Visit).Monitor),
		page(get, "/monitors/{name}/edit", inProject(access.AlertsRead), (*web.Visit).EditMonitor),
		page(post, "/monitors/{name}/edit", inProject(access.MonitorsWrite), (*web.Visit).SaveMonitor),
		page(post, "/monitors/{name}/pause", inProject(access.MonitorsWrite), web.ChangeMonitor(monitor.Pause, "")),
		page(post, "/monitors/{name}/resume", inProject(access.MonitorsWrite), web.ChangeMonitor(monitor.Resume, "")),
		page(post, "/monitors/{name}/run", inProject(access.MonitorsWrite), web.ChangeMonitor(monitor.RunNow, "started")),
		page(post, "/monitors/{name}/delete", inProject(access.MonitorsWrite), web.ChangeMonitor(monitor.Delete, "deleted")),

		page(get, "/incidents", inProject(access.IncidentsRead), (*web.Visit).Inbox),
		page(post, "/incidents", inProject(access.IncidentsWrite), (*web.Visit).OpenIncident),
		page(get, "/incidents/new", inProject(access.IncidentsRead), (*web.Visit).IncidentForm),
		page(get, "/incidents/{id}", inProject(access.IncidentsRead), (*web.Visit).Incident),
		page(post, "/incidents/{id}/ack", inProject(access.IncidentsAck), web.Triage(incident.Acknowledge)),
		page(post, "/incidents/{id}/resolve", inProject(access.IncidentsWrite), web.Triage(incident.Resolve)),
		page(post, "/incidents/{id}/assign", inProject(access.IncidentsWrite), web.Triage(incident.Assign)),
		page(post, "/incidents/{id}/comment", inProject(access.IncidentsWrite), web.Triage(incident.Comment)),
		page(post, "/incidents/{id}/subscribe", inProject(access.IncidentsWrite), web.Triage(incident.Subscribe)),
		page(post, "/incidents/{id}/unsubscribe", inProject(access.IncidentsWrite), web.Triage(incident.Unsubscribe)),
		page(post, "/incidents/{id}/retry", inProject(access.IncidentsWrite), (*web.Visit).RetryDelivery),
		page(post, "/incidents/{id}/silence", inProject(access.AlertsWrite), (*web.Visit).Silence),
		page(post, "/incidents/{id}/unsilence", inProject(access.AlertsWrite), (*web.Visit).Unsilence),

		page(get, "/sign-in", accessRule{projects: public}, (*web.Visit).SignInForm),
		page(post, "/sign-in", accessRule{projects: public}, (*web.Visit).SignIn),
		page(post, "/sign-out", accessRule{projects: public}, (*web.Visit).SignOut),
		page(get, "/static/{file}", accessRule{projects: probe}, (*web.Visit).Static),
	}
}

func page(method, path string, rule accessRule, handle func(*web.Visit) error) route {
	return route{method: method, path: path, access: rule, handle: func(c *call) error {
		if err := c.bufferForm(); err != nil {
			return err
		}
		return c.visit().Serve(handle)
	}}
}

// isPage reports whether a route is for browsers rather than programs.
func isPage(path string) bool {
	return path != "" && !slices.ContainsFunc([]string{"/api/", "/v1/", "/-/", "/metrics", "/alertmanager/", "/debug/"},
		func(prefix string) bool { return strings.HasPrefix(path, prefix) })
}

// servesPage is isPage, but goes by the Accept header if no route matches.
func (r *route) servesPage(request *http.Request) bool {
	return isPage(r.path) || r.path == "" && strings.Contains(request.Header.Get("Accept"), "text/html")
}

// identify finds the caller by its token. Only pages take a session instead.
func (c *call) identify() *access.Caller {
	caller := c.Keys.Identify(bearer(c.Request))
	if caller == nil && c.page {
		return c.Keys.IdentifySession(web.Session(c.Request))
	}
	return caller
}

func (c *call) visit() *web.Visit {
	v := &web.Visit{
		Request: c.Request, Writer: c.w, External: c.api.ExternalURL, Caller: c.caller, Project: c.project, Stale: c.stale,
		Refuse: func(err error) int { return c.refuse(err).status },
	}
	if c.State != nil {
		v.Config, v.Keys, v.Notifier = c.Config, c.Keys, c.Notifier
	}
	return v
}

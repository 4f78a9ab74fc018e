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
		page(get, "/", in(access.AlertsRead), (*web.Visit).Overview),
		page(get, "/subject", in(access.AlertsRead), (*web.Visit).Subject),

		page(get, "/runs", in(access.AlertsRead), (*web.Visit).Runs),
		page(get, "/run", in(access.AlertsRead), (*web.Visit).Run),
		page(get, "/run.csv", in(access.AlertsRead), (*web.Visit).RunCSV),
		page(get, "/compare", in(access.AlertsRead), (*web.Visit).Compare),
		page(get, "/checks", in(access.AlertsRead), (*web.Visit).Checks),
		page(post, "/baseline", in(access.AlertsWrite), (*web.Visit).ChangeBaseline),

		page(get, "/rules", in(access.AlertsRead), (*web.Visit).Rules),
		page(get, "/new-rule", in(access.AlertsRead), (*web.Visit).NewRule),
		page(post, "/new-rule", in(access.AlertsWrite), (*web.Visit).SaveRule),
		page(get, "/rules/{name}", in(access.AlertsRead), (*web.Visit).Rule),
		page(get, "/rules/{name}/edit", in(access.AlertsRead), (*web.Visit).EditRule),
		page(post, "/rules/{name}/edit", in(access.AlertsWrite), (*web.Visit).SaveRule),
		page(post, "/rules/{name}/enable", in(access.AlertsWrite), web.ChangeRule(engine.EnableRule, "")),
		page(post, "/rules/{name}/disable", in(access.AlertsWrite), web.ChangeRule(engine.DisableRule, "")),
		page(post, "/rules/{name}/evaluate", in(access.AlertsWrite), (*web.Visit).EvaluateRule),
		page(post, "/rules/{name}/delete", in(access.AlertsWrite), web.ChangeRule(engine.DeleteRule, "deleted")),
		page(post, "/rules/{name}/test", in(access.AlertsWrite), (*web.Visit).TestRule),

		page(get, "/monitors", in(access.AlertsRead), (*web.Visit).Monitors),
		page(get, "/new-monitor", in(access.AlertsRead), (*web.Visit).NewMonitor),
		page(post, "/new-monitor", in(access.MonitorsWrite), (*web.Visit).SaveMonitor),
		page(get, "/monitors/{name}", in(access.AlertsRead), (*web.Visit).Monitor),
		page(get, "/monitors/{name}/edit", in(access.AlertsRead), (*web.Visit).EditMonitor),
		page(post, "/monitors/{name}/edit", in(access.MonitorsWrite), (*web.Visit).SaveMonitor),
		page(post, "/monitors/{name}/pause", in(access.MonitorsWrite), web.ChangeMonitor(monitor.Pause, "")),
		page(post, "/monitors/{name}/resume", in(access.MonitorsWrite), web.ChangeMonitor(monitor.Resume, "")),
		page(post, "/monitors/{name}/run", in(access.MonitorsWrite), web.ChangeMonitor(monitor.RunNow, "started")),
		page(post, "/monitors/{name}/delete", in(access.MonitorsWrite), web.ChangeMonitor(monitor.Delete, "deleted")),

		page(get, "/incidents", in(access.IncidentsRead), (*web.Visit).Inbox),
		page(post, "/incidents", in(access.IncidentsWrite), (*web.Visit).OpenIncident),
		page(get, "/incidents/new", in(access.IncidentsRead), (*web.Visit).IncidentForm),
		page(get, "/incidents/{id}", in(access.IncidentsRead), (*web.Visit).Incident),
		page(post, "/incidents/{id}/ack", in(access.IncidentsAck), web.Triage(incident.Acknowledge)),
		page(post, "/incidents/{id}/resolve", in(access.IncidentsWrite), web.Triage(incident.Resolve)),
		page(post, "/incidents/{id}/assign", in(access.IncidentsWrite), web.Triage(incident.Assign)),
		page(post, "/incidents/{id}/comment", in(access.IncidentsWrite), web.Triage(incident.Comment)),
		page(post, "/incidents/{id}/subscribe", in(access.IncidentsWrite), web.Triage(incident.Subscribe)),
		page(post, "/incidents/{id}/unsubscribe", in(access.IncidentsWrite), web.Triage(incident.Unsubscribe)),
		page(post, "/incidents/{id}/retry", in(access.IncidentsWrite), (*web.Visit).RetryDelivery),
		page(post, "/incidents/{id}/silence", in(access.AlertsWrite), (*web.Visit).Silence),
		page(post, "/incidents/{id}/unsilence", in(access.AlertsWrite), (*web.Visit).Unsilence),

		page(get, "/sign-in", gate{reach: public}, (*web.Visit).SignInForm),
		page(post, "/sign-in", gate{reach: public}, (*web.Visit).SignIn),
		page(post, "/sign-out", gate{reach: public}, (*web.Visit).SignOut),
		page(get, "/static/{file}", gate{reach: probe}, (*web.Visit).Static),
	}
}

func page(method, path string, g gate, handle func(*web.Visit) error) route {
	return route{method: method, path: path, access: g, handle: func(c *call) error {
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

// servesPage is isPage, except that where no route fits, the request tells.
func (r *route) servesPage(request *http.Request) bool {
	return isPage(r.path) || r.path == "" && strings.Contains(request.Header.Get("Accept"), "text/html")
}

// identify finds the caller by its token. Only pages take a session instead.
func (c *call) identify() *access.Caller {
	caller := c.Keys.Identify(bearer(c.Request))
	if caller == nil && c.page {
		return c.Keys.Resume(web.Session(c.Request))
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

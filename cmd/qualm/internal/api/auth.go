package api

import (
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/internal/usertext"
)

// serve wraps a route's handler in its checks, and turns its error into an answer.
func (a *API) serve(r route) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		c := &call{api: a, w: w, Request: request, State: a.state.Load(), page: r.servesPage(request)}
		defer c.end()
		err := c.authorize(r.access)
		if err == nil {
			c.syncReplica(r.access)
			err = r.handle(c)
		}
		if err != nil {
			c.fail(err)
		}
	}
}

// authorize decides whether the request may go on, and finds its caller and project.
func (c *call) authorize(rule accessRule) error {
	if rule.projects == probe {
		return nil
	}
	if c.State == nil {
		return statusf(http.StatusServiceUnavailable, "qualm is starting or stopping")
	}
	if err := c.checkOrigin(); err != nil {
		return err
	}
	if err := c.parseQuery(); err != nil || rule.projects == public {
		return err
	}
	c.caller = c.identify()
	if c.caller == nil {
		c.w.Header().Set("WWW-Authenticate", `Bearer realm="qualm"`)
		return statusf(http.StatusUnauthorized, "this needs a valid token: send `Authorization: Bearer TOKEN`, or set QUALM_TOKEN for a command")
	}
	switch {
	case rule.projects == noRoute:
	case !c.caller.HasScope(rule.scope):
		return statusf(http.StatusForbidden, "the token %q lacks the scope %s", c.caller.Name, rule.scope)
	case rule.projects == oneProject:
		return c.findProject()
	case rule.projects == allProjects && slices.ContainsFunc(c.Config.Projects, func(name string) bool { return !c.caller.HasProject(name) }):
		return statusf(http.StatusForbidden, "this concerns every project, and the token %q does not have them all", c.caller.Name)
	}
	return nil
}

func bearer(r *http.Request) string {
	if scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(secret)
	}
	return ""
}

func (c *call) projectName() string {
	if name := c.query.text("project"); name != "" {
		return name
	}
	return incident.DefaultProject
}

func (c *call) findProject() error {
	name := c.projectName()
	// Do not reveal whether a project exists to a caller who lacks it.
	if !c.caller.HasProject(name) {
		return statusf(http.StatusForbidden, "the token %q is not for the project %s; add ?project= with one of %s",
			c.caller.Name, usertext.Quote(name), strings.Join(c.caller.Projects, ", "))
	}
	c.project = c.Projects[name]
	if c.project == nil && slices.Contains(c.Config.Projects, name) {
		return c.misdirected(name)
	} else if c.project == nil {
		return statusf(http.StatusNotFound, "there is no project %s; add it to `projects`, or use one of %s", usertext.Quote(name), strings.Join(c.Config.Projects, ", "))
	}
	return nil
}

// checkOrigin blocks cross-site requests and DNS rebinding. With no tokens, any page open
// in the user's browser could otherwise read and write here.
func (c *call) checkOrigin() error {
	if err := c.api.crossOrigin.Check(c.Request); err != nil {
		return statusf(http.StatusForbidden, "writes from a page of another origin are refused")
	}
	if c.Keys.Required() || c.api.AnyHost {
		return nil
	}
	if host := (&url.URL{Host: c.Host}).Hostname(); !IsLoopback(host) && !strings.EqualFold(host, c.api.ExternalURL.Hostname()) {
		return statusf(http.StatusForbidden, "the Host %s is not this server's; use localhost, name it in --web.external-url, or configure tokens", usertext.Quote(c.Host))
	}
	return nil
}

// IsLoopback reports whether a host name or address can only mean this machine.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

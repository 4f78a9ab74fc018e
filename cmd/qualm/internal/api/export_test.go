package api

import (
	"net/url"

	"github.com/gorilla/mux"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/qualm/qualm/cmd/qualm/internal/access"
)

// Route is what the tests know of a route.
type Route struct {
	Method, Path string
	Scope        access.Scope
	// Open routes need no token. Shared ones take any project's, and show it only its own.
	Open, Shared, Page, Prefix bool
}

// Routes returns the route table, and how many routes the router has.
func Routes() (routes []Route, routed int) {
	a := New(Options{Registry: prometheus.NewRegistry(), ExternalURL: &url.URL{}})
	for _, r := range a.routes() {
		projects := r.access.projects
		routes = append(routes, Route{r.method, r.path, r.access.scope, projects == public || projects == probe, projects == ownProjects, isPage(r.path), r.prefix})
	}
	_ = a.router.Walk(func(*mux.Route, *mux.Router, []*mux.Route) error { routed++; return nil })
	return routes, routed
}

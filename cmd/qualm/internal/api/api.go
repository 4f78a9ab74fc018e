// Package api serves qualm's HTTP interface.
package api

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/gorilla/mux"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/qualm/qualm/bridge/alertmanager"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/cmd/qualm/internal/access"
	"github.com/qualm/qualm/cmd/qualm/internal/config"
)

// Options are what the API needs for its whole life.
type Options struct {
	Logger   *slog.Logger
	Registry *prometheus.Registry
	// ExternalURL is where people reach qualm.
	ExternalURL *url.URL
	// AnyHost answers under any name even with no tokens.
	AnyHost bool
	// Reload reads the configuration again. Nil keeps that from HTTP.
	Reload func(context.Context) error
}

// State is what a start or a reload gives the API. It never changes.
type State struct {
	Config   *config.Config
	Keys     *access.Keys
	Projects map[string]*service.Project
	Notifier *alertmanager.Notifier
	// Backup is nil on a replica that has only some of the projects.
	Backup func(io.Writer) error
	// Replicated says that other processes write the same projects.
	Replicated bool
	// Shared is a replica's journal of silences and of what was sent.
	Shared *redisjournal.Replica
}

// API is the handler of all that qualm serves.
type API struct {
	Options
	router      *mux.Router
	crossOrigin *http.CrossOriginProtection
	state       atomic.Pointer[State]
	limits      limits
	refused     *prometheus.CounterVec

	scrapes, healthScrapes atomic.Int32 // under way
}

// New returns an API that answers only the probes until it is given a state.
func New(o Options) *API {
	a := &API{Options: o, router: mux.NewRouter(), crossOrigin: http.NewCrossOriginProtection(), refused: newRefusedCounter(o.Registry)}
	a.limits = newLimits()
	_ = a.crossOrigin.AddTrustedOrigin(o.ExternalURL.Scheme + "://" + o.ExternalURL.Host) // it has both
	for _, r := range a.routes() {
		route := a.router.NewRoute()
		if r.prefix {
			route.PathPrefix(r.path)
		} else {
			route.Path(r.path)
		}
		route.Methods(r.methods()...).Handler(a.serve(a.limits.limited(r)))
	}
	a.router.NotFoundHandler = a.serve(route{access: unrouted, handle: func(*call) error {
		return statusf(http.StatusNotFound, "there is no such path; the API is under /api/v1/, and described at /api/v1/openapi.yaml")
	}})
	a.router.MethodNotAllowedHandler = a.serve(route{access: unrouted, handle: func(c *call) error {
		return statusf(http.StatusMethodNotAllowed, "this path does not take %s; see /api/v1/openapi.yaml", c.Method)
	}})
	return a
}

// Set makes the API ready with a state, or with nil no longer.
func (a *API) Set(state *State) { a.state.Store(state) }

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) { a.router.ServeHTTP(w, r) }

package api

import (
	"io"
	"net/http"
	"net/http/pprof"
)

func (c *call) writeText(text string) error {
	c.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(c.w, text+"\n") // a caller who has left needs no answer
	return nil
}

func (c *call) healthy() error { return c.writeText("qualm is healthy.") }

func (c *call) ready() error {
	if c.State == nil {
		return statusf(http.StatusServiceUnavailable, "qualm is starting or stopping")
	}
	if c.halted() { // this needs no token, so it does not name the project
		return statusf(http.StatusServiceUnavailable, "a project has stopped; the log says why, and what to do")
	}
	return c.writeText("qualm is ready.")
}

func (s *State) halted() bool {
	for _, project := range s.Projects {
		if project.Halted() != nil {
			return true
		}
	}
	return s.Shared != nil && s.Shared.Ahead() != nil
}

func (c *call) reload() error {
	if c.api.Reload == nil {
		return statusf(http.StatusForbidden, "reloading over HTTP is off; start qualm with --web.enable-lifecycle, or send it SIGHUP")
	}
	if err := c.api.Reload(c.Context()); err != nil {
		return statusf(http.StatusInternalServerError, "the old configuration stays: %v", err)
	}
	return c.writeText("The configuration is reloaded.")
}

// profile serves Go's profiles, as Prometheus does.
func (c *call) profile() error {
	if c.URL.Path == "/debug/pprof/profile" {
		pprof.Profile(c.w, c.Request)
	} else {
		pprof.Index(c.w, c.Request)
	}
	return nil
}

func (c *call) backup() error {
	if c.Backup == nil {
		return statusf(http.StatusConflict, "this replica has only some of the projects; ask one that serves them all, or use `qualm backup --redis.url`")
	}
	c.w.Header().Set("Content-Type", "application/octet-stream")
	if err := c.Backup(c.w); err != nil {
		c.abort(err)
	}
	return nil
}

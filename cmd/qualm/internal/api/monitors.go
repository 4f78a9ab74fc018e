package api

import (
	"cmp"
	"net/http"

	"github.com/qualm/qualm/bridge/monitor"
	"github.com/qualm/qualm/internal/usertext"
)

// Monitors lists monitors, and the suites that they may run.
type Monitors struct {
	Monitors []monitor.Status `json:"monitors"`
	Suites   []string         `json:"suites"`
}

func (c *call) listMonitors() error {
	return reply(c, http.StatusOK, Monitors{c.project.Monitors.List(), c.project.Monitors.Suites()}, c.query.done())
}

func (c *call) getMonitor() error {
	monitor, err := c.project.Monitors.Get(c.variable("name"))
	return reply(c, http.StatusOK, monitor, cmp.Or(c.query.done(), err))
}

// readMonitor reads the spec that a change needs. An edit changes only the
// fields that it names, and a monitor can be sent back as it was shown.
func (c *call) readMonitor(verb monitor.Verb) (_ monitor.Spec, err error) {
	var sent monitor.Status
	name := c.variable("name")
	if verb == monitor.Edit {
		sent, err = c.project.Monitors.Get(name)
	}
	if err == nil && (verb == monitor.Create || verb == monitor.Edit) {
		err = decode(c, &sent)
	}
	sent.Name = cmp.Or(sent.Name, name)
	if err == nil && name != "" && sent.Name != name {
		err = statusf(http.StatusBadRequest, "the body names the monitor %s and the path %s; to rename one, create one and delete the other", usertext.Quote(sent.Name), usertext.Quote(name))
	}
	return sent.Spec, err
}

func changeMonitor(verb monitor.Verb, status int) func(*call) error {
	return func(c *call) error {
		spec, err := c.readMonitor(verb)
		if err = cmp.Or(c.query.done(), err); err == nil {
			err = c.project.Monitors.Change(c.Context(), monitor.Change{Verb: verb, Spec: spec, Author: c.caller.Author("")})
		}
		if err != nil || verb == monitor.Delete {
			return reply(c, status, Done{"Deleted " + spec.Name + "; its results and incidents are kept."}, err)
		}
		monitor, err := c.project.Monitors.Get(spec.Name)
		return reply(c, status, monitor, err)
	}
}

package service

import (
	"context"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/monitor"
	"github.com/qualm/qualm/bridge/project"
)

// Monitors lists and changes monitors.
type Monitors struct{ project *project.Project }

// Suites names the suites that the project's monitors may choose from.
func (s Monitors) Suites() []string {
	return read(s.project, func(e *engine.Engine) []string { return append([]string{}, e.Settings.Suites...) })
}

// List returns the monitors with their latest runs.
func (s Monitors) List() []monitor.Status {
	return read(s.project, func(e *engine.Engine) []monitor.Status { return e.Monitors.Statuses(s.project.Time()) })
}

// Get returns one monitor.
func (s Monitors) Get(name string) (monitor monitor.Status, err error) {
	s.project.Read(func(e *engine.Engine) { monitor, err = e.Monitors.Status(name, s.project.Time()) })
	return monitor, err
}

// Change creates, edits, deletes, pauses, resumes or runs a monitor.
func (s Monitors) Change(ctx context.Context, change monitor.Change) error {
	return submit(ctx, s.project, &engine.Entry{Monitor: &change})
}

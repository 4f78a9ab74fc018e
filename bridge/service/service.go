// Package service has what callers may ask of a running project. The API, the
// web UI and the commands all go through it, and get copies of the engine's state.
// A caller's mistake gives an *refusal.Error.
package service

import (
	"context"
	"fmt"

	"github.com/qualm/qualm/bridge/alertmanager"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/project"
	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Project is a running project with its services.
type Project struct {
	*project.Project
	Results   Results
	Series    Series
	Runs      Runs
	Rules     Rules
	Incidents Incidents
	Monitors  Monitors
}

// Open is project.Open, with the notifier as the project's sender. That may be
// nil if the settings never enable alerting.
func Open(ctx context.Context, o project.Options, notifier *alertmanager.Notifier) (*Project, error) {
	if notifier != nil {
		o.Sender = notifier
	}
	p, err := project.Open(ctx, o)
	if err != nil {
		return nil, err
	}
	return &Project{
		Project:   p,
		Results:   Results{p},
		Series:    Series{p},
		Runs:      Runs{p},
		Rules:     Rules{p, notifier},
		Incidents: Incidents{p, notifier},
		Monitors:  Monitors{p},
	}, nil
}

// Start starts the project, and the filling of its window rules.
func (p *Project) Start(settings engine.Settings) {
	p.Project.Start(settings)
	p.Go(p.Results.fillWindows)
}

// Settings returns the settings in force, and whether the project has any yet.
func (p *Project) Settings() (settings engine.Settings, configured bool) {
	p.Read(func(e *engine.Engine) { settings, configured = e.Settings, e.Configured() })
	return settings, configured
}

// Calendar returns the project's days, in its time zone.
func (p *Project) Calendar() series.Calendar { return read(p.Project, (*engine.Engine).Calendar) }

// Tick has the engine do what is due, for a caller that moves the clock itself.
func (p *Project) Tick(ctx context.Context) error {
	return submit(ctx, p.Project, &engine.Entry{Tick: true})
}

// LastTick returns the last minute whose scheduled evaluations were done.
func (p *Project) LastTick() result.Time { return read(p.Project, (*engine.Engine).Stats).LastTick }

// read returns what get makes of the engine, under the read lock.
func read[T any](p *project.Project, get func(*engine.Engine) T) (value T) {
	p.Read(func(e *engine.Engine) { value = get(e) })
	return value
}

// position returns the number and the time of the last entry that was applied.
func position(p *project.Project) (seq uint64, at result.Time) {
	p.Read(func(e *engine.Engine) { seq, at = e.Position() })
	return seq, at
}

func submit(ctx context.Context, p *project.Project, entry *engine.Entry) error {
	_, err := p.Submit(ctx, entry)
	return err
}

func refuse(problem refusal.Problem, format string, args ...any) error {
	return &refusal.Error{Problem: problem, Message: fmt.Sprintf(format, args...)}
}

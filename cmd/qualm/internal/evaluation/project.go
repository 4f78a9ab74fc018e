package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/regression"
	"github.com/qualm/qualm/rules/rulefmt"
)

// Times are minutes since the start, which is a Monday's midnight.
const (
	day  = 24 * 60
	year = 365 * day
	// warm is the healthy time before any regression.
	warm = 56 * day
)

var start = result.At(time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC))

func at(minute int) result.Time { return start.Add(time.Duration(minute)*time.Minute + 30*time.Second) }

func isWeekend(minute int) bool { return minute/day%7 >= 5 }

// random returns a source that depends on the seed and on what it is for, so that no part changes another's figures.
func random(seed uint64, purpose string, run int) *rand.Rand {
	return rand.New(rand.NewPCG(seed, xxh3.HashString(fmt.Sprint(purpose, run))))
}

// project is the real engine on a made-up clock.
type project struct {
	*engine.Simulation
	request ingest.Request
}

func newProject(settings engine.Settings) *project {
	return &project{Simulation: engine.NewSimulation(settings, start)}
}

// oneRule returns the settings of a project that has one regression rule, with its defaults.
func oneRule(measure string, slices ...string) engine.Settings {
	return engine.Settings{Slices: slices, Rules: []rulefmt.Spec{{Alert: "Regressed", Regression: &regression.Spec{Measure: rules.Text(measure)}}}}
}

// fork returns an independent copy.
func (p *project) fork() *project {
	sim := *p.Simulation
	sim.Engine, sim.Events = must(engine.Restore(p.Snapshot())), nil
	return &project{Simulation: &sim}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// add puts n results like r into the next request, as one record.
func (p *project) add(r result.Result, n int) {
	if n > 1 {
		r.N = result.Some(float64(n))
	}
	if r.Check == "" {
		r.Check = result.Overall
	}
	if n > 0 {
		must(0, p.request.Add(&r))
	}
}

// send submits the request in the given minute, and lets that minute end.
func (p *project) send(minute int) {
	if p.request.Size() == 0 {
		return
	}
	p.AdvanceTo(at(minute))
	if refusal := p.Submit(&engine.Entry{Upload: p.request.Upload(ingest.Sending{Complete: true})}).Err; refusal != nil {
		panic(refusal)
	}
	p.request.Reset(at(minute))
	p.AdvanceTo(at(minute).Add(30 * time.Second))
}

// pages returns the rule behind each notice that has been opened since it was last asked.
func (p *project) pages() (rules []string) {
	for _, event := range p.Events {
		if event.Event == engine.Fired && wakes(event.Severity) && event.Notice == event.Incident {
			rules = append(rules, event.Rule)
		}
	}
	p.Events = p.Events[:0]
	return rules
}

// firing returns the oldest open incident that is more than a note, if there is one.
func (p *project) firing() *incident.Incident {
	if len(p.Incidents.ByID) == 0 {
		return nil
	}
	for _, in := range p.Incidents.All() {
		if wakes(in.Severity) {
			return in
		}
	}
	return nil
}

// pin pins the latest run of the nightly suite.
func (p *project) pin() {
	p.Submit(&engine.Entry{Pin: &engine.PinChange{Run: runs.Key{Scope: series.Scope{Subject: "bot", Suite: "nightly"}}}})
}

// Package engine applies a project's journal: it hands each entry to the series,
// the runs, the rules, the incidents, the monitors or the sources.
//
// It reads no clock, disk, network or random source, and nothing that it does
// depends on the order of a map. The same entries therefore give the same state
// and the same output in the server, after a restart, and in every command that
// tries rules out.
//
// Only Apply changes the state, and it needs the Engine to itself. Reads write nothing,
// not even a cache, and may run side by side. What they hand out by pointer is the
// engine's own: a caller does not change it, and looks at it only while no entry is applied.
package engine

import (
	"fmt"

	"github.com/qualm/qualm/bridge/dedup"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/monitor"
	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/bridge/source"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/rulefmt"
)

// Engine holds one project's state.
type Engine struct {
	*common
	Series    *SeriesSet
	Runs      *runs.Store
	Rules     *RuleSet
	Incidents *incident.Store
	Monitors  *monitor.Set
	Sources   source.Set

	ingester *ingester
	configs  configHistory
	// restore names the last restore that the counters were reset for.
	restore string
	// upgradedAt is the entry that turned the present format on, if this process has applied it.
	upgradedAt uint64
	// snapshotSize is that of the last one.
	snapshotSize int
}

// common is what all parts of the engine share.
type common struct {
	Settings Settings
	// Format is the stored format whose meanings are on. Zero is format 1.
	Format int

	env rules.Env
	// seq and out are of the entry that is being applied.
	seq uint64
	out *Output
}

func (c *common) warn(format string, args ...any) {
	c.out.Warnings = append(c.out.Warnings, fmt.Sprintf(format, args...))
}

// retainedSince returns the earliest time that retention covers.
func (c *common) retainedSince() result.Time { return c.env.Now.Add(-c.Settings.retention()) }

// useSettings sets the settings, and what rules see of them.
func (c *common) useSettings(s *Settings) {
	c.Settings = *s
	c.env.Checks, c.env.Calendar = s.Checks, s.calendar()
	c.env.SetTime(c.env.Now)
}

// New returns the engine of an empty journal.
func New() *Engine {
	e := &Engine{common: &common{}, Runs: &runs.Store{}, Incidents: &incident.Store{}, Monitors: &monitor.Set{}, Sources: source.Set{}}
	e.connect(&Settings{}, &dedup.Set{})
	return e
}

// connect makes the engine's own parts, and introduces all parts to each other.
func (e *Engine) connect(settings *Settings, ids *dedup.Set) {
	e.useSettings(settings)
	e.Series = newSeriesSet(e.common)
	e.Rules = newRuleSet(e.common, e.Series, e.Runs, e.Incidents)
	e.ingester = &ingester{common: e.common, series: e.Series, runs: e.Runs, rules: e.Rules, ids: ids}
	e.env.Catalog, e.env.Causes, e.env.CompletedRuns = e.Series, rulefmt.Causes, e.Runs.Completed
	e.Runs.Init()
	e.Incidents.Init()
	e.Incidents.Configure(settings.Alerting, settings.ExternalLabels)
	e.Monitors.Attach(monitor.Project{
		Incidents: e.Incidents, Runs: e.Runs, HasSeries: e.Series.has, EnabledRules: e.Rules.enabled, Warn: e.warn,
		Format: &e.Format,
	}, e.monitorConfig())
}

// Apply applies one entry. seq and now are its place in the journal.
func (e *Engine) Apply(seq uint64, now result.Time, entry *Entry) *Output {
	e.env.Advance(now, entry.Started)
	e.begin(seq)
	for _, run := range entry.Runs {
		e.Runs.Revive(run.Load(), now)
	}
	if entry.Term != nil {
		e.beginTerm(entry.Term)
	}
	e.out.Err = e.dispatch(entry)
	for _, receipt := range entry.Receipts {
		e.Incidents.Receive(receipt)
	}
	return e.finish()
}

func (e *Engine) begin(seq uint64) {
	e.seq, e.out = seq, &Output{}
	e.Incidents.Begin(seq, e.env.Now)
}

func (e *Engine) finish() *Output {
	out := e.out
	out.Changes, out.Evicted = e.Incidents.Changes, e.Runs.Evicted
	e.out, e.Runs.Evicted = nil, nil
	return out
}

func (e *Engine) dispatch(entry *Entry) *refusal.Error {
	switch {
	case entry.Progress != nil:
		return e.advanceMonitor(entry.Progress, entry.Upload)
	case entry.Poll != nil:
		e.Sources.Apply(entry.Poll)
	case entry.Monitor != nil:
		e.out.Reconfigured = true
		return e.Monitors.Apply(e.env.Now, entry.Monitor)
	case entry.Upload != nil:
		return e.ingester.upload(entry.Upload)
	case entry.Tick:
		e.tick()
	case entry.Settings != nil:
		e.configure(entry.Settings, entry.Age)
	case entry.Rule != nil:
		return e.changeRule(entry.Rule)
	case entry.Pin != nil:
		return e.changePin(entry.Pin)
	case entry.Action != nil:
		return e.act(entry.Action)
	case entry.Open != nil:
		e.out.Incident = e.Incidents.OpenByHand(entry.Open)
	case entry.Notice != nil:
		e.Incidents.Announce(entry.Notice)
	case entry.Answer != nil:
		e.Rules.answer(entry.Answer)
	case entry.Fill != nil:
		e.Rules.fill(entry.Fill)
	case entry.Fill1 != nil:
		e.Rules.fill(entry.Fill1.Migrate())
	}
	return nil
}

func (e *Engine) advanceMonitor(p *monitor.Progress, results *ingest.Upload) *refusal.Error {
	return e.Monitors.Advance(e.env.Now, p, func() (monitor.Stored, *refusal.Error) {
		if results == nil {
			return monitor.Stored{}, nil
		}
		err := e.ingester.upload(results)
		return monitor.Stored{Accepted: e.out.Accepted, Duplicates: e.out.Duplicates, History: e.out.History, LeftOut: len(e.out.LeftOut)}, err
	})
}

func (e *Engine) act(a *incident.Action) *refusal.Error {
	in, err := e.Incidents.Act(a)
	if err != nil {
		return err
	}
	e.out.Incident = in.ID
	if a.Verb == incident.Resolve {
		e.Rules.resolvedByHand(in, a.Rearm)
	}
	return nil
}

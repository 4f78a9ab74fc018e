package service

import (
	"slices"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/monitor"
	"github.com/qualm/qualm/bridge/project"
	"github.com/qualm/qualm/exporter"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// Stats is a copy of a project's own health. Its size does not depend on the number of series.
type Stats struct {
	engine.Stats
	project.Health

	Rules    []engine.RuleStatus
	Monitors []monitor.Status
	Sources  []SourceStats
}

// SourceStats says how the polling of a source is going.
type SourceStats struct {
	Name string
	// Lag is in seconds. It is absent until the source has been read once.
	Lag      result.Number
	Failures uint64
}

// Stats returns the project's own health.
func (p *Project) Stats() Stats {
	stats := Stats{Health: p.Health()}
	p.Read(func(e *engine.Engine) {
		now := p.Time()
		stats.Stats, stats.Rules, stats.Monitors = e.Stats(), e.Rules.All(), e.Monitors.Statuses(now)
		for _, name := range e.Settings.Sources {
			source := e.Sources[name]
			lag := result.Number{Value: max(0, now.Sub(source.Cursor.Until).Seconds()), Valid: source.Cursor.Until != 0}
			stats.Sources = append(stats.Sources, SourceStats{Name: name, Lag: lag, Failures: source.Failures})
		}
	})
	return stats
}

// IncidentClass is what incidents are counted by.
type IncidentClass struct {
	State    incident.State
	Severity string
}

// IncidentCounts counts the project's incidents, including resolved ones that are no longer kept.
func (p *Project) IncidentCounts() map[IncidentClass]uint64 {
	counts := map[IncidentClass]uint64{}
	p.Read(func(e *engine.Engine) {
		store := e.Incidents
		for _, in := range store.ByID {
			counts[IncidentClass{in.State, in.Severity}]++
		}
		for severity, count := range store.Resolved {
			counts[IncidentClass{incident.Resolved, severity}] = count
		}
	})
	return counts
}

// SeriesStats copies what a scrape shows of each series, and of each subject, suite and env.
func (p *Project) SeriesStats() ([]exporter.Series, []exporter.Scope) {
	copier := exporter.Copier{Project: p.Name}
	var all []*series.Series
	var healths []*series.Health
	p.Read(func(e *engine.Engine) {
		settings := e.Settings
		copier.Checks, copier.Today = settings.Checks, e.Calendar().Day(p.Time())
		all, healths = slices.Collect(e.Series.All()), slices.Collect(e.Series.Healths())
	})
	rows, scopes := make([]exporter.Series, 0, len(all)), make([]exporter.Scope, 0, len(healths))
	readEach(p, all, func(_ *engine.Engine, s *series.Series) { rows = append(rows, copier.Series(s)) })
	readEach(p, healths, func(_ *engine.Engine, h *series.Health) { scopes = append(scopes, copier.Scope(h)) })
	return rows, scopes
}

// GroupStats is a copy of what a scrape shows of one group of a rule.
type GroupStats struct {
	Project      string
	Rule         *rules.Rule
	Labels       result.PackedLabels
	State        rules.State
	Streak       int32
	Value, Limit result.Number
	// Incident is the open one, or nil.
	Incident *GroupIncident
	// Regression is nil unless a regression rule has judged the group.
	Regression *GroupRegression
}

// GroupIncident describes a group's open incident.
type GroupIncident struct {
	Severity, Owner string
	OpenedAt        result.Time
}

// GroupRegression is where a group of a regression rule stands.
type GroupRegression struct {
	Baseline result.Number
	Evidence float64
}

// GroupStats copies what a scrape shows of each group of each rule.
func (p *Project) GroupStats() []GroupStats {
	var refs []*rules.Group
	p.Read(func(e *engine.Engine) { refs = e.Rules.AllGroups() })
	groups := make([]GroupStats, 0, len(refs))
	var status engine.GroupStatus
	readEach(p, refs, func(e *engine.Engine, g *rules.Group) {
		status.Read(g)
		groups = append(groups, p.groupStats(e, g.Instance.Rule, &status))
	})
	return groups
}

func (p *Project) groupStats(e *engine.Engine, rule *rules.Rule, g *engine.GroupStatus) GroupStats {
	lead := g.Last.Leading()
	stats := GroupStats{
		Project: p.Name, Rule: rule, Labels: g.Labels,
		State: g.State, Streak: int32(g.Streak), Value: lead.Value, Limit: lead.Limit,
	}
	if in := e.Incidents.ByID[g.Incident]; in != nil {
		stats.Incident = &GroupIncident{Severity: in.Severity, Owner: in.Labels.Get("owner"), OpenedAt: in.OpenedAt}
	}
	if lead.Regression != nil {
		stats.Regression = &GroupRegression{Baseline: lead.Baseline, Evidence: lead.Regression.Evidence}
	}
	return stats
}

// readAtOnce is how many items are read under one lock. That delays a write by about as long as its own sync does.
const readAtOnce = 256

// readEach calls read for each item. It releases the lock now and then, so that writes can go on.
func readEach[Item any](p *Project, items []Item, read func(*engine.Engine, Item)) {
	for some := range slices.Chunk(items, readAtOnce) {
		p.Read(func(e *engine.Engine) {
			for _, item := range some {
				read(e, item)
			}
		})
	}
}

package bridge

import (
	"slices"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/exporter"
	"github.com/qualm/qualm/exporter/series"
)

// Collector names a part of the metrics that can be scraped by itself.
type Collector string

// The collectors. Only health stays small however many series a project has.
const (
	CollectSeries Collector = "series"
	CollectRules  Collector = "rules"
	CollectHealth Collector = "health"
)

// Collectors lists them all.
var Collectors = []Collector{CollectSeries, CollectRules, CollectHealth}

// WriteMetrics writes what the given collectors have of the projects.
func WriteMetrics(out *exporter.Encoder, projects []*Project, collectors ...Collector) {
	if slices.Contains(collectors, CollectSeries) {
		writeQuality(out, projects)
	}
	if slices.Contains(collectors, CollectRules) {
		writeGroups(out, projects)
		writeIncidents(out, projects)
	}
	if slices.Contains(collectors, CollectHealth) {
		writeRules(out, projects)
		writeMonitors(out, projects)
		writeSources(out, projects)
		writeProjects(out, projects)
		writeReplicas(out, projects)
	}
}

func writeQuality(out *exporter.Encoder, projects []*Project) {
	var rows []exporter.Series
	var scopes []exporter.Scope
	for _, p := range projects {
		rows, scopes = p.copyQuality(rows, scopes)
	}
	exporter.SeriesTable.Write(out, rows)
	exporter.ScopeTable.Write(out, scopes)
}

func (p *Project) copyQuality(rows []exporter.Series, scopes []exporter.Scope) ([]exporter.Series, []exporter.Scope) {
	copier := exporter.Copier{Project: p.Name}
	var all []*series.Series
	var healths []*series.Health
	p.Read(func(e *engine.Engine) {
		settings, _ := e.Configured()
		copier.Checks, copier.Today = settings.Checks, e.Calendar().Day(p.now())
		all, healths = slices.Collect(e.AllSeries()), slices.Collect(e.AllHealth())
	})
	rows, scopes = slices.Grow(rows, len(all)), slices.Grow(scopes, len(healths))
	readEach(p, all, func(_ *engine.Engine, s *series.Series) { rows = append(rows, copier.Series(s)) })
	readEach(p, healths, func(_ *engine.Engine, h *series.Health) { scopes = append(scopes, copier.Scope(h)) })
	return rows, scopes
}

// readAtOnce is few enough that a write waits about as long for them as for its own sync.
const readAtOnce = 256

// readEach calls read for each item, and lets writes in between every few.
func readEach[Item any](p *Project, items []Item, read func(*engine.Engine, Item)) {
	for some := range slices.Chunk(items, readAtOnce) {
		p.Read(func(e *engine.Engine) {
			for _, item := range some {
				read(e, item)
			}
		})
	}
}

// Package metrics defines what a scrape shows of projects.
//
// Most metrics come from client_golang's collectors, through Gatherer. Those
// whose number grows with series or groups are streamed by WriteSeries instead.
package metrics

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/exporter"
)

// Collector names a set of metrics that a scrape can ask for with collect[].
type Collector string

// The collectors. Only health stays small however many series a project has.
const (
	CollectSeries Collector = "series"
	CollectRules  Collector = "rules"
	CollectHealth Collector = "health"
)

// Collectors lists them all.
var Collectors = []Collector{CollectSeries, CollectRules, CollectHealth}

// Gatherer returns the collectors' metrics of the projects, except those of single series and groups.
func Gatherer(projects []*service.Project, collectors ...Collector) prometheus.Gatherer {
	registry := prometheus.NewRegistry()
	for _, p := range projects {
		if slices.Contains(collectors, CollectRules) {
			registry.MustRegister(projectCollector{p, collectIncidents})
		}
		if slices.Contains(collectors, CollectHealth) {
			registry.MustRegister(projectCollector{p, collectHealth})
		}
	}
	return registry
}

// WriteSeries writes the collectors' metrics of each series and group of the projects.
func WriteSeries(out *exporter.Encoder, projects []*service.Project, collectors ...Collector) {
	if slices.Contains(collectors, CollectSeries) {
		rows, scopes := make([][]exporter.Series, len(projects)), make([][]exporter.Scope, len(projects))
		for i, p := range projects {
			rows[i], scopes[i] = p.SeriesStats()
		}
		exporter.SeriesTable.Write(out, rows...)
		exporter.ScopeTable.Write(out, scopes...)
	}
	if slices.Contains(collectors, CollectRules) {
		groups := make([][]service.GroupStats, len(projects))
		for i, p := range projects {
			groups[i] = p.GroupStats()
		}
		groupTable.Write(out, groups...)
	}
}

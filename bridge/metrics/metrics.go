// Package metrics defines what a scrape shows of projects.
package metrics

import (
	"slices"

	"github.com/qualm/qualm/bridge"
	"github.com/qualm/qualm/exporter"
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

// Write writes what the given collectors have of the projects.
func Write(out *exporter.Encoder, projects []*bridge.Project, collectors ...Collector) {
	if slices.Contains(collectors, CollectSeries) {
		writeSeries(out, projects)
	}
	if slices.Contains(collectors, CollectRules) {
		writeGroups(out, projects)
	}
	if slices.Contains(collectors, CollectHealth) {
		writeHealth(out, projects)
	}
}

func writeSeries(out *exporter.Encoder, projects []*bridge.Project) {
	rows, scopes := make([][]exporter.Series, len(projects)), make([][]exporter.Scope, len(projects))
	for i, p := range projects {
		rows[i], scopes[i] = p.SeriesStats()
	}
	exporter.SeriesTable.Write(out, rows...)
	exporter.ScopeTable.Write(out, scopes...)
}

func writeGroups(out *exporter.Encoder, projects []*bridge.Project) {
	groups, incidents := make([][]bridge.GroupStats, len(projects)), make([]incidentRow, len(projects))
	for i, p := range projects {
		groups[i], incidents[i] = p.GroupStats(), incidentRow{p.Name, p.IncidentCounts()}
	}
	groupTable.Write(out, groups...)
	incidentTable.Write(out, incidents)
}

func writeHealth(out *exporter.Encoder, projects []*bridge.Project) {
	var (
		projectRows []projectRow
		ruleRows    []ruleRow
		monitorRows []monitorRow
		sourceRows  []sourceRow
		replicaRows []replicaRow
	)
	for _, p := range projects {
		stats := p.Stats()
		projectRows = append(projectRows, projectRow{p.Name, stats})
		for _, rule := range stats.Rules {
			ruleRows = append(ruleRows, ruleRow{p.Name, rule})
		}
		for _, monitor := range stats.Monitors {
			monitorRows = append(monitorRows, monitorRow{p.Name, monitor})
		}
		for _, source := range stats.Sources {
			sourceRows = append(sourceRows, sourceRow{p.Name, source})
		}
		if stats.Replica != nil {
			replicaRows = append(replicaRows, replicaRow{p.Name, stats.Replica})
		}
	}
	ruleTable.Write(out, ruleRows)
	monitorTable.Write(out, monitorRows)
	sourceTable.Write(out, sourceRows)
	projectTable.Write(out, projectRows)
	replicaTable.Write(out, replicaRows)
}

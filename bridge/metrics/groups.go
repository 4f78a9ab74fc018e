package metrics

import (
	"strings"

	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/exporter"
)

// groupTable has the metrics of each group of each rule.
var groupTable = exporter.Table[service.GroupStats]{
	Labels: func(g *service.GroupStats, out *exporter.Encoder) {
		out.Label("project", g.Project)
		out.Label("rule", g.Rule.Name)
		for name, value := range g.Labels.All() {
			out.Label(groupLabelName(name), value)
		}
	},
	Metrics: []exporter.Metric[service.GroupStats]{
		exporter.Gauge("qualm_rule_state", "1 for the state that the group is in.",
			func(g *service.GroupStats, out *exporter.Encoder) { out.Value(1, "state", g.State.String()) }),
		exporter.Gauge("qualm_rule_streak", "Breaches among the steps that the rule counts.",
			func(g *service.GroupStats, out *exporter.Encoder) {
				if g.Rule.NoStreak == "" {
					out.Value(float64(g.Streak))
				}
			}),
		exporter.Gauge("qualm_rule_value", "The value that the latest step judged.",
			func(g *service.GroupStats, out *exporter.Encoder) { out.Number(g.Value) }),
		exporter.Gauge("qualm_rule_limit", "The limit that the latest step compared it with.",
			func(g *service.GroupStats, out *exporter.Encoder) { out.Number(g.Limit) }),
		exporter.Gauge("qualm_rule_baseline", "The level that a regression rule takes for usual.",
			func(g *service.GroupStats, out *exporter.Encoder) {
				if g.Regression != nil {
					out.Number(g.Regression.Baseline)
				}
			}),
		exporter.Gauge("qualm_rule_evidence_ratio", "The share that a regression rule has of the evidence that it takes to fire.",
			func(g *service.GroupStats, out *exporter.Encoder) {
				if g.Regression != nil {
					out.Value(g.Regression.Evidence)
				}
			}),
		exporter.Gauge("qualm_rule_incident_timestamp_seconds", "When the group's open incident began.",
			func(g *service.GroupStats, out *exporter.Encoder) {
				if in := g.Incident; in != nil {
					out.Number(exporter.Timestamp(in.OpenedAt), "severity", in.Severity, "owner", in.Owner)
				}
			}),
	},
}

const exportedPrefix = "exported_"

// groupLabelName adds "exported_" to a query's label if qualm or Prometheus uses
// that name, as Prometheus does. A name that already has the prefix gets it again,
// so that two groups never end up with the same labels.
func groupLabelName(name string) string {
	base := name
	for strings.HasPrefix(base, exportedPrefix) {
		base = base[len(exportedPrefix):]
	}
	switch base {
	case "project", "rule", "state", "severity", "owner", "job", "instance", "le", "quantile", "alertname", "alertstate":
		return exportedPrefix + name
	}
	return name
}

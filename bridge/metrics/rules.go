package metrics

import (
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/exporter"
	"github.com/qualm/qualm/rules"
)

type ruleRow struct {
	project string
	engine.RuleStatus
}

var ruleTable = exporter.Table[ruleRow]{
	Labels: func(r *ruleRow, out *exporter.Encoder) {
		out.Label("project", r.project)
		out.Label("rule", r.Name)
	},
	Metrics: []exporter.Metric[ruleRow]{
		exporter.Gauge("qualm_rule_enabled", "Whether the rule is switched on.",
			func(r *ruleRow, out *exporter.Encoder) { out.Value(exporter.Truth(r.Enabled), "kind", string(r.Kind)) }),
		exporter.Counter("qualm_rule_late_results_total", "Results that came after their last window had been judged.",
			func(r *ruleRow, out *exporter.Encoder) {
				if r.Kind == rules.KindWindow {
					out.Value(float64(r.TooLate))
				}
			}),
		exporter.Gauge("qualm_rule_query_blocked", "Whether the rule's latest query failed.",
			func(r *ruleRow, out *exporter.Encoder) {
				if r.Kind == rules.KindQuery {
					out.Value(exporter.Truth(r.Enabled && r.Problem != ""))
				}
			}),
	},
}

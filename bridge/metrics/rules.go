package metrics

import (
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/rules/query"
	"github.com/qualm/qualm/rules/when"
)

func collectRule(e emitter, r engine.RuleStatus) {
	e.with("kind", string(r.Kind)).boolean("qualm_rule_enabled",
		"Whether the rule is switched on.", r.Enabled)
	switch r.Kind {
	case when.KindWindow:
		e.counter("qualm_rule_late_results_total",
			"Results that came after their last window had been judged.", r.TooLate)
	case query.Kind:
		e.boolean("qualm_rule_query_blocked",
			"Whether the rule's latest query failed.", r.Enabled && r.Problem != "")
	}
}

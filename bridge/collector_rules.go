package bridge

import (
	"slices"
	"strings"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/exporter"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/rules"
)

type ruleRow struct {
	project string
	engine.RuleStatus
}

type groupRow struct {
	project      string
	rule         *rules.Rule
	labels       result.PackedLabels
	state        rules.State
	streak       int32
	value, limit result.Number
	incident     *openIncident
	regression   *regressionRow
}

type regressionRow struct {
	baseline result.Number
	evidence float64
}

type openIncident struct {
	severity, owner string
	opened          result.Time
}

func writeRules(out *exporter.Encoder, projects []*Project) {
	var rows []ruleRow
	for _, p := range projects {
		p.Read(func(e *engine.Engine) {
			for _, status := range e.Rules() {
				rows = append(rows, ruleRow{p.Name, status})
			}
		})
	}
	ruleTable.Write(out, rows)
}

func writeGroups(out *exporter.Encoder, projects []*Project) {
	var groups []groupRow
	for _, p := range projects {
		var refs []engine.GroupRef
		p.Read(func(e *engine.Engine) { refs = e.GroupRefs() })
		groups = slices.Grow(groups, len(refs))
		var status engine.GroupStatus
		readEach(p, refs, func(e *engine.Engine, ref engine.GroupRef) {
			if rule, shown := e.Group(ref, &status); shown {
				groups = append(groups, p.groupRow(e, rule, &status))
			}
		})
	}
	groupTable.Write(out, groups)
}

func (p *Project) groupRow(e *engine.Engine, rule *rules.Rule, g *engine.GroupStatus) groupRow {
	lead := g.Step.Leading()
	row := groupRow{project: p.Name, rule: rule, labels: g.Labels, state: g.State, streak: int32(g.Streak), value: lead.Value, limit: lead.Limit}
	if in := e.Incidents().Incidents[g.Incident]; in != nil {
		row.incident = &openIncident{in.Severity, in.Labels.Get("owner"), in.OpenedAt}
	}
	if lead.Regression != nil {
		row.regression = &regressionRow{lead.Baseline, lead.Regression.Evidence}
	}
	return row
}

var groupTable = exporter.Table[groupRow]{
	Labels: func(g *groupRow, out *exporter.Encoder) {
		out.Label("project", g.project)
		out.Label("rule", g.rule.Name)
		for name, value := range g.labels.All() {
			out.Label(groupLabelName(name), value)
		}
	},
	Metrics: []exporter.Metric[groupRow]{
		exporter.Gauge("qualm_rule_state", "1 for the state that the group is in.",
			func(g *groupRow, out *exporter.Encoder) { out.Value(1, "state", g.state.String()) }),
		exporter.Gauge("qualm_rule_streak", "Breaches among the steps that the rule counts.",
			func(g *groupRow, out *exporter.Encoder) {
				if g.rule.Kind != rules.KindDrift && g.rule.Kind != rules.KindRegression { // which have none
					out.Value(float64(g.streak))
				}
			}),
		exporter.Gauge("qualm_rule_value", "The value that the latest step judged.",
			func(g *groupRow, out *exporter.Encoder) { out.Number(g.value) }),
		exporter.Gauge("qualm_rule_limit", "The limit that the latest step compared it with.",
			func(g *groupRow, out *exporter.Encoder) { out.Number(g.limit) }),
		exporter.Gauge("qualm_rule_baseline", "The level that a regression rule takes for usual.",
			func(g *groupRow, out *exporter.Encoder) {
				if g.regression != nil {
					out.Number(g.regression.baseline)
				}
			}),
		exporter.Gauge("qualm_rule_evidence_ratio", "The share that a regression rule has of the evidence that it takes to fire.",
			func(g *groupRow, out *exporter.Encoder) {
				if g.regression != nil {
					out.Value(g.regression.evidence)
				}
			}),
		exporter.Gauge("qualm_rule_incident_timestamp_seconds", "When the group's open incident began.",
			func(g *groupRow, out *exporter.Encoder) {
				if in := g.incident; in != nil {
					out.Number(exporter.Timestamp(in.opened), "severity", in.severity, "owner", in.owner)
				}
			}),
	},
}

const exportedPrefix = "exported_"

// groupLabelName moves a query's label aside, as Prometheus does, if qualm or
// Prometheus has a meaning for its name. A name that looks moved is moved again,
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

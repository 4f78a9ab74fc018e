package main

import "github.com/grafana/grafana-foundation-sdk/go/units"

const ofRules = project + `, rule=~"$rule"`

var (
	perGroup = []string{"rule", "subject", "suite", "env", "check", "measure"}
	// A group can have any labels, so those of a replica are named instead.
	incidents = "max without (instance, pod) (" + ofRules.of("qualm_rule_incident_timestamp_seconds") + ")"
	notOK     = ofRules.and(`state!~"ok|disabled"`).of("qualm_rule_state")
)

// whileNotOK keeps a chart to the few groups that matter, of what may be thousands.
func whileNotOK(metric, suffix string) query {
	return query{by("max", ofRules.of(metric)+" and ignoring (state) "+notOK, perGroup...), legend(perGroup...) + suffix}
}

func incidentCount(matchers string) []query {
	return one(total(project.and(matchers).of("qualm_incidents")))
}

var rules = board{
	uid: "qualm-rules", title: "Rules and incidents", description: "What is firing, since when, and against what limit.", since: "24h",
	variables: []variable{{label: "rule", series: project.of("qualm_rule_enabled")}},
	panels: []panel{
		{
			look: number(redFromOne), width: 6, unit: units.Short, title: "Open",
			description: "Incidents of all rules that nobody has acknowledged.",
			queries:     incidentCount(`state="open"`),
		},
		{
			look: number(colors("green", from(1, "orange"))), width: 6, unit: units.Short, title: "Acknowledged",
			description: "Incidents of all rules that somebody is working on.",
			queries:     incidentCount(`state="acknowledged"`),
		},
		{
			look: number(neutral), width: 6, unit: units.Short, title: "Rules switched on",
			description: "Rules that are taking steps.",
			queries:     one(total(ofRules.of("qualm_rule_enabled"))),
		},
		{
			look: number(redFromOne), width: 6, unit: units.Short, title: "Blocked queries",
			description: "Query rules whose latest query failed. They can neither fire nor recover.",
			queries:     one(orZero(total(ofRules.of("qualm_rule_query_blocked")), "qualm_series")),
		},
		{
			look: rows("opened"), width: 24, unit: units.DateTimeFromNow, title: "Incidents",
			description: "Each group that has an open incident. `qualm incidents` and the web UI show the evidence.",
			queries:     one("1000 * " + incidents),
		},
		{
			look: bands(colors("red")), width: 24, unit: units.Short, title: "Firing",
			description: "When each rule was firing for each subject. The value is the number of groups.",
			queries:     totals(ofRules.and(`state="firing"`).of("qualm_rule_state"), "rule", "subject"),
		},
		{
			look: steps, width: 12, unit: units.NoUnit, title: "Value and limit",
			description: "The latest step of each group, while it is not ok.",
			queries:     []query{whileNotOK("qualm_rule_value", ""), whileNotOK("qualm_rule_limit", " limit")},
		},
		{
			look: steps, width: 12, unit: units.Short, title: "Streak",
			description: "Breaches among the steps that the rule counts, while the group is not ok.",
			queries:     []query{whileNotOK("qualm_rule_streak", "")},
		},
		{
			look: ratios, width: 8, unit: units.PercentUnit, title: "Evidence of a regression",
			description: "The ten groups of regression rules that are nearest to firing, which they do at 100%.",
			queries:     []query{{"topk(10, " + by("max", ofRules.of("qualm_rule_evidence_ratio"), perGroup...) + " > 0)", legend(perGroup...)}},
		},
		{
			look: steps, width: 8, unit: units.Short, title: "Groups by state",
			description: "A pending group has breached, but not often enough to fire.",
			queries:     totals(ofRules.of("qualm_rule_state"), "state"),
		},
		{
			look: lines, width: 8, unit: units.OpsPerMinute, title: "Results too late for their window",
			description: "No step saw these. Raise the rule's `delay` if there are many.",
			queries:     totals("60 * "+ofRules.rate("qualm_rule_late_results_total"), "rule"),
		},
	},
}

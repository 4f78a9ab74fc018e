package main

import "github.com/grafana/grafana-foundation-sdk/go/units"

const (
	inEnv   = project + `, env=~"$env"`
	overall = inEnv + `, check="overall"`
)

var envVariable = variable{label: "env", series: project.of("qualm_health")}

var fleet = board{
	uid: "qualm-fleet", title: "Fleet", description: "Every subject at a glance.", since: "24h",
	variables: []variable{envVariable},
	panels: []panel{
		{
			look: number(neutral), width: 4, unit: units.Short, title: "Subjects",
			description: "Agents, models and systems that have results.",
			queries:     one("count(" + by("max", inEnv.of("qualm_health"), "job", "project", "subject") + ")"),
		},
		{
			look: number(redFromOne), width: 4, unit: units.Short, title: "Open incidents",
			description: "Incidents of rules that are not yet resolved.",
			queries:     one(orZero(total(inEnv.of("qualm_rule_incident_timestamp_seconds")+" > bool 0"), "qualm_incidents")),
		},
		{
			look: number(neutral), width: 4, unit: units.Short, title: "Results",
			description: "Results of all checks in the time shown.",
			queries:     one("round(" + total(inEnv.increase("qualm_results_total")) + ")"),
		},
		{
			look: number(passColors), width: 4, unit: units.PercentUnit, title: "Pass rate",
			description: "The share of overall verdicts that passed in the time shown. Errors are no verdicts.",
			queries:     one(overall.passRatio(filter.increase)),
		},
		{
			look: number(colors("green", from(0.05, "orange"), from(0.25, "red"))), width: 4, unit: units.PercentUnit, title: "Error rate",
			description: "The share of results in the time shown for which the subject or its judge broke.",
			queries:     one(inEnv.errorRatio(filter.increase)),
		},
		{
			look: number(neutral), width: 4, unit: units.Dollars, title: "Spend",
			description: "Measured cost in the time shown.",
			queries:     one(total(inEnv.increase("qualm_cost_usd_total"))),
		},
		{
			look: rows(""), width: 12, unit: units.NoUnit, title: "Health",
			description: "From the overall score of the last two scored runs: drift if it fell by a tenth of the scale, healthy from 70%, else warning.",
			queries:     grouped("max", inEnv.of("qualm_health"), "project", "subject", "suite", "env", "status"),
		},
		{
			look: rows("z-score"), width: 12, unit: units.NoUnit, title: "Furthest below their baselines",
			description: "The ten scores and pass rates that lie the most deviations below their last 14 days. For a check where lower is better, that is good.",
			queries: one("bottomk(10, " +
				by("min", inEnv.and(`measure=~"score|pass_rate"`).of("qualm_drift_zscore"), "project", "subject", "suite", "env", "check", "measure") + ")"),
		},
		{
			look: ratios, width: 12, unit: units.PercentUnit, title: "Pass rate of the latest run",
			description: "Overall verdicts in each suite's latest completed run. Slices count equally.",
			queries:     grouped("avg", overall.of("qualm_run_pass_ratio"), "subject", "suite", "env"),
		},
		{
			look: ratios, width: 12, unit: units.PercentUnit, title: "Pass rate as results arrive",
			description: "Overall verdicts, with a gap wherever there were none.",
			queries:     []query{{overall.passRatio(filter.rate, "subject", "env"), legend("subject", "env")}},
		},
		{
			look: lines, width: 8, unit: units.OpsPerMinute, title: "Results by outcome",
			description: "Results a minute. History is left out.",
			queries:     totals("60 * "+inEnv.rate("qualm_results_total"), "outcome"),
		},
		{
			look: lines, width: 8, unit: units.Dollars, title: "Spend an hour",
			description: "Measured cost, at the pace of the moment.",
			queries:     totals("3600 * "+inEnv.rate("qualm_cost_usd_total"), "subject"),
		},
		{
			look: overTime(chart().AxisSoftMin(0).Max(1)), width: 8, unit: units.PercentUnit, title: "Error budget left",
			description: "Below zero the pass-rate objective is missed. It needs the mixin's recording rules.",
			queries:     grouped("min", inEnv.of("objective:qualm_error_budget_left:ratio"), "objective", "subject", "env"),
		},
	},
}

package main

import (
	"fmt"
	"slices"
	"strings"
)

// filter is the matchers that a dashboard's variables give.
type filter string

const (
	process filter = `job=~"$job"`
	project        = process + `, project=~"$project"`
)

func (f filter) and(matchers string) filter { return f + ", " + filter(matchers) }

func (f filter) of(metric string) string { return metric + "{" + string(f) + "}" }

// rate is a counter's rate at each point of a chart.
func (f filter) rate(metric string) string { return "rate(" + f.of(metric) + "[$__rate_interval])" }

// increase is a counter's growth over the whole time that is shown.
func (f filter) increase(metric string) string { return "increase(" + f.of(metric) + "[$__range])" }

func by(operator, expr string, labels ...string) string {
	if len(labels) == 0 {
		return fmt.Sprintf("%s(%s)", operator, expr)
	}
	return fmt.Sprintf("%s by (%s) (%s)", operator, strings.Join(labels, ", "), expr)
}

// perReplica adds up a project's series within each replica.
func perReplica(expr string, labels ...string) string {
	all := []string{"job", "instance"}
	if !slices.Contains(labels, "project") {
		all = append(all, "project")
	}
	return by("sum", expr, append(all, labels...)...)
}

// total adds up series. Replicas export equal values, so it takes each project from one of them.
func total(expr string, labels ...string) string {
	return by("sum", "max without (instance) ("+perReplica(expr, labels...)+")", labels...)
}

// ratio is absent where there is nothing to divide by.
func ratio(part, whole string) string { return fmt.Sprintf("%s / (%s > 0)", part, whole) }

// orZero makes no series a 0, but only while a metric of the same scrape is there: an outage must not look calm.
func orZero(expr, sameScrape string) string {
	return expr + " or 0 * count(" + project.of(sameScrape) + ")"
}

// share is the part that some outcomes have of others. over is filter.rate or filter.increase.
func (f filter) share(part, whole string, over func(filter, string) string, labels ...string) string {
	results := func(outcomes string) string { return total(over(f.and(outcomes), "qualm_results_total"), labels...) }
	return ratio(results(part), results(whole))
}

func (f filter) passRatio(over func(filter, string) string, labels ...string) string {
	return f.share(`outcome="pass"`, `outcome=~"pass|fail"`, over, labels...)
}

func (f filter) errorRatio(over func(filter, string) string, labels ...string) string {
	return f.share(`outcome="error"`, `outcome!="skip"`, over, labels...)
}

// meanScore takes deltas: scores may be negative, and rate() would take a falling sum for a reset.
// delta() knows no resets, so a series is left out while its window has one, as after a restore.
func (f filter) meanScore(labels ...string) string {
	over := func(function, metric string) string { return function + "(" + f.of(metric) + "[$__rate_interval])" }
	delta := func(metric string) string {
		return perReplica(over("delta", metric)+" unless "+over("resets", "qualm_score_count")+" > 0", labels...)
	}
	return by("avg", ratio(delta("qualm_score_sum"), delta("qualm_score_count")), labels...)
}

// legend names a series by its labels.
func legend(labels ...string) string { return "{{" + strings.Join(labels, "}} {{") + "}}" }

// grouped is a gauge reduced to some labels, by an operator that replicas do not sway.
func grouped(operator, expr string, labels ...string) []query {
	return []query{{by(operator, expr, labels...), legend(labels...)}}
}

// totals has a total for each set of the labels.
func totals(expr string, labels ...string) []query {
	return []query{{total(expr, labels...), legend(labels...)}}
}

func one(expr string) []query { return []query{{expr: expr}} }

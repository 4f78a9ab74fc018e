package rules

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Coverage says how much of the traffic an evaluation saw.
type Coverage struct {
	Overall float64 `json:"overall"` // results of the check "overall"
	Check   float64 `json:"check"`   // results of the judged check
	Judged  float64 `json:"judged"`  // those of them with a score or a verdict
}

// CoverageKey is equal for the groups that differ only in their check.
func CoverageKey(group result.Labels) string {
	others := slices.Clone(group)
	others.Set("check", "")
	return others.Key()
}

// overallCounts counts results of the check "overall" by CoverageKey, once for all of a rule's groups.
type overallCounts map[string]float64

func (counts overallCounts) add(r *Rule, id *series.Identity, results float64) {
	if r.MatchesButForCheck(id) {
		counts[CoverageKey(r.GroupOf(id))] += results
	}
}

// scopeDay is a day of one scope, as one rule groups it.
type scopeDay struct {
	instance *Instance
	scope    series.Scope
	day      series.Day
}

// OverallResultsOn counts a day's results of the check "overall" beside the group.
func (g *Group) OverallResultsOn(day series.Day) (results float64) {
	env := g.Env()
	if env.dayCoverage == nil {
		env.dayCoverage = map[scopeDay]overallCounts{}
	}
	counted := map[series.Scope]bool{}
	for _, member := range g.Members {
		if counted[member.Scope] {
			continue
		}
		counted[member.Scope] = true
		key := scopeDay{g.Instance, member.Scope, day}
		counts := env.dayCoverage[key]
		if counts == nil {
			counts = overallCounts{}
			for _, overall := range env.Catalog.OverallSeries(member.Scope) {
				counts.add(g.Rule, &overall.Identity, overall.ResultsOn(day))
			}
			env.dayCoverage[key] = counts
		}
		results += counts[CoverageKey(g.Rule.GroupOf(&member.Identity))]
	}
	return results
}

// OverallResults counts the run's results of the check "overall" beside a group.
func (run *CompletedRun) OverallResults(g *Group) float64 {
	if run.coverage == nil {
		run.coverage = map[*Instance]overallCounts{}
	}
	counts := run.coverage[g.Instance]
	if counts == nil {
		counts = overallCounts{}
		for _, part := range run.Overall {
			counts.add(g.Rule, new(series.ParseKey(part.Key)), part.Total.Counts.Results)
		}
		run.coverage[g.Instance] = counts
	}
	return counts[CoverageKey(g.Labels.Unpack())]
}

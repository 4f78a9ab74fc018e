package engine

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// coverage counts a window's results of the check "overall", for the groups that differ only in their check.
type coverage struct {
	Key    string
	Window series.Window
	shape  series.WindowShape
	watch  *watch
}

func coverageKey(group result.Labels) string {
	labels := slices.Clone(group)
	labels.Set("check", "")
	return labels.Key()
}

func (w *watch) coverageOf(group result.Labels) *coverage {
	key := coverageKey(group)
	if w.byCoverage[key] == nil {
		w.Coverage = append(w.Coverage, &coverage{Key: key})
		w.adoptCoverage(w.Coverage[len(w.Coverage)-1])
	}
	return w.byCoverage[key]
}

func (w *watch) adoptCoverage(c *coverage) {
	w.byCoverage[c.Key], c.watch = c, w
	c.shape = series.WindowShape{Ranking: series.Ranking{Measure: series.Count}, Over: w.rule.Window.Over, Grain: w.rule.Window.Grain()}
}

// overallCounts counts results of the check "overall" by coverageKey, once for all of a rule's groups.
type overallCounts map[string]float64

func (counts overallCounts) add(r *rules.Rule, id *series.Identity, results float64) {
	if r.MatchesButForCheck(id) {
		counts[coverageKey(r.GroupOf(id))] += results
	}
}

// scopeDay is a day of one scope, as one rule groups it.
type scopeDay struct {
	watch *watch
	scope series.Scope
	day   series.Day
}

// overallResultsOn counts a day's results of the check "overall" beside a group.
func (e *Engine) overallResultsOn(g *group, day series.Day) (results float64) {
	if e.covered == nil {
		e.covered = map[scopeDay]overallCounts{}
	}
	counted := map[series.Scope]bool{}
	for _, member := range g.members {
		if counted[member.Scope] {
			continue
		}
		key := scopeDay{g.watch, member.Scope, day}
		if counted[member.Scope] = true; e.covered[key] == nil {
			e.covered[key] = overallCounts{}
			for _, overall := range e.byScope[member.Scope].Health.Overall {
				e.covered[key].add(g.rule, &overall.Identity, overall.ResultsOn(day))
			}
		}
		results += e.covered[key][coverageKey(g.rule.GroupOf(&member.Identity))]
	}
	return results
}

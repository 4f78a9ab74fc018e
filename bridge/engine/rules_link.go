package engine

import (
	"slices"

	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// link joins a new series to the groups of every rule.
func (set *RuleSet) link(s *seriesState) {
	for _, r := range set.all {
		r.Link(&s.Series, &s.links)
	}
}

// linkMeasures follows a series' first sample of some measures.
func (set *RuleSet) linkMeasures(s *seriesState, fresh series.MeasureSet) {
	for _, r := range set.all {
		if r.Enabled {
			r.Evaluator.LinkMeasures(&s.Series, &s.links, fresh)
		}
	}
	s.links.Sort()
}

// relinkAll works out anew which groups watch which series, and drops the groups that are left with none.
func (set *RuleSet) relinkAll() {
	for _, s := range set.series.all {
		s.links = rules.Links{}
	}
	for _, r := range set.all {
		set.linkRule(r)
	}
}

// linkRule joins the series to a rule that none of them is linked to.
func (set *RuleSet) linkRule(r *ruleState) {
	r.Unlink()
	for _, s := range set.series.all {
		r.Link(&s.Series, &s.links)
	}
	r.Prune()
}

func (set *RuleSet) unlinkRule(r *ruleState) {
	for _, s := range set.series.all {
		s.links.Remove(&r.Instance)
	}
}

func (set *RuleSet) relinkRule(r *ruleState) {
	set.unlinkRule(r)
	set.linkRule(r)
	for _, s := range set.series.all {
		s.links.Sort()
	}
}

// Share is one group's parts of a run. They are nil if the run leaves the group out.
type Share struct {
	Group *rules.Group
	Parts series.Parts
	// incomplete says that some of the group's results in the run passed the series limit.
	incomplete bool
}

func (s Share) judge(run *rules.CompletedRun) {
	if s.incomplete {
		s.Group.JudgeIncompleteRun(run, s.Parts)
	} else {
		s.Group.Detector.JudgeRun(run, s.Parts)
	}
}

// scopeGroups remembers each scope's groups, so that many runs that complete together
// do not each go through all its series. It is valid while no link changes.
type scopeGroups map[*scopeState][]*rules.Group

// of returns the groups of the scope's series that judge runs, in the order of those series.
func (known scopeGroups) of(scope *scopeState) []*rules.Group {
	groups, found := known[scope]
	if found {
		return groups
	}
	listed := map[*rules.Group]bool{}
	for _, s := range scope.series {
		for _, g := range s.links.Groups {
			if g.Rule.RunOrder != 0 && !listed[g] {
				listed[g], groups = true, append(groups, g)
			}
		}
	}
	known[scope] = groups
	return groups
}

// divide finds each group's share of a sealed run, in the order in which they are to judge it.
func (set *RuleSet) divide(run *runs.Run, again bool, groups scopeGroups) (*rules.CompletedRun, []Share) {
	completed := &rules.CompletedRun{Run: &run.Run, Order: run.Ref.Order, FirstTime: run.FirstTime, Again: again, Reviewed: run.Reviewed}
	var shares []Share
	places := map[*rules.Group]int{}
	shareOf := func(g *rules.Group) *Share {
		if _, listed := places[g]; !listed {
			places[g], shares = len(shares), append(shares, Share{Group: g})
		}
		return &shares[places[g]]
	}
	for _, part := range run.Parts {
		part = set.series.CurrentPart(part)
		s := set.series.byKey[part.Key]
		if s == nil {
			continue
		}
		completed.Series = append(completed.Series, &s.Series)
		if s.Check == result.Overall {
			completed.Overall = append(completed.Overall, part)
		}
		for _, g := range s.links.Groups {
			if g.Rule.RunOrder != 0 {
				share := shareOf(g)
				share.Parts = append(share.Parts, part)
			}
		}
	}

	expects := make([]bool, len(set.all))
	for i, r := range set.all {
		expects[i] = r.Enabled && r.Evaluator.ExpectsRun(completed)
	}
	for _, g := range groups.of(set.series.scope(run.Scope)) {
		if expects[g.Instance.Position] {
			shareOf(g)
		}
	}
	if run.LeftOut != nil {
		set.markIncomplete(shares, run.LeftOut)
	}
	slices.SortStableFunc(shares, func(a, b Share) int { return a.Group.Rule.RunOrder - b.Group.Rule.RunOrder })
	return completed, shares
}

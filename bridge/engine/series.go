package engine

import (
	"iter"
	"slices"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// SeriesSet is a project's series, and the scopes that they belong to.
type SeriesSet struct {
	*common
	all    []*seriesState
	scopes []*scopeState

	byKey   map[string]*seriesState
	byScope map[series.Scope]*scopeState
	// judged has the checks that have had results other than people's.
	judged map[subjectCheck]bool
}

// seriesState is a series, with the rules that watch it.
type seriesState struct {
	links rules.Links
	// lastRunRows is how many results its last run had.
	lastRunRows int
	series.Series
}

type subjectCheck struct{ subject, check string }

// scopeState is what belongs to one subject, suite and env.
type scopeState struct {
	health   series.Health
	pin      *series.Run
	pinnedAt result.Time
	// lastRun is the latest completed run, and lastCases the sorted hashes of its cases.
	lastRun     string
	lastRunTime result.Time
	lastCases   []uint64
	// These are the latest incidents of a regression, and of any other rule over runs.
	regressionIncident, runIncident incident.ID

	series []*seriesState
}

func newSeriesSet(c *common) *SeriesSet {
	set := &SeriesSet{common: c}
	set.reindex()
	return set
}

func (set *SeriesSet) reindex() {
	set.byKey, set.judged = make(map[string]*seriesState, len(set.all)), map[subjectCheck]bool{}
	set.byScope = make(map[series.Scope]*scopeState, len(set.scopes))
	for _, scope := range set.scopes {
		scope.series, scope.health.Overall = nil, nil
		set.byScope[scope.health.Scope] = scope
	}
	for _, s := range set.all {
		set.index(s)
	}
}

func (set *SeriesSet) index(s *seriesState) {
	s.Position = len(set.byKey)
	set.byKey[s.Key] = s
	if set.Format >= 2 {
		s.Named = result.DirectionOfName(s.Check)
	}
	scope := set.scope(s.Scope)
	scope.series = append(scope.series, s)
	if s.Check == result.Overall {
		scope.health.Overall = append(scope.health.Overall, &s.Series)
	}
	if s.Judged {
		set.judged[subjectCheck{s.Subject, s.Check}] = true
	}
}

// scope returns a scope's state, which it makes if need be.
func (set *SeriesSet) scope(key series.Scope) *scopeState {
	scope := set.byScope[key]
	if scope == nil {
		scope = &scopeState{health: series.Health{Scope: key}}
		set.byScope[key], set.scopes = scope, append(set.scopes, scope)
	}
	return scope
}

// add makes a series that no rule is linked to yet.
func (set *SeriesSet) add(key string) *seriesState {
	s := &seriesState{}
	s.Init(key)
	set.all = append(set.all, s)
	set.index(s)
	return s
}

func (set *SeriesSet) has(key string) bool { return set.byKey[key] != nil }

func (set *SeriesSet) isFull() bool { return len(set.all) >= set.Settings.SeriesLimit() }

func (set *SeriesSet) markJudged(s *seriesState) {
	if !s.Judged {
		s.Judged, set.judged[subjectCheck{s.Subject, s.Check}] = true, true
	}
}

func (set *SeriesSet) anyMatches(rule *rules.Rule) bool { return anyMatches(set.all, rule) }

func anyMatches(all []*seriesState, rule *rules.Rule) bool {
	return slices.ContainsFunc(all, func(s *seriesState) bool { return rule.Matches(&s.Identity) })
}

// dropIdle removes the series that have had no result since a time, unless a rule still needs them. It reports whether it removed any.
func (set *SeriesSet) dropIdle(since result.Time) bool {
	count := len(set.all)
	set.all = slices.DeleteFunc(set.all, func(s *seriesState) bool {
		needed := func(g *rules.Group) bool { return g.Incident != 0 || g.Detector.Needs(&s.Series) }
		if s.Touched >= since || slices.ContainsFunc(s.links.Groups, needed) {
			return false
		}
		set.ageDays(s, set.env.Today+1)
		return true
	})
	if len(set.all) == count {
		return false
	}
	set.reindex()
	set.scopes = slices.DeleteFunc(set.scopes, func(scope *scopeState) bool {
		if len(scope.series) > 0 || scope.pin != nil {
			return false
		}
		delete(set.byScope, scope.health.Scope)
		return true
	})
	return true
}

// All yields the series in the order in which they appeared. They may be kept, to be read between later entries.
func (set *SeriesSet) All() iter.Seq[*series.Series] {
	return func(yield func(*series.Series) bool) {
		for _, s := range set.all {
			if !yield(&s.Series) {
				return
			}
		}
	}
}

// In returns a scope's series in the order in which they appeared.
func (set *SeriesSet) In(scope series.Scope) []*series.Series {
	state := set.byScope[scope]
	if state == nil {
		return nil
	}
	members := make([]*series.Series, len(state.series))
	for i, s := range state.series {
		members[i] = &s.Series
	}
	return members
}

// Healths yields the health of each scope that has series. They may be kept as those of All may.
func (set *SeriesSet) Healths() iter.Seq[*series.Health] {
	return func(yield func(*series.Health) bool) {
		for _, scope := range set.scopes {
			if len(scope.series) > 0 && !yield(&scope.health) {
				return
			}
		}
	}
}

// OverallSeries implements rules.Catalog.
func (set *SeriesSet) OverallSeries(scope series.Scope) []*series.Series {
	return set.byScope[scope].health.Overall
}

package engine

import (
	"slices"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// node is a series, with the groups that watch it.
type node struct {
	groups   []*group // but for those of drift and regression rules
	feeds    []feed   // to the groups of regression rules
	coverage []*coverage
	woke     uint64 // Engine.daysJudged when its drift groups were last woken
	rows     int32  // how many its last run had
	drifting bool   // some drift rule matches it

	Judged bool // it has had a result that was not a person's
	// Measures has a bit for each of series.DriftMeasures that it has had a sample of.
	Measures uint8
	Touched  result.Time // when a result last came
	Arrived  result.Time // likewise, history aside, on the uptime clock
	series.Series

	scope  *scope
	kin    *kinship
	drifts []*group
}

// family is the series of one subject and check.
type family struct{ subject, check string }

type kinship struct{ judged bool }

func (k *kinship) isJudged() bool { return k != nil && k.judged }

func (n *node) markJudged() {
	if !n.Judged {
		n.Judged, n.kin.judged = true, true
	}
}

// scope is what belongs to one subject, suite and env.
type scope struct {
	Health series.Health
	Pin    *series.Run
	Pinned result.Time // when
	// The latest completed run, and the hashes of its cases.
	LastRun     string
	LastRunTime result.Time
	LastCases   []uint64
	// The latest incidents of a regression rule, and of a rule over runs.
	Regressed, RunFailed incident.ID

	nodes []*node
}

func (e *Engine) indexSeries() {
	e.bySeries, e.families = make(map[string]*node, len(e.Series)), map[family]*kinship{}
	e.byScope = make(map[series.Scope]*scope, len(e.Scopes))
	for _, s := range e.Scopes {
		e.byScope[s.Health.Scope], s.nodes, s.Health.Overall = s, nil, nil
		if s.Pin != nil {
			s.Pin.Reindex()
		}
	}
	for _, n := range e.Series {
		e.indexNode(n)
	}
}

func (e *Engine) indexNode(n *node) {
	if n.Check == "" { // once, since readers look at a series' identity without the lock
		n.Init(n.Key)
	}
	e.bySeries[n.Key], n.scope = n, e.scopeOf(n.Scope)
	n.scope.nodes = append(n.scope.nodes, n)
	if n.Check == result.Overall {
		n.scope.Health.Overall = append(n.scope.Health.Overall, &n.Series)
	}
	key := family{n.Subject, n.Check}
	if n.kin = e.families[key]; n.kin == nil {
		n.kin = &kinship{}
		e.families[key] = n.kin
	}
	n.kin.judged = n.kin.judged || n.Judged
}

func (e *Engine) scopeOf(key series.Scope) *scope {
	s := e.byScope[key]
	if s == nil {
		s = &scope{Health: series.Health{Scope: key}}
		e.byScope[key], e.Scopes = s, append(e.Scopes, s)
	}
	return s
}

// nodeOf returns a result's series, which it makes if need be.
func (e *Engine) nodeOf(r *result.Result) *node {
	e.key = series.AppendKey(e.key[:0], r, e.Settings.Slices)
	n := e.bySeries[string(e.key)]
	if n == nil {
		n = &node{Series: series.Series{Key: string(e.key)}, Touched: e.Now}
		e.Series = append(e.Series, n)
		e.indexNode(n)
		for _, w := range e.Watches {
			e.link(w, n)
		}
	}
	return n
}

// dropIdleSeries removes the series that have had no result since a time, unless an incident is about them.
func (e *Engine) dropIdleSeries(since result.Time) {
	count := len(e.Series)
	e.Series = slices.DeleteFunc(e.Series, func(n *node) bool {
		open := func(g *group) bool { return g.Incident != 0 || g.timesSilenceOf(n) }
		idle := n.Touched < since && !slices.ContainsFunc(n.groups, open) && !slices.ContainsFunc(n.drifts, open) &&
			!slices.ContainsFunc(n.feeds, func(f feed) bool { return open(f.group) })
		if idle {
			e.ageDays(n, e.today+1)
		}
		return idle
	})
	if len(e.Series) == count {
		return
	}
	e.indexSeries()
	e.Scopes = slices.DeleteFunc(e.Scopes, func(s *scope) bool {
		idle := len(s.nodes) == 0 && s.Pin == nil
		if idle {
			delete(e.byScope, s.Health.Scope)
		}
		return idle
	})
	e.relink()
	e.dropEmptyGroups()
}

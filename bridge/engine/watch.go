package engine

import (
	"cmp"
	"slices"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// watch is a rule at work.
type watch struct {
	Spec rules.Spec
	// Slices are those that the rule was compiled with.
	Slices    []string
	Enabled   bool
	Own       bool        // made through the API
	Groups    []*group    `cbor:"-"`
	Evaluated result.Time // when it was last asked to judge at once

	// A window rule's. Slot is the latest that has been dealt with, and Judged the latest that was judged.
	Slot, Judged result.Time
	Coverage     []*coverage
	// FillBefore is the entry before which stored results are still missing from the windows.
	FillBefore uint64
	FilledFrom result.Time // the results before it could not be had
	TooLate    uint64

	// A query rule's.
	Answered result.Time
	Problem  string

	rule       *rules.Rule
	position   int // in Engine.Watches
	byGroup    map[result.PackedLabels]*group
	byCoverage map[string]*coverage
	sliced     result.Time // when the newest slice in its `by` was added
	expected   []*group
	overalls   int // a regression rule's groups of the check "overall"
}

// relink works out anew which groups watch which series.
func (e *Engine) relink() {
	e.indexRules()
	for _, n := range e.Series {
		n.groups, n.drifts, n.feeds, n.coverage, n.drifting, n.woke = nil, nil, nil, nil, false, 0
	}
	for _, w := range e.Watches {
		e.linkRule(w)
	}
}

func (e *Engine) indexRules() {
	e.byRule, e.reviewing = make(map[string]*watch, len(e.Watches)), false
	for i, w := range e.Watches {
		e.byRule[w.rule.Name], w.position = w, i
		e.reviewing = e.reviewing || w.Enabled && w.rule.ComparesReviews()
	}
}

// linkRule joins the series to the groups of a rule that has none of them.
func (e *Engine) linkRule(w *watch) {
	w.expected, w.overalls = nil, 0
	w.byGroup, w.byCoverage = make(map[result.PackedLabels]*group, len(w.Groups)), make(map[string]*coverage, len(w.Coverage))
	for _, g := range w.Groups {
		w.adopt(g)
	}
	for _, c := range w.Coverage {
		w.adoptCoverage(c)
	}
	if !w.Enabled {
		return
	}
	w.sliced = 0
	for _, name := range w.rule.By {
		w.sliced = max(w.sliced, e.Sliced[name])
	}
	for _, labels := range w.rule.Absent.Expect {
		g := w.group(labels)
		if g.Arrivals.Awaited == 0 && g.Arrivals.Last == 0 {
			g.Arrivals.Awaited = e.uptime()
		}
		g.standIn, w.expected = true, append(w.expected, g)
	}
	for _, n := range e.Series {
		e.link(w, n)
	}
}

// unlinkRule takes a rule's groups off every series.
func (e *Engine) unlinkRule(w *watch) {
	others := slices.DeleteFunc(slices.Clone(e.Watches), func(other *watch) bool {
		return other == w || !other.Enabled || other.rule.Kind != rules.KindDrift
	})
	own := func(g *group) bool { return g.watch == w }
	for _, n := range e.Series {
		n.groups, n.drifts = slices.DeleteFunc(n.groups, own), slices.DeleteFunc(n.drifts, own)
		n.feeds = slices.DeleteFunc(n.feeds, func(f feed) bool { return own(f.group) })
		n.coverage = slices.DeleteFunc(n.coverage, func(c *coverage) bool { return c.watch == w })
		n.drifting = n.drifting && slices.ContainsFunc(others, func(other *watch) bool { return other.rule.Matches(&n.Identity) })
		n.woke = 0
	}
}

// sortLinks puts the series' groups in the order that relink gives them: by rule,
// then by measure. That order decides which incident gets which number.
func (n *node) sortLinks() {
	byRule := func(a, b *group) int { return cmp.Compare(a.watch.position, b.watch.position) }
	measure := func(g *group) int {
		return slices.IndexFunc(series.DriftMeasures, func(m series.DriftMeasure) bool { return m.Name == g.Labels.Get("measure") })
	}
	slices.SortStableFunc(n.groups, byRule)
	slices.SortStableFunc(n.drifts, func(a, b *group) int { return cmp.Or(byRule(a, b), measure(a)-measure(b)) })
	slices.SortStableFunc(n.feeds, func(a, b feed) int { return byRule(a.group, b.group) })
}

func (w *watch) adopt(g *group) {
	w.byGroup[g.Labels] = g
	g.watch, g.rule, g.members, g.coverage = w, w.rule.For(g.Labels.Get("check")), nil, nil
	g.first, g.live, g.standIn, g.pinned = 0, false, false, nil
	if shapes := g.rule.Shapes(); len(g.Windows) != len(shapes) {
		g.Windows = make([]series.Window, len(shapes))
	}
	if g.Tracker != nil {
		g.Tracker.Unlink()
	}
	if g.kind() == rules.KindAbsent && g.Arrivals == nil {
		g.Arrivals = &rules.Arrivals{}
	}
}

// group returns the group with these labels, which it makes if need be.
func (w *watch) group(labels result.Labels) *group {
	packed := labels.Pack()
	g := w.byGroup[packed]
	if g == nil {
		g = &group{Labels: packed}
		w.Groups = append(w.Groups, g)
		w.adopt(g)
	}
	return g
}

// link joins a series to the groups of one rule.
func (e *Engine) link(w *watch, n *node) {
	if !w.Enabled || w.rule.Kind == rules.KindQuery {
		return
	}
	if w.rule.Kind == rules.KindWindow && n.Check == result.Overall && w.rule.MatchesButForCheck(&n.Identity) {
		n.coverage = append(n.coverage, w.coverageOf(w.rule.GroupOf(&n.Identity)))
	}
	if !w.rule.Matches(&n.Identity) {
		return
	}
	if w.rule.Kind == rules.KindRegression {
		w.linkTracker(n, n.Measures)
		return
	}
	if w.rule.Kind == rules.KindDrift {
		n.drifting = true
		w.linkDrift(n, n.Measures)
		return
	}
	labels := w.rule.GroupOf(&n.Identity)
	g := w.group(labels)
	g.standIn = false
	n.groups = append(n.groups, g.join(n))
	for _, expected := range w.expected {
		if expected != g && expected.standIn && labels.Contains(expected.Labels.Unpack()) {
			n.groups = append(n.groups, expected.join(n))
		}
	}
}

func (w *watch) linkDrift(n *node, measures uint8) {
	for i, m := range series.DriftMeasures {
		if measures&(1<<i) != 0 && slices.Contains(w.rule.Drift.Measures, m) {
			labels := w.rule.GroupOf(&n.Identity)
			labels.Set("measure", m.Name)
			n.drifts = append(n.drifts, w.group(labels).join(n))
		}
	}
}

// dropEmptyGroups forgets the groups that no series belongs to any more.
func (e *Engine) dropEmptyGroups() {
	for _, w := range e.Watches {
		e.dropEmptyGroupsOf(w)
	}
}

func (e *Engine) dropEmptyGroupsOf(w *watch) {
	if !w.Enabled || w.rule.Kind == rules.KindQuery {
		return
	}
	w.dropGroups(func(g *group) bool {
		empty := len(g.members) == 0 && !slices.Contains(w.expected, g)
		if empty {
			e.end(g, incident.RuleRemoved, "the rule no longer matches this group")
		} else if g.Tracker != nil {
			g.Tracker.Prune()
		}
		return empty
	})
}

func (w *watch) dropGroups(drop func(*group) bool) {
	w.Groups = slices.DeleteFunc(w.Groups, func(g *group) bool {
		dropped := drop(g)
		if dropped {
			delete(w.byGroup, g.Labels)
		}
		return dropped
	})
}

// wakeAll has every group take its next scheduled step, after a change that may concern any.
func (e *Engine) wakeAll() {
	clear(e.pinShares)
	for _, w := range e.Watches {
		for _, g := range w.Groups {
			g.Wake, g.pinned = 0, nil
		}
	}
}

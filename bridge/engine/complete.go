package engine

import (
	"cmp"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

// judgedRun is the last run that changed a group's memory, and what that was before.
type judgedRun struct {
	Order   uint64
	Name    string
	Time    result.Time
	Outcome rules.Outcome
	Before  rules.Memory
}

// completion is a run that has just completed, shared out among the groups.
type completion struct {
	*Run
	again   bool // it has completed before
	nodes   []*node
	parts   series.Parts // one for each of nodes
	overall series.Parts
	shares  map[*group]series.Parts
	covered map[*watch]overallCounts
	groups  []*group // those with a share, then those that the run leaves out
}

// complete judges runs, the oldest first.
func (e *Engine) complete(runs []*Run) {
	slices.SortStableFunc(runs, func(a, b *Run) int { return cmp.Compare(a.Time, b.Time) })
	for _, run := range runs {
		e.setOpen(run, false)
		if run.Touched = e.Now; len(run.Parts) == 0 {
			continue
		}
		run.Seal()
		c := e.shareOut(run, nil)
		if !c.again {
			e.Completions++
			run.Ref, run.FirstTime = RunRef{Order: e.Completions, Began: e.Now}, run.Time
		}
		e.markRun(c)
		for _, g := range c.groups {
			if !run.Reviewed || g.rule.ComparesReviews() {
				e.stepRun(g, c)
			}
		}
		if !run.Reviewed {
			e.trackRun(c)
		}
		if run.Live {
			e.judgeRunDays(c)
		}
		e.out.Completed = append(e.out.Completed, run.Summary())
	}
}

// shareOut finds each group's share of a run, for one rule or for all.
func (e *Engine) shareOut(run *Run, only *watch) *completion {
	c := &completion{Run: run, again: run.Ref.Order != 0, shares: map[*group]series.Parts{}, covered: map[*watch]overallCounts{}}
	share := func(g *group, parts ...*series.Part) {
		if g.kind() != rules.KindRun || only != nil && g.watch != only {
			return
		}
		if _, listed := c.shares[g]; !listed {
			c.groups = append(c.groups, g)
		}
		c.shares[g] = append(c.shares[g], parts...)
	}
	for _, part := range run.Parts {
		part = e.currentPart(part)
		n := e.bySeries[part.Key]
		if n == nil {
			continue
		}
		c.nodes, c.parts = append(c.nodes, n), append(c.parts, part)
		if n.Check == result.Overall {
			c.overall = append(c.overall, part)
		}
		for _, g := range n.groups {
			if part.Total.Counts.Results > 0 || part.Total.Counts.Pairs > 0 {
				share(g, part)
			} else if len(part.Rows) > 0 { // only skips
				share(g)
			}
		}
	}
	concerns := map[*watch]bool{}
	for _, w := range e.Watches {
		concerns[w] = w.rule.Kind == rules.KindRun && run.Live &&
			slices.ContainsFunc(c.nodes, func(n *node) bool { return w.rule.MatchesButForCheck(&n.Identity) })
	}
	for _, n := range e.scopeOf(run.Scope).nodes {
		for _, g := range n.groups {
			if known := g.Last.At != 0 || g.Run != nil; known && concerns[g.watch] {
				share(g)
			}
		}
	}
	return c
}

// markRun updates the gauges of a run's series and scope.
func (e *Engine) markRun(c *completion) {
	for _, n := range c.nodes {
		if part := c.Part(n.Key); part != nil { // it has none if the run came under a slice that is gone
			n.MarkRun(&c.Run.Run, part)
			n.rows = int32(len(part.Rows))
		}
	}
	s := e.scopeOf(c.Scope)
	s.Health.MarkRun(&c.Run.Run, c.overall)
	if c.Time < s.LastRunTime {
		return
	}
	var cases []uint64
	for _, part := range c.Parts {
		for i := range part.Rows {
			if name := part.Rows[i].Case; name != "" {
				cases = append(cases, xxh3.HashString(name))
			}
		}
	}
	slices.Sort(cases)
	cases = slices.Clone(slices.Compact(cases))
	shared := func(id uint64) bool { _, found := slices.BinarySearch(s.LastCases, id); return found }
	if s.LastRun != c.Name && len(cases) > 0 && len(s.LastCases) > 0 && !slices.ContainsFunc(cases, shared) && len(e.out.Warnings) < maxWarnings {
		e.warn("run %s of {%s} shares no case with run %s before it, so no case can be newly failing; give cases names that stay the same",
			usertext.Quote(c.Name), c.Scope.Labels(), usertext.Quote(s.LastRun))
	}
	s.LastRun, s.LastRunTime, s.LastCases = c.Name, c.Time, cases
}

const maxWarnings = 10

// isLate reports whether the group has judged something later than the run.
func (c *completion) isLate(g *group) bool {
	if c.again && g.LoneAt >= c.Ref.Order {
		return true
	}
	return g.Run != nil && g.Run.Order != c.Ref.Order && (c.FirstTime < g.Run.Time || c.again && c.Ref.Order < g.Run.Order)
}

// stepRun takes a group's step for a completed run.
func (e *Engine) stepRun(g *group, c *completion) {
	parts, step := c.shares[g], e.newStep()
	if c.isLate(g) {
		if c.Live && len(parts) > 0 {
			step.OlderRun(c.Name, g.judgedName(c))
			e.advance(g, step, retake{}, nil)
		}
		return
	}
	// A run that completes again is judged as if its first step had never been.
	second, before := retake{again: c.again}, &g.Memory
	retaking := g.Run != nil && g.Run.Order == c.Ref.Order
	if retaking {
		second.breached, before = g.Run.Outcome == rules.Breach, &g.Run.Before
	}
	var sample rules.Sample
	pin := e.pinOfRun(g, c.Scope)
	if len(parts) > 0 {
		sample = g.rule.JudgeRun(step, before, &c.Run.Run, parts, pin)
	} else {
		g.rule.JudgeMissing(step, &c.Run.Run)
	}
	if !c.Live {
		step.Outcome = rules.NoStep
	}
	if retaking && step.Outcome.Holds() && !g.Run.Outcome.Holds() {
		return
	}
	judged := &judgedRun{Order: c.Ref.Order, Name: c.Name, Time: c.Time, Outcome: step.Outcome, Before: before.Clone()}
	first := g.Memory.Streak
	g.Memory = *before
	if c.Live {
		e.advance(g, step, second, func() rules.Evidence {
			evidence := g.rule.RunEvidence(step, &g.Memory, parts, pin)
			evidence.Coverage.Overall = c.overallResults(g)
			return evidence
		})
	}
	if first.State == rules.Firing && step.State == rules.Firing { // the cooldown runs from when it began
		g.Memory.Streak.FiredAt = first.FiredAt
	}
	if adopted := g.rule.Remember(step, &g.Memory, sample); adopted || retaking || !step.Outcome.Holds() {
		g.Run, g.Newest = judged, max(g.Newest, c.Time)
	}
}

func (g *group) judgedName(c *completion) string {
	if g.Run == nil || g.Run.Order == c.Ref.Order {
		return ""
	}
	return g.Run.Name
}

// overallResults counts the run's results of the check "overall" in the group's slices.
func (c *completion) overallResults(g *group) float64 {
	counts := c.covered[g.watch]
	if counts == nil {
		counts = overallCounts{}
		for _, part := range c.overall {
			counts.add(g.rule, new(series.ParseKey(part.Key)), part.Total.Counts.Results)
		}
		c.covered[g.watch] = counts
	}
	return counts[coverageKey(g.Labels.Unpack())]
}

// judgeLatestRuns gives a rule's groups a step for the latest run of their scope, if they have had none.
func (e *Engine) judgeLatestRuns(w *watch) *Refusal {
	var keys []RunKey
	for _, s := range e.Scopes {
		if s.LastRun != "" && slices.ContainsFunc(s.nodes, func(n *node) bool { return w.rule.Matches(&n.Identity) }) {
			keys = append(keys, RunKey{s.Health.Scope, s.LastRun})
		}
	}
	if refusal := e.needRuns(keys); refusal != nil {
		return refusal
	}
	for _, key := range keys {
		if run := e.byRun[key]; run != nil && !run.Open {
			c := e.shareOut(run, w)
			for _, g := range c.groups {
				if g.Last.At < run.Ref.Began && (g.Run == nil || g.Run.Order < run.Ref.Order) {
					e.stepRun(g, c)
				}
			}
		}
	}
	return nil
}

// stepResult takes a group's step for a result that has no run.
func (e *Engine) stepResult(g *group, n *node, o *series.Observation) {
	step := e.newStep()
	if g.Newest.Sub(o.Time) > rules.MaxLateness {
		if !o.History {
			step.OlderResult(o.Time, g.Newest)
			e.advance(g, step, retake{}, nil)
		}
		return
	}
	e.sample = g.rule.JudgeResult(step, &g.Memory, o, e.pinOfRun(g, n.Scope), e.sample[:0])
	if o.History {
		step.Outcome = rules.NoStep
	} else {
		if step.Outcome == rules.Breach {
			g.rule.KeepCase(step, &g.Memory, o)
		}
		e.advance(g, step, retake{}, func() rules.Evidence { return g.rule.ResultEvidence(step, &g.Memory, o) })
	}
	if adopted := g.rule.Remember(step, &g.Memory, e.sample); adopted || !step.Outcome.Holds() {
		g.Newest, g.LoneAt = max(g.Newest, o.Time), e.Completions
	}
}

package engine

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// noteMeasures gives a series its drift and regression groups for each measure that it has its first sample of.
func (e *Engine) noteMeasures(n *node, c *series.Counts) {
	var measures uint8
	for i, samples := range [...]float64{c.Scores, c.Passed + c.Failed, c.Costs, c.Latencies} { // as in series.DriftMeasures
		if samples > 0 {
			measures |= 1 << i
		}
	}
	fresh := measures &^ n.Measures
	if n.Measures |= fresh; fresh == 0 {
		return
	}
	for _, w := range e.Watches {
		if w.Enabled && w.rule.Kind == rules.KindDrift && w.rule.Matches(&n.Identity) {
			w.linkDrift(n, fresh)
		} else if w.Enabled && w.rule.Kind == rules.KindRegression && w.rule.Matches(&n.Identity) {
			w.linkTracker(n, fresh)
		}
	}
	n.sortLinks()
	n.woke = 0
}

// wakeDrift has a series' drift groups judged again. They stay awake until some
// drift group is judged, so most results need not touch them.
func (e *Engine) wakeDrift(n *node, o *series.Observation, day series.Day) {
	n.KeepExample(o, day, e.today)
	if n.woke == e.daysJudged {
		return
	}
	n.woke = e.daysJudged
	for _, g := range n.drifts {
		g.Wake = 0
	}
}

func (e *Engine) judgeRunDays(c *completion) {
	for _, n := range c.nodes {
		e.judgeDays(n.drifts)
	}
}

// judgeDays takes a step for each of the drift groups that is awake.
func (e *Engine) judgeDays(groups []*group) {
	d := &e.days
	d.Checks, d.Calendar, d.Today = e.Settings.Checks, e.calendar, e.today
	var tomorrow result.Time
	for _, g := range groups {
		if g.Wake > e.Now {
			continue
		}
		if tomorrow == 0 {
			tomorrow = e.calendar.Start(e.today + 1)
			e.daysJudged++
		}
		name := g.Labels.Get("measure")
		d.Members = g.members
		d.Measure = series.DriftMeasures[slices.IndexFunc(series.DriftMeasures, func(m series.DriftMeasure) bool { return m.Name == name })]
		step, held := e.newStep(), g.Memory.Drift != nil
		g.rule.JudgeDay(step, &g.Memory, d)
		e.advance(g, step, retake{}, func() rules.Evidence {
			evidence := g.rule.DayEvidence(step, &g.Memory, d)
			evidence.Coverage.Overall = e.overallResultsOn(g, d.Point.Day)
			return evidence
		})
		g.Memory.HoldDays(step, d)
		if step.Outcome == rules.Breach {
			e.notePublicDrift(g, d.Point.Day, step.Leading())
		}
		// A group that is not settled wakes for the next entry, so that one run gives it one step.
		if g.Wake = e.Now + 1; g.settled() && held == (g.Memory.Drift != nil) {
			g.Wake = tomorrow
		}
	}
}

package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

func (g *group) shape(window int) *rules.Shape { return &g.rule.Shapes()[window] }

func (e *Engine) addToWindows(g *group, o *series.Observation) {
	g.first, g.live, g.Wake = min(cmp.Or(g.first, never), o.Time), g.live || !o.History, 0
	for i := range g.Windows {
		if shape := g.shape(i); (shape.Check == "" || shape.Check == o.Check) && o.Time >= g.watch.Slot.Add(-shape.Span()) {
			g.Windows[i].Add(&shape.WindowShape, o)
		}
	}
	if o.Time < g.watch.Judged && !o.History && g.rule.Window.TooLate(o.Time, g.watch.Judged) {
		g.TooLate++
		g.watch.TooLate++
	}
}

// judgeSlot judges the latest window that is due, if it ends after the given one.
// Any that downtime passed over stay unjudged.
func (e *Engine) judgeSlot(w *watch, after result.Time) {
	window := w.rule.Window
	end := window.Slot(e.Now)
	if end <= after {
		return
	}
	w.Slot, w.Judged = end, end
	from := end.Add(-window.Over)
	slot := rules.Slot{End: end, Down: e.unseen(w, from, end), DownBefore: e.unseen(w, from.Add(-window.Over), from)}
	// As downtime moves through a window, its outcome can change though its results do not.
	disturbed := e.unseen(w, from.Add(-window.Over-window.Every), e.Now) > 0
	for _, g := range w.Groups {
		if g.Wake <= end || disturbed {
			slot.First, slot.Live, slot.Pin = g.first, g.live, e.pinOfRun(g, series.Scope{})
			e.judgeWindows(g, &slot)
		}
	}
}

// unseen returns how much of [from, to) a rule's windows know nothing of.
func (e *Engine) unseen(w *watch, from, to result.Time) time.Duration {
	filled := min(max(from, w.FilledFrom), to)
	return filled.Sub(from) + e.Downtime.within(filled, to)
}

func (e *Engine) judgeWindows(g *group, slot *rules.Slot) {
	g.Wake = never
	for i := range g.Windows {
		g.Windows[i].Slide(&g.shape(i).WindowShape, slot.End)
		g.Wake = min(g.Wake, g.Windows[i].NextChange(&g.shape(i).WindowShape))
	}
	step := e.newStep()
	g.rule.JudgeWindow(step, &g.Memory, g.Windows, slot)
	e.advance(g, step, retake{}, func() rules.Evidence {
		evidence := g.rule.WindowEvidence(step, &g.Memory, &g.Windows[step.Lead], g.shape(step.Lead))
		if g.coverage == nil {
			g.coverage = g.watch.byCoverage[coverageKey(g.Labels.Unpack())]
		}
		if c := g.coverage; c != nil {
			c.Window.Slide(&c.shape, slot.End)
			evidence.Coverage.Overall = c.Window.Current.Reading.Results
		}
		return evidence
	})
	held := len(g.Memory.Previous)
	g.rule.HoldWindows(step, &g.Memory, g.Windows)
	if !g.settled() || held != len(g.Memory.Previous) || slices.ContainsFunc(step.Findings, func(f rules.Finding) bool { return f.Cause == rules.BeforeFirst }) {
		g.Wake = 0
	}
}

// settled reports whether taking the last step again would change nothing.
func (g *group) settled() bool {
	return g.Last.Outcome.Holds() || g.Last.Outcome == rules.OK && g.Memory.Streak.AtRest()
}

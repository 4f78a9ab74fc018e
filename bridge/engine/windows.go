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
			g.coverage = g.watch.byCoverage[coverageKey(g.Labels)]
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

func (e *Engine) sweepCoverage(w *watch) {
	for _, c := range w.Coverage {
		shape := w.coverageShape()
		c.Window.Slide(&shape, w.Judged)
	}
}

// FillRequest says which stored results a new or edited rule's windows lack.
type FillRequest struct {
	Rule string
	// The results that arrived from Since on, in the entries before Before.
	Since  result.Time
	Before uint64

	settings Settings
}

// FillRequests lists the rules that cannot judge until their windows are filled.
func (e *Engine) FillRequests() []FillRequest {
	var requests []FillRequest
	for _, w := range e.Watches {
		if w.FillBefore != 0 {
			spec, settings, window := w.Spec, e.Settings, w.rule.Window
			spec.Enabled, settings.Slices = nil, w.Slices
			settings.Rules = []rules.Spec{spec}
			since := e.Now.Add(-settings.retention())
			if w.rule.Kind == rules.KindWindow {
				since = window.Slot(e.Now).Add(-2 * window.Over)
			}
			requests = append(requests, FillRequest{w.rule.Name, since, w.FillBefore, settings})
		}
	}
	return requests
}

// Filler builds a rule's windows from stored results, with an engine of its own.
type Filler struct {
	request FillRequest
	engine  *Engine
}

// Filler returns the filler for a request.
func (r FillRequest) Filler() *Filler {
	f := &Filler{r, New()}
	f.engine.Apply(0, r.Since, &Entry{Settings: &r.settings})
	return f
}

// Add counts an upload that arrived at the given time, but for the results that it skipped.
func (f *Filler) Add(arrival result.Time, u *Upload, skipped []int) {
	e := f.engine
	if e.Watches[0].rule.Kind == rules.KindRegression {
		f.replay(arrival, u, skipped)
		return
	}
	e.Now, e.out = arrival, &Output{}
	e.markJudged(u)
	in := intake{upload: u}
	for _, r := range u.Stored(skipped) {
		r.Run = "" // runs play no part in a window
		e.take(r, series.ID{}, nil, &in)
	}
}

// Entry returns what the filler has gathered.
func (f *Filler) Entry() *Entry {
	w := f.engine.Watches[0]
	if w.rule.Kind == rules.KindRegression { // up to the request, so that the last runs settle
		f.moveTo(max(f.engine.Now, f.request.Since.Add(f.request.settings.retention())))
	}
	fill := &Fill{Rule: f.request.Rule, Before: f.request.Before, Coverage: w.Coverage}
	for _, g := range w.Groups {
		fill.Groups = append(fill.Groups, filledGroup{g.Labels, g.Windows, g.Tracker})
	}
	return &Entry{Fill: fill}
}

// Fill is a rule's windows as they stood before an entry.
type Fill struct {
	Rule     string
	Before   uint64
	Groups   []filledGroup
	Coverage []*coverage
	// From is set if the results before it could not be had.
	From result.Time
}

type filledGroup struct {
	Labels  result.Labels
	Windows []series.Window
	Tracker *rules.Tracker `cbor:",omitempty"`
}

func (e *Engine) fill(f *Fill) {
	w := e.byRule[f.Rule]
	if w == nil || w.FillBefore != f.Before { // the rule has changed again
		return
	}
	if w.FillBefore, w.FilledFrom = 0, f.From; w.rule.Kind == rules.KindRegression {
		e.seed(w, f.Groups)
		return
	}
	for _, filled := range f.Groups {
		if g := w.byGroup[hashLabels(filled.Labels)]; g != nil {
			for i := range g.Windows {
				g.Windows[i].Merge(&g.shape(i).WindowShape, &filled.Windows[i])
			}
			g.Wake = 0
		}
	}
	for _, filled := range f.Coverage {
		if c := w.byCoverage[filled.Key]; c != nil {
			c.Window.Merge(&c.shape, &filled.Window)
		}
	}
}

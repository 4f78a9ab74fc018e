package engine

import (
	"cmp"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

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
			settings.Rules, settings.MissingFiles = []rules.Spec{spec}, nil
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
	f.engine.Apply(0, r.Since, &Entry{Term: &Term{Format: Format}, Settings: &r.settings})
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
	Labels  result.PackedLabels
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
		if g := w.byGroup[filled.Labels]; g != nil {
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

// replay takes a stored upload as a regression rule would have, had it been there.
func (f *Filler) replay(arrival result.Time, u *Upload, skipped []int) {
	e := f.engine
	f.moveTo(arrival)
	e.Seq++
	e.markJudged(u)
	in := intake{upload: u, request: cmp.Or(u.Token, e.Seq)}
	for _, r := range u.Stored(skipped) {
		e.take(r, series.ID{}, nil, &in)
	}
	e.closeUpload(&in)
}

func (f *Filler) moveTo(now result.Time) {
	e := f.engine
	e.Now, e.today, e.out = now, e.calendar.Day(now), &Output{}
	e.tick()
}

// seed gives the groups that are new to a rule the trackers that were built from stored results.
func (e *Engine) seed(w *watch, groups []filledGroup) {
	for _, filled := range groups {
		if g := w.byGroup[filled.Labels]; g != nil && g.Unseeded && g.Incident == 0 {
			g.Tracker, g.Run, g.Wake = filled.Tracker, nil, 0
		}
	}
	for _, g := range w.Groups {
		g.Unseeded = false
	}
	e.relink()
	e.dropEmptyGroups()
}

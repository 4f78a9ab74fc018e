package when

import (
	"cmp"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/codec"
	"github.com/qualm/qualm/rules"
)

// windowSchedule is what is stored of a rule over windows.
type windowSchedule struct {
	// Passed is the end of the latest window that has been dealt with, and Judged of the latest that was judged.
	Passed   result.Time `cbor:"1,keyasint"`
	Judged   result.Time `cbor:"2,keyasint"`
	Coverage []*coverage `cbor:"3,keyasint,omitempty"`
}

// windowEvaluator judges all groups each time that a window is due.
type windowEvaluator struct {
	rules.BaseEvaluator[windowSchedule]
	coverageByKey map[string]*coverage
}

func (e *windowEvaluator) window() Window { return triggerOf(e.Instance.Rule).Window }

func detectorOf(g *rules.Group) *windowDetector { return g.Detector.(*windowDetector) }

func (e *windowEvaluator) NewDetector(g *rules.Group) rules.Detector {
	d := &windowDetector{evaluator: e}
	d.Group = g
	if before, ok := g.Detector.(*runDetector); ok {
		d.State.Newest, d.State.RunsAtLoneResult = before.State.Newest, before.State.RunsAtLoneResult
	}
	d.Unlink()
	return d
}

func (e *windowEvaluator) Load(previous *rules.Rule) (fill bool) {
	in, window := e.Instance, e.window()
	if previous == nil || triggerOf(previous).Window != window {
		// A window that was due before the rule was loaded is not judged.
		e.State.Passed = max(e.State.Judged, window.latestEnd(in.Env.Now))
	}
	if previous != nil && keepsAlike(previous, in.Rule) {
		return false
	}
	e.State.Coverage = nil
	for _, g := range in.Groups {
		d := detectorOf(g)
		d.State.Windows = nil
		if previous != nil {
			triggerOf(in.Rule.For(g.Labels.Get("check"))).scaleHeldTotals(d.State.Held, triggerOf(previous).Window.Over)
		}
	}
	return true
}

func (e *windowEvaluator) Disable() { e.State.Coverage = nil }

func (e *windowEvaluator) Unlink() {
	e.coverageByKey = make(map[string]*coverage, len(e.State.Coverage))
	for _, c := range e.State.Coverage {
		e.indexCoverage(c)
	}
}

func (e *windowEvaluator) Link(s *series.Series, links *rules.Links) {
	in := e.Instance
	if s.Check == result.Overall && in.Rule.MatchesButForCheck(&s.Identity) {
		links.AddObserver(in, e.coverageOf(in.Rule.GroupOf(&s.Identity)))
	}
	if !in.Rule.Matches(&s.Identity) {
		return
	}
	g := in.Group(in.Rule.GroupOf(&s.Identity))
	g.Watch(s, links)
	d := detectorOf(g)
	if s.First != 0 {
		d.first = min(cmp.Or(d.first, rules.Never), s.First)
	}
	d.live = d.live || s.Arrived != 0 && !in.Superseded(s)
}

func (e *windowEvaluator) Tick() {
	e.judgeDue(e.State.Passed)
	if e.Instance.Env.NewHour { // so that those of quiet groups do not grow
		for _, c := range e.State.Coverage {
			c.Window.Slide(&c.shape, e.State.Judged)
		}
	}
}

func (e *windowEvaluator) EvaluateNow() { e.judgeDue(e.State.Judged) }

// judgeDue judges the latest window that is due, if it ends after the given time.
// Any that downtime passed over stay unjudged.
func (e *windowEvaluator) judgeDue(after result.Time) {
	in, window := e.Instance, e.window()
	end := window.latestEnd(in.Env.Now)
	if end <= after || in.FillBefore != 0 || in.Rebuilding {
		return
	}
	e.State.Passed, e.State.Judged = end, end
	from := end.Add(-window.Over)
	span := windowSpan{from: from, end: end, unseen: e.unseen(from, end), unseenBefore: e.unseen(from.Add(-window.Over), from)}
	// As downtime moves through a window, its outcome can change though its results do not.
	disturbed := e.unseen(from.Add(-window.Over-window.Every), in.Env.Now) > 0
	for _, g := range in.Groups {
		if g.Due <= end || disturbed {
			detectorOf(g).judge(&span)
		}
	}
}

// unseen returns how much of [from, to) the rule's windows know nothing of.
func (e *windowEvaluator) unseen(from, to result.Time) time.Duration {
	filled := min(max(from, e.Instance.FilledFrom), to)
	return filled.Sub(from) + e.Instance.Env.Downtime.Within(filled, to)
}

// Fill adds the counts of stored results to those that have come since.
func (e *windowEvaluator) Fill(data []byte, _ bool) error {
	filled, err := codec.Decode[windowSchedule](data)
	if err != nil {
		return err
	}
	for _, from := range filled.Coverage {
		if c := e.coverageByKey[from.Key]; c != nil {
			c.Window.Merge(&c.shape, &from.Window)
		}
	}
	return nil
}

package when

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/codec"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/words"
)

// windowState is what is stored of a group.
type windowState struct {
	// Held has the windows that serve as `previous` while the group breaches.
	Held baselines `cbor:"1,keyasint,omitempty"`
	// These are runState's, kept so that old results are still late if the rule is edited back.
	Newest           result.Time `cbor:"3,keyasint,omitempty"`
	RunsAtLoneResult uint64      `cbor:"4,keyasint,omitempty"`
	// Windows has one for each condition.
	Windows []series.Window `cbor:"5,keyasint,omitempty"`
}

type windowDetector struct {
	rules.BaseDetector[windowState]
	evaluator *windowEvaluator
	shapes    []shape
	// first is the time of the group's earliest result; live says that not all were history.
	first    result.Time
	live     bool
	coverage *coverage
	pin      *pinCache
}

// windowSpan is the window that is being judged.
type windowSpan struct {
	from, end result.Time
	// unseen is the downtime within the window, and unseenBefore that within the one before.
	unseen, unseenBefore time.Duration
}

func (d *windowDetector) Unlink() {
	d.shapes = triggerOf(d.Group.Rule).shapes
	d.first, d.live, d.coverage, d.pin = 0, false, nil, nil
	if len(d.State.Windows) != len(d.shapes) {
		d.State.Windows = make([]series.Window, len(d.shapes))
	}
}

func (d *windowDetector) Observe(_ *series.Series, o *series.Observation) {
	g, schedule := d.Group, &d.evaluator.State
	g.Due = 0
	d.first, d.live = min(cmp.Or(d.first, rules.Never), o.Time), d.live || !o.History
	for i := range d.shapes {
		shape := &d.shapes[i]
		if (shape.check == "" || shape.check == o.Check) && o.Time >= schedule.Passed.Add(-shape.Span()) {
			d.State.Windows[i].Add(&shape.WindowShape, o)
		}
	}
	if o.Time < schedule.Judged && !o.History && d.evaluator.window().tooLate(o.Time, schedule.Judged) {
		g.TooLate++
		g.Instance.TooLate++
	}
}

func (d *windowDetector) judge(span *windowSpan) {
	g, windows := d.Group, d.State.Windows
	g.Due = rules.Never
	for i := range windows {
		shape := &d.shapes[i].WindowShape
		windows[i].Slide(shape, span.end)
		g.Due = min(g.Due, windows[i].NextChange(shape))
	}
	ev := g.Env().NewEvaluation()
	d.evaluate(ev, span)
	g.Apply(ev, rules.Redo{}, func() rules.Evidence {
		evidence, w, shape := g.Evidence(ev), &windows[ev.Lead], &d.shapes[ev.Lead].WindowShape
		evidence.Coverage = rules.Coverage{Overall: d.overallResults(span.end), Check: w.Current.Reading.Results, Judged: w.Current.Reading.Judged}
		evidence.Version, evidence.Worst = w.Version(shape), w.Worst(shape)
		return evidence
	})

	held := len(d.State.Held)
	d.updateHeld(ev)
	// A window that begins before the first result leaves that time behind without any bucket moving.
	startsTooEarly := slices.ContainsFunc(ev.Findings, func(f rules.Finding) bool { return f.Cause == beforeFirst })
	if !g.Settled() || held != len(d.State.Held) || startsTooEarly {
		g.Due = 0
	}
}

func (d *windowDetector) evaluate(ev *rules.Evaluation, span *windowSpan) {
	t, pin := triggerOf(d.Group.Rule), readPin(&d.pin, d.Group, series.Scope{})
	ev.From, ev.To = span.from, span.end
	for i := range d.State.Windows {
		c, w := &t.conditions[i], &d.State.Windows[i]
		now := &w.Current
		f, enough := t.addFinding(ev, c, &now.Reading, c.Measure.Value(&now.Reading, now.Latency))
		if !d.live || now.Live == 0 && w.Start < w.Ahead {
			f.Conclude(rules.InsufficientData, rules.OnlyHistory)
			continue
		}
		if !enough {
			continue
		}
		if c.Baseline == rules.Pinned {
			setBaseline(f, rules.Pinned, pin.at(i), w.Judges.During(span.from, span.end, ""))
		} else if c.Baseline == rules.PreviousRun && !d.setWindowBefore(f, c, w, span) {
			continue
		}
		t.compareWithLimit(f, c)
		if c.Measure.IsTotal() && f.Limit.Valid && rules.Below.Holds(f.Value.Value, f.Limit.Value) {
			d.distrustTotal(f, span.from, span.unseen)
		}
	}
	t.combine(ev)
}

// distrustTotal makes a total inconclusive if qualm missed over a tenth of its window, and reports whether it did.
func (d *windowDetector) distrustTotal(f *rules.Finding, from result.Time, unseen time.Duration) bool {
	switch tenth := d.evaluator.window().Over / 10; {
	case d.first.Sub(from) > tenth:
		f.Conclude(rules.InsufficientData, beforeFirst)
	case unseen > tenth:
		f.Conclude(rules.InsufficientData, downtime)
		f.Note = words.Duration(unseen)
	default:
		return false
	}
	return true
}

// setWindowBefore gives a finding the held window or the one before as its baseline. It reports whether to go on and compare.
func (d *windowDetector) setWindowBefore(f *rules.Finding, c *rules.Condition, w *series.Window, span *windowSpan) bool {
	t, judges := triggerOf(d.Group.Rule), w.Judges.During(span.from, span.end, "")
	if held := d.heldFor(c, judges); held != nil {
		return setBaseline(f, rules.PreviousWindow, &held.reference, judges)
	}
	f.Origin = rules.PreviousWindow
	before := t.windowBefore(c, w)
	if need := t.samplesNeeded(c); before.Samples < need {
		f.Conclude(rules.InsufficientData, fewInPrevious)
		f.BaselineSamples, f.Need = before.Samples, need
		return false
	}
	if c.Measure.IsTotal() && d.distrustTotal(f, span.from.Add(-t.Window.Over), span.unseenBefore) {
		return false
	}
	setBaseline(f, rules.PreviousWindow, &before, judges)
	return true
}

func (d *windowDetector) heldFor(c *rules.Condition, judges series.Names) *previous {
	if p := d.State.Held.find(c, math.Inf(1)); p != nil && p.Held && !p.Judges.Differs(judges) {
		return p
	}
	return nil
}

func (t *Trigger) windowBefore(c *rules.Condition, w *series.Window) reference {
	end := w.End.Add(-t.Window.Over)
	return reference{
		Value:   c.Measure.Value(&w.Previous.Reading, w.Previous.Latency),
		Samples: w.Previous.Reading.Samples,
		Judges:  w.Judges.During(end.Add(-t.Window.Over), end, ""),
	}
}

// updateHeld keeps or releases the windows that served as `previous`, after an evaluation.
func (d *windowDetector) updateHeld(ev *rules.Evaluation) {
	if len(d.State.Held) == 0 && ev.Outcome != rules.Breach {
		return
	}
	t := triggerOf(d.Group.Rule)
	var kept baselines
	for i := range d.State.Windows {
		c, f, w := &t.conditions[i], &ev.Findings[i], &d.State.Windows[i]
		held := d.heldFor(c, w.Judges.During(ev.From, ev.To, ""))
		switch {
		case !staysHeld(held != nil, ev):
		case held != nil:
			kept = append(kept, *held)
		case f.Origin == rules.PreviousWindow && f.Baseline.Valid:
			kept = append(kept, previous{Measure: c.Name, Check: c.Check, reference: t.windowBefore(c, w), Held: true})
		}
	}
	d.State.Held = kept
}

// scaleHeldTotals fits the totals that are held from windows of another length to the trigger's.
func (t *Trigger) scaleHeldTotals(held baselines, was time.Duration) {
	for i := range held {
		isTotal := func(c rules.Condition) bool {
			return c.Name == held[i].Measure && (c.Measure.IsTotal() || c.Measure == series.Failures)
		}
		if slices.ContainsFunc(t.conditions, isTotal) {
			held[i].Value.Value *= float64(t.Window.Over) / float64(was)
		}
	}
}

func (d *windowDetector) Accept() bool { return d.State.Held.accept() }

// Fill adds the windows of stored results to those that have come since.
func (d *windowDetector) Fill(data []byte, rebuild bool) error {
	filled, err := codec.Decode[windowState](data)
	if err != nil {
		return err
	}
	for i := range min(len(d.State.Windows), len(filled.Windows)) {
		d.State.Windows[i].Merge(&d.shapes[i].WindowShape, &filled.Windows[i])
	}
	if rebuild {
		d.State.Held = filled.Held
	}
	d.Group.Due = 0
	return nil
}

func (d *windowDetector) Refresh(ev *rules.Evaluation) {
	judged, window := d.evaluator.State.Judged, d.evaluator.window()
	if judged > ev.To && ev.Run == "" {
		ev.From, ev.To = judged.Add(-window.Over), judged
		ev.At = max(ev.At, min(d.Group.Env().Now, judged.Add(window.Delay)))
	}
}

func (d *windowDetector) WhyNotEvaluated(*rules.Env) string {
	window := d.evaluator.window()
	return fmt.Sprintf("its first window will be judged at %s", d.evaluator.State.Passed.Add(window.Every+window.Delay))
}

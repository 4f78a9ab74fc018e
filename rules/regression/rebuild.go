package regression

import (
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/shift"
)

// Fill replaces trackers that lack the stored results, unless they have already opened an incident.
func (d *detector) Fill(data []byte, rebuild bool) error {
	if !rebuild && (!d.State.Unfilled && len(d.State.Trackers) > 0 || d.Group.Incident != 0) {
		return nil
	}
	d.Group.LastRun, d.Group.Due = nil, 0
	return d.LoadState(data)
}

// reopen raises the alarm of an open incident again after a rebuild, unless the stored results have.
// They may all be from after the onset, and the next evaluation would then announce a recovery.
func (d *detector) reopen(evidence *rules.Evidence) {
	f := evidence.Evaluation.Leading()
	if len(d.State.Trackers) == 0 {
		d.State.Trackers = []*tracker{{}}
	}
	t := d.leading()
	in := d.infoFor(t)
	t.Unproven, d.State.Told = false, max(t.Latest, evidence.Evaluation.At)
	if t.alarmed() || f.Regression == nil {
		return
	}
	if len(d.Group.Members) > 0 {
		t.review(in, len(d.Group.Members))
	}
	var slice result.Label
	if len(f.Regression.Slice) > 0 {
		slice = f.Regression.Slice[0]
	}
	s := t.streamOf(slice)
	if s == nil || t.Scale.Form == unscaled || f.Measure != t.name(in) {
		t.ended = "the stored results no longer show what had regressed"
		d.passOn()
		return
	}
	r := shift.Reading{
		Mean: t.Scale.apply(f.Value.Value), N: f.Samples, Usual: t.Scale.apply(f.Baseline.Value), BaseN: f.BaselineSamples,
		Since: inDays(f.Regression.Onset), Raised: inDays(evidence.Evaluation.At), Pinned: f.Origin == rules.Pinned,
	}
	if f.Op.High() {
		r.Direction = shift.Up
	}
	t.change(s, func(now *shift.Stream) { now.Reopen(&r, f.Regression.BrokenCases > 0) })
}

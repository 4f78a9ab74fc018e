package when

import (
	"fmt"
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/words"
)

// followsCases reports whether some condition compares c's measure with another run's, so that
// it matters which cases each has. A total is about the size of a run, and so stays whole.
func (t *Trigger) followsCases(c *rules.Condition) bool {
	if c.Measure.IsTotal() || c.Measure == series.Disagreement {
		return false
	}
	return c.Measure.IsPaired() || slices.ContainsFunc(t.conditions, func(other rules.Condition) bool {
		return other.Name == c.Name && other.Baseline != rules.Fixed
	})
}

// baselineOf returns the run that a condition compares with, or nil.
func (t *Trigger) baselineOf(c *rules.Condition, previous baselines, pin *reference) (before *reference) {
	switch {
	case c.Measure.IsPaired():
		_, before = t.pairedRun(c, previous, pin)
	case c.Baseline == rules.Pinned:
		before = pin
	case c.Baseline == rules.PreviousRun:
		before = previous.referenceOf(c, t.samplesNeeded(c))
	}
	return before
}

// inCommon adds up the samples of the cases that have some in both runs.
func inCommon(now, before series.CaseReadings) (ofNow, ofBefore series.Reading, cases int) {
	for _, r := range now {
		if earlier, found := before.Find(r.Case); found && r.Samples > 0 {
			ofNow.Add(&series.Reading{Sum: r.Sum, Samples: r.Samples}, 1)
			ofBefore.Add(&series.Reading{Sum: earlier.Sum, Samples: earlier.Samples}, 1)
			cases++
		}
	}
	return ofNow, ofBefore, cases
}

// related reports whether two runs are of one set of cases, and not two samples that overlap by chance.
func related(now, before series.CaseReadings) bool {
	_, _, cases := inCommon(now, before)
	return cases > 0 && 2*cases >= min(len(now), len(before))
}

// isPartial reports whether a run is a small part of a suite whose cases are those of before.
// recurs says that the suite is known to keep its cases, so that even new ones are such a part.
func isPartial(now, before series.CaseReadings, recurs bool) bool {
	return now != nil && 5*len(now) < 4*len(before) && (recurs || related(now, before))
}

// maxPartialSpell is how long only partial runs may come before the suite is taken to have shrunk.
const maxPartialSpell = 14 * rules.Day

// outlasts reports whether the baseline stays, since the run that would replace it is partial.
func (p *previous) outlasts(now *reference) bool {
	return now.Time.Sub(p.Time) < maxPartialSpell && isPartial(now.Cases, p.Cases, p.Recurs)
}

// compareRuns is compare for a run. If the baseline has other cases, it compares those in common.
func (t *Trigger) compareRuns(f *rules.Finding, c *rules.Condition, previous baselines, pin, now *reference) {
	before := t.baselineOf(c, previous, pin)
	if before == nil || c.Measure.IsLatency() || before.Judges.Differs(now.Judges) {
		t.compare(f, c, previous, pin, now.Judges)
		return
	}
	ofNow, ofBefore, cases := inCommon(now.Cases, before.Cases)
	last := previous.find(c, t.samplesNeeded(c))
	same := ofNow.Samples == now.Samples && ofBefore.Samples == before.Samples
	if same || !related(now.Cases, before.Cases) && !isPartial(now.Cases, before.Cases, last != nil && last.Recurs) {
		t.compare(f, c, previous, pin, now.Judges)
		return
	}
	setBaseline(f, c.Baseline, before, now.Judges)
	if need := t.samplesNeeded(c); ofNow.Samples < need {
		f.Conclude(rules.InsufficientData, fewSamples)
		f.Samples, f.Need = ofNow.Samples, need
		return
	}
	f.Value, f.Baseline = c.Measure.Value(&ofNow, series.Sketch{}), c.Measure.Value(&ofBefore, series.Sketch{})
	f.BaselineSamples, f.Note = ofBefore.Samples, "on the "+words.Plural(float64(cases), "case")+" in common"
	t.compareWithLimit(f, c)
	f.Samples = ofNow.Samples // only now, since errors are weighed against all samples
}

// followBrokenCases returns the cases behind a breach. It keeps a finding from being
// ok until the cases behind the last breach have run again, and for a paired measure mended.
func (t *Trigger) followBrokenCases(f *rules.Finding, c *rules.Condition, previous baselines, pin, now *reference) series.CaseReadings {
	before := t.baselineOf(c, previous, pin)
	if before == nil || f.Cause != nil || f.Origin == rules.Fallback || c.Measure.IsLatency() {
		return nil
	}
	// worsening is how far a case has moved from the baseline, the way that breaches.
	worsening := func(r series.CaseReading) float64 {
		earlier, found := before.Cases.Find(r.Case)
		switch {
		case !found || r.Samples == 0:
			return 0
		case c.Op.High() || c.Measure.IsPaired():
			return r.Mean() - earlier.Mean()
		}
		return earlier.Mean() - r.Mean()
	}
	var leftOut series.CaseReadings
	broken, still := 0, 0
	if last := previous.find(c, t.samplesNeeded(c)); last != nil {
		for _, then := range last.Broken {
			if worsening(then) <= result.Epsilon { // a newer pin has accepted it
				continue
			}
			broken++
			if again, ran := now.Cases.Find(then.Case); !ran {
				leftOut = append(leftOut, then)
			} else if worsening(again) > worsening(then)/2 {
				still++
			}
		}
	}
	switch {
	case f.Outcome == rules.Breach && !related(now.Cases, before.Cases): // its cases may never come again
		return leftOut
	case f.Outcome == rules.Breach:
		return append(worstCases(now.Cases, worsening), leftOut...)
	case len(leftOut) > 0:
		f.Conclude(rules.InsufficientData, brokenLeftOut)
		f.Note = words.Plural(float64(len(leftOut)), "case")
	case c.Measure.IsPaired() && 2*still > broken:
		f.Conclude(rules.InsufficientData, stillBroken)
		f.Note = fmt.Sprintf("%d of the %d cases", still, broken)
	}
	return nil
}

// worstCases returns the cases that got worse, but for those that did by under half as much as the others, which is noise.
func worstCases(cases series.CaseReadings, worsening func(series.CaseReading) float64) (worse series.CaseReadings) {
	total := 0.0
	for _, r := range cases {
		if by := worsening(r); by > result.Epsilon {
			worse, total = append(worse, r), total+by
		}
	}
	least := total / float64(len(worse)) / 2
	return slices.DeleteFunc(worse, func(r series.CaseReading) bool { return worsening(r) < least })
}

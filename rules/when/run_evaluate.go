package when

import (
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/words"
)

// sampled is what a condition has read of a run or a lone result.
type sampled struct {
	reference
	// broken is the next previous.Broken, if the condition breached.
	broken series.CaseReadings
}

// evaluateRun judges a group's parts of a run, or its having none. It returns a
// sample for each condition, which may go on to be the next `previous`.
func (t *Trigger) evaluateRun(env *rules.Env, ev *rules.Evaluation, run *rules.CompletedRun, parts series.Parts, previous baselines, pin pinned) []sampled {
	run.Start(ev)
	if len(parts) == 0 {
		ev.Decide(rules.Finding{Outcome: t.onMissing, Cause: leftOut, Measure: t.conditions[0].Name})
		return nil
	}
	sample := make([]sampled, len(t.conditions))
	for i := range sample {
		c, now := &t.conditions[i], &sample[i].reference
		*now = t.runReference(env, c, parts)
		now.Run, now.Time = run.Name, run.Time
		reading := c.Measure.Read(&now.Total.Counts)
		f, enough := t.addFinding(ev, c, &reading, now.Value)
		switch {
		case !enough:
		case !c.Measure.IsPaired():
			t.compareRuns(f, c, previous, pin.at(i), now)
		case parts.Overflowed():
			f.Conclude(rules.InsufficientData, tooManyCases)
		default:
			t.compareCases(f, c, previous, pin.at(i), now)
		}
		sample[i].broken = t.followBrokenCases(f, c, previous, pin.at(i), now)
	}
	t.combine(ev)
	return sample
}

// keepSureFindings decides an evaluation again, by only the findings that more results could not change.
func (t *Trigger) keepSureFindings(ev *rules.Evaluation) {
	for i := range ev.Findings {
		if f := &ev.Findings[i]; !f.IsSure() {
			f.Conclude(rules.InsufficientData, rules.Incomplete)
		}
	}
	t.combine(ev)
}

// evaluateResult is evaluateRun for a lone result. It appends to sample only if some condition uses `previous`.
func (t *Trigger) evaluateResult(ev *rules.Evaluation, o *series.Observation, previous baselines, pin pinned, sample []sampled) []sampled {
	usesPrevious := false
	for i := range t.conditions {
		c := &t.conditions[i]
		var reading series.Reading
		if (c.Check == "" || c.Check == o.Check) && !c.Measure.IsPaired() {
			reading.Set(c.Measure, &o.Counts)
		}
		var value result.Number
		if reading.Samples > 0 && c.Measure.IsLatency() {
			value = o.Facts.Latency
		} else if reading.Samples > 0 {
			value = c.Measure.Value(&reading, series.Sketch{})
		}
		if f, enough := t.addFinding(ev, c, &reading, value); enough {
			t.compare(f, c, previous, pin.at(i), series.Names(o.Judge))
		}
		usesPrevious = usesPrevious || c.Baseline == rules.PreviousRun
	}
	t.combine(ev)
	for i := 0; usesPrevious && i < len(ev.Findings); i++ {
		f := &ev.Findings[i]
		sample = append(sample, sampled{reference: reference{Value: f.Value, Samples: f.Samples, Judges: series.Names(o.Judge), Time: o.Time}})
	}
	return sample
}

func (t *Trigger) compare(f *rules.Finding, c *rules.Condition, previous baselines, pin *reference, judges series.Names) {
	switch c.Baseline {
	case rules.Pinned:
		setBaseline(f, rules.Pinned, pin, judges)
	case rules.PreviousRun:
		setBaseline(f, rules.PreviousRun, previous.referenceOf(c, t.samplesNeeded(c)), judges)
	}
	t.compareWithLimit(f, c)
}

// pairedRun returns the run whose cases a paired measure compares with: the pinned one, else the previous.
func (t *Trigger) pairedRun(c *rules.Condition, previous baselines, pin *reference) (rules.Origin, *reference) {
	if pin != nil && pin.Samples > 0 {
		return rules.Pinned, pin
	}
	return rules.PreviousRun, previous.referenceOf(c, t.samplesNeeded(c))
}

func (t *Trigger) compareCases(f *rules.Finding, c *rules.Condition, previous baselines, pin, now *reference) {
	origin, before := t.pairedRun(c, previous, pin)
	if !setBaseline(f, origin, before, now.Judges) {
		return
	}
	cases := now.Verdicts.Compare(before.Verdicts)
	if need := t.samplesNeeded(c); float64(cases.Cases) < need {
		f.Conclude(rules.InsufficientData, fewSamples)
		f.Samples, f.Need = float64(cases.Cases), need
		return
	}
	f.Value = result.Some(float64(cases.NewlyFailing))
	if c.Measure == series.PWorse {
		f.Value = result.Some(cases.PWorse())
		f.Note = words.Plural(float64(cases.Worse), "case") + " got worse and " + words.Number(float64(cases.Better)) + " better"
	}
	t.compareWithLimit(f, c)
	f.Samples = float64(cases.Cases) // only now, since errors are weighed against all verdicts
}

// updateBaselines moves each condition's `previous` on after an evaluation, or holds it.
// It reports whether the sample became a baseline that some condition uses.
func (t *Trigger) updateBaselines(b *baselines, ev *rules.Evaluation, sample []sampled) (adopted bool) {
	for i := range *b {
		if p := &(*b)[i]; !staysHeld(true, ev) {
			p.Held, p.Latest, p.Broken = false, nil, nil
		}
	}
	for i := range sample {
		c, f, now := &t.conditions[i], &ev.Findings[i], &sample[i].reference
		old := b.find(c, t.samplesNeeded(c))
		// Neither a lone result nor older history replaces a run as the baseline.
		olderHistory := old != nil && ev.Outcome == rules.NotEvaluated && now.Time < old.Time
		if now.Samples < t.samplesNeeded(c) || old != nil && old.Run != "" && (now.Run == "" || olderHistory) {
			continue
		}
		sameJudge := old != nil && !old.Judges.Differs(now.Judges)
		var broken series.CaseReadings
		if sample[i].broken != nil && staysHeld(false, ev) {
			broken = sample[i].broken
		} else if sameJudge {
			broken = old.Broken
		}
		switch {
		case sameJudge && staysHeld(old.Held, ev) && (old.Held || f.Origin == rules.PreviousRun):
			b.set(previous{Measure: c.Name, Check: c.Check, reference: old.reference, Held: true, Latest: new(*now), Recurs: old.Recurs, Broken: broken})
		case sameJudge && (f.Cause == rules.ManyErrors || old.outlasts(now)):
			old.Broken = broken
		case f.Origin == rules.Fallback && f.Outcome == rules.Breach && staysHeld(false, ev):
			// A value below the fallback is a drop too, and so no baseline.
		default:
			recurs := old != nil && related(now.Cases, old.Cases)
			b.set(previous{Measure: c.Name, Check: c.Check, reference: *now, Recurs: recurs, Broken: broken})
			adopted = adopted || c.UsesPrevious()
		}
	}
	return adopted
}

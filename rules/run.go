package rules

import (
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Sample is what a rule over runs judges in one step: a reference for each
// condition, which may go on to be the next step's `previous`.
type Sample []Reference

// JudgeRun judges a group's share of a completed run.
func (r *Rule) JudgeRun(step *Step, m *Memory, run *series.Run, parts series.Parts, pin Pin) Sample {
	step.Run, step.From, step.To = run.Name, run.Time, run.Time
	sample := make(Sample, len(r.When.Conditions))
	for i := range sample {
		c := &r.When.Conditions[i]
		sample[i] = referenceTo(c, parts)
		sample[i].Run, sample[i].Time = run.Name, run.Time
		reading := c.Measure.Read(&sample[i].Total.Counts)
		f, enough := r.begin(step, c, &reading, sample[i].Value)
		switch {
		case !enough:
		case !c.Measure.IsPaired():
			r.compare(f, c, m, pin.at(i), sample[i].Judges)
		case parts.Overflowed():
			f.hold(InsufficientData, TooManyCases)
		default:
			r.compareCases(f, c, m, pin.at(i), &sample[i])
		}
	}
	r.combine(step)
	return sample
}

// JudgeResult judges a result that has no run. It appends to sample only if some condition needs one.
func (r *Rule) JudgeResult(step *Step, m *Memory, o *series.Observation, pin Pin, sample Sample) Sample {
	step.From, step.To = o.Time, o.Time
	remembers := false
	for i := range r.When.Conditions {
		c := &r.When.Conditions[i]
		var reading series.Reading
		var value result.Number
		if (c.Check == "" || c.Check == o.Check) && !c.Measure.IsPaired() {
			reading.Set(c.Measure, &o.Counts)
			value = o.Facts.Latency
		}
		if !c.Measure.IsLatency() && reading.Samples > 0 {
			value = c.Measure.Value(&reading, series.Sketch{})
		} else if reading.Samples == 0 {
			value = result.Number{}
		}
		if f, enough := r.begin(step, c, &reading, value); enough {
			r.compare(f, c, m, pin.at(i), series.Names(o.Judge))
		}
		remembers = remembers || c.Baseline == PreviousRun
	}
	r.combine(step)
	for i := 0; remembers && i < len(step.Findings); i++ {
		f := &step.Findings[i]
		sample = append(sample, Reference{Value: f.Value, Samples: f.Samples, Judges: series.Names(o.Judge), Time: o.Time})
	}
	return sample
}

// JudgeMissing is the step of a group that a completed run has nothing for.
func (r *Rule) JudgeMissing(step *Step, run *series.Run) {
	step.Run, step.From, step.To = run.Name, run.Time, run.Time
	step.Decide(Finding{Outcome: r.When.OnMissing, Cause: LeftOut, Measure: r.When.Conditions[0].Name})
}

func (r *Rule) compare(f *Finding, c *Condition, m *Memory, pinned *Reference, judges series.Names) {
	switch c.Baseline {
	case Pinned:
		f.against(Pinned, pinned, judges, NoPin)
	case PreviousRun:
		f.against(PreviousRun, m.previous(c, r.minSamples(c)).reference(), judges, NoPrevious)
	}
	r.conclude(f, c)
}

func (p *Previous) reference() *Reference {
	if p == nil {
		return nil
	}
	return &p.Reference
}

// casesBefore returns the run whose cases a paired measure compares with.
func (r *Rule) casesBefore(c *Condition, m *Memory, pinned *Reference) (Origin, *Reference) {
	if pinned != nil && pinned.Samples > 0 {
		return Pinned, pinned
	}
	return PreviousRun, m.previous(c, r.minSamples(c)).reference()
}

func (r *Rule) compareCases(f *Finding, c *Condition, m *Memory, pinned, now *Reference) {
	origin, before := r.casesBefore(c, m, pinned)
	if !f.against(origin, before, now.Judges, NoPrevious) {
		return
	}
	cases := now.Verdicts.Compare(before.Verdicts)
	if need := r.minSamples(c); float64(cases.Cases) < need {
		f.hold(InsufficientData, FewSamples)
		f.Samples, f.Need = float64(cases.Cases), need
		return
	}
	if f.Value = result.Some(float64(cases.NewlyFailing)); c.Measure == series.PWorse {
		f.Value = result.Some(cases.PWorse())
		f.Note = plural(float64(cases.Worse), "case") + " got worse and " + number(float64(cases.Better)) + " better"
	}
	r.conclude(f, c)
	f.Samples = float64(cases.Cases) // after conclude, which weighs errors against all verdicts
}

// Remember moves each condition's `previous` on after a step, or holds it. It
// reports whether the sample became a baseline. For history the step has no outcome.
func (r *Rule) Remember(step *Step, m *Memory, sample Sample) (adopted bool) {
	for i := range m.Previous {
		if p := &m.Previous[i]; p.Held && !holds(true, step) {
			p.Held, p.Latest = false, nil
		}
	}
	for i := range sample {
		c, f, now := &r.When.Conditions[i], &step.Findings[i], sample[i]
		old := m.previous(c, r.minSamples(c))
		// A result alone never replaces a run as the baseline.
		if now.Samples < r.minSamples(c) || old != nil && old.Run != "" && (now.Run == "" || step.Outcome == NoStep && now.Time < old.Time) {
			continue
		}
		comparable := old != nil && !old.Judges.Differs(now.Judges)
		switch {
		case comparable && holds(old.Held, step) && (old.Held || f.Origin == PreviousRun):
			m.remember(Previous{Measure: c.Name, Check: c.Check, Reference: old.Reference, Held: true, Latest: &now})
		case comparable && f.Cause == ManyErrors:
		case f.Origin == Fallback && f.Outcome == Breach && holds(false, step):
			// Below the fallback is a drop too, and no baseline.
		default:
			m.remember(Previous{Measure: c.Name, Check: c.Check, Reference: now})
			adopted = adopted || c.UsesPrevious()
		}
	}
	return adopted
}

// RunEvidence describes a run's step that breached. Call it before Remember.
func (r *Rule) RunEvidence(step *Step, m *Memory, parts series.Parts, pin Pin) Evidence {
	e := r.Evidence(step, m)
	if step.Leading().Cause == LeftOut {
		return e
	}
	c := &r.When.Conditions[step.Lead]
	parts = parts.Of(c.Check)
	total, _ := parts.Total()
	e.Coverage.Check, e.Coverage.Judged, e.Version = total.Counts.Results, total.Counts.Judged, parts.Version()
	var broke func(string, *series.Row) bool
	if _, before := r.casesBefore(c, m, pin.at(step.Lead)); c.Measure.IsPaired() && before != nil && step.Leading().Cause == Compared {
		broke = before.Verdicts.Broke
	}
	e.Worst = parts.Worst(c.Ranking(), broke)
	return e
}

// NewlyFailing lists the cases of a run that passed in the pinned run, else in
// the previous one, as far as the rule keeps those.
func (r *Rule) NewlyFailing(m *Memory, parts series.Parts, pin Pin) []series.Example {
	for i := range r.When.Conditions {
		c := &r.When.Conditions[i]
		if _, before := r.casesBefore(c, m, pin.at(i)); c.Measure.IsPaired() && before != nil {
			return parts.Of(c.Check).Broken(before.Verdicts)
		}
	}
	return nil
}

// KeepCase notes a lone result that breached, as evidence for an alert that may follow.
func (r *Rule) KeepCase(step *Step, m *Memory, o *series.Observation) {
	badness := 0.0
	if r.Kind == KindRun {
		badness, _ = r.When.Conditions[step.Lead].Ranking().Badness(&o.Facts)
	}
	m.Cases = appendLatest(m.Cases, o.Keep(badness), series.WorstCases)
}

// ResultEvidence describes a lone result's step that breached.
func (r *Rule) ResultEvidence(step *Step, m *Memory, o *series.Observation) Evidence {
	e := r.Evidence(step, m)
	e.Coverage, e.Version = Coverage{Check: o.Counts.Results, Judged: o.Counts.Judged}, o.Version
	if o.Check == result.Overall {
		e.Coverage.Overall = o.Counts.Results
	}
	for i := len(m.Cases) - 1; i >= 0; i-- {
		e.Worst.Offer(m.Cases[i].Example())
	}
	return e
}

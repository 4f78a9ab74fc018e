package when

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// minWindowSamples is the default of `min_samples` for a mean or a rate over a window.
const minWindowSamples = 30

// samplesNeeded returns how many samples a condition needs.
func (t *Trigger) samplesNeeded(c *rules.Condition) float64 {
	switch {
	case t.overWindows() && c.Measure.IsTotal(): // an empty window is a true 0
		return float64(max(t.minSamples, 0))
	case t.minSamples >= 0 || !t.overWindows() || c.Measure == series.Failures:
		return float64(max(t.minSamples, 1))
	}
	return minWindowSamples
}

// addFinding adds a condition's finding to the evaluation, and reports whether it has enough samples to be compared.
func (t *Trigger) addFinding(ev *rules.Evaluation, c *rules.Condition, reading *series.Reading, value result.Number) (*rules.Finding, bool) {
	ev.Findings = append(ev.Findings, rules.Finding{})
	f := &ev.Findings[len(ev.Findings)-1]
	f.Measure, f.Unit, f.Op = c.Name, rules.UnitOf(c.Measure), c.Op
	f.Value, f.Samples, f.Errors = value, reading.Samples, reading.Errors
	if c.Baseline == rules.Fixed {
		f.Limit = result.Some(c.Offset)
	}
	onlyErrors := c.Measure.IsQuality() && reading.Samples == 0 && reading.Errors > 0
	switch need := t.samplesNeeded(c); {
	case onlyErrors && t.errorsBreach:
		f.Conclude(rules.Breach, rules.OnlyErrors)
	case onlyErrors:
		f.Conclude(rules.Errored, rules.OnlyErrors)
	case reading.Samples < need:
		f.Conclude(rules.InsufficientData, fewSamples)
		f.Need = need
	}
	return f, f.Outcome == rules.NotEvaluated
}

// setBaseline gives a finding its baseline and reports true, or says in the finding why there is none.
func setBaseline(f *rules.Finding, origin rules.Origin, ref *reference, judges series.Names) bool {
	f.Origin = origin
	switch {
	case ref == nil && origin == rules.Pinned:
		f.Conclude(rules.BaselineUnavailable, rules.NoPin)
	case ref == nil:
		f.Conclude(rules.BaselineUnavailable, noPrevious)
	case ref.Samples == 0 && origin == rules.Pinned:
		f.Conclude(rules.BaselineUnavailable, rules.NotInPin)
		f.Source = ref.Run
	case ref.Judges.Differs(judges):
		f.Conclude(rules.BaselineUnavailable, rules.OtherJudge)
		f.Source, f.Note = ref.Run, rules.JudgesNote(ref.Judges, judges)
	default:
		f.Baseline, f.BaselineSamples, f.Source = ref.Value, ref.Samples, ref.Run
		return true
	}
	return false
}

// compareWithLimit decides a finding, once its baseline has been looked for.
func (t *Trigger) compareWithLimit(f *rules.Finding, c *rules.Condition) {
	if f.Outcome == rules.BaselineUnavailable {
		if !t.fallback.Valid || c.Baseline == rules.Fixed {
			return
		}
		f.Origin, f.Baseline = rules.Fallback, t.fallback
		f.Cause, f.Source, f.Note = nil, "", ""
	}
	if c.Baseline != rules.Fixed {
		f.Limit = result.Some(float64(f.Baseline.Value*c.Factor) + c.Offset)
	}
	f.Compare()
	// A few passes among many errors are no sign of health.
	if f.Outcome == rules.OK && c.Measure.IsQuality() && f.Errors > f.Samples {
		f.Conclude(rules.InsufficientData, rules.ManyErrors)
	}
}

// combine decides an evaluation from its findings.
func (t *Trigger) combine(ev *rules.Evaluation) {
	if len(ev.Findings) == 1 {
		ev.Outcome = ev.Findings[0].Outcome
		return
	}
	breached, undecided := 0, 0
	for i := range ev.Findings {
		if outcome := ev.Findings[i].Outcome; outcome == rules.Breach {
			breached++
		} else if outcome.Inconclusive() {
			undecided++
		}
	}
	switch {
	case breached >= t.require:
		ev.Outcome = rules.Breach
	case breached+undecided < t.require:
		ev.Outcome = rules.OK
	default:
		ev.Outcome = rules.InsufficientData
	}
	ev.Lead = slices.IndexFunc(ev.Findings, func(f rules.Finding) bool {
		return f.Outcome == ev.Outcome || f.Outcome.Inconclusive() && ev.Outcome.Inconclusive()
	})
}

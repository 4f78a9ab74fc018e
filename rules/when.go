package rules

import (
	"math"
	"slices"
	"strconv"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
)

// When is the part of a rule that compares measures with limits, over runs or windows.
type When struct {
	Conditions []Condition
	Require    int
	Fallback   result.Number
	// MinSamples is -1 where the rule leaves it to the measure.
	MinSamples   int
	OnMissing    Outcome
	ErrorsBreach bool
	UsesPin      bool
}

const (
	maxConditions    = 32
	minWindowSamples = 30
)

func (r *Rule) compileWhen(s *settings) {
	spec, w := &r.Spec, &r.When
	if len(spec.When) == 0 || len(spec.When) > maxConditions {
		s.fail("when", "needs from 1 to %d conditions, such as `score < 0.8`", maxConditions)
	}
	for _, text := range spec.When {
		c, err := parseCondition(text, series.MeasureNames)
		switch {
		case err != nil:
			s.fail("when", "%s %v", usertext.Quote(text), err)
		case c.Measure.IsPaired() && r.Kind == KindWindow:
			s.fail("when", "%s compares the cases of two runs, so it needs `over: run`", c.Measure)
		case c.Measure.IsPaired() && c.Baseline != Fixed:
			s.fail("when", "%s already compares with the pinned or previous run; give it a plain number as its limit", c.Measure)
		}
		w.Conditions, w.UsesPin = append(w.Conditions, c), w.UsesPin || c.UsesPin()
	}
	switch spec.Require {
	case "", "any":
		w.Require = 1
	case "all":
		w.Require = len(w.Conditions)
	default:
		if w.Require, _ = strconv.Atoi(string(spec.Require)); w.Require < 1 || w.Require > len(w.Conditions) {
			s.fail("require", "must be any, all, or a number up to that of the conditions, %d", len(w.Conditions))
		}
	}
	if spec.Fallback != "" {
		q, ok := parseQuantity(string(spec.Fallback))
		if w.Fallback = result.Some(q.value); !ok {
			s.fail("fallback", "%s is not a number; write it like 0.8, 80%% or 5s", usertext.Quote(string(spec.Fallback)))
		}
	}
	w.MinSamples = s.count("min_samples", spec.MinSamples, -1, 0, math.MaxInt32)
	w.ErrorsBreach = s.choice("on_error", spec.OnError, "hold", "breach") == "breach"
	w.OnMissing = map[string]Outcome{"hold": Missing, "ok": OK, "breach": Breach}[s.choice("on_missing", spec.OnMissing, "hold", "ok", "breach")]
	if r.Kind == KindWindow {
		r.compileWindow(s)
	}
}

// ComparesReviews reports whether the rule, or an override, measures disagreement.
func (r *Rule) ComparesReviews() bool {
	compares := slices.ContainsFunc(r.When.Conditions, func(c Condition) bool { return c.Measure == series.Disagreement })
	for _, o := range r.overrides {
		compares = compares || o.ComparesReviews()
	}
	return compares
}

// minSamples returns how many samples a condition needs.
func (r *Rule) minSamples(c *Condition) float64 {
	emptyIsZero := r.Kind == KindWindow && c.Measure.IsTotal()
	switch set := r.When.MinSamples; {
	case emptyIsZero:
		return float64(max(set, 0))
	case set >= 0 || r.Kind == KindRun || c.Measure == series.Failures:
		return float64(max(set, 1))
	}
	return minWindowSamples
}

// begin adds a condition's finding to the step, and reports whether it has the
// samples to go on and compare.
func (r *Rule) begin(step *Step, c *Condition, reading *series.Reading, value result.Number) (*Finding, bool) {
	step.Findings = append(step.Findings, Finding{})
	f := &step.Findings[len(step.Findings)-1]
	f.Measure, f.Unit, f.Op, f.Value, f.Samples, f.Errors = c.Name, UnitOf(c.Measure), c.Op, value, reading.Samples, reading.Errors
	if c.Baseline == Fixed {
		f.Limit = result.Some(c.Offset)
	}
	switch need := r.minSamples(c); {
	case c.Measure.IsQuality() && reading.Samples == 0 && reading.Errors > 0:
		if f.hold(Errored, OnlyErrors); r.When.ErrorsBreach {
			f.Outcome = Breach
		}
	case reading.Samples < need:
		f.hold(InsufficientData, FewSamples)
		f.Need = need
	}
	return f, f.Outcome == NoStep
}

// against sets the finding's baseline, or holds it with the cause for there being none.
func (f *Finding) against(origin Origin, ref *Reference, judges series.Names, lacking Cause) bool {
	f.Origin = origin
	switch {
	case ref == nil:
		f.hold(BaselineUnavailable, lacking)
	case ref.Samples == 0 && origin == Pinned:
		f.hold(BaselineUnavailable, NotInPin)
		f.Source = ref.Run
	case ref.Judges.Differs(judges):
		f.hold(BaselineUnavailable, OtherJudge)
		f.Source, f.Note = ref.Run, usertext.Quote(ref.Judges.String())+", not "+usertext.Quote(judges.String())
	default:
		f.Baseline, f.BaselineSamples, f.Source = ref.Value, ref.Samples, ref.Run
		return true
	}
	return false
}

// conclude compares the finding with its limit, once its baseline has been looked for.
func (r *Rule) conclude(f *Finding, c *Condition) {
	if f.Outcome == BaselineUnavailable {
		if !r.When.Fallback.Valid || c.Baseline == Fixed {
			return
		}
		f.Cause, f.Origin, f.Baseline, f.Source, f.Note = Compared, Fallback, r.When.Fallback, "", ""
	}
	if c.Baseline != Fixed {
		f.Limit = result.Some(float64(f.Baseline.Value*c.Factor) + c.Offset)
	}
	// A few passes among many errors are no sign of health.
	if f.compare(); f.Outcome == OK && c.Measure.IsQuality() && f.Errors > f.Samples {
		f.hold(InsufficientData, ManyErrors)
	}
}

// combine decides the step from its findings.
func (r *Rule) combine(step *Step) {
	if len(step.Findings) == 1 {
		step.Outcome = step.Findings[0].Outcome
		return
	}
	breached, undecided := 0, 0
	for i := range step.Findings {
		if outcome := step.Findings[i].Outcome; outcome == Breach {
			breached++
		} else if outcome.Holds() {
			undecided++
		}
	}
	switch {
	case breached >= r.When.Require:
		step.Outcome = Breach
	case breached+undecided < r.When.Require:
		step.Outcome = OK
	default:
		step.Outcome = InsufficientData
	}
	step.Lead = slices.IndexFunc(step.Findings, func(f Finding) bool {
		return f.Outcome == step.Outcome || f.Outcome.Holds() && step.Outcome.Holds()
	})
}

// Pin is the pinned run as one group sees it: a reference for each condition.
// It is nil where nothing is pinned.
type Pin []Reference

// PinOf reads the group's share of a pinned run.
func (r *Rule) PinOf(run string, parts series.Parts) Pin {
	pin := make(Pin, len(r.When.Conditions))
	for i := range pin {
		pin[i] = referenceTo(&r.When.Conditions[i], parts)
		pin[i].Run = run
	}
	return pin
}

func (p Pin) at(condition int) *Reference {
	if p == nil {
		return nil
	}
	return &p[condition]
}

func referenceTo(c *Condition, parts series.Parts) Reference {
	parts = parts.Of(c.Check)
	shared, judges := parts.Total()
	total := *shared // a run that is reopened changes its own
	ref := Reference{Value: total.Value(c.Measure), Samples: c.Measure.Read(&total.Counts).Samples, Judges: judges, Total: &total}
	if c.Measure.IsPaired() {
		ref.Verdicts = parts.Verdicts()
		ref.Samples = float64(len(ref.Verdicts))
	}
	return ref
}

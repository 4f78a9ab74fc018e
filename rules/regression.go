package rules

import (
	"fmt"
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
)

// RegressionSpec is the `regression` block of a rule.
type RegressionSpec struct {
	Measure            Text `yaml:"measure,omitempty" json:"measure,omitempty"`
	FalseAlarmsPerYear Text `yaml:"false_alarms_per_year,omitempty" json:"false_alarms_per_year,omitempty"`
	MinChange          Text `yaml:"min_change,omitempty" json:"min_change,omitempty"`
	Baseline           Text `yaml:"baseline,omitempty" json:"baseline,omitempty"`
}

// Regression gathers evidence that a measure has left its usual level.
type Regression struct {
	Measure series.DriftMeasure
	// Budget is the false alarms a year of all the rule's groups together.
	Budget    float64
	MinChange float64
	Pinned    bool
}

func (r *Rule) compileRegression(s *settings) {
	spec, g := r.Spec.Regression, &r.Regression
	name := s.choice("regression.measure", spec.Measure, "pass_rate", "score", "cost", "latency")
	g.Measure = series.DriftMeasures[max(0, slices.IndexFunc(series.DriftMeasures, func(m series.DriftMeasure) bool { return m.Name == name }))]
	g.Pinned = s.choice("regression.baseline", spec.Baseline, "learned", "pinned") == "pinned"
	if g.Budget = s.positive("regression.false_alarms_per_year", spec.FalseAlarmsPerYear, 1); g.Budget < 0.001 || g.Budget > 10_000 {
		s.fail("regression.false_alarms_per_year", "%s is out of range; write from 0.001 to 10000", spec.FalseAlarmsPerYear)
	}
	if g.MinChange = s.positive("regression.min_change", spec.MinChange, 0.05); g.MinChange < 0.001 || g.MinChange > 0.5 {
		s.fail("regression.min_change", "%s is out of range; write from 0.001 to 0.5, such as 0.05 for 5 points", spec.MinChange)
	}
}

func (g *Regression) trigger() string {
	baseline := "its learned baseline"
	if g.Pinned {
		baseline = "the pinned run"
	}
	return fmt.Sprintf("%s has become worse than %s, as a whole or in a slice, at a cost of %s a year in all",
		g.Measure.Name, baseline, plural(g.Budget, "false alarm"))
}

// Change is what a regression finding knows beside its value and baseline.
type Change struct {
	_ struct{} `cbor:",toarray"`
	// Evidence is the share of what it takes to fire, from 0 to 1.
	Evidence float64 `json:"evidence"`
	// Onset is when the regression began, and Size the value less the baseline. Only a breach has them.
	Onset result.Time   `json:"onset,omitzero"`
	Size  result.Number `json:"size,omitzero"`
	// Slice explains the regression, and the finding's numbers are its own. Short of a breach, it has the most evidence.
	Slice result.Labels `json:"slice,omitempty"`
	// AcrossTheBoard says that there are slices, and none stands out.
	AcrossTheBoard bool `json:"across_the_board,omitzero"`
	// BrokenCases counts the steady cases that have begun to fail, where that is more than chance.
	BrokenCases int `json:"broken_cases,omitzero"`
}

func (c *Change) place() string {
	if len(c.Slice) == 0 {
		return ""
	}
	return " for " + c.Slice[0].Name + " " + usertext.Quote(c.Slice[0].Value)
}

func (f *Finding) changeHeadline(verb string) string {
	value, baseline := f.Unit.formatPair(f.Value, f.Baseline)
	if f.Outcome != Breach {
		return fmt.Sprintf("%s %s %s lately, against a baseline of %s", f.Measure, verb, value, baseline)
	}
	how := "down from"
	if f.Value.Value >= f.Baseline.Value {
		how = "against"
		if f.Op.High() {
			how = "up from"
		}
	}
	headline := fmt.Sprintf("%s %s %s%s, %s %s", f.Measure, verb, value, f.Regression.place(), how, baseline)
	if broken := f.Regression.BrokenCases; broken > 0 {
		return plural(float64(broken), "steady case") + " broke and " + headline
	}
	return headline
}

func (f *Finding) changeSentence() string {
	c := f.Regression
	baseline := "the baseline has " + number(f.BaselineSamples)
	if f.Origin == Pinned {
		baseline = f.source() + " has " + number(f.BaselineSamples)
	}
	details := "(" + plural(f.Samples, "sample") + "; " + baseline
	if f.Note != "" {
		details += "; " + f.Note
	}
	switch details += ")"; {
	case f.Outcome != Breach:
		return fmt.Sprintf("%s %s, and the evidence of a regression%s is %.0f%% of what it takes to fire", f.Headline(), details, c.place(), min(99, 100*c.Evidence))
	case c.AcrossTheBoard:
		return fmt.Sprintf("%s across the board, since %s %s", f.Headline(), c.Onset, details)
	}
	return fmt.Sprintf("%s, since %s %s", f.Headline(), c.Onset, details)
}

func (f *Finding) learningSentence() string {
	what := "it is still learning the usual " + f.Measure
	if f.Note != "" {
		what += " by the judge " + usertext.Quote(f.Note)
	}
	need := "those of a whole day, or of 100 runs or minutes"
	if f.BaselineSamples < f.Need {
		need = number(f.Need)
	}
	return fmt.Sprintf("%s: it has %s and needs %s", what, plural(f.BaselineSamples, "sample"), need)
}

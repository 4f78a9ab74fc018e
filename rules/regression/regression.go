// Package regression is the kind of rule that learns a measure's usual level,
// and fires once the evidence of a change for the worse adds up. The statistics are in rules/shift.
//
// Each group has a tracker. The tracker has one stream for the whole group and one for each value
// of a label that recurs, and adds results to them in batches. A batch is a run, or one minute of
// lone results. Values are first mapped to 0..1 by a scale.
package regression

import (
	"fmt"
	"slices"
	"time"

	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/regression/format1"
	"github.com/qualm/qualm/rules/words"
)

// Kind is the kind's name.
const Kind rules.Kind = "regression"

// Spec is the `regression` block of a rule.
type Spec struct {
	Measure            rules.Text `yaml:"measure,omitempty" json:"measure,omitempty"`
	FalseAlarmsPerYear rules.Text `yaml:"false_alarms_per_year,omitempty" json:"false_alarms_per_year,omitempty"`
	MinChange          rules.Text `yaml:"min_change,omitempty" json:"min_change,omitempty"`
	Baseline           rules.Text `yaml:"baseline,omitempty" json:"baseline,omitempty"`
	Collapse           rules.Text `yaml:"collapse,omitempty" json:"collapse,omitempty"`
	Notes              bool       `yaml:"notes,omitempty" json:"notes,omitempty"`
	Extremes           bool       `yaml:"extremes,omitempty" json:"extremes,omitempty"`
}

// Traits implements rules.Spec.
func (*Spec) Traits() rules.Traits {
	return rules.Traits{
		Kind: Kind, Key: "regression", StateVersion: 2, Causes: []*rules.Cause{learning},
		NoStreak: "weighs its own evidence", RunOrder: 2, ResultOrder: 2, JudgesRuns: true,
	}
}

type trigger struct {
	rules.BaseTrigger
	measure *measure
	// budget is the false alarms a year of all the rule's groups together.
	budget                    float64
	minChange                 float64
	baseline                  string
	collapseIsCritical, notes bool
	// extremes is how extreme scores are watched, if they are.
	extremes *trigger
	format1  format1.Settings
}

// The baselines.
const learned, pinned, auto = "learned", "pinned", "auto"

func triggerOf(r *rules.Rule) *trigger { return r.Trigger.(*trigger) }

// Compile implements rules.Spec.
func (s *Spec) Compile(c *rules.Compiler, r *rules.Rule) rules.Trigger {
	t := &trigger{notes: s.Notes}
	names := MeasureNames()
	t.measure = measures[max(0, slices.Index(names, c.Choice("regression.measure", s.Measure, names...)))]
	t.baseline = c.Choice("regression.baseline", s.Baseline, learned, pinned, auto)
	t.collapseIsCritical = s.Collapse != "" && c.Choice("regression.collapse", s.Collapse, "critical") != ""
	t.budget = c.Positive("regression.false_alarms_per_year", s.FalseAlarmsPerYear, 1)
	if t.budget < 0.001 || t.budget > 10_000 {
		c.Failf("regression.false_alarms_per_year", "%s is out of range; write from 0.001 to 10000", s.FalseAlarmsPerYear)
	}
	t.minChange = c.Positive("regression.min_change", s.MinChange, t.measure.minChange)
	if t.minChange < 0.001 || t.minChange > 0.5 {
		c.Failf("regression.min_change", "%s is out of range; write from 0.001 to 0.5, such as 0.05 for 5 points", s.MinChange)
	}
	if s.Extremes {
		t.extremes = &trigger{measure: extremes, budget: t.budget / 10, minChange: extremes.minChange, baseline: learned}
		if t.measure != score {
			c.Failf("regression.extremes", "is only for `measure: score`; remove it")
		}
	}
	t.format1 = format1.Settings{
		Measure: series.DriftMeasure{Name: t.measure.name, Measure: t.measure.base},
		Budget:  t.budget, MinChange: t.minChange, Pinned: t.baseline == pinned, Learning: learning,
	}
	r.Needs = rules.Needs{Pin: t.baseline != learned, RequiresPin: t.baseline == pinned, Baseline: "The usual level, learned from earlier results."}
	return t
}

// InFormat1 implements format1.Trigger.
func (t *trigger) InFormat1() *format1.Settings { return &t.format1 }

func (t *trigger) Describe(*rules.Rule) string {
	baseline := "its learned baseline"
	if t.baseline == pinned {
		baseline = "the pinned run"
	}
	change, collapse := t.measure.name+" has become worse than", ""
	if t.measure == grades {
		change = "the share of a grade with no verdict or score has risen above"
	}
	if t.collapseIsCritical {
		collapse = " (a collapse is critical)"
	}
	return fmt.Sprintf("%s %s%s, as a whole or for one value of a label, at a cost of %s a year in all",
		change, baseline, collapse, words.Plural(t.budget, "false alarm"))
}

func (t *trigger) SameGroups(other rules.Trigger) bool { return t.measure == other.(*trigger).measure }

// RepeatInterval lets each run repeat, and live results once a day.
func (*trigger) RepeatInterval(ev *rules.Evaluation) time.Duration {
	if ev.Run != "" {
		return 0
	}
	return rules.Day
}

var learning = &rules.Cause{Code: 26, Explain: func(f *rules.Finding) string {
	what := "it is still learning the usual " + f.Measure
	if f.Note != "" {
		what += " by the judge " + usertext.Quote(f.Note)
	}
	need := "those of a whole day, or of 100 runs or minutes"
	if f.BaselineSamples < f.Need {
		need = words.Number(f.Need)
	}
	return fmt.Sprintf("%s: it has %s and needs %s", what, words.Plural(f.BaselineSamples, "sample"), need)
}}

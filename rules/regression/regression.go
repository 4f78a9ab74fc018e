// Package regression is the kind of rule that learns a measure's usual level,
// and fires once the evidence of a change for the worse adds up. The statistics are in rules/shift.
//
// Each group has a tracker. The tracker has one stream for the whole group and one for each
// slice value, and adds results to them in batches. A batch is a run, or one minute of lone
// results, which each series gathers in its feed. Values are first mapped to 0..1 by a scale.
package regression

import (
	"fmt"
	"time"

	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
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
}

// Traits implements rules.Spec.
func (*Spec) Traits() rules.Traits {
	return rules.Traits{
		Kind: Kind, Key: "regression", StateVersion: 1, Causes: []*rules.Cause{learning},
		NoStreak: "weighs its own evidence", RunOrder: 2, ResultOrder: 2, JudgesRuns: true,
	}
}

type trigger struct {
	rules.BaseTrigger
	measure series.DriftMeasure
	// budget is the false alarms a year of all the rule's groups together.
	budget    float64
	minChange float64
	pinned    bool
}

func triggerOf(r *rules.Rule) *trigger { return r.Trigger.(*trigger) }

// Compile implements rules.Spec.
func (s *Spec) Compile(c *rules.Compiler, r *rules.Rule) rules.Trigger {
	t := &trigger{}
	name := c.Choice("regression.measure", s.Measure, "pass_rate", "score", "cost", "latency")
	for _, m := range series.DriftMeasures {
		if m.Name == name {
			t.measure = m
		}
	}
	t.pinned = c.Choice("regression.baseline", s.Baseline, "learned", "pinned") == "pinned"
	t.budget = c.Positive("regression.false_alarms_per_year", s.FalseAlarmsPerYear, 1)
	if t.budget < 0.001 || t.budget > 10_000 {
		c.Failf("regression.false_alarms_per_year", "%s is out of range; write from 0.001 to 10000", s.FalseAlarmsPerYear)
	}
	t.minChange = c.Positive("regression.min_change", s.MinChange, 0.05)
	if t.minChange < 0.001 || t.minChange > 0.5 {
		c.Failf("regression.min_change", "%s is out of range; write from 0.001 to 0.5, such as 0.05 for 5 points", s.MinChange)
	}
	r.Needs = rules.Needs{Pin: t.pinned, RequiresPin: t.pinned, Baseline: "The usual level, learned from earlier results."}
	return t
}

func (t *trigger) Describe(*rules.Rule) string {
	baseline := "its learned baseline"
	if t.pinned {
		baseline = "the pinned run"
	}
	return fmt.Sprintf("%s has become worse than %s, as a whole or in a slice, at a cost of %s a year in all",
		t.measure.Name, baseline, words.Plural(t.budget, "false alarm"))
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

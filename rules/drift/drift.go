// Package drift is the kind of rule that compares each day with the days before it.
// Each measure is a group of its own.
package drift

import (
	"fmt"
	"slices"
	"time"

	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/words"
)

// Kind is the kind's name.
const Kind rules.Kind = "drift"

// MaxDays is the longest baseline.
const MaxDays = 90

// Spec is the `drift` block of a rule.
type Spec struct {
	Measures  []string   `yaml:"measures,flow,omitempty" json:"measures,omitempty"`
	Days      rules.Text `yaml:"days,omitempty" json:"days,omitempty"`
	MinDays   rules.Text `yaml:"min_days,omitempty" json:"min_days,omitempty"`
	Z         rules.Text `yaml:"z,omitempty" json:"z,omitempty"`
	MinChange MinChange  `yaml:"min_change,flow,omitempty" json:"min_change,omitzero"`
}

// MinChange is the least move that counts as drift, for each measure.
type MinChange struct {
	Score    rules.Text `yaml:"score,omitempty" json:"score,omitempty"`
	PassRate rules.Text `yaml:"pass_rate,omitempty" json:"pass_rate,omitempty"`
	Cost     rules.Text `yaml:"cost,omitempty" json:"cost,omitempty"`
	Latency  rules.Text `yaml:"latency,omitempty" json:"latency,omitempty"`
}

// Traits implements rules.Spec.
func (*Spec) Traits() rules.Traits {
	return rules.Traits{
		Kind: Kind, Key: "drift", StateVersion: 1, Causes: []*rules.Cause{fewDays, thinDay, partDay, sameDay},
		NoStreak: "judges one day many times", DefaultCooldown: rules.Day, RunOrder: 3, ResultOrder: 1,
	}
}

type trigger struct {
	rules.BaseTrigger
	measures      []series.DriftMeasure
	days, minDays int
	z             float64
	minChange     map[series.Measure]float64
}

func triggerOf(r *rules.Rule) *trigger { return r.Trigger.(*trigger) }

// Compile implements rules.Spec.
func (s *Spec) Compile(c *rules.Compiler, r *rules.Rule) rules.Trigger {
	t := &trigger{measures: s.compileMeasures(c)}
	t.days = c.Count("drift.days", s.Days, series.BaselineDays, 1, MaxDays)
	t.minDays = c.Count("drift.min_days", s.MinDays, min(series.MinBaselineDays, t.days), 1, t.days)
	t.z = c.Positive("drift.z", s.Z, 2.5)
	t.minChange = map[series.Measure]float64{
		series.Score:      c.Positive("drift.min_change.score", s.MinChange.Score, 0.05),
		series.PassRate:   c.Positive("drift.min_change.pass_rate", s.MinChange.PassRate, 0.05),
		series.Cost:       c.Positive("drift.min_change.cost", s.MinChange.Cost, 0.10),
		series.LatencyP50: c.Positive("drift.min_change.latency", s.MinChange.Latency, 0.20),
	}
	r.Needs = rules.Needs{Days: t.days, Baseline: fmt.Sprintf("The mean of the %d days before.", t.days)}
	return t
}

func (s *Spec) compileMeasures(c *rules.Compiler) (measures []series.DriftMeasure) {
	names := namesOf(series.DriftMeasures)
	for _, name := range s.Measures {
		if !slices.Contains(names, name) {
			c.Failf("drift.measures", "%s is unknown; did you mean %q?", usertext.Quote(name), usertext.Nearest(name, names))
		}
	}
	for _, m := range series.DriftMeasures {
		if s.Measures == nil || slices.Contains(s.Measures, m.Name) {
			measures = append(measures, m)
		}
	}
	if len(measures) == 0 {
		c.Failf("drift.measures", "is empty; list some of %s, or leave it out", words.List(names, "and"))
	}
	return measures
}

func namesOf(measures []series.DriftMeasure) (names []string) {
	for _, m := range measures {
		names = append(names, m.Name)
	}
	return names
}

func (t *trigger) Describe(*rules.Rule) string {
	return fmt.Sprintf("a day's %s is %s standard deviations worse than in the %d days before",
		words.List(namesOf(t.measures), "or"), words.Number(t.z), t.days)
}

func (t *trigger) Impossible(*rules.Rule, series.Checks, string) string {
	if len(t.measures) == 1 && t.measures[0].Measure == series.PassRate && t.minChange[series.PassRate] > 1 {
		return "pass_rate cannot move by more than 1; write 5 points as 0.05"
	}
	return ""
}

func (t *trigger) SameMeasures(other rules.Trigger) bool {
	return slices.Equal(t.measures, other.(*trigger).measures)
}

func (*trigger) RepeatInterval(*rules.Evaluation) time.Duration { return rules.Day }

var (
	fewDays = &rules.Cause{Code: 16, Explain: func(f *rules.Finding) string {
		by := ""
		if f.Note != "" {
			by = " by the judge " + usertext.Quote(f.Note)
		}
		return fmt.Sprintf("the baseline of %s has %s%s and needs %s (min_days)", f.Measure, words.Plural(f.BaselineSamples, "day"), by, words.Number(f.Need))
	}}
	thinDay = &rules.Cause{Code: 17, Explain: func(f *rules.Finding) string {
		return fmt.Sprintf("today has %s of %s and needs %s, half a usual day, and yesterday had too few as well",
			words.Plural(f.Samples, "sample"), f.Measure, words.Number(f.Need))
	}}
	partDay = &rules.Cause{Code: 18, Explain: func(f *rules.Finding) string {
		return fmt.Sprintf("%s, but today has only %s of the usual %s samples, so it must move further or the day fill up",
			f.Headline(), words.Number(f.Samples), words.Number(f.Need))
	}}
	sameDay = &rules.Cause{Code: 19, Explain: func(f *rules.Finding) string {
		return f.Headline() + ", but only a later day than the one that fired can end the alert"
	}}
)

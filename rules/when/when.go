// Package when is the kind of rule that compares measures with limits, such as
// `score < 0.8`. It judges each run or lone result, or with `over`, a sliding window.
package when

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

// The two kinds, which differ in what they judge.
const (
	KindRun    rules.Kind = "run"
	KindWindow rules.Kind = "window"
)

// Spec is the keys of a `when` rule. They stand at the top of the rule, in no block of their own.
type Spec struct {
	Conditions                                        []string
	Require, Fallback, MinSamples, OnMissing, OnError rules.Text
	Over, Delay                                       rules.Text
	RunsOnly                                          bool
}

// Traits implements rules.Spec.
func (s *Spec) Traits() rules.Traits {
	traits := rules.Traits{Kind: KindWindow, Key: "when", StateVersion: 1, Causes: causes}
	if s == nil || s.Over == "" || s.Over == "run" {
		traits.Kind, traits.RunOrder, traits.JudgesRuns, traits.CatchesUp = KindRun, 1, true, true
	}
	return traits
}

// Trigger is a `when` rule's conditions, compiled.
type Trigger struct {
	rules.BaseTrigger
	// Window is zero for a rule over runs.
	Window Window

	spec       Spec
	conditions []rules.Condition
	// require is how many conditions must hold.
	require  int
	fallback result.Number
	// minSamples is -1 where the rule leaves it to the measure.
	minSamples   int
	onMissing    rules.Outcome
	errorsBreach bool
	// shapes says what each condition's window keeps.
	shapes []shape
}

func triggerOf(r *rules.Rule) *Trigger { return r.Trigger.(*Trigger) }

func (t *Trigger) overWindows() bool { return t.Window.Over > 0 }

const maxConditions = 32

// Compile implements rules.Spec.
func (s *Spec) Compile(c *rules.Compiler, r *rules.Rule) rules.Trigger {
	t := &Trigger{spec: *s, conditions: s.compileConditions(c, r.Kind)}
	t.require = s.compileRequire(c)
	t.fallback = c.Quantity("fallback", s.Fallback)
	t.minSamples = c.Count("min_samples", s.MinSamples, -1, 0, math.MaxInt32)
	t.errorsBreach = c.Choice("on_error", s.OnError, "hold", "breach") == "breach"
	outcomes := map[string]rules.Outcome{"hold": rules.Missing, "ok": rules.OK, "breach": rules.Breach}
	t.onMissing = outcomes[c.Choice("on_missing", s.OnMissing, "hold", "ok", "breach")]
	if r.Kind == KindWindow {
		t.Window = s.compileWindow(c, r.Policy.Need)
		t.shapes = t.shapeWindows()
	}
	r.Needs = t.needs()

	// A measure such as score(tone) picks its own check out of the group.
	switch {
	case len(r.Needs.Checks) == 0:
	case !c.ByGiven:
		r.By = []string{"subject", "suite", "env"}
	case slices.Contains(r.By, "check"):
		c.Failf("by", "has check, but a measure names its own check; take it out of one of them")
	}
	return t
}

func (s *Spec) compileConditions(c *rules.Compiler, kind rules.Kind) (conditions []rules.Condition) {
	if len(s.Conditions) == 0 || len(s.Conditions) > maxConditions {
		c.Failf("when", "needs from 1 to %d conditions, such as `score < 0.8`", maxConditions)
	}
	for _, text := range s.Conditions {
		condition, err := rules.ParseCondition(text, series.MeasureNames)
		switch {
		case err != nil:
			c.Failf("when", "%s %v", usertext.Quote(text), err)
		case condition.Measure.IsPaired() && kind == KindWindow:
			c.Failf("when", "%s compares the cases of two runs, so it needs `over: run`", condition.Measure)
		case condition.Measure.IsPaired() && condition.Baseline != rules.Fixed:
			c.Failf("when", "%s already compares with the pinned or previous run; give it a plain number as its limit", condition.Measure)
		}
		conditions = append(conditions, condition)
	}
	return conditions
}

func (s *Spec) compileRequire(c *rules.Compiler) int {
	switch s.Require {
	case "", "any":
		return 1
	case "all":
		return len(s.Conditions)
	}
	require, _ := strconv.Atoi(string(s.Require))
	if require < 1 || require > len(s.Conditions) {
		c.Failf("require", "must be any, all, or a number up to that of the conditions, %d", len(s.Conditions))
	}
	return require
}

func (t *Trigger) needs() rules.Needs {
	needs := rules.Needs{Fallback: t.fallback.Valid}
	for _, c := range t.conditions {
		if c.Check != "" {
			needs.Checks = append(needs.Checks, c.Check)
		}
		needs.Pin = needs.Pin || c.UsesPin()
		needs.RequiresPin = needs.RequiresPin || c.Baseline == rules.Pinned
		needs.Reviews = needs.Reviews || c.Measure == series.Disagreement
		if c.Baseline == rules.PreviousRun {
			needs.Baseline = t.baselineSentence()
		}
	}
	if t.overWindows() {
		needs.FillFrom = func(now result.Time) result.Time { return t.Window.latestEnd(now).Add(-2 * t.Window.Over) }
	}
	return needs
}

// NewEvaluator implements rules.Trigger.
func (t *Trigger) NewEvaluator(in *rules.Instance) rules.Evaluator {
	if t.overWindows() {
		e := &windowEvaluator{}
		e.Instance = in
		if before, ok := in.Evaluator.(*runEvaluator); ok {
			e.State.Judged = before.State.Judged
		}
		return e
	}
	e := &runEvaluator{}
	e.Instance = in
	if before, ok := in.Evaluator.(*windowEvaluator); ok {
		e.State.Judged = before.State.Judged
	}
	return e
}

// SameMeasures implements rules.Trigger.
func (t *Trigger) SameMeasures(other rules.Trigger) bool {
	return slices.EqualFunc(t.conditions, other.(*Trigger).conditions, func(a, b rules.Condition) bool {
		return a.Name == b.Name && a.Op == b.Op
	})
}

// RepeatInterval implements rules.Trigger. Windows overlap, so one that repeats waits for a whole new one.
func (t *Trigger) RepeatInterval(*rules.Evaluation) time.Duration { return t.Window.Over }

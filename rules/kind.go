// Package rules holds what all kinds of rule share: matching and grouping, the
// streak, the record of evaluations, and the interfaces that a kind implements.
// Each kind is a package below this one, and rulefmt lists them.
//
// A kind has four parts. Its Spec is its keys as written. That compiles to a
// Trigger, which never changes. A loaded rule has an Evaluator, and each of the
// rule's groups a Detector; only these two have state.
//
// To add a kind, copy rules/event and add its Spec to rulefmt.Spec. BaseTrigger,
// BaseEvaluator and BaseDetector have defaults for most methods, which leaves
// Traits, Compile, Describe, NewEvaluator, NewDetector, and one place to judge:
// Observe for each result, JudgeRun for each run, or Tick for each minute.
//
// A lone result is one that belongs to no run. History is results that were too old on
// arrival to be evaluated. To fill a rule is to replay stored results through it, so
// that a new rule starts with a baseline.
//
// Nothing here reads a clock, disk, network or random source.
package rules

import (
	"bytes"
	"time"

	"github.com/qualm/qualm/exporter/series"
)

// Kind is the name of a kind of rule, as the API and the metrics show it.
type Kind string

// Traits is what the shared code needs to know about a kind.
type Traits struct {
	Kind Kind
	// Key is the key that makes a rule of this kind.
	Key string
	// StateVersion must be raised when the stored state of the kind's evaluator or detectors
	// changes its layout or meaning. State of another version is rebuilt from stored results.
	StateVersion int
	// Causes lists the causes that the kind defines, so that stored findings can be worded.
	Causes []*Cause

	// NoStreak, if set, says why `streak` and `recover_after` do not apply.
	NoStreak string
	// DefaultCooldown is the cooldown of a rule that sets none.
	DefaultCooldown time.Duration
	// OwnGroups says that groups do not come from series, so `match` and `by` do not apply.
	OwnGroups bool
	// MatchesResults lets `match` name a result's outcome and any of its labels.
	MatchesResults bool

	// AnyResultRecovers says that an ok evaluation counts even if some results were dropped at the series limit.
	AnyResultRecovers bool

	// RunOrder orders the kinds whose JudgeRun is called for a completed run, the lowest first. With 0 it is never called.
	RunOrder int
	// ResultOrder is when the kind is shown a result, the lowest first. A kind that keeps
	// examples may reuse what an earlier one has kept, so a change alters stored state.
	ResultOrder int
	// JudgesRuns says that results of a run are judged only once it completes.
	JudgesRuns bool
	// CatchesUp says that evaluating on demand judges the latest runs, if the rule has missed them.
	CatchesUp bool
}

// Spec is a kind's own keys, as written.
type Spec interface {
	// Traits must work on a nil pointer too.
	Traits() Traits
	// Compile checks the keys, reports mistakes to c, and fills in r.Needs.
	Compile(c *Compiler, r *Rule) Trigger
}

// Trigger says when a rule's groups breach. It never changes.
type Trigger interface {
	// Describe completes the sentence "Raises a warning when".
	Describe(r *Rule) string
	// NewEvaluator returns the state for a rule that has been loaded.
	NewEvaluator(in *Instance) Evaluator

	// Clauses returns further parts of the rule's sentence.
	Clauses() []string
	// Impossible says why the trigger can never breach for a check, if that is so.
	Impossible(r *Rule, checks series.Checks, check string) string
	// AlwaysBreaches says why it breaches whatever the results are, if that is so.
	AlwaysBreaches() []string
	// SameGroups reports whether an edit to another trigger of the same Key keeps groups and incidents.
	SameGroups(other Trigger) bool
	// SameMeasures reports whether two triggers with the same groups differ at most in their limits.
	SameMeasures(other Trigger) bool
	// RepeatInterval is the least time between notifications under `repeat: each`.
	RepeatInterval(ev *Evaluation) time.Duration
}

// Evaluator is a kind's state for one rule. It makes the rule's groups, and judges them on schedule.
type Evaluator interface {
	StateHolder
	// NewDetector returns the state for a group. g.Detector is nil unless an edit has changed the rule's Kind.
	NewDetector(g *Group) Detector
	// Link joins a series to the rule's groups, if the rule watches it.
	Link(s *series.Series, links *Links)

	// LinkMeasures is called after Link, and again whenever the series has its first sample of a measure.
	// fresh has the measures that are new since the last call.
	LinkMeasures(s *series.Series, links *Links, fresh series.MeasureSet)
	// Unlink comes before all series are linked anew.
	Unlink()
	// Load puts the rule in force. previous is nil unless it was enabled before this edit.
	// It reports whether the groups should be filled from stored results.
	Load(previous *Rule) (fill bool)
	// Disable is called when the rule is switched off, after its detectors were replaced.
	Disable()
	// SlicesChanged is called after a change to `slices`, and reports the same as Load.
	SlicesChanged() (fill bool)
	// Tick is called once a minute, and EvaluateNow when a person asks.
	Tick()
	EvaluateNow()
	// ExpectsRun reports whether groups that a run has no results for should be shown it too.
	ExpectsRun(run *CompletedRun) bool
	// WhyNoGroups explains having no groups, if the reason is not that no series matches.
	WhyNoGroups() string
}

// Observer is shown each new result of a series.
type Observer interface {
	Observe(s *series.Series, o *series.Observation)
}

// Detector is a kind's state for one group. It passes each evaluation to Group.Apply.
type Detector interface {
	StateHolder
	Observer
	// JudgeRun is shown the group's parts of a completed run.
	JudgeRun(run *CompletedRun, parts series.Parts)
	// Accept is called when a person resolves the incident. It reports whether the
	// present level has become the baseline, so that the streak starts again.
	Accept() (rebased bool)

	// Unlink comes before the group's series are linked anew, and Prune after.
	// Prune reports whether to keep the group even if it has no series.
	Unlink()
	Prune() (keep bool)
	// Needs reports whether an idle series must outlive retention.
	Needs(s *series.Series) bool

	// The methods below must change nothing, since they are called concurrently.

	// Hidden reports whether lists leave the group out.
	Hidden() bool
	// Refresh brings the last evaluation up to date, where later ones were skipped for being the same.
	Refresh(ev *Evaluation)
	// WhyNotEvaluated explains having had no evaluation.
	WhyNotEvaluated(env *Env) string
}

// StateHolder is how an evaluator's or a detector's state is stored. Stored implements it.
type StateHolder interface {
	SaveState(buf *bytes.Buffer)
	LoadState(data []byte) error
	// Fill takes the state that the same rule reached over stored results. With
	// rebuild, the holder's own earlier state was of another version, and is gone.
	Fill(data []byte, rebuild bool) error
}

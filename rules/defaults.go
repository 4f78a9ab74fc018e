package rules

import (
	"bytes"
	"time"

	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/codec"
)

// BaseTrigger has the defaults of a Trigger. A kind embeds it, and writes only what differs.
type BaseTrigger struct{}

func (BaseTrigger) Clauses() []string                              { return nil }
func (BaseTrigger) Impossible(*Rule, series.Checks, string) string { return "" }
func (BaseTrigger) AlwaysBreaches() []string                       { return nil }
func (BaseTrigger) SameGroups(Trigger) bool                        { return true }
func (BaseTrigger) SameMeasures(Trigger) bool                      { return true }
func (BaseTrigger) RepeatInterval(*Evaluation) time.Duration       { return 0 }

// BaseEvaluator has the defaults of an Evaluator whose stored state is a State.
type BaseEvaluator[State any] struct {
	Stored[State]
	Instance *Instance
}

// Link shows a series' results to the detector of its group.
func (e *BaseEvaluator[State]) Link(s *series.Series, links *Links) {
	if e.Instance.Rule.Matches(&s.Identity) {
		e.Instance.Group(e.Instance.Rule.GroupOf(&s.Identity)).Watch(s, links)
	}
}

func (*BaseEvaluator[State]) LinkMeasures(*series.Series, *Links, series.MeasureSet) {}
func (*BaseEvaluator[State]) Unlink()                                                {}
func (*BaseEvaluator[State]) Load(*Rule) bool                                        { return false }
func (*BaseEvaluator[State]) Disable()                                               {}
func (*BaseEvaluator[State]) SlicesChanged() bool                                    { return false }
func (*BaseEvaluator[State]) Tick()                                                  {}
func (*BaseEvaluator[State]) EvaluateNow()                                           {}
func (*BaseEvaluator[State]) ExpectsRun(*CompletedRun) bool                          { return false }
func (*BaseEvaluator[State]) WhyNoGroups() string                                    { return "" }

// BaseDetector has the defaults of a Detector whose stored state is a State.
type BaseDetector[State any] struct {
	Group *Group
	Stored[State]
}

func (*BaseDetector[State]) Observe(*series.Series, *series.Observation) {}
func (*BaseDetector[State]) JudgeRun(*CompletedRun, series.Parts)        {}
func (*BaseDetector[State]) Accept() bool                                { return false }
func (*BaseDetector[State]) Unlink()                                     {}
func (*BaseDetector[State]) Prune() bool                                 { return false }
func (*BaseDetector[State]) Needs(*series.Series) bool                   { return false }
func (*BaseDetector[State]) Hidden() bool                                { return false }
func (*BaseDetector[State]) Refresh(*Evaluation)                         {}

func (*BaseDetector[State]) WhyNotEvaluated(env *Env) string { return env.FirstEvaluationDue() }

// Stored holds the part of a kind's state that snapshots keep. Every field of State needs a CBOR key.
type Stored[State any] struct{ State State }

// SaveState appends the state to buf.
func (s *Stored[State]) SaveState(buf *bytes.Buffer) { codec.Append(buf, &s.State) }

// LoadState replaces the state with a saved one.
func (s *Stored[State]) LoadState(data []byte) error {
	state, err := codec.Decode[State](data)
	if err == nil {
		s.State = *state
	}
	return err
}

// Fill loads the state in a rebuild, and otherwise ignores it. So by default a new
// rule starts empty; see Evaluator.Load for how to start from stored results.
func (s *Stored[State]) Fill(data []byte, rebuild bool) error {
	if !rebuild {
		return nil
	}
	return s.LoadState(data)
}

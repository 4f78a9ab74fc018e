package rules

import (
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// FindingView is a finding as the API shows it.
type FindingView struct {
	Measure         string        `json:"measure"`
	Outcome         Outcome       `json:"outcome"`
	Value           result.Number `json:"value"`
	Limit           result.Number `json:"limit"`
	Baseline        result.Number `json:"baseline,omitzero"`
	BaselineOrigin  string        `json:"baseline_origin,omitzero"`
	BaselineRun     string        `json:"baseline_run,omitzero"`
	Z               result.Number `json:"z,omitzero"`
	Samples         float64       `json:"samples"`
	BaselineSamples float64       `json:"baseline_samples,omitzero"`
	Errors          float64       `json:"errors,omitzero"`
	Regression      *Change       `json:"regression,omitzero"`
	Explanation     string        `json:"explanation"`
}

// View returns the finding as the API shows it.
func (f *Finding) View() FindingView {
	return FindingView{
		Measure: f.Measure, Outcome: f.Outcome, Value: f.Value, Limit: f.Limit, Z: f.Z,
		Baseline: f.Baseline, BaselineOrigin: f.Origin.String(), BaselineRun: f.Source,
		Samples: f.Samples, BaselineSamples: f.BaselineSamples, Errors: f.Errors, Regression: f.Regression, Explanation: f.Sentence(),
	}
}

// Interval is the span of time that was judged: From is in it, To is not.
type Interval struct {
	From result.Time `json:"from"`
	To   result.Time `json:"to"`
}

// StepView is an evaluation as the API shows it. Its measure and numbers are those of the finding that decided.
type StepView struct {
	Time  result.Time `json:"time"`
	Since result.Time `json:"since"` // of the first, where several alike are shown as one
	State State       `json:"state"`
	FindingView
	Streak     int           `json:"streak"`
	Run        string        `json:"run,omitzero"`
	Window     *Interval     `json:"window,omitzero"`
	Conditions []FindingView `json:"conditions,omitzero"`
}

// View returns the evaluation as the API shows it.
func (ev *Evaluation) View() StepView {
	v := StepView{Time: ev.At, Since: ev.Since, State: ev.State, FindingView: ev.Leading().View(), Streak: ev.Breaches, Run: ev.Run}
	v.Outcome, v.Explanation = ev.Outcome, ev.Sentence()
	if ev.To > ev.From {
		v.Window = &Interval{ev.From, ev.To}
	}
	for i := range ev.Findings {
		v.Conditions = append(v.Conditions, ev.Findings[i].View())
	}
	return v
}

// EvidenceView is evidence as the API and the signed webhook show it.
type EvidenceView struct {
	StepView
	StreakNeeded  int              `json:"streak_needed"`
	StreakOf      int              `json:"streak_of"`
	Runs          []string         `json:"runs,omitzero"`
	Day           string           `json:"day,omitzero"`
	Version       string           `json:"version,omitzero"`
	VersionChange *VersionChange   `json:"version_change,omitzero"`
	Slice         result.Labels    `json:"slice,omitempty"`
	Coverage      Coverage         `json:"coverage"`
	Worst         []series.Example `json:"worst"`
	Signature     string           `json:"signature"`
}

// View returns the evidence as the API shows it.
func (e *Evidence) View(signature string) EvidenceView {
	return EvidenceView{
		StepView: e.Evaluation.View(), StreakNeeded: e.Need, StreakOf: e.Of, Runs: e.Runs, Day: e.Day,
		Version: e.Version, VersionChange: e.Change, Slice: e.Slice, Coverage: e.Coverage,
		Worst: append([]series.Example{}, e.Worst...), Signature: signature,
	}
}

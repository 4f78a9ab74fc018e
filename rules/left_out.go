package rules

import (
	"strings"

	"github.com/qualm/qualm/exporter/series"
)

// Results that pass the series limit are left out. A run knows which of its series
// were, and a group knows when it last missed a result.

// IncompleteRunJudge is a Detector that can make use of a run with results left out.
// No other is shown such a run, since it would take the rest for the whole.
type IncompleteRunJudge interface {
	JudgeIncompleteRun(run *CompletedRun, parts series.Parts)
}

// JudgeIncompleteRun is Detector.JudgeRun for a run that lacks some of the group's results.
func (g *Group) JudgeIncompleteRun(run *CompletedRun, parts series.Parts) {
	if judge, ok := g.Detector.(IncompleteRunJudge); ok {
		judge.JudgeIncompleteRun(run, parts)
	} else if run.Live && !run.Reviewed {
		ev := g.Env().NewEvaluation()
		run.Start(ev)
		ev.Decide(Finding{Outcome: InsufficientData, Cause: Incomplete})
		g.Apply(ev, Redo{Again: run.Again}, nil)
	}
}

// IsSure reports whether the finding is a breach that more results could not undo.
func (f *Finding) IsSure() bool {
	return f.Outcome == Breach && f.Cause == nil && f.isSum() && f.Op.High()
}

// isSum reports whether more results could only raise the finding's value.
func (f *Finding) isSum() bool {
	name, _ := f.MeasureParts()
	m, known := series.ParseMeasure(name)
	return known && (m.IsTotal() || m == series.Failures || m == series.NewlyFailing)
}

// allowForLeftOut changes an evaluation that is of no run, if the group has missed some of its results.
// Those may be the failing ones, so an ok does not end an incident. A mean or a rate still breaches,
// with a note. Otherwise a trickle of results past the limit would keep the group from ever firing.
func (g *Group) allowForLeftOut(ev *Evaluation) {
	missed := g.LeftOutAt >= ev.From
	if ev.To <= ev.From { // it is of no span of time
		missed = g.Env().Now.Sub(g.LeftOutAt) <= MaxLateness
	}
	lead := ev.Leading()
	compared := ev.Outcome == Breach && lead.Cause == nil
	switch {
	case !missed:
	case ev.Outcome == OK && g.Incident != 0, compared && lead.isSum() && !lead.IsSure():
		ev.Outcome = InsufficientData
		lead.Conclude(InsufficientData, Incomplete)
	case compared:
		lead.Note = strings.TrimPrefix(lead.Note+"; other results were left out at the series limit", "; ")
	}
}

// Incomplete is the cause of an evaluation that the results which were left out might have changed.
var Incomplete = &Cause{Code: 27, Explain: Says(
	"some of its results were left out at the series limit, so the rest decide nothing; raise --storage.max-series, or remove a slice")}

package when

import (
	"slices"

	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// CopyBaselines gives a group of a rule over runs the `previous` of the same group in another
// engine. With beforeLastRun it is as it was before that group's last run. It changes nothing in from.
func CopyBaselines(to, from *rules.Group, beforeLastRun bool) {
	source, ok := from.Detector.(*runDetector)
	if !ok { // the rule was edited meanwhile
		return
	}
	baselines := source.State.Previous
	if beforeLastRun {
		baselines = source.State.BeforeLastRun
	}
	baselines = slices.Clone(baselines)
	for i := range baselines {
		baselines[i].Broken = nil // they keep an incident open, and a dry run has none
	}
	to.Detector.(*runDetector).State.Previous = baselines
	to.Log.Last.At = from.Log.Last.At // so that it is missed if the run leaves it out
}

// DryRun is what a group makes of a run that it does not keep.
type DryRun struct {
	// Evaluation is valid until the engine's next.
	Evaluation *rules.Evaluation
	// Parts are the group's parts of the run, and Conditions what each finding is of. Both are empty if the group is missing.
	Parts      series.Parts
	Conditions []rules.Condition
	// NewlyFailing lists the cases that passed in the pinned run, else in the previous one, if the rule compares cases.
	NewlyFailing []series.Example
}

// Try judges a run for a group of a rule over runs, with no regard to streaks. It returns nil if the run does not concern the group.
func Try(g *rules.Group, run *rules.CompletedRun, parts series.Parts) *DryRun {
	d, t := g.Detector.(*runDetector), triggerOf(g.Rule)
	parts, concerned := d.judgedParts(run, parts)
	if !concerned {
		return nil
	}
	pin := readPin(&d.pin, g, run.Scope)
	dry := &DryRun{Evaluation: g.Env().NewEvaluation(), Parts: parts}
	t.evaluateRun(g.Env(), dry.Evaluation, run, parts, d.State.Previous, pin)
	if len(parts) == 0 {
		return dry
	}
	dry.Conditions = t.conditions
	for i := range t.conditions {
		c := &t.conditions[i]
		if _, before := t.pairedRun(c, d.State.Previous, pin.at(i)); c.Measure.IsPaired() && before != nil {
			dry.NewlyFailing = parts.Of(c.Check).NewlyFailing(before.Verdicts)
			break
		}
	}
	return dry
}

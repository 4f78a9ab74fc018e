package when

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/words"
)

// runRuleState is what is stored of a rule over runs.
type runRuleState struct {
	// Judged is windowSchedule's, kept so that no window is judged twice if the rule is edited back.
	Judged result.Time `cbor:"2,keyasint,omitempty"`
}

// runEvaluator judges completed runs, and results that are part of none.
type runEvaluator struct {
	rules.BaseEvaluator[runRuleState]
	// sample is scratch space, which spares an allocation for each result.
	sample []sampled
}

// runState is what is stored of a group.
type runState struct {
	Previous baselines `cbor:"1,keyasint,omitempty"`
	// BeforeLastRun is what Previous was before the group's LastRun.
	BeforeLastRun baselines `cbor:"2,keyasint,omitempty"`
	// Newest is the time of the newest results that were judged.
	Newest result.Time `cbor:"3,keyasint,omitempty"`
	// RunsAtLoneResult is how many runs had completed when a lone result was last judged.
	RunsAtLoneResult uint64 `cbor:"4,keyasint,omitempty"`
}

type runDetector struct {
	rules.BaseDetector[runState]
	evaluator *runEvaluator
	pin       *pinCache
}

func (e *runEvaluator) NewDetector(g *rules.Group) rules.Detector {
	d := &runDetector{evaluator: e}
	d.Group = g
	if before, ok := g.Detector.(*windowDetector); ok {
		d.State.Newest, d.State.RunsAtLoneResult = before.State.Newest, before.State.RunsAtLoneResult
	}
	return d
}

// Link keeps the detector of a `runs_only` rule out of the way of single results, which it would ignore.
// Reading it and its group would cost two cache misses for each result.
func (e *runEvaluator) Link(s *series.Series, links *rules.Links) {
	in := e.Instance
	if !in.Rule.Matches(&s.Identity) {
		return
	}
	g := in.Group(in.Rule.GroupOf(&s.Identity))
	if triggerOf(g.Rule).spec.RunsOnly {
		g.Join(s, links)
		links.AddObserver(in, historyObserver{g})
	} else {
		g.Watch(s, links)
	}
}

// historyObserver tells a group that history has come, and ignores all other results.
type historyObserver struct{ group *rules.Group }

func (h historyObserver) Observe(_ *series.Series, o *series.Observation) {
	if o.History {
		h.group.NoteHistory()
	}
}

// ExpectsRun is true for a live run of a scope that the rule watches, since `on_missing` is about those.
func (e *runEvaluator) ExpectsRun(run *rules.CompletedRun) bool {
	return run.Live && slices.ContainsFunc(run.Series, func(s *series.Series) bool {
		return e.Instance.Rule.MatchesButForCheck(&s.Identity)
	})
}

func (d *runDetector) Unlink() { d.pin = nil }

// Accept starts the streak again if a baseline moves, so that accepting one drop does not hide the next.
func (d *runDetector) Accept() bool { return d.State.Previous.accept() }

func (d *runDetector) KeepLastRun() { d.State.BeforeLastRun = slices.Clone(d.State.Previous) }

func (d *runDetector) WhyNotEvaluated(*rules.Env) string {
	if triggerOf(d.Group.Rule).spec.RunsOnly {
		return "no run has completed since the rule was loaded, and it judges runs only"
	}
	return "no run or lone result has come since the rule was loaded, and a rule does not look back"
}

// judgedParts returns the parts of a run that have more than skips, and whether the run concerns the group at all.
func (d *runDetector) judgedParts(run *rules.CompletedRun, parts series.Parts) (judged series.Parts, concerned bool) {
	for _, part := range parts {
		if counts := &part.Total.Counts; counts.Results > 0 || counts.Pairs > 0 {
			judged = append(judged, part)
		}
		concerned = concerned || len(part.Rows) > 0
	}
	if concerned || len(judged) > 0 {
		return judged, true
	}
	// A group that the run leaves out is missing only if it has been there before.
	known := d.Group.Log.Last.At != 0 || d.Group.LastRun != nil
	return nil, known && (len(parts) == 0 || d.evaluator.ExpectsRun(run))
}

// isLate reports whether the group has judged something later than the run.
func (d *runDetector) isLate(run *rules.CompletedRun) bool {
	if run.Again && d.State.RunsAtLoneResult >= run.Order {
		return true
	}
	last := d.Group.LastRun
	return last != nil && last.Order != run.Order && (run.FirstTime < last.Time || run.Again && run.Order < last.Order)
}

func (d *runDetector) JudgeRun(run *rules.CompletedRun, parts series.Parts) {
	d.judgeRun(run, parts, false)
}

func (d *runDetector) JudgeIncompleteRun(run *rules.CompletedRun, parts series.Parts) {
	d.judgeRun(run, parts, true)
}

func (d *runDetector) judgeRun(run *rules.CompletedRun, parts series.Parts, incomplete bool) {
	g := d.Group
	parts, concerned := d.judgedParts(run, parts)
	if !concerned || run.Reviewed && !g.Rule.ComparesReviews() {
		return
	}
	if !d.isLate(run) {
		d.judgeInTime(run, parts, incomplete)
	} else if run.Live && len(parts) > 0 {
		ev := g.Env().NewEvaluation()
		run.DecideLate(ev, g)
		g.Apply(ev, rules.Redo{}, nil)
	}
}

func (d *runDetector) judgeInTime(run *rules.CompletedRun, parts series.Parts, incomplete bool) {
	g, t := d.Group, triggerOf(d.Group.Rule)
	redo, before, previous := rules.Redo{Again: run.Again}, &g.GroupState, d.State.Previous
	// A run that completes again is judged as if its first evaluation had never been.
	redoing := g.LastRun != nil && g.LastRun.Order == run.Order
	if redoing {
		redo.Breached = g.LastRun.Outcome == rules.Breach
		before, previous = &g.LastRun.Before, d.State.BeforeLastRun
	}

	ev, pin := g.Env().NewEvaluation(), readPin(&d.pin, g, run.Scope)
	sample := t.evaluateRun(g.Env(), ev, run, parts, previous, pin)
	if incomplete {
		t.keepSureFindings(ev)
		sample = nil // it is no baseline
	}
	if !run.Live {
		ev.Outcome = rules.NotEvaluated
	}
	if redoing && ev.Outcome.Inconclusive() && !g.LastRun.Outcome.Inconclusive() {
		return
	}

	judged, previousBefore, streak := run.Judged(ev.Outcome, before), slices.Clone(previous), g.Streak
	g.GroupState, d.State.Previous = *before, previous
	if run.Live {
		g.Apply(ev, redo, func() rules.Evidence { return d.runEvidence(ev, run, parts, pin) })
	}
	if streak.State == rules.Firing && ev.State == rules.Firing {
		g.Streak.FiredAt = streak.FiredAt // the cooldown runs from when it first fired
	}
	if adopted := t.updateBaselines(&d.State.Previous, ev, sample); adopted || redoing || !ev.Outcome.Inconclusive() {
		g.LastRun, d.State.BeforeLastRun = judged, previousBefore
		d.State.Newest = max(d.State.Newest, run.Time)
	}
}

func (d *runDetector) runEvidence(ev *rules.Evaluation, run *rules.CompletedRun, parts series.Parts, pin pinned) rules.Evidence {
	evidence, t := d.Group.Evidence(ev), triggerOf(d.Group.Rule)
	evidence.Coverage.Overall = run.OverallResults(d.Group)
	if ev.Leading().Cause == leftOut {
		return evidence
	}
	c := &t.conditions[ev.Lead]
	parts = parts.Of(c.Check)
	evidence.DescribeRun(parts)
	var broke func(string, *series.Row) bool
	if _, before := t.pairedRun(c, d.State.Previous, pin.at(ev.Lead)); c.Measure.IsPaired() && before != nil && ev.Leading().Cause == nil {
		broke = verdictsOf(d.Group.Env(), parts).BrokeSince(before.Verdicts).HasFailure
	}
	evidence.Worst = parts.Worst(c.Ranking(), broke)
	return evidence
}

// Observe judges a result that is part of no run.
func (d *runDetector) Observe(s *series.Series, o *series.Observation) {
	g, t := d.Group, triggerOf(d.Group.Rule)
	if o.History {
		g.NoteHistory()
	}
	if o.Run != "" || t.spec.RunsOnly {
		return
	}
	ev := g.Env().NewEvaluation()
	ev.From, ev.To = o.Time, o.Time
	if behind := d.State.Newest.Sub(o.Time); behind > rules.MaxLateness {
		if !o.History {
			ev.Decide(rules.Finding{Outcome: rules.Late, Cause: olderResult, Note: words.Duration(behind)})
			g.Apply(ev, rules.Redo{}, nil)
		}
		return
	}

	sample := t.evaluateResult(ev, o, d.State.Previous, readPin(&d.pin, g, s.Scope), d.evaluator.sample[:0])
	d.evaluator.sample = sample
	if o.History {
		ev.Outcome = rules.NotEvaluated
	} else {
		if ev.Outcome == rules.Breach {
			badness, _ := t.conditions[ev.Lead].Ranking().Badness(&o.Facts)
			g.KeepCase(o, badness)
		}
		g.Apply(ev, rules.Redo{}, func() rules.Evidence { return g.ResultEvidence(ev, o) })
	}
	if adopted := t.updateBaselines(&d.State.Previous, ev, sample); adopted || !ev.Outcome.Inconclusive() {
		d.State.Newest = max(d.State.Newest, o.Time)
		d.State.RunsAtLoneResult = g.Env().CompletedRuns
	}
}

package format1

import (
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// state is what is stored of a group.
type state struct {
	// Tracker is nil until the group has a series.
	Tracker *tracker `cbor:"9,keyasint,omitempty"`
	// Unfilled says that the tracker lacks the stored results from before it was made.
	Unfilled bool `cbor:"10,keyasint,omitempty"`
}

type detector struct {
	rules.BaseDetector[state]
	evaluator *evaluator
}

func (d *detector) Unlink() {
	if t := d.State.Tracker; t != nil {
		t.unlink()
	}
}

func (d *detector) Prune() bool {
	if len(d.Group.Members) > 0 {
		d.State.Tracker.prune()
	}
	return false
}

// groupInfo gathers what the tracker needs to know of its group.
func (d *detector) groupInfo(env *rules.Env) *groupInfo {
	g := d.Group
	info := &groupInfo{Settings: settingsOf(g.Rule), members: g.Members, checks: env.Checks, calendar: env.Calendar, share: d.evaluator.budgetShare(g)}
	if info.Pinned {
		info.pin = env.PinOf(g, series.Scope{})
	}
	return info
}

// Observe counts a lone result. Most take the fast path, tryAdd, which touches only the feed.
func (f *feed) Observe(_ *series.Series, o *series.Observation) {
	d := f.detector
	if o.Run != "" || f.tryAdd(o) {
		return
	}
	d.Group.Due = 0
	if o.History {
		d.Group.NoteHistory()
	}
	d.State.Tracker.add(d.groupInfo(d.Group.Env()), f, o)
}

// judgeLoneResults closes the batch of lone results, and evaluates the group if any of them was live.
func (d *detector) judgeLoneResults() {
	g, t, env := d.Group, d.State.Tracker, d.Group.Env()
	info := d.groupInfo(env)
	t.closeBatch(info)
	g.Due = rules.Never
	if !t.Due {
		return
	}
	t.Due = false
	ev := env.NewEvaluation()
	ev.Decide(t.judge(info))
	if ev.Outcome == rules.Breach {
		ev.From, ev.To = ev.Leading().Regression.Onset, env.Now
	}
	g.Apply(ev, rules.Redo{}, func() rules.Evidence {
		evidence := g.Evidence(ev)
		t.addEvidence(&evidence, info, nil)
		evidence.Coverage.Overall = g.OverallResultsOn(env.Calendar.Day(t.Latest))
		return evidence
	})
}

// isLate reports whether the tracker has judged something later than the run.
func (t *tracker) isLate(run *rules.CompletedRun) bool {
	return run.FirstTime < t.RunTime || run.Again && run.FirstTime == t.RunTime || !run.Live && run.Time < t.Latest
}

func (d *detector) JudgeRun(run *rules.CompletedRun, parts series.Parts) {
	if run.Reviewed {
		return
	}
	g, t := d.Group, d.State.Tracker
	if !run.Live {
		g.NoteHistory()
	}
	info := d.groupInfo(g.Env())
	ev := g.Env().NewEvaluation()
	redo := rules.Redo{Again: run.Again}
	total, _ := parts.Total()
	reading := info.Measure.Measure.Read(&total.Counts)
	redoing := t.isLatestRun(run.Run)
	run.Start(ev)
	switch {
	case reading.Samples == 0 && (reading.Errors == 0 || redoing):
		return
	case reading.Samples == 0:
		ev.Decide(rules.Finding{Outcome: rules.Errored, Cause: rules.OnlyErrors, Measure: info.Measure.Name, Errors: reading.Errors})
	case !redoing && t.isLate(run):
		run.DecideLate(ev, g)
		if !run.Again && !run.Live {
			t.backfillRun(info, run.Run, parts)
		}
	case !redoing && reading.Errors > reading.Samples && g.Streak.State == rules.Firing:
		// The cases that broke may be those that could not be judged, so this is no recovery.
		f := t.judge(info)
		if f.Regression != nil {
			f.Conclude(rules.InsufficientData, rules.ManyErrors)
			f.Errors, f.Samples = reading.Errors, reading.Samples
		}
		ev.Decide(f)
	default:
		if redoing && g.LastRun != nil {
			redo.Breached = g.LastRun.Outcome == rules.Breach
			g.GroupState = g.LastRun.Before
		}
		t.addRun(info, run.Run, parts)
		ev.Decide(t.judge(info))
		g.LastRun = run.Judged(ev.Outcome, &g.GroupState)
	}
	if run.Live {
		g.Apply(ev, redo, func() rules.Evidence {
			evidence := g.Evidence(ev)
			t.addEvidence(&evidence, info, parts)
			evidence.Coverage.Overall = run.OverallResults(g)
			return evidence
		})
	}
}

// Accept makes the present level the baseline.
func (d *detector) Accept() bool {
	if t := d.State.Tracker; t != nil {
		t.accept()
	}
	return true
}

// endIfSliceIsGone ends an incident whose alarm was in a slice that has been removed.
// The next evaluation would see nothing wrong, and announce a recovery.
func (d *detector) endIfSliceIsGone() {
	g := d.Group
	var last rules.Evaluation
	g.ReadLast(&last)
	change := last.Leading().Regression
	if g.Incident == 0 || change == nil || len(change.Slice) == 0 {
		return
	}
	if _, kept := g.Env().SliceAdded[change.Slice[0].Name]; !kept && !d.State.Tracker.alarmed() {
		g.Instance.Sink.End(g, "the slice that had regressed was removed")
		g.Restart()
	}
}

// Fill replaces a tracker that lacks the stored results, unless it has already opened an incident.
func (d *detector) Fill(data []byte, rebuild bool) error {
	if !rebuild && (!d.State.Unfilled || d.Group.Incident != 0) {
		return nil
	}
	d.Group.LastRun, d.Group.Due = nil, 0
	return d.LoadState(data)
}

func (d *detector) WhyNotEvaluated(env *rules.Env) string {
	if d.State.Tracker.Due {
		return env.FirstEvaluationDue()
	}
	f := d.State.Tracker.judge(d.groupInfo(env))
	return "no run has completed and no live result come since the rule was loaded; so far, " + f.Sentence()
}

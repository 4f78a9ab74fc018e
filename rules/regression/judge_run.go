package regression

import (
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// isLate reports whether the tracker has judged something later than the run.
func (t *tracker) isLate(run *rules.CompletedRun) bool {
	return run.FirstTime < t.RunTime || run.Again && run.FirstTime == t.RunTime || !run.Live && run.Time < t.Latest
}

// countSamples counts a run's samples, and the errors that stand in for some.
func (in *groupInfo) countSamples(parts series.Parts) (samples, errors float64) {
	total, _ := parts.Total()
	if !in.measure.isShare() {
		reading := in.measure.base.Read(&total.Counts)
		return reading.Samples, reading.Errors
	}
	for _, p := range parts {
		for i := range p.Rows {
			if _, ok := in.measure.sample(&p.Rows[i].Facts, ""); ok {
				samples += p.Rows[i].Facts.Weight
			}
		}
	}
	if in.measure.judged {
		errors = total.Counts.Errors
	}
	return samples, errors
}

func (d *detector) JudgeRun(run *rules.CompletedRun, parts series.Parts) {
	g, trackers := d.Group, d.State.Trackers
	if run.Reviewed || len(trackers) == 0 {
		return
	}
	if trackers[len(trackers)-1].Extremes {
		trackers = trackers[:1]
	}
	if !run.Live {
		g.NoteHistory()
	}
	t, ev, redo := trackers[0], g.Env().NewEvaluation(), rules.Redo{Again: run.Again}
	in := d.infoFor(t)
	samples, errors := in.countSamples(parts)
	redoing := t.isLatestRun(run.Run)
	run.Start(ev)
	switch {
	case samples == 0 && (errors == 0 || redoing):
		return
	case samples == 0:
		ev.Decide(rules.Finding{Outcome: rules.Errored, Cause: rules.OnlyErrors, Measure: t.name(in), Errors: errors})
	case !redoing && t.isLate(run):
		run.DecideLate(ev, g)
		if !run.Again && !run.Live {
			for _, t := range trackers {
				t.backfillRun(in, run.Run, parts)
			}
		}
	case errors > samples && d.alarmed():
		// The cases that broke may be those that could not be judged, so this is no recovery.
		if redoing {
			return
		}
		f := d.judge()
		if f.Regression != nil {
			f.Conclude(rules.InsufficientData, rules.ManyErrors)
			f.Errors, f.Samples = errors, samples
		}
		ev.Decide(f)
	default:
		if redoing && g.LastRun != nil {
			redo.Breached = g.LastRun.Outcome == rules.Breach
			g.GroupState = g.LastRun.Before
		}
		for _, t := range trackers {
			t.addRun(in, run.Run, parts)
		}
		d.passOn()
		ev.Decide(d.judge())
		g.LastRun = run.Judged(ev.Outcome, &g.GroupState)
	}
	if run.Live {
		g.Apply(ev, redo, func() rules.Evidence {
			evidence := d.evidence(ev, parts)
			evidence.Coverage.Overall = run.OverallResults(g)
			return evidence
		})
	}
}

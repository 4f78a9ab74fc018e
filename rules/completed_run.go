package rules

import (
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
)

// CompletedRun is a run as rules are shown it when it completes.
type CompletedRun struct {
	*series.Run
	// Order numbers the runs as they first completed. FirstTime is the run's time
	// at that moment: more results later do not make it a newer run.
	Order     uint64
	FirstTime result.Time
	// Again says that it has completed before; Reviewed, that only people's reviews have come since.
	Again, Reviewed bool
	// Series are those that it has parts of. Overall has its parts of the check "overall".
	Series  []*series.Series
	Overall series.Parts

	coverage map[*Instance]overallCounts
}

// Judged returns the record of the run's evaluation, given the group's state before it.
func (run *CompletedRun) Judged(outcome Outcome, before *GroupState) *JudgedRun {
	return &JudgedRun{Order: run.Order, Name: run.Name, Time: run.Time, Outcome: outcome, Before: before.Clone()}
}

// Start says in an evaluation that it is of this run.
func (run *CompletedRun) Start(ev *Evaluation) { ev.Run, ev.From, ev.To = run.Name, run.Time, run.Time }

// DecideLate makes ev the evaluation of a run that came after the group had judged something later.
func (run *CompletedRun) DecideLate(ev *Evaluation, g *Group) {
	later := "a later result"
	if g.LastRun != nil && g.LastRun.Order != run.Order {
		later = "run " + usertext.Quote(g.LastRun.Name)
	}
	ev.Run = run.Name
	ev.Decide(Finding{Outcome: Late, Cause: OlderRun, Note: later})
}

package rules

import (
	"math"
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Never is the Due of a group that only a change can make due.
const Never = result.Time(math.MaxInt64)

// Group is one rule's state for one set of labels: the unit that alerts.
type Group struct {
	Instance *Instance
	// Rule is the instance's, with the overrides of the group's check.
	Rule *Rule
	// Due is the time before which a scheduled evaluation would only repeat the
	// last one. Each kind chooses the clock, and zero is always due.
	Due result.Time

	GroupState
	Log Log
	// Incident is the number of the open incident, or 0.
	Incident uint64
	LastRun  *JudgedRun

	Labels   result.PackedLabels
	Members  []*series.Series
	Detector Detector
	// Order ranks the groups of one rule that share a series.
	Order int

	// HistoryAt is when results last came that were too old to be evaluated.
	HistoryAt result.Time
	// TooLate counts the results that came after their time had been judged.
	TooLate uint64
	// LeftOutAt is the time of the latest of its results that passed the series limit.
	LeftOutAt result.Time
}

// Env returns the project's clock and settings.
func (g *Group) Env() *Env { return g.Instance.Env }

// Join makes a series a member of the group.
func (g *Group) Join(s *series.Series, links *Links) {
	// Keep the order that a restart would give them, since rounding and ties depend on it.
	at := len(g.Members)
	for at > 0 && g.Members[at-1].Position > s.Position {
		at--
	}
	g.Members = slices.Insert(g.Members, at, s)
	links.Groups = append(links.Groups, g)
}

// Watch is Join, and also shows the series' results to the group's detector.
func (g *Group) Watch(s *series.Series, links *Links) {
	g.Join(s, links)
	links.AddObserver(g.Instance, g.Detector)
}

// Redo says whether an evaluation is of a run that has completed before.
type Redo struct {
	Again bool
	// Breached says that the run's earlier evaluation was a breach.
	Breached bool
}

// Apply counts an evaluation in the streak, records it, and opens, updates or ends
// the incident. It calls evidence only for a breach while the group fires.
func (g *Group) Apply(ev *Evaluation, redo Redo, evidence func() Evidence) {
	in := g.Instance
	if g.LeftOutAt != 0 && ev.Run == "" && !g.Rule.AnyResultRecovers {
		g.allowForLeftOut(ev)
	}
	if ev.Outcome == Breach {
		g.nameAnswer(ev.Leading())
	}
	// While a detector's state is being rebuilt it has no baseline, so its ok must not end an incident.
	untrusted := in.Rebuilding && ev.Outcome == OK && g.Incident != 0
	if !ev.Outcome.Inconclusive() && !untrusted {
		g.add(&g.Rule.Policy, ev, in.Env.Now, g.Incident != 0)
	}
	ev.State, ev.Breaches = g.Streak.State, len(g.Streak.Breaches)
	if untrusted {
		return
	}
	g.record(ev, redo.Again)

	if ev.Outcome == Breach {
		in.Sink.Breached(g, ev)
	}
	switch {
	case ev.Outcome.Inconclusive():
	case ev.State == Firing && ev.Outcome == Breach:
		in.Sink.Fire(g, evidence(), redo)
	case ev.State != Firing && g.Incident != 0:
		in.Sink.Recover(g, ev)
	}
}

// Settled reports whether repeating the last evaluation would change nothing.
func (g *Group) Settled() bool {
	last := g.Log.Last.Outcome
	if g.Log.Last.Cause == Incomplete.Code { // this cause expires, even if no result comes
		return false
	}
	return last.Inconclusive() || last == OK && g.Streak.Clean()
}

// NoteHistory remembers that results came which are too old to be evaluated, so that `why` can say so.
func (g *Group) NoteHistory() { g.HistoryAt = g.Env().Now }

// Resolve is called when a person resolves the group's incident. A group that still
// fires is suppressed until it recovers, unless it is rearmed or has a new baseline.
func (g *Group) Resolve(rearm bool) {
	g.Incident, g.Due = 0, 0
	restart := g.Detector.Accept() || rearm
	if restart {
		g.Streak.Clear()
		g.Runs, g.Cases = nil, nil
	} else if g.Streak.State == Firing {
		g.Streak.State = Suppressed
	}

	// If more of the last run comes, it must neither undo the person's decision nor count twice.
	switch {
	case g.LastRun == nil:
	case restart:
		g.LastRun.Before = g.Clone()
		if undoer, ok := g.Detector.(RunUndoer); ok {
			undoer.KeepLastRun()
		}
	case g.Streak.State == Suppressed:
		before := &g.LastRun.Before.Streak
		before.State, before.FiredAt = Suppressed, g.Streak.FiredAt
	}
	g.recordStateChange()
}

// RunUndoer is a Detector that keeps its own state from before the last run, beside JudgedRun.Before.
type RunUndoer interface {
	// KeepLastRun makes the present state the one that the last run would be judged from again.
	KeepLastRun()
}

// Restart forgets the streak.
func (g *Group) Restart() {
	g.GroupState, g.LastRun = GroupState{}, nil
	g.recordStateChange()
}

// Disable forgets all but the group's log. End its incident first.
func (g *Group) Disable() {
	*g = Group{Instance: g.Instance, Rule: g.Rule, Labels: g.Labels, Log: g.Log}
	g.Detector = g.Instance.Evaluator.NewDetector(g)
	g.Streak.State = Disabled
	g.recordStateChange()
	g.archiveLog()
}

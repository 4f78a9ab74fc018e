package rules

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Sink is told what a rule's groups decide. The engine turns that into incidents.
type Sink interface {
	// Breached is told of every breach, whether or not the group fires.
	Breached(g *Group, ev *Evaluation)
	// Fire opens the group's incident, or adds a breach to it.
	Fire(g *Group, evidence Evidence, redo Redo)
	// Recover is called for a group that has an incident and no longer fires.
	Recover(g *Group, ev *Evaluation)
	// End closes the group's incident, if it has one, since the rule no longer covers it.
	End(g *Group, note string)
	// Note tells of something that is worth knowing but not worth waking for. The text is one plain
	// sentence, without the group's name or a full stop. It leaves the group's incident alone, and
	// does nothing while a note of the same group and topic is open, which is for three days.
	Note(g *Group, topic, text string)
	// Evidence returns what the open incident of a group rests on.
	Evidence(g *Group) *Evidence
	// Archive takes encoded evaluations that have left the group's log.
	Archive(g *Group, evaluations []byte)
}

// Instance is a rule that has been loaded, with its groups.
type Instance struct {
	Rule      *Rule
	Env       *Env
	Sink      Sink
	Evaluator Evaluator
	// Groups are in the order in which they appeared.
	Groups []*Group

	Enabled bool
	// HeldUntil is set if the rule has left the files, and stays only for its open incidents.
	HeldUntil result.Time
	// Position is the rule's place among the project's. It decides which incident is numbered first.
	Position int

	// FillBefore, unless it is 0, is the entry before which stored results are still to be shown to the rule.
	FillBefore uint64
	// FilledFrom is set if the results before it could not be had.
	FilledFrom result.Time
	// Rebuilding says that stored state of another version was dropped, and the fill has not yet replaced it.
	Rebuilding bool

	// TooLate counts the results that came after their time had been judged.
	TooLate uint64
	// Problem says why the rule could not be evaluated the last time.
	Problem string

	byLabels map[result.PackedLabels]*Group
	// slicedAt is when the newest slice in the rule's `by` was added, on the uptime clock.
	slicedAt result.Time
}

// SetKind gives the instance a new evaluator, and each group a new detector.
func (in *Instance) SetKind(rule *Rule) {
	in.Rule = rule
	in.Evaluator = rule.Trigger.NewEvaluator(in)
	for _, g := range in.Groups {
		g.Rule = rule.For(g.Labels.Get("check"))
		g.Detector = in.Evaluator.NewDetector(g)
		g.LastRun, g.HistoryAt = nil, 0
	}
}

// StateVersion returns the version of the state that the rule keeps. In format 1, every kind has its first.
func (in *Instance) StateVersion() int {
	if in.Env.Format < 2 {
		return 1
	}
	return in.Rule.StateVersion
}

// Find returns the group with these labels, or nil.
func (in *Instance) Find(labels result.PackedLabels) *Group { return in.byLabels[labels] }

// Group returns the group with these labels, which it makes if need be.
func (in *Instance) Group(labels result.Labels) *Group {
	packed := labels.Pack()
	if g := in.byLabels[packed]; g != nil {
		return g
	}
	return in.AddGroup(packed)
}

// AddGroup makes a group that the instance does not have.
func (in *Instance) AddGroup(labels result.PackedLabels) *Group {
	if in.byLabels == nil {
		in.byLabels = map[result.PackedLabels]*Group{}
	}
	g := &Group{Instance: in, Rule: in.Rule.For(labels.Get("check")), Labels: labels}
	g.Detector = in.Evaluator.NewDetector(g)
	in.Groups, in.byLabels[labels] = append(in.Groups, g), g
	return g
}

// DropGroups forgets the groups for which drop returns true.
func (in *Instance) DropGroups(drop func(*Group) bool) {
	in.Groups = slices.DeleteFunc(in.Groups, func(g *Group) bool {
		if !drop(g) {
			return false
		}
		delete(in.byLabels, g.Labels)
		return true
	})
}

// Unlink empties the groups of their series, so that Link can be called for each series again.
func (in *Instance) Unlink() {
	for _, g := range in.Groups {
		g.Rule, g.Members = in.Rule.For(g.Labels.Get("check")), nil
		g.Detector.Unlink()
	}
	in.slicedAt = 0
	for _, name := range in.Rule.By {
		in.slicedAt = max(in.slicedAt, in.Env.SliceAdded[name])
	}
	if in.Enabled {
		in.Evaluator.Unlink()
	}
}

// Link joins a series to the rule's groups.
func (in *Instance) Link(s *series.Series, links *Links) {
	if !in.Enabled || in.Rule.OwnGroups {
		return
	}
	in.Evaluator.Link(s, links)
	if s.Sampled != 0 {
		in.Evaluator.LinkMeasures(s, links, s.Sampled)
	}
}

// Prune forgets the groups that no series belongs to any more.
func (in *Instance) Prune() {
	if !in.Enabled || in.Rule.OwnGroups {
		return
	}
	in.DropGroups(func(g *Group) bool {
		if g.Detector.Prune() || len(g.Members) > 0 {
			return false
		}
		in.Sink.End(g, "the rule no longer matches this group")
		return true
	})
}

// GroupsFor returns the existing groups that a series would join if there were room for it.
func (in *Instance) GroupsFor(id *series.Identity) (groups []*Group) {
	if !in.Enabled || in.Rule.OwnGroups || !in.Rule.Matches(id) {
		return nil
	}
	labels := in.Rule.GroupOf(id)
	packed := make([]byte, 0, 256) // on the stack, since a request may leave out a million series
	for i := 0; i <= len(series.DriftMeasures); i++ {
		if i > 0 { // a kind may make a group for each measure
			labels.Set("measure", series.DriftMeasures[i-1].Name)
		}
		packed = labels.AppendPacked(packed[:0])
		if g := in.byLabels[result.PackedLabels(packed)]; g != nil {
			groups = append(groups, g)
		}
	}
	return groups
}

// Superseded reports whether a series has had no result since a slice in the rule's `by` was added.
// Its results may now go to a series with that slice, so its silence means nothing.
func (in *Instance) Superseded(s *series.Series) bool { return s.Arrived < in.slicedAt }

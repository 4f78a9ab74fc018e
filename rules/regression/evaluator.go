package regression

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/regression/format1"
)

// ruleState is what is stored of a rule.
type ruleState struct {
	// Missing is the last note about missing cases, which names its run.
	Missing string `cbor:"1,keyasint,omitempty"`
}

type evaluator struct {
	rules.BaseEvaluator[ruleState]
	// overallGroups counts the groups of the check "overall".
	overallGroups int
	scratch       scratch
}

func detectorOf(g *rules.Group) *detector { return g.Detector.(*detector) }

func (*trigger) NewEvaluator(in *rules.Instance) rules.Evaluator {
	if in.Env.Format < 2 {
		return format1.NewEvaluator(in)
	}
	e := &evaluator{}
	e.Instance = in
	return e
}

func (e *evaluator) NewDetector(g *rules.Group) rules.Detector {
	d := &detector{info: groupInfo{evaluator: e, group: g}}
	d.Group = g
	return d
}

func (e *evaluator) Load(previous *rules.Rule) bool {
	return previous == nil || !previous.SelectsLike(e.Instance.Rule)
}

// SlicesChanged has the rule learn from stored results again. A case is known
// by its series, so after a change of slices every case would seem new.
func (e *evaluator) SlicesChanged() bool {
	for _, g := range e.Instance.Groups {
		detectorOf(g).State.Unfilled = true
	}
	return true
}

func (e *evaluator) Unlink() { e.overallGroups = 0 }

// Link watches a series from the start, if the rule's measure needs no sample first.
func (e *evaluator) Link(s *series.Series, links *rules.Links) {
	if triggerOf(e.Instance.Rule).measure.needs == 0 {
		e.watch(s, links)
	}
}

func (e *evaluator) LinkMeasures(s *series.Series, links *rules.Links, fresh series.MeasureSet) {
	if fresh&triggerOf(e.Instance.Rule).measure.needs != 0 {
		e.watch(s, links)
	}
}

func (e *evaluator) watch(s *series.Series, links *rules.Links) {
	in := e.Instance
	if !in.Rule.Matches(&s.Identity) {
		return
	}
	g := in.Group(in.Rule.GroupOf(&s.Identity))
	g.Watch(s, links)
	if len(g.Members) == 1 && isOverall(g) {
		e.overallGroups++
	}
	d := detectorOf(g)
	d.trigger, d.byCheck = triggerOf(g.Rule), slices.Contains(g.Rule.By, series.CheckLabel)
	if len(g.Members) == 1 || s.Scope != g.Members[0].Scope || s == g.Members[0] { // the scope may have a pin
		d.info.pinGeneration = 0
	}
}

func isOverall(g *rules.Group) bool { return g.Labels.Get("check") == result.Overall }

// budgetShare returns a group's part of the rule's false alarms. The check "overall" has at
// least half, so that it stays sensitive in a suite where each test is a check of its own.
func (e *evaluator) budgetShare(g *rules.Group) float64 {
	all, overall := float64(len(e.Instance.Groups)), float64(e.overallGroups)
	switch {
	case overall == 0 || 2*overall >= all:
		return 1 / all
	case isOverall(g):
		return 0.5 / overall
	}
	return 0.5 / (all - overall)
}

func (e *evaluator) Tick() {
	for _, g := range e.Instance.Groups {
		if g.Due <= e.Instance.Env.Now {
			detectorOf(g).judgeLoneResults()
		}
	}
}

func (e *evaluator) EvaluateNow() { e.Tick() }

// Fill is called after the detectors' Fill. It marks every group as filled, even one that had no stored results.
func (e *evaluator) Fill(_ []byte, rebuild bool) error {
	for _, g := range e.Instance.Groups {
		d := detectorOf(g)
		d.State.Unfilled = false
		if rebuild && g.Streak.State == rules.Firing && g.Incident != 0 {
			d.reopen(e.Instance.Sink.Evidence(g))
		}
	}
	return nil
}

package format1

import (
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

type evaluator struct {
	rules.BaseEvaluator[struct{}]
	// overallGroups counts the groups of the check "overall".
	overallGroups int
}

func detectorOf(g *rules.Group) *detector { return g.Detector.(*detector) }

// NewEvaluator returns the state for a rule that has been loaded.
func NewEvaluator(in *rules.Instance) rules.Evaluator {
	e := &evaluator{}
	e.Instance = in
	return e
}

func (e *evaluator) NewDetector(g *rules.Group) rules.Detector {
	d := &detector{evaluator: e}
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
		d := detectorOf(g)
		d.endIfSliceIsGone()
		d.State.Unfilled = true
	}
	return true
}

func (e *evaluator) Unlink() { e.overallGroups = 0 }

// Link does nothing, since a series joins only once it has a sample of the rule's measure.
func (*evaluator) Link(*series.Series, *rules.Links) {}

func (e *evaluator) LinkMeasures(s *series.Series, links *rules.Links, fresh series.MeasureSet) {
	in := e.Instance
	if !fresh.Has(settingsOf(in.Rule).Measure) || !in.Rule.Matches(&s.Identity) {
		return
	}
	g := in.Group(in.Rule.GroupOf(&s.Identity))
	g.Join(s, links)
	if len(g.Members) == 1 && isOverall(g) {
		e.overallGroups++
	}
	d := detectorOf(g)
	if d.State.Tracker == nil {
		d.State.Tracker, d.State.Unfilled = &tracker{}, in.FillBefore != 0
		d.Unlink()
	}
	feed := d.State.Tracker.link(g.Rule, s)
	feed.detector = d
	links.AddObserver(in, feed)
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
func (e *evaluator) Fill([]byte, bool) error {
	for _, g := range e.Instance.Groups {
		detectorOf(g).State.Unfilled = false
	}
	return nil
}

package drift

import (
	"slices"

	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

type evaluator struct {
	rules.BaseEvaluator[struct{}]
	// judgements counts the evaluations; see watcher.
	judgements uint64
	// trend is scratch space.
	trend series.Trend
}

func (*trigger) NewEvaluator(in *rules.Instance) rules.Evaluator {
	e := &evaluator{}
	e.Instance = in
	return e
}

func (e *evaluator) NewDetector(g *rules.Group) rules.Detector {
	name := g.Labels.Get("measure")
	g.Order = slices.IndexFunc(series.DriftMeasures, func(m series.DriftMeasure) bool { return m.Name == name })
	d := &detector{evaluator: e}
	d.Group = g
	return d
}

func (e *evaluator) Link(s *series.Series, links *rules.Links) {
	if e.Instance.Rule.Matches(&s.Identity) {
		links.AddObserver(e.Instance, &watcher{evaluator: e, links: links})
	}
}

func (e *evaluator) LinkMeasures(s *series.Series, links *rules.Links, fresh series.MeasureSet) {
	rule := e.Instance.Rule
	if !rule.Matches(&s.Identity) {
		return
	}
	for _, m := range triggerOf(rule).measures {
		if fresh.Has(m) {
			labels := rule.GroupOf(&s.Identity)
			labels.Set("measure", m.Name)
			e.Instance.Group(labels).Join(s, links)
		}
	}
}

// watcher makes a series' groups due when it has a result. They stay due until
// some group is judged, so most results need not touch them.
type watcher struct {
	evaluator *evaluator
	links     *rules.Links
	// These are as they were when the groups were last made due.
	judgements uint64
	sampled    series.MeasureSet
}

func (w *watcher) Observe(s *series.Series, o *series.Observation) {
	e := w.evaluator
	s.KeepExample(o, e.Instance.Env.Today)
	if w.judgements == e.judgements && w.sampled == s.Sampled {
		return
	}
	w.judgements, w.sampled = e.judgements, s.Sampled
	for _, g := range w.links.Groups {
		if g.Instance == e.Instance {
			g.Due = 0
		}
	}
}

func (e *evaluator) Tick() {
	for _, g := range e.Instance.Groups {
		if g.Due <= e.Instance.Env.Now {
			g.Detector.(*detector).judge()
		}
	}
}

func (e *evaluator) EvaluateNow() { e.Tick() }

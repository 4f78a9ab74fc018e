package event

import (
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/words"
)

type evaluator struct{ rules.BaseEvaluator[struct{}] }

// state is what is stored of a group.
type state struct {
	// LastMatch is on the uptime clock, since downtime is no evidence of quiet.
	LastMatch result.Time `cbor:"8,keyasint,omitempty"`
}

type detector struct{ rules.BaseDetector[state] }

func (*trigger) NewEvaluator(in *rules.Instance) rules.Evaluator {
	e := &evaluator{}
	e.Instance = in
	return e
}

func (*evaluator) NewDetector(g *rules.Group) rules.Detector {
	d := &detector{}
	d.Group = g
	return d
}

// Observe takes each result that matches for a breach.
func (d *detector) Observe(_ *series.Series, o *series.Observation) {
	g := d.Group
	if o.History {
		g.NoteHistory()
		return
	}
	if !matches(g.Rule, o) {
		return
	}
	d.State.LastMatch = g.Env().Uptime()
	g.Due = d.State.LastMatch.Add(triggerOf(g.Rule).quiet)
	g.KeepCase(o, 0)

	ev, count := g.Env().NewEvaluation(), o.Facts.Weight
	ev.From, ev.To = o.Time, o.Time
	ev.Decide(rules.Finding{Outcome: rules.Breach, Cause: matched, Measure: "event", Value: result.Some(count), Samples: count})
	g.Apply(ev, rules.Redo{}, func() rules.Evidence { return g.ResultEvidence(ev, o) })
}

// Tick finds each group ok that has had no match for the quiet time.
func (e *evaluator) Tick() {
	uptime := e.Instance.Env.Uptime()
	for _, g := range e.Instance.Groups {
		if g.Due > uptime {
			continue
		}
		if g.Streak.Clean() {
			g.Due = rules.Never
			continue
		}
		quietFor := triggerOf(g.Rule).quiet
		g.Due = g.Detector.(*detector).State.LastMatch.Add(quietFor)
		if g.Due <= uptime {
			ev := g.Env().NewEvaluation()
			ev.Decide(rules.Finding{Outcome: rules.OK, Cause: quiet, Measure: "event", Value: result.Some(0), Note: words.Duration(quietFor)})
			g.Apply(ev, rules.Redo{}, nil)
		}
	}
}

func (*detector) WhyNotEvaluated(*rules.Env) string { return "no result has matched the event" }

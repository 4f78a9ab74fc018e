package regression

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// state is what is stored of a group.
type state struct {
	// Trackers is empty until the group has had a result. It then has one, one for each grade, or one more for extreme scores.
	Trackers []*tracker `cbor:"1,keyasint,omitempty"`
	// Unfilled says that the trackers lack the stored results from before they were made.
	Unfilled bool `cbor:"2,keyasint,omitempty"`
	// Told is the time of the batch that opened the incident, or last made it much worse.
	Told result.Time `cbor:"3,keyasint,omitempty"`
}

type detector struct {
	rules.BaseDetector[state]
	// trigger is the group's, from when its series were linked.
	trigger *trigger
	// byCheck says that the group has only one check.
	byCheck bool
	info    groupInfo
}

func (d *detector) LoadState(data []byte) error {
	err := d.BaseDetector.LoadState(data)
	for _, t := range d.State.Trackers {
		t.reindex()
	}
	return err
}

// Prune forgets the values of slices that no series has any more, and what the rule no longer asks for.
func (d *detector) Prune() bool {
	used := map[result.Label]bool{}
	for _, s := range d.Group.Members {
		for _, slice := range s.Slices {
			used[slice] = true
		}
	}
	for _, t := range d.State.Trackers {
		wasAlarmed := t.alarmed()
		if t.Extremes && triggerOf(d.Group.Rule).extremes == nil {
			t.restart("the rule no longer watches extreme scores")
		}
		t.Labels = slices.DeleteFunc(t.Labels, func(l *label) bool {
			if l.Declared {
				t.dropValues(l, func(v *value) bool { return !used[result.Label{Name: l.Name, Value: v.Name}] })
			}
			return l.Declared && !isSlice(d.Group.Env(), l.Name)
		})
		t.reindex()
		if wasAlarmed && !t.alarmed() && len(d.Group.Members) > 0 {
			t.ended = "the slice that had regressed was removed"
		}
	}
	d.passOn()
	if triggerOf(d.Group.Rule).extremes == nil {
		d.State.Trackers = slices.DeleteFunc(d.State.Trackers, func(t *tracker) bool { return t.Extremes })
	}
	return false
}

func (d *detector) alarmed() bool { return slices.ContainsFunc(d.State.Trackers, (*tracker).alarmed) }

// passOn tells the project what the trackers have to say, beside their evaluations.
func (d *detector) passOn() {
	g, e := d.Group, d.info.evaluator
	for _, t := range d.State.Trackers {
		for _, n := range t.notes {
			// Each check of a suite lacks the same cases.
			if told := n.topic == missingTopic && e.State.Missing == n.text; triggerOf(g.Rule).notes && !t.Extremes && !told {
				g.Instance.Sink.Note(g, n.topic, n.text)
			}
			if n.topic == missingTopic {
				e.State.Missing = n.text
			}
		}
		if t.ended != "" && !d.alarmed() {
			g.Instance.Sink.End(g, t.ended)
			g.Restart()
		}
		t.notes, t.ended = nil, ""
	}
}

// Observe counts a lone result.
func (d *detector) Observe(s *series.Series, o *series.Observation) {
	rule, lone := d.trigger, o.Run == ""
	switch trackers := len(d.State.Trackers); {
	case rule.measure == grades:
		d.watchWord(s, o)
	case trackers == 0:
		d.addTracker(&tracker{}, s, o)
	}
	if !lone {
		return
	}
	// A suite's extreme scores are found case by case, as a fall of the score.
	if rule.extremes != nil && len(d.State.Trackers) == 1 {
		d.addTracker(&tracker{Extremes: true}, s, o)
	}
	for _, t := range d.State.Trackers {
		x, ok := rule.measure.sample(&o.Facts, t.Word)
		if ok && (t.Batch.takes(o) || d.openBatch(t, o)) {
			t.add(d, o, x)
		}
	}
}

func (d *detector) openBatch(t *tracker, o *series.Observation) bool {
	d.Group.Due = 0
	if o.History {
		d.Group.NoteHistory()
	}
	counts := t.openBatch(d.infoFor(t), o)
	d.passOn()
	return counts
}

// judgeLoneResults closes the batch of lone results, and evaluates the group if any of them was live.
func (d *detector) judgeLoneResults() {
	g, env, due := d.Group, d.Group.Env(), false
	for _, t := range d.State.Trackers {
		in := d.infoFor(t)
		t.closeBatch(in)
		if in.baseline == pinned {
			t.followPin(in)
		}
		due, t.Due = due || t.Due, false
	}
	g.Due = rules.Never
	d.passOn()
	if !due {
		return
	}
	ev := env.NewEvaluation()
	ev.Decide(d.judge())
	if ev.Outcome == rules.Breach {
		ev.From, ev.To = ev.Leading().Regression.Onset, env.Now
	}
	g.Apply(ev, rules.Redo{}, func() rules.Evidence {
		evidence := d.evidence(ev, nil)
		evidence.Coverage.Overall = g.OverallResultsOn(env.Calendar.Day(d.leading().Latest))
		return evidence
	})
}

func (d *detector) judge() rules.Finding {
	t := d.leading()
	return t.judge(d.infoFor(t))
}

// evidence describes a breach. parts are those of its run, if it had one.
func (d *detector) evidence(ev *rules.Evaluation, parts series.Parts) rules.Evidence {
	e, lead := d.Group.Evidence(ev), d.leading()
	lead.addEvidence(&e, d.infoFor(lead), parts)
	if d.Group.Incident == 0 || e.Worsened || e.Critical && !d.Group.Instance.Sink.Evidence(d.Group).Critical {
		d.State.Told = lead.Latest
	}
	return e
}

// leading returns the tracker that is nearest to an alarm. That of extreme scores leads only with one.
func (d *detector) leading() *tracker {
	lead := d.State.Trackers[0]
	for _, t := range d.State.Trackers[1:] {
		if t.evidence() > lead.evidence() && (t.alarmed() || !t.Extremes) {
			lead = t
		}
	}
	return lead
}

// Accept makes the present level the baseline.
func (d *detector) Accept() bool {
	for _, t := range d.State.Trackers {
		t.accept()
	}
	return true
}

func (d *detector) WhyNotEvaluated(env *rules.Env) string {
	if len(d.State.Trackers) == 0 {
		return "no result has come since the rule was loaded"
	}
	t := d.State.Trackers[0]
	if t.Due {
		return env.FirstEvaluationDue()
	}
	f := t.judge(&groupInfo{trigger: triggerOf(d.Group.Rule), group: d.Group, env: env})
	return "no run has completed and no live result come since the rule was loaded; so far, " + f.Sentence()
}

package absent

import (
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

type evaluator struct {
	rules.BaseEvaluator[struct{}]
	expected []*detector
}

// state is what is stored of a group.
type state struct {
	Arrivals arrivals `cbor:"7,keyasint"`
	// Seen is the time of the last entry that brought a result.
	Seen result.Time `cbor:"8,keyasint,omitempty"`
}

type detector struct {
	rules.BaseDetector[state]
	// expected says that `expect` lists the group. standIn says that, besides,
	// no series has exactly its labels: it then watches those that have more.
	expected, standIn bool
}

func detectorOf(g *rules.Group) *detector { return g.Detector.(*detector) }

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

func (d *detector) Unlink() { d.expected, d.standIn = false, false }

// Unlink makes the expected groups, which need no series.
func (e *evaluator) Unlink() {
	e.expected = nil
	for _, labels := range triggerOf(e.Instance.Rule).expect {
		d := detectorOf(e.Instance.Group(labels))
		if a := &d.State.Arrivals; a.Awaited == 0 && a.Last == 0 {
			a.Awaited = e.Instance.Env.Uptime()
		}
		d.expected, d.standIn = true, true
		e.expected = append(e.expected, d)
	}
}

func (e *evaluator) Link(s *series.Series, links *rules.Links) {
	rule := e.Instance.Rule
	if !rule.Matches(&s.Identity) {
		return
	}
	labels := rule.GroupOf(&s.Identity)
	own := detectorOf(e.Instance.Group(labels))
	own.standIn = false
	own.watch(s, links)
	for _, d := range e.expected {
		if d.standIn && labels.Contains(d.Group.Labels.Unpack()) {
			d.watch(s, links)
		}
	}
}

func (d *detector) watch(s *series.Series, links *rules.Links) {
	d.Group.Watch(s, links)
	if !d.Group.Instance.Superseded(s) {
		d.State.Arrivals.Last = max(d.State.Arrivals.Last, s.Arrived)
	}
}

func (d *detector) Prune() bool { return d.expected }

func (e *evaluator) Tick() {
	uptime := e.Instance.Env.Uptime()
	for _, g := range e.Instance.Groups {
		if g.Due <= uptime {
			detectorOf(g).judge()
		}
	}
}

// EvaluateNow leaves out the groups that were judged this minute, so that it cannot hasten a streak.
func (e *evaluator) EvaluateNow() {
	for _, g := range e.Instance.Groups {
		if g.Log.Last.Outcome == rules.NotEvaluated || g.Log.Last.At < e.Instance.Env.Minute {
			detectorOf(g).judge()
		}
	}
}

// Observe ends the group's silence.
func (d *detector) Observe(_ *series.Series, o *series.Observation) {
	g, env := d.Group, d.Group.Env()
	if o.History {
		g.NoteHistory()
		return
	}
	if d.State.Seen == env.Now {
		return
	}
	d.State.Seen = env.Now
	d.State.Arrivals.add(env.Uptime(), env.Today)
	if g.Log.Last.At == 0 && g.HistoryAt < env.Now { // history is no longer why it has not been judged
		g.HistoryAt = 0
	}
	if !g.Streak.Clean() {
		d.judge()
	}
	g.Due = 0
}

// allowedSilence is 0 while it is still being learned.
func (d *detector) allowedSilence() time.Duration {
	if after := triggerOf(d.Group.Rule).after; after > 0 {
		return after
	}
	return d.State.Arrivals.learnedSilence()
}

func (d *detector) judge() {
	if d.handedOver() {
		return
	}
	g, a, uptime := d.Group, &d.State.Arrivals, d.Group.Env().Uptime()
	f := rules.Finding{Measure: "silence", Unit: rules.Period, Op: rules.AtLeast}
	if a.Last == 0 {
		f.Note = "none has ever arrived"
	}
	unchangedFor := rules.MaxDuration
	switch since, allowed := max(a.Last, a.Awaited), d.allowedSilence(); {
	case since == 0:
		f.Conclude(rules.InsufficientData, rules.OnlyHistory)
	case allowed == 0:
		f.Conclude(rules.InsufficientData, learningGaps)
		f.Samples = float64(len(a.Gaps))
	default:
		silence := uptime.Sub(since)
		f.Value, f.Limit = result.Some(silence.Seconds()), result.Some(allowed.Seconds())
		f.Compare()
		unchangedFor = allowed - silence
	}

	ev := g.Env().NewEvaluation()
	ev.Decide(f)
	g.Apply(ev, rules.Redo{}, func() rules.Evidence { return g.Evidence(ev) })
	g.Due = 0
	if g.Settled() {
		g.Due = uptime.Add(unchangedFor)
	}
}

// handedOver reports whether an expected group has appeared with further labels, so that the group of those watches it from now on.
func (d *detector) handedOver() bool {
	return d.standIn && d.State.Arrivals.Last != 0 && d.Group.Streak.Clean()
}

func (d *detector) Hidden() bool { return d.handedOver() && d.Group.Log.Last.At == 0 }

// Needs keeps the series whose silence the group has yet to alert on.
func (d *detector) Needs(s *series.Series) bool {
	isLast := s.Arrived != 0 && s.Arrived == d.State.Arrivals.Last
	return isLast && d.allowedSilence() > 0 && d.Group.Streak.State != rules.Suppressed
}

// Refresh adds the silence since the last evaluation.
func (d *detector) Refresh(ev *rules.Evaluation) {
	env, silence := d.Group.Env(), &ev.Leading().Value
	if env.Minute > ev.At && silence.Valid {
		silence.Value += (env.Minute.Sub(ev.At) - env.Downtime.Within(ev.At, env.Minute)).Seconds()
		ev.At = env.Minute
	}
}

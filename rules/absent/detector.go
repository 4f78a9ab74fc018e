package absent

import (
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/words"
)

type evaluator struct {
	rules.BaseEvaluator[struct{}]
	expected []*detector
	peers    map[result.PackedLabels]*peers
}

// state is what is stored of a group.
type state struct {
	Arrivals arrivals `cbor:"7,keyasint"`
	// Seen is the time of the last entry that brought a result.
	Seen result.Time `cbor:"8,keyasint,omitempty"`
	// Excuse is why the present silence is no outage, once that has been noted.
	Excuse string `cbor:"20,keyasint,omitempty"`

	// Under `auto`, Run is that of the last result. LeftAt is when another subject of that run began its next.
	Run    string      `cbor:"21,keyasint,omitempty"`
	LeftAt result.Time `cbor:"22,keyasint,omitempty"`

	// Under `alone`, Activity is Arrivals on the peers' activity clock. Optional says that the check may stop.
	Activity arrivals `cbor:"23,keyasint,omitzero"`
	Optional bool     `cbor:"24,keyasint,omitempty"`
	// RunHash is of the run that Optional was told from.
	RunHash uint64 `cbor:"25,keyasint,omitempty"`
}

type detector struct {
	rules.BaseDetector[state]
	// expected says that `expect` lists the group. standIn says that, besides,
	// no series has exactly its labels: it then watches those that have more.
	expected, standIn bool
	// peers is nil under a fixed limit.
	peers *peers
}

func detectorOf(g *rules.Group) *detector { return g.Detector.(*detector) }

func (*trigger) NewEvaluator(in *rules.Instance) rules.Evaluator {
	e := &evaluator{peers: map[result.PackedLabels]*peers{}}
	e.Instance = in
	return e
}

func (*evaluator) NewDetector(g *rules.Group) rules.Detector {
	d := &detector{}
	d.Group = g
	return d
}

func (d *detector) Unlink() { d.expected, d.standIn, d.peers = false, false, nil }

// Unlink makes the expected groups, which need no series.
func (e *evaluator) Unlink() {
	e.expected = nil
	clear(e.peers)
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
	if triggerOf(own.Group.Rule).after == 0 {
		if own.peers == nil {
			e.joinPeers(own)
		}
		own.peers.last = max(own.peers.last, own.State.Arrivals.Last)
	}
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
		if g.Due <= uptime || g.Due == rules.Never && detectorOf(g).peersHaveJustReported() {
			detectorOf(g).judge()
		}
	}
}

func (d *detector) peersHaveJustReported() bool {
	return d.peers == nil || d.Group.Env().Uptime().Sub(d.peers.last) < 2*time.Minute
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
	learns, alone := d.peers != nil && env.Format >= 2, triggerOf(g.Rule).alone
	if learns && alone {
		d.noteOptional(o)
	} else if learns {
		d.noteRun(o.Run)
	}
	if d.State.Seen == env.Now {
		return
	}
	d.State.Seen, d.State.Excuse = env.Now, ""
	d.State.Arrivals.add(env.Uptime(), env.Today, learns)
	if alone {
		d.noteActivity()
	}
	if g.Log.Last.At == 0 && g.HistoryAt < env.Now { // history is no longer why it has not been judged
		g.HistoryAt = 0
	}
	if !g.Streak.Clean() {
		d.judge()
	}
	g.Due = 0
}

func (d *detector) rhythm() rhythm {
	if after := triggerOf(d.Group.Rule).after; after > 0 {
		return rhythm{allowed: after}
	}
	r := d.State.Arrivals.rhythm()
	if silence := d.Group.Env().Uptime().Sub(d.State.Arrivals.Last); r.allowed > 0 && silence >= r.allowed && d.Group.Incident == 0 {
		r.allowed = max(r.allowed, d.allowedToItsJob())
	}
	return r
}

func (d *detector) judge() {
	if d.handedOver() {
		return
	}
	d.endIfLeftBehind()
	g, a, uptime := d.Group, &d.State.Arrivals, d.Group.Env().Uptime()
	f := rules.Finding{Measure: "silence", Unit: rules.Period, Op: rules.AtLeast}
	if a.Last == 0 {
		f.Note = "none has ever arrived"
	}
	due := uptime.Add(rules.MaxDuration)
	switch since, r := max(a.Last, a.Awaited), d.rhythm(); {
	case since == 0:
		f.Conclude(rules.InsufficientData, rules.OnlyHistory)
	case r.allowed == 0:
		f.Conclude(rules.InsufficientData, learningGaps)
		f.Samples = float64(len(a.Gaps))
		if a.Squares != nil {
			f.Need = minGaps + 1
		}
	default:
		silence := uptime.Sub(since)
		f.Value, f.Limit = result.Some(silence.Seconds()), result.Some(r.allowed.Seconds())
		f.Compare()
		if f.Outcome == rules.OK {
			due = since.Add(r.allowed)
		} else if d.peers != nil && g.Streak.State != rules.Firing && g.Streak.State != rules.Suppressed {
			d.allowForPeers(&f, r, silence)
		}
		if f.Cause == othersQuiet {
			due = rules.Never // until a peer reports
		}
	}

	ev := g.Env().NewEvaluation()
	ev.Decide(f)
	g.Apply(ev, rules.Redo{}, func() rules.Evidence { return g.Evidence(ev) })
	g.Due = 0
	if g.Settled() {
		g.Due = due
	}
}

// allowForPeers keeps a silence past its learned limit from breaching, if it is no outage.
func (d *detector) allowForPeers(f *rules.Finding, r rhythm, silence time.Duration) {
	g, s := d.Group, &d.State
	switch {
	case s.Excuse != "":
	case s.Optional:
		s.Excuse = "a single test, or people's reviews, may stop"
	case triggerOf(g.Rule).alone && !d.othersGoOn(silence):
		f.Conclude(rules.InsufficientData, othersQuiet)
	default:
		if s.Excuse = d.excuse(r); s.Excuse != "" {
			g.Instance.Sink.Note(g, "retired", "no result for "+words.Duration(silence.Round(time.Minute))+", but "+s.Excuse)
		}
	}
	if s.Excuse != "" {
		f.Conclude(rules.InsufficientData, excused)
		f.Note = s.Excuse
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
	mayFire := d.Group.Streak.State != rules.Suppressed && d.State.Excuse == "" && d.Group.Due != rules.Never
	return isLast && mayFire && d.rhythm().allowed > 0
}

// Refresh adds the silence since the last evaluation.
func (d *detector) Refresh(ev *rules.Evaluation) {
	env, silence := d.Group.Env(), &ev.Leading().Value
	if env.Minute > ev.At && silence.Valid {
		silence.Value += (env.Minute.Sub(ev.At) - env.Downtime.Within(ev.At, env.Minute)).Seconds()
		ev.At = env.Minute
	}
}

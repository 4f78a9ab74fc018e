package absent

import (
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

// peers are the groups that differ only in one label: the check under `alone`, and the subject under
// `auto`. What they do while one is silent tells an outage from a retirement. Nothing here is
// stored: joinPeers works it out again from each group's state.
type peers struct {
	members []*detector
	// last is the latest arrival of any.
	last result.Time
	// activity is a clock that runs only while results arrive.
	activity result.Time
	// inRun has the members by the name of their last run, unless another has gone on from it.
	inRun map[string][]*detector
	// test is the hash of the test that the latest overall result is of, and testAt the time of its entry.
	test   uint64
	testAt result.Time
}

// maxActivity is the most that one arrival moves the activity clock, so that two runs make minSilence.
const maxActivity = minSilence / 2

func (e *evaluator) joinPeers(d *detector) {
	labels := d.Group.Labels.Unpack()
	labels.Set(triggerOf(e.Instance.Rule).peerLabel(), "")
	key := labels.Pack()
	if e.peers[key] == nil {
		e.peers[key] = &peers{activity: 1, inRun: map[string][]*detector{}}
	}
	p := e.peers[key]
	d.peers, p.members = p, append(p.members, d)
	p.activity = max(p.activity, d.State.Activity.Last)
	if run := d.State.Run; run != "" && d.State.LeftAt == 0 {
		p.inRun[run] = append(p.inRun[run], d)
	}
}

// noteActivity records a check's arrival on the activity clock.
func (d *detector) noteActivity() {
	p, env := d.peers, d.Group.Env()
	p.activity = p.activity.Add(min(env.Uptime().Sub(p.last), maxActivity))
	p.last = env.Uptime()
	d.State.Activity.add(p.activity, env.Today, false)
}

// othersGoOn reports whether a silent check has missed far more of its peers' results than it usually does, and they still come.
func (d *detector) othersGoOn(silence time.Duration) bool {
	p, own := d.peers, &d.State.Activity
	return p.activity.Sub(own.Last) >= max(minSilence, 2*own.longest()) && d.Group.Env().Uptime().Sub(p.last) <= silence/4
}

// noteOptional finds the checks that are people's reviews, or one test each. A test has one plain verdict in a run, or is
// named after its case. Where a test has parameters, the overall result that comes before names it, with the parameter in brackets.
func (d *detector) noteOptional(o *series.Observation) {
	p, now := d.peers, d.Group.Env().Now
	if o.Run == "" {
		d.State.Optional = o.Human
		return
	}
	if o.Check == result.Overall {
		test, _, _ := strings.Cut(o.Case, "[")
		p.test, p.testAt = xxh3.HashString(test), now
		return
	}
	run := xxh3.HashString(o.Run)
	if run == d.State.RunHash {
		d.State.Optional = d.State.Optional && o.Case != "" // it has several results, and no case to be named after
		return
	}
	d.State.RunHash = run
	plain := o.Case == "" && o.Pass != result.NoVerdict && !o.Score.Valid && !o.N.Valid
	named := o.Check == o.Case || o.Case != "" && strings.HasSuffix(o.Check, "."+o.Case)
	d.State.Optional = o.Human || plain || named || p.testAt == now && p.test == xxh3.HashString(o.Check)
}

// noteRun records a subject's run. The subjects that shared its last run have been left behind, until they report again.
func (d *detector) noteRun(run string) {
	p, s := d.peers, &d.State
	if run == s.Run && s.LeftAt == 0 {
		return
	}
	if run != s.Run {
		for _, other := range p.inRun[s.Run] {
			other.State.LeftAt, other.Group.Due = d.Group.Env().Uptime(), 0
		}
		delete(p.inRun, s.Run)
	}
	s.Run, s.LeftAt = strings.Clone(run), 0
	if run != "" {
		p.inRun[s.Run] = append(p.inRun[s.Run], d)
	}
}

// allowedToItsJob returns the longest limit of the subjects that shared the group's last run. An older one may know of longer pauses.
func (d *detector) allowedToItsJob() (allowed time.Duration) {
	if d.peers == nil || d.State.LeftAt != 0 {
		return 0
	}
	for _, other := range d.peers.inRun[d.State.Run] {
		allowed = max(allowed, other.State.Arrivals.rhythm().allowed)
	}
	return allowed
}

// successor returns the name of a peer that began only after the group's last result, or "".
func (d *detector) successor() string {
	var last result.Time
	for _, s := range d.Group.Members {
		last = max(last, s.Last)
	}
	isOlder := func(s *series.Series) bool { return s.First <= last }
	for _, other := range d.peers.members {
		if g := other.Group; len(g.Members) > 0 && !slices.ContainsFunc(g.Members, isOlder) {
			return g.Labels.Get(triggerOf(g.Rule).peerLabel())
		}
	}
	return ""
}

// With results on a smaller share of days and no schedule, silence is no outage. A sampled check may well skip most days.
const busyJob, busyCheck = 0.6, 0.15

// excuse says why a silence that has passed its learned limit is no outage, or returns "".
func (d *detector) excuse(r rhythm) string {
	s, alone := &d.State, triggerOf(d.Group.Rule).alone
	if r.busyShare < busyCheck || r.busyShare < busyJob && !alone {
		return "it reports only now and then"
	}
	if s.LeftAt != 0 {
		return "its runs go on for other subjects"
	}
	if alone || s.Run != "" && d.Group.Labels.Get("suite") != "" {
		if name := d.successor(); name != "" {
			return "its place seems to be taken by " + usertext.Quote(name)
		}
	}
	return ""
}

// endIfLeftBehind ends the incident of a subject whose job has come back without it. The others get a day to report.
func (d *detector) endIfLeftBehind() {
	g := d.Group
	if g.Incident != 0 && d.State.LeftAt != 0 && g.Env().Uptime().Sub(d.State.LeftAt) >= rules.Day {
		g.Instance.Sink.End(g, "its runs go on for other subjects, so it is taken to be retired")
		g.Restart()
	}
}

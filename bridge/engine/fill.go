package engine

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/stored"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// Some kinds of rule look back: a new one is filled from the results that were stored
// before it was loaded. The engine cannot read those. It lists a FillRequest, someone
// else runs the results through a Filler, and the outcome comes back as an entry.
// The same way rebuilds the state of a kind whose StateVersion has changed.

func (set *RuleSet) requestFill(r *ruleState) {
	r.FillBefore = 0
	if !r.Rule.OwnGroups && set.series.anyMatches(r.Rule) {
		r.FillBefore = set.seq
	} else {
		r.Rebuilding = false
	}
}

// leaveFormat1 drops the state of each kind that has changed since format 1, to be rebuilt.
func (set *RuleSet) leaveFormat1() {
	for _, r := range set.all {
		if r.StateVersion() != 1 {
			r.SetKind(r.Rule)
			r.Rebuilding = r.Enabled
			set.relinkRule(r)
		}
	}
}

// startRebuilds is part of an entry, and not of reading a snapshot, so that all replicas ask for the same fill.
func (set *RuleSet) startRebuilds() {
	for _, r := range set.all {
		if r.Rebuilding {
			set.startRebuild(r)
		}
	}
}

func (set *RuleSet) startRebuild(r *ruleState) {
	r.Evaluator.Load(nil) // the fill covers what it has counted since the snapshot too
	set.relinkRule(r)
	set.requestFill(r)
	set.out.Reconfigured = true
}

// FillRequest says which stored results a rule lacks: those that arrived from Since on, in the entries before Before.
type FillRequest struct {
	Rule   string
	Since  result.Time
	Before uint64

	settings     Settings
	now          result.Time
	downtime     time.Duration
	failingOnYes map[subjectCheck]bool
}

// FillRequests lists the rules that are waiting to be filled. It is empty while the
// journal has format 1, since only the older replicas can write a fill that all can read.
func (set *RuleSet) FillRequests() (requests []FillRequest) {
	for _, r := range set.all {
		if r.FillBefore == 0 || set.Format < 2 {
			continue
		}
		request := FillRequest{
			Rule: r.Rule.Name, Since: set.retainedSince(), Before: r.FillBefore,
			settings: set.Settings.WithOnly(r.spec), now: set.env.Now, downtime: set.env.Downtime.Total, failingOnYes: set.series.failingOnYes(),
		}
		if from := r.Rule.Needs.FillFrom; from != nil && !r.Rebuilding {
			request.Since = from(set.env.Now)
		}
		request.settings.Rules[0].Enabled, request.settings.Slices = nil, r.slices
		requests = append(requests, request)
	}
	return requests
}

// Filler runs stored results past one rule, in an engine of its own.
type Filler struct {
	request FillRequest
	engine  *Engine
}

// Filler returns the filler for a request.
func (r FillRequest) Filler() *Filler {
	e := New()
	e.env.Downtime.Total = r.downtime // so that its uptime clock ends where the project's is
	e.Apply(0, r.Since, &Entry{Term: &Term{Format: Format}, Settings: &r.settings})
	return &Filler{r, e}
}

// Add counts an upload that arrived at the given time, but for the duplicates and the results that were left out.
func (f *Filler) Add(arrival result.Time, u *ingest.Upload, skipped, leftOut []int) {
	f.advance(arrival)
	in := f.engine.ingester
	state := in.beginUpload(u)
	for i, r := range u.Stored(skipped) {
		if f.request.failingOnYes[subjectCheck{r.Subject, r.Check}] {
			r.RestoreBoolean()
		}
		s := in.findSeries(r)
		if _, left := slices.BinarySearch(leftOut, i); left {
			in.series.scope(series.ParseKey(string(in.key)).Scope) // the project may have had it from before the fill begins
			in.leaveOut(i, r, state)
		} else {
			in.add(r, series.ID{}, s, state)
		}
	}
	in.finishRuns(state)
}

func (f *Filler) advance(now result.Time) {
	e := f.engine
	e.env.SetTime(now)
	e.Runs.Evicted = nil
	e.begin(e.seq + 1)
	e.tick()
}

// Entry returns what the filler has gathered.
func (f *Filler) Entry() *Entry {
	f.advance(max(f.engine.env.Now, f.request.now)) // so that the last runs complete
	r := f.engine.Rules.all[0]
	fill := &stored.Fill{Rule: f.request.Rule, Before: f.request.Before, StateVersion: r.StateVersion(), Evaluator: saveState(r.Evaluator)}
	for _, g := range r.Groups {
		fill.Groups = append(fill.Groups, stored.FilledGroup{Labels: g.Labels, Detector: saveState(g.Detector)})
	}
	return &Entry{Fill: fill}
}

func saveState(holder rules.StateHolder) []byte {
	var buf bytes.Buffer
	holder.SaveState(&buf)
	return buf.Bytes()
}

func (set *RuleSet) fill(f *stored.Fill) {
	r := set.byName[f.Rule]
	if r == nil || r.FillBefore != f.Before || r.StateVersion() != f.StateVersion {
		return // the rule or its kind has changed since, and another fill will come
	}
	var err error
	for _, filled := range f.Groups {
		if g := r.Find(filled.Labels); g != nil {
			err = cmp.Or(err, g.Detector.Fill(filled.Detector, r.Rebuilding))
		}
	}
	if err = cmp.Or(err, r.Evaluator.Fill(f.Evaluator, r.Rebuilding)); err != nil {
		panic(fmt.Errorf("filling the rule %s: %w", f.Rule, err)) // which stops the project, as any entry that cannot be applied does
	}
	r.FillBefore, r.FilledFrom, r.Rebuilding = 0, f.From, false
	set.relinkRule(r)
}

package stored

import (
	"bytes"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/rulefmt"
)

// Rule is a loaded rule. A section of its groups follows it.
type Rule struct {
	Spec rulefmt.Spec `cbor:"1,keyasint"`
	// Slices are those that it was compiled with.
	Slices      []string    `cbor:"2,keyasint,omitempty"`
	Enabled     bool        `cbor:"3,keyasint,omitempty"`
	FromAPI     bool        `cbor:"4,keyasint,omitempty"`
	EvaluatedAt result.Time `cbor:"5,keyasint,omitempty"`
	FillBefore  uint64      `cbor:"6,keyasint,omitempty"`
	FilledFrom  result.Time `cbor:"7,keyasint,omitempty"`
	Rebuilding  bool        `cbor:"8,keyasint,omitempty"`
	TooLate     uint64      `cbor:"9,keyasint,omitempty"`
	Problem     string      `cbor:"10,keyasint,omitempty"`
	HeldUntil   result.Time `cbor:"13,keyasint,omitempty"`
	// StateVersion is that of Evaluator, and of each group's Detector. Only the rule's kind reads those.
	StateVersion int    `cbor:"11,keyasint"`
	Evaluator    []byte `cbor:"12,keyasint"`
}

// Group is a rules.Group.
type Group struct {
	Labels    result.PackedLabels `cbor:"1,keyasint"`
	Due       result.Time         `cbor:"2,keyasint,omitempty"`
	State     groupState          `cbor:"3,keyasint"`
	Incident  uint64              `cbor:"4,keyasint,omitempty"`
	LastRun   *judgedRun          `cbor:"5,keyasint,omitempty"`
	HistoryAt result.Time         `cbor:"6,keyasint,omitempty"`
	TooLate   uint64              `cbor:"7,keyasint,omitempty"`
	// Log has evaluations as rules.Evaluation.Append writes them.
	Log       []byte      `cbor:"8,keyasint,omitempty"`
	LastStart int32       `cbor:"9,keyasint,omitempty"`
	Archived  bool        `cbor:"10,keyasint,omitempty"`
	Last      summary     `cbor:"11,keyasint"`
	Detector  []byte      `cbor:"12,keyasint"`
	LeftOutAt result.Time `cbor:"13,keyasint,omitempty"`
}

type groupState struct {
	Streak streak                 `cbor:"1,keyasint"`
	GoodAt result.Time            `cbor:"2,keyasint,omitempty"`
	Runs   []string               `cbor:"3,keyasint,omitempty"`
	Cases  []series.PackedExample `cbor:"4,keyasint,omitempty"`
}

type streak struct {
	_        struct{} `cbor:",toarray"`
	State    rules.State
	OKs      uint16
	Count    uint32
	Breaches []uint32
	FiredAt  result.Time
}

type summary struct {
	_             struct{} `cbor:",toarray"`
	Since, At     result.Time
	Breaches      uint16
	Outcome       rules.Outcome
	State         rules.State
	Cause         uint8
	Marked, OfRun bool
}

type judgedRun struct {
	Order   uint64        `cbor:"1,keyasint"`
	Name    string        `cbor:"2,keyasint"`
	Time    result.Time   `cbor:"3,keyasint"`
	Outcome rules.Outcome `cbor:"4,keyasint"`
	Before  groupState    `cbor:"5,keyasint"`
}

// FromGroup returns a group's stored form. It is valid until scratch is next used.
func FromGroup(g *rules.Group, scratch *bytes.Buffer) Group {
	scratch.Reset()
	g.Detector.SaveState(scratch)
	last := &g.Log.Last
	s := Group{
		Labels: g.Labels, Due: g.Due, State: fromGroupState(&g.GroupState), Incident: g.Incident, HistoryAt: g.HistoryAt, TooLate: g.TooLate,
		Log: g.Log.Encoded, LastStart: g.Log.LastStart, Archived: g.Log.Archived, Detector: scratch.Bytes(), LeftOutAt: g.LeftOutAt,
		Last: summary{
			Since: last.Since, At: last.At, Breaches: last.Breaches, Outcome: last.Outcome,
			State: last.State, Cause: last.Cause, Marked: last.Marked, OfRun: last.OfRun,
		},
	}
	if run := g.LastRun; run != nil {
		s.LastRun = &judgedRun{Order: run.Order, Name: run.Name, Time: run.Time, Outcome: run.Outcome, Before: fromGroupState(&run.Before)}
	}
	return s
}

// LoadInto gives a new group all that was stored but the state of its detector.
func (s *Group) LoadInto(g *rules.Group) {
	g.Due, g.GroupState, g.Incident, g.HistoryAt, g.TooLate = s.Due, s.State.load(), s.Incident, s.HistoryAt, s.TooLate
	g.LeftOutAt = s.LeftOutAt
	last := &s.Last
	g.Log = rules.Log{Encoded: s.Log, LastStart: s.LastStart, Archived: s.Archived, Last: rules.Summary{
		Since: last.Since, At: last.At, Breaches: last.Breaches, Outcome: last.Outcome,
		State: last.State, Cause: last.Cause, Marked: last.Marked, OfRun: last.OfRun,
	}}
	if run := s.LastRun; run != nil {
		g.LastRun = &rules.JudgedRun{Order: run.Order, Name: run.Name, Time: run.Time, Outcome: run.Outcome, Before: run.Before.load()}
	}
}

func fromGroupState(s *rules.GroupState) groupState {
	k := &s.Streak
	stored := groupState{Streak: streak{State: k.State, OKs: k.OKs, Count: k.Count, FiredAt: k.FiredAt}, GoodAt: s.GoodAt, Runs: s.Runs, Cases: s.Cases}
	if len(k.Breaches) > 0 { // an empty list and none must give the same bytes
		stored.Streak.Breaches = k.Breaches
	}
	return stored
}

func (s *groupState) load() rules.GroupState {
	k := &s.Streak
	return rules.GroupState{
		Streak: rules.Streak{State: k.State, OKs: k.OKs, Count: k.Count, Breaches: k.Breaches, FiredAt: k.FiredAt},
		GoodAt: s.GoodAt, Runs: s.Runs, Cases: s.Cases,
	}
}

// Fill is the state that a rule reached over the results that were stored before an entry. It is part of a journal entry.
type Fill struct {
	Rule   string `cbor:"1,keyasint"`
	Before uint64 `cbor:"2,keyasint"`
	// From is set if the results before it could not be had.
	From         result.Time   `cbor:"3,keyasint,omitempty"`
	StateVersion int           `cbor:"4,keyasint"`
	Evaluator    []byte        `cbor:"5,keyasint"`
	Groups       []FilledGroup `cbor:"6,keyasint,omitempty"`
}

// FilledGroup is one group of a Fill.
type FilledGroup struct {
	Labels   result.PackedLabels `cbor:"1,keyasint"`
	Detector []byte              `cbor:"2,keyasint"`
}

package stored

import (
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/codec"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/rulefmt"
)

// Format 1 has one struct for the rules of all kinds, and one for their groups. The
// migration gives each the fields of version 1 of every kind's state, under the keys
// that the kinds use. A kind skips those that are not its own.

type evaluatorVersion1 struct {
	// A window's.
	Passed   result.Time `cbor:"1,keyasint,omitempty"`
	Judged   result.Time `cbor:"2,keyasint,omitempty"`
	Coverage codec.Raw   `cbor:"3,keyasint,omitempty"`
	// A query's.
	Answered result.Time `cbor:"4,keyasint,omitempty"`
}

type detectorVersion1 struct {
	// A `when` rule's.
	Previous         codec.Raw   `cbor:"1,keyasint,omitempty"`
	BeforeLastRun    codec.Raw   `cbor:"2,keyasint,omitempty"`
	Newest           result.Time `cbor:"3,keyasint,omitempty"`
	RunsAtLoneResult uint64      `cbor:"4,keyasint,omitempty"`
	Windows          []codec.Raw `cbor:"5,keyasint,omitempty"`
	// A drift rule's.
	Held codec.Raw `cbor:"6,keyasint,omitempty"`
	// An absent rule's. Events and queries have Seen too.
	Arrivals codec.Raw   `cbor:"7,keyasint,omitempty"`
	Seen     result.Time `cbor:"8,keyasint,omitempty"`
	// A regression rule's.
	Tracker  codec.Raw `cbor:"9,keyasint,omitempty"`
	Unfilled bool      `cbor:"10,keyasint,omitempty"`
}

type rule1 struct {
	Spec         rulefmt.Spec
	Slices       []string
	Enabled, Own bool
	Evaluated    result.Time
	Slot, Judged result.Time
	Coverage     codec.Raw
	FillBefore   uint64
	FilledFrom   result.Time
	TooLate      uint64
	Answered     result.Time
	Problem      string
}

func (r *rule1) migrate() *Rule {
	return &Rule{
		Spec: r.Spec, Slices: r.Slices, Enabled: r.Enabled, FromAPI: r.Own, EvaluatedAt: r.Evaluated,
		FillBefore: r.FillBefore, FilledFrom: r.FilledFrom, TooLate: r.TooLate, Problem: r.Problem, StateVersion: 1,
		Evaluator: codec.Encode(evaluatorVersion1{Passed: r.Slot, Judged: r.Judged, Coverage: r.Coverage, Answered: r.Answered}),
	}
}

type group1 struct {
	_        struct{} `cbor:",toarray"`
	Wake     result.Time
	Windows  []codec.Raw
	Unseeded bool
	Archived bool
	Earlier  int32
	Trail    []byte
	Last     summary
	Incident uint64
	Newest   result.Time
	LoneAt   uint64
	Memory   memory1
	Labels   result.PackedLabels
	History  result.Time
	Run      *struct {
		Order   uint64
		Name    string
		Time    result.Time
		Outcome rules.Outcome
		Before  memory1
	}
	TooLate  uint64
	Arrivals codec.Raw
	Tracker  codec.Raw
	Seen     result.Time
}

type memory1 struct {
	_        struct{} `cbor:",toarray"`
	Streak   streak
	Previous codec.Raw
	Drift    codec.Raw
	GoodAt   result.Time
	Runs     []string
	Cases    []series.PackedExample
}

func (m *memory1) migrate() groupState {
	return groupState{Streak: m.Streak, GoodAt: m.GoodAt, Runs: m.Runs, Cases: m.Cases}
}

func (g *group1) migrate() *Group {
	migrated := &Group{
		Labels: g.Labels, Due: g.Wake, State: g.Memory.migrate(), Incident: g.Incident, TooLate: g.TooLate,
		Log: g.Trail, LastStart: g.Earlier, Archived: g.Archived, Last: g.Last,
	}
	// Format 1 also noted history where `why` says nothing of it.
	if len(g.Windows) == 0 && (g.Last.At != 0 || g.History >= g.Seen) {
		migrated.HistoryAt = g.History
	}
	detector := detectorVersion1{
		Previous: g.Memory.Previous, Newest: g.Newest, RunsAtLoneResult: g.LoneAt, Windows: g.Windows,
		Held: g.Memory.Drift, Arrivals: g.Arrivals, Seen: g.Seen, Tracker: g.Tracker, Unfilled: g.Unseeded,
	}
	if run := g.Run; run != nil {
		migrated.LastRun = &judgedRun{Order: run.Order, Name: run.Name, Time: run.Time, Outcome: run.Outcome, Before: run.Before.migrate()}
		detector.BeforeLastRun = run.Before.Previous
	}
	migrated.Detector = codec.Encode(detector)
	return migrated
}

// Fill1 is a Fill in a journal entry of format 1.
type Fill1 struct {
	Rule     string         `cbor:"Rule"`
	Before   uint64         `cbor:"Before"`
	Groups   []filledGroup1 `cbor:"Groups"`
	Coverage codec.Raw      `cbor:"Coverage"`
	From     result.Time    `cbor:"From"`
}

type filledGroup1 struct {
	Labels  result.PackedLabels `cbor:"Labels"`
	Windows []codec.Raw         `cbor:"Windows"`
	Tracker codec.Raw           `cbor:"Tracker"`
}

// Migrate returns the fill in the present format.
func (f *Fill1) Migrate() *Fill {
	return &Fill{
		Rule: f.Rule, Before: f.Before, From: f.From, StateVersion: 1,
		Evaluator: codec.Encode(evaluatorVersion1{Coverage: f.Coverage}),
		Groups: ConvertList(f.Groups, func(g *filledGroup1) FilledGroup {
			return FilledGroup{g.Labels, codec.Encode(detectorVersion1{Windows: g.Windows, Tracker: g.Tracker})}
		}),
	}
}

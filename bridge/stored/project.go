package stored

import (
	"time"

	"github.com/qualm/qualm/bridge/dedup"
	"github.com/qualm/qualm/bridge/review"
	"github.com/qualm/qualm/bridge/source"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/codec"
	"github.com/qualm/qualm/rules/rulefmt"
)

// Project is the state that a project has once.
type Project struct {
	Seq      uint64        `cbor:"1,keyasint"`
	Now      result.Time   `cbor:"2,keyasint"`
	Minute   result.Time   `cbor:"3,keyasint"`
	Downtime time.Duration `cbor:"4,keyasint,omitempty"`
	Outages  []Outage      `cbor:"5,keyasint,omitempty"`
	// Settings is as the journal entry had them.
	Settings   codec.Raw              `cbor:"6,keyasint"`
	SliceAdded map[string]result.Time `cbor:"7,keyasint,omitempty"`
	Configs    ConfigHistory          `cbor:"8,keyasint"`
	// Format is the one whose meanings are on, and Restore names the last restore that was dealt with.
	Format  int    `cbor:"9,keyasint,omitempty"`
	Restore string `cbor:"10,keyasint,omitempty"`

	Counters    Counters              `cbor:"11,keyasint"`
	APIRules    []rulefmt.Spec        `cbor:"12,keyasint,omitempty"`
	Switches    map[string]RuleSwitch `cbor:"13,keyasint,omitempty"`
	PublicDrift map[string][]DriftDay `cbor:"14,keyasint,omitempty"`
	Incidents   IncidentStore         `cbor:"15,keyasint"`
	Runs        RunStore              `cbor:"16,keyasint"`
	IDs         IDs                   `cbor:"17,keyasint"`
	Reviews     Reviews               `cbor:"18,keyasint"`
	Monitors    Monitors              `cbor:"19,keyasint"`
	Sources     Sources               `cbor:"20,keyasint,omitempty"`
}

// Outage is a time during which qualm was down.
type Outage struct {
	From result.Time `cbor:"1,keyasint"`
	To   result.Time `cbor:"2,keyasint"`
}

// ConfigHistory tells the configuration in force from older ones.
type ConfigHistory struct {
	Hash     uint64      `cbor:"1,keyasint,omitempty"`
	Loaded   result.Time `cbor:"2,keyasint,omitempty"`
	Replaced []uint64    `cbor:"3,keyasint,omitempty"`
}

// Counters count what a project has been sent.
type Counters struct {
	Accepted   uint64 `cbor:"1,keyasint,omitempty"`
	Duplicates uint64 `cbor:"2,keyasint,omitempty"`
	History    uint64 `cbor:"3,keyasint,omitempty"`
	LeftOut    uint64 `cbor:"4,keyasint,omitempty"`
}

// RuleSwitch is a rule's being turned on or off through the API.
type RuleSwitch struct {
	On      bool `cbor:"1,keyasint"`
	Written bool `cbor:"2,keyasint"`
}

// DriftDay is a day on which a public subject drifted.
type DriftDay struct {
	Measure   string     `cbor:"1,keyasint"`
	Day       series.Day `cbor:"2,keyasint"`
	Direction string     `cbor:"3,keyasint"`
}

// IDs is a dedup.Set but for the logs of its closed segments, which are stored beside the snapshot.
type IDs struct {
	Segments []idSegment `cbor:"1,keyasint,omitempty"`
	Open     []byte      `cbor:"2,keyasint,omitempty"`
	Count    int         `cbor:"3,keyasint,omitempty"`
	Dropped  result.Time `cbor:"4,keyasint,omitempty"`
}

type idSegment struct {
	Number uint64      `cbor:"1,keyasint"`
	First  result.Time `cbor:"2,keyasint"`
	Last   result.Time `cbor:"3,keyasint"`
	Count  int         `cbor:"4,keyasint"`
}

// FromIDs returns a set's stored form.
func FromIDs(s *dedup.Set) IDs {
	segments := ConvertList(s.Segments, func(g *dedup.Segment) idSegment { return idSegment(*g) })
	return IDs{Segments: segments, Open: s.Open, Count: s.Count, Dropped: s.Dropped}
}

// Load returns the set that was stored, given the logs of its closed segments.
func (s *IDs) Load(logs map[uint64][]byte) (*dedup.Set, error) {
	segments := ConvertList(s.Segments, func(g *idSegment) dedup.Segment { return dedup.Segment(*g) })
	set := &dedup.Set{Segments: segments, Open: s.Open, Count: s.Count, Dropped: s.Dropped}
	return set, set.Restore(logs)
}

// Reviews is a review.Verdicts.
type Reviews struct {
	Recent map[series.ID]review.Verdict `cbor:"1,keyasint,omitempty"`
	Older  map[series.ID]review.Verdict `cbor:"2,keyasint,omitempty"`
}

// Sources is a source.Set.
type Sources map[string]sourceState

type sourceState struct {
	Cursor   source.Cursor `cbor:"1,keyasint"`
	Failures uint64        `cbor:"2,keyasint,omitempty"`
}

// FromSources returns a set's stored form.
func FromSources(set source.Set) Sources {
	return ConvertMap(set, func(s source.State) sourceState { return sourceState(s) })
}

// Load returns the set that was stored.
func (s Sources) Load() source.Set {
	return ConvertMap(s, func(s sourceState) source.State { return source.State(s) })
}

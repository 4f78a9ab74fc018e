package stored

import (
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Run is a runs.Run, in a snapshot, the archive or a journal entry. A pinned run is one too.
type Run struct {
	Scope     series.Scope `cbor:"Scope"`
	Name      string       `cbor:"Name"`
	Time      result.Time  `cbor:"Time"`
	Live      bool         `cbor:"Live"`
	Parts     []part       `cbor:"Parts"`
	Bytes     int          `cbor:"Bytes"`
	Ref       runs.Ref     `cbor:"Ref"`
	Open      bool         `cbor:"Open"`
	Reviewed  bool         `cbor:"Reviewed,omitempty"`
	FirstTime result.Time  `cbor:"FirstTime"`
	Touched   result.Time  `cbor:"Touched"`
	Due       result.Time  `cbor:"Due"`
	Request   uint64       `cbor:"Request"`
	Shards    int          `cbor:"Shards"`
	ShardsIn  []int        `cbor:"ShardsIn"`
	LeftOut   *leftOut     `cbor:"1,keyasint,omitempty"`
}

type leftOut struct {
	Keys []string `cbor:"1,keyasint"`
	More bool     `cbor:"2,keyasint,omitempty"`
}

type part struct {
	Key      string       `cbor:"Key"`
	Rows     series.Rows  `cbor:"Rows"`
	Overflow series.Tally `cbor:"Overflow"`
	Total    series.Tally `cbor:"Total"`
	Judges   series.Names `cbor:"Judges"`
}

// FromRun returns a run's stored form, which shares its rows.
func FromRun(r *runs.Run) *Run {
	return &Run{
		Scope: r.Scope, Name: r.Name, Time: r.Time, Live: r.Live, Bytes: r.Bytes,
		Parts: ConvertList(r.Parts, func(p **series.Part) part { return part(**p) }),
		Ref:   r.Ref, Open: r.Open, Reviewed: r.Reviewed, FirstTime: r.FirstTime, Touched: r.Touched,
		Due: r.Due, Request: r.Request, Shards: r.Shards, ShardsIn: r.ShardsIn, LeftOut: (*leftOut)(r.LeftOut),
	}
}

// About how many bytes a run and a part take when encoded, apart from their lists.
const (
	runOverhead  = 1024
	partOverhead = 192
)

// Size returns about how many bytes the run takes when encoded.
func (r *Run) Size() int {
	size := runOverhead
	for i := range r.Parts {
		size += partOverhead + len(r.Parts[i].Key) + r.Parts[i].Rows.StoredSize()
	}
	return size
}

// Load returns the run that was stored.
func (r *Run) Load() *runs.Run {
	parts := ConvertList(r.Parts, func(p *part) *series.Part { return new(series.Part(*p)) })
	return &runs.Run{
		Run: series.Run{Scope: r.Scope, Name: r.Name, Time: r.Time, Live: r.Live, Bytes: r.Bytes, Parts: parts},
		Ref: r.Ref, Open: r.Open, Reviewed: r.Reviewed, FirstTime: r.FirstTime, Touched: r.Touched,
		Due: r.Due, Request: r.Request, Shards: r.Shards, ShardsIn: r.ShardsIn, LeftOut: (*runs.LeftOut)(r.LeftOut),
	}
}

// RunStore is a runs.Store but for the runs in memory.
type RunStore struct {
	Archived  map[series.ID]runs.Ref `cbor:"1,keyasint,omitempty"`
	Completed uint64                 `cbor:"2,keyasint,omitempty"`
	NextDue   result.Time            `cbor:"3,keyasint,omitempty"`
}

// FromRunStore returns a store's stored form.
func FromRunStore(s *runs.Store) RunStore {
	return RunStore{Archived: s.Archived, Completed: s.Completed, NextDue: s.NextDue}
}

// Load returns the store that was stored, with its runs.
func (s *RunStore) Load(inMemory []*Run) *runs.Store {
	loaded := ConvertList(inMemory, func(r **Run) *runs.Run { return (*r).Load() })
	return &runs.Store{Archived: s.Archived, Completed: s.Completed, NextDue: s.NextDue, InMemory: loaded}
}

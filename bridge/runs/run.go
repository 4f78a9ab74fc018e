// Package runs keeps the runs that are open or have lately completed, and knows where the archive has the others.
package runs

import (
	"github.com/qualm/qualm/bridge/dedup"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Key names a run. It is stored under its JSON keys.
type Key struct {
	series.Scope
	Name string `json:"run"`
}

func (k Key) hash() series.ID { return dedup.Hash([]byte(k.Key() + k.Name)) }

// Ref finds a run in the archive. It is stored by the position of its fields.
type Ref struct {
	_ struct{} `cbor:",toarray"`
	// Order numbers the runs as they first completed; Began is when this one did.
	Order uint64
	Began result.Time
	// Revision tells the run from an earlier copy of itself.
	Revision uint64
}

// Run is a run with its progress.
type Run struct {
	series.Run
	// Ref is zero until it first completes.
	Ref  Ref
	Open bool
	// Reviewed says that only people's reviews have reopened it.
	Reviewed bool
	// FirstTime is the run's time when it first completed. More results later do not make it a newer run.
	FirstTime result.Time
	// Touched is when a request last named it, and Request is that request.
	Touched result.Time
	Request uint64
	// Due is when it completes if no more of it comes, on the uptime clock.
	Due      result.Time
	Shards   int
	ShardsIn []int
	// LeftOut is nil unless some of its results passed the series limit.
	LeftOut *LeftOut
}

// Key returns the run's name.
func (r *Run) Key() Key { return Key{r.Scope, r.Name} }

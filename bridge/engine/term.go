package engine

import (
	"cmp"

	"github.com/qualm/qualm/bridge/incident"
)

// Format is the newest stored format. What it changes in the fold is off until an
// entry turns it on, so that earlier entries replay as they were first applied,
// and replicas of two versions agree during an upgrade.
//
// Format 2 gives alerts an origin, follows renamed rules, frees the series of a
// removed slice, and stores the results that pass the series limit.
const Format = 2

// Term says that a process has begun to act for the project.
type Term struct {
	Format int `cbor:"1,keyasint"`
	// Origin is newly drawn. Its Installation counts only if the project has none yet.
	Origin incident.Origin `cbor:"2,keyasint,omitzero"`
	// Restore names the last restore of the store, if it has had one.
	Restore string `cbor:"3,keyasint,omitempty"`
}

func (e *Engine) beginTerm(t *Term) {
	e.Book.Origin = incident.Origin{Installation: cmp.Or(e.Book.Origin.Installation, t.Origin.Installation), Epoch: t.Origin.Epoch}
	if t.Format > e.Format {
		e.Format = t.Format
		e.Book.CloseNotices()
		e.mergeRemovedSlices()
	}
	if t.Restore != "" && t.Restore != e.Restore {
		e.Restore = t.Restore
		e.Book.CloseNotices()
		e.resetCounters()
	}
}

// resetCounters follows a restore. Prometheus takes a counter that fell to have
// begun again from zero, so one that fell only a little would count as all new.
func (e *Engine) resetCounters() {
	e.Counters = Counters{}
	for _, n := range e.Series {
		n.ResetCounters()
	}
	for _, w := range e.Watches {
		w.TooLate = 0
	}
	for _, m := range e.Monitoring.All {
		m.Completed, m.Failed = 0, 0
	}
	for name, source := range e.Sources {
		source.Failures = 0
		e.Sources[name] = source
	}
}

package engine

import (
	"cmp"

	"github.com/qualm/qualm/bridge/incident"
)

// Format is the newest stored format. What it changes in the engine is off until an
// entry turns it on, so that earlier entries replay as they were first applied,
// and replicas of two versions agree during an upgrade.
//
// Format 2 has another snapshot, gives alerts an origin, follows renamed rules, frees
// the series of a removed slice, and stores the results that pass the series limit, and judges regressions anew.
const Format = 2

// Term says that a process has begun to lead the project. It is stored in the journal.
type Term struct {
	Format int `cbor:"1,keyasint"`
	// Origin is newly drawn. Its Installation counts only if the project has none yet.
	Origin incident.Origin `cbor:"2,keyasint,omitzero"`
	// Restore names the last restore of the store, if it has had one.
	Restore string `cbor:"3,keyasint,omitempty"`
}

func (e *Engine) beginTerm(t *Term) {
	origin := &e.Incidents.Origin
	origin.Installation, origin.Epoch = cmp.Or(origin.Installation, t.Origin.Installation), t.Origin.Epoch
	if t.Format > e.Format {
		e.Format, e.env.Format, e.upgradedAt = t.Format, t.Format, e.seq
		e.out.Reconfigured = true // fills wait for format 2
		e.Incidents.CloseNotices()
		e.env.Pins.Clear()
		e.Rules.leaveFormat1()
		e.Series.reindex() // which reads the checks' names
		if e.Series.mergeRemovedSlices() {
			e.Rules.slicesChanged()
		}
	}
	if t.Restore != "" && t.Restore != e.restore {
		e.restore = t.Restore
		e.Incidents.CloseNotices()
		e.resetCounters()
	}
	e.Rules.startRebuilds()
}

// resetCounters follows a restore. Prometheus takes a counter that fell to have
// begun again from zero, so one that fell only a little would count as all new.
func (e *Engine) resetCounters() {
	e.ingester.counters = Counters{}
	for s := range e.Series.All() {
		s.ResetCounters()
	}
	for _, r := range e.Rules.all {
		r.TooLate = 0
	}
	e.Monitors.ResetCounters()
	e.Sources.ResetCounters()
}

package disk

import (
	"cmp"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
	"github.com/qualm/qualm/exporter/result"
)

// Retain removes the records and the archive's days that are older than maxAge,
// and then the oldest until the store takes at most maxBytes. Zero is no limit.
// Records after a journal's snapshot, today's items and those kept Forever stay,
// even if the store is then too large.
func (s *Store) Retain(maxAge time.Duration, maxBytes int64) error {
	return s.writeUrgently(0, func(in *instance) error {
		// One damaged journal must not let the others fill the disk.
		r, err := s.newRetention(in)
		return cmp.Or(err, r.run(result.At(s.now()), maxAge, maxBytes))
	})
}

// liveSize leaves out the files that are about to be deleted.
func (in *instance) liveSize() int64 {
	m := in.db.Metrics()
	return int64(m.DiskSpaceUsage()-m.Table.Local.ObsoleteSize-m.Table.Local.ZombieSize) - m.Compact.InProgressBytes
}

// retention is one round of Retain.
type retention struct {
	in *instance
	// needed maps each journal that has a snapshot to the first key that replay needs.
	needed map[string][]byte
}

// newRetention leaves out the journals that it cannot read, and returns the first error.
func (s *Store) newRetention(in *instance) (retention, error) {
	r := retention{in, map[string][]byte{}}
	var names []string
	err := in.view(func(v view) error {
		names = v.names(manifestTag)
		return nil
	})
	for _, name := range names {
		key, failure := s.journalState(name).firstNeeded(in)
		if failure == nil {
			r.needed[name] = key
		}
		err = cmp.Or(err, failure)
	}
	return r, err
}

func (r retention) run(now result.Time, maxAge time.Duration, maxBytes int64) (err error) {
	var cutoff result.Time
	if maxAge > 0 {
		cutoff = max(0, now.Add(-maxAge))
	}
	// Space is freed only in whole files, so the estimate may fall short. Each round doubles it.
	for round := 0; ; round++ {
		if err := r.removeBefore(cutoff); err != nil {
			return err
		}
		excess := r.in.liveSize() - maxBytes
		if maxBytes <= 0 || excess <= 0 || cutoff > now {
			return nil
		}
		if cutoff, err = r.cutoffToFree(uint64(excess)<<round, cutoff+1, now+1); err != nil {
			return err
		}
	}
}

func (j *journalState) firstNeeded(in *instance) (key []byte, err error) {
	j.saving.Lock()
	defer j.saving.Unlock()
	err = in.view(func(v view) error {
		m, err := v.manifest(j.name)
		if err != nil {
			return err
		}
		err = v.seekAfter(j.name, m.Seq)
		first := wire.Position{Seq: m.Seq + 1, Time: m.Time} // no later commit sorts before this
		if v.Valid() {
			first = keyPosition(v.Key())
		}
		key = commitKey(j.name, first)
		return err
	})
	return key, err
}

// removableBefore returns the key ranges that can be removed for a cutoff.
func (r retention) removableBefore(cutoff result.Time) []pebble.KeyRange {
	spans := []pebble.KeyRange{{Start: dayKey(journal.Forever + 1), End: dayKey(journal.DayOf(cutoff))}}
	for name, end := range r.needed {
		if name != journal.Shared {
			end = minKey(end, commitKey(name, wire.Position{Time: cutoff}))
		}
		spans = append(spans, pebble.KeyRange{Start: nameKey(journalTag, name), End: end})
	}
	return spans
}

func (r retention) removeBefore(cutoff result.Time) error {
	for _, span := range r.removableBefore(cutoff) {
		if err := r.in.remove(span); err != nil {
			return err
		}
	}
	return nil
}

// cutoffToFree returns the earliest cutoff from low that should free size
// bytes, or high if none does.
func (r retention) cutoffToFree(size uint64, low, high result.Time) (result.Time, error) {
	return bisect(low, high, func(cutoff result.Time) (bool, error) {
		var freed uint64
		for _, span := range r.removableBefore(cutoff) {
			n, err := r.in.db.EstimateDiskUsage(span.Start, span.End)
			if err != nil {
				return false, r.in.check(err)
			}
			freed += n
		}
		return freed >= size, nil
	})
}

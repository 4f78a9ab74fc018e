package disk

import (
	"iter"
	"math"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
	"github.com/qualm/qualm/exporter/result"
)

// sequence yields what read finds in a view of the disk, and then any error.
func sequence[T any](d *Store, read func(v view, yield func(T) bool) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		wanted := true
		err := d.read(func(v view) error {
			return read(v, func(value T) bool {
				wanted = yield(value, nil)
				return wanted
			})
		})
		if err != nil && wanted {
			var none T
			yield(none, err)
		}
	}
}

// head returns the position of a journal's last commit, which the snapshot
// remembers once retention has removed them all.
func (v view) head(name string) (wire.Position, error) {
	v.within(nameKey(journalTag, name))
	if v.Last() {
		return keyPosition(v.Key()), nil
	}
	if err := v.err(); err != nil {
		return wire.Position{}, err
	}
	m, err := v.manifest(name)
	return m.Position, err
}

// seekAfter moves to the first commit that has a record after seq, if any. Keys
// start with the time, so it bisects that.
func (v view) seekAfter(name string, seq uint64) error {
	v.within(nameKey(journalTag, name))
	reaches := func(t result.Time) (bool, error) {
		found := v.SeekGE(commitKey(name, wire.Position{Seq: seq + 1, Time: t}))
		return !found || keyPosition(v.Key()).Seq > seq, v.err()
	}
	t, err := bisect(0, math.MaxInt64, reaches)
	if err == nil {
		_, err = reaches(t)
	}
	return err
}

// bisect returns the earliest time from low at which late holds, or high.
func bisect(low, high result.Time, late func(result.Time) (bool, error)) (result.Time, error) {
	for low < high {
		middle := low + (high-low)/2
		switch isLate, err := late(middle); {
		case err != nil:
			return 0, err
		case isLate:
			high = middle
		default:
			low = middle + 1
		}
	}
	return low, nil
}

// recordsAfter yields every record after seq, or says that some are missing.
func (v view) recordsAfter(name string, seq uint64, yield func(journal.Record) bool) error {
	head, err := v.head(name)
	if err != nil || head.Seq == seq {
		return err
	}
	if head.Seq < seq {
		return journal.Damagedf("journal %q ends at record %d, before record %d", name, head.Seq, seq)
	}
	if err := v.seekAfter(name, seq); err != nil {
		return err
	}
	if !v.Valid() {
		return journal.MissingRecords(name, seq+1, head.Seq)
	}
	return v.records(name, seq+1, yield)
}

// records yields the records of the commits from here on, starting with the one
// numbered next, or with the first if that is 0. Only then does it pass over
// those that a replica is known to have missed.
func (v view) records(name string, next uint64, yield func(journal.Record) bool) (err error) {
	var data []byte
	entries := [][]byte{}
	for retained := next == 0; v.Valid(); {
		at := keyPosition(v.Key())
		if data, err = v.appendChunks(data[:0], commitKey(name, at)); err != nil {
			return err
		}
		if entries = wire.AppendEntries(entries[:0], data); entries == nil {
			return journal.Damagedf("journal %q has a malformed commit that ends at record %d", name, at.Seq)
		}
		first := at.Seq + 1 - uint64(len(entries))
		if next != 0 && first > next && (len(entries) > 0 || !retained) {
			return journal.MissingRecords(name, next, first-1)
		}
		for next = max(next, first); next <= at.Seq; next++ {
			if !yield(journal.Record{Seq: next, Time: at.Time, Data: entries[next-first]}) {
				return nil
			}
		}
	}
	return nil
}

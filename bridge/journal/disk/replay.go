package disk

import (
	"context"
	"iter"
	"math"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
	"github.com/qualm/qualm/exporter/result"
)

// head returns the position of a journal's last commit. If retention has removed all commits, that
// comes from the snapshot.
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

// seekAfter moves to the first commit that has a record after seq, if any. Keys are ordered by
// time, so it searches by time.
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

// bisect returns the earliest time from low for which late is true, or else high.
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

// records yields the records from the current commit on, starting at the one numbered next. A gap
// is an error. If next is 0, it starts at the first record and skips the gaps that a replica has
// marked.
func (v view) records(name string, next uint64, yield func(journal.Record) bool) (err error) {
	var data []byte
	entries := [][]byte{}
	skipGaps := next == 0
	for v.Valid() {
		at := keyPosition(v.Key())
		if data, err = v.appendChunks(data[:0], commitKey(name, at)); err != nil {
			return err
		}
		entries = wire.AppendEntries(entries[:0], data)
		if entries == nil {
			return journal.Damagedf("journal %q has a malformed commit that ends at record %d", name, at.Seq)
		}
		first := at.Seq + 1 - uint64(len(entries))
		if next != 0 && first > next && (len(entries) > 0 || !skipGaps) {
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

func (c *cursor) Replay(ctx context.Context, after uint64) iter.Seq2[journal.Record, error] {
	return iterate(c.store, func(v view, yield func(journal.Record) bool) error {
		c.returned = after
		err := v.recordsAfter(c.name, after, func(r journal.Record) bool {
			if ctx.Err() != nil {
				return false
			}
			c.returned = r.Seq
			return yield(r)
		})
		if err != nil {
			return err
		}
		return ctx.Err()
	})
}

// Package journal defines how a project is stored: an ordered log of its entries, snapshots of the
// state after them, and an archive of what is no longer in memory. It does not interpret the
// bytes.
//
// Package disk stores them on one machine, and package redisjournal shares them
// between replicas.
package journal

import (
	"context"
	"iter"

	"github.com/qualm/qualm/exporter/result"
)

// Shared names the journal that belongs to no project. Its records are kept
// only until a snapshot covers them.
const Shared = "(shared)"

// Record is an entry with its place in the journal.
type Record struct {
	Seq  uint64      // from 1, without gaps
	Time result.Time // the later of the previous record's and the store's clock
	Data []byte
}

// Journal is one ordered, durable log. One goroutine calls Replay and then Commit. The other
// methods may be called concurrently with it.
type Journal interface {
	// LoadSnapshot returns the latest snapshot, or one with Seq 0 if there is none.
	LoadSnapshot(ctx context.Context) (Snapshot, error)

	// Replay yields every record after the given one, in order. A record's
	// data is valid until the next is yielded.
	Replay(ctx context.Context, after uint64) iter.Seq2[Record, error]

	// Commit stores the entries durably and atomically. It returns every record that Replay or
	// Commit has not yet returned to the caller, ending with these entries. Any earlier ones come
	// from another writer, or from a Commit that returned an error but was stored.
	Commit(ctx context.Context, entries [][]byte) ([]Record, error)

	// SaveSnapshot replaces the snapshot atomically. It also makes every earlier Put to the
	// project's archive durable.
	SaveSnapshot(ctx context.Context, snapshot Snapshot) error
}

// Snapshot is the state after the record Seq.
type Snapshot struct {
	Seq   uint64
	State []byte
	// Segments are large parts of the state that never change, in order. One
	// that the stored snapshot already has is not written again, so its Data
	// may be nil when saving. Those no longer listed are removed.
	Segments []Segment
}

// Segment is a part of a snapshot whose number always names the same bytes.
type Segment struct {
	Number uint64
	Data   []byte
}

type urgentKey struct{}

// Urgent marks a Commit as small and too important to refuse, such as an acknowledgement. On a
// full disk it uses the reserved space.
func Urgent(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, true) }

// IsUrgent reports whether ctx came from Urgent.
func IsUrgent(ctx context.Context) bool { return ctx.Value(urgentKey{}) != nil }

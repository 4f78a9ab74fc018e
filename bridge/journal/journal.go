// Package journal stores what a project must not lose: the ordered log of its
// entries, snapshots of the state that they fold to, and the archive of what
// has left memory. It knows nothing of what the bytes mean.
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

// Journal is one ordered, durable log. One goroutine calls Replay and then
// Commit; the other methods may be called beside it.
type Journal interface {
	// LoadSnapshot returns the latest snapshot, or one with Seq 0 if there is none.
	LoadSnapshot(ctx context.Context) (Snapshot, error)

	// Replay yields every record after the given one, in order. A record's
	// data is valid until the next is yielded.
	Replay(ctx context.Context, after uint64) iter.Seq2[Record, error]

	// Commit makes the entries durable together, and returns every record that
	// the caller has not had from Replay or Commit. The entries are the last of
	// them. Any before those come from another writer, or from a Commit that
	// failed and was stored all the same.
	Commit(ctx context.Context, entries [][]byte) ([]Record, error)

	// SaveSnapshot replaces the snapshot, whole or not at all. It also makes
	// durable all that was put in the project's archive before the call.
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

// Urgent marks a Commit as one that is small and must not wait for room, such as
// an acknowledgement. On a full Disk it is written into the reserve.
func Urgent(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, true) }

// IsUrgent reports whether ctx came from Urgent.
func IsUrgent(ctx context.Context) bool { return ctx.Value(urgentKey{}) != nil }

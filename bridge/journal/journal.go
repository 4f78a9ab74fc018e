// Package journal stores what a project must not lose: the ordered log of its
// entries, snapshots of the state that they fold to, and the archive of what
// has left memory. It knows nothing of what the bytes mean.
//
// # On disk
//
//	VERSION  "qualm store 2\n"
//	RESTORED a random name for the restore that made the store, if one did
//	LOCK     held by the process that has the store open
//	LATEST   sealed: seq(8), name; the last acknowledged commit, never synced
//	RESERVE  empty, with blocks allocated for urgent writes on a full disk
//	db/      one Pebble database
//
// Numbers are big-endian, with their sizes in brackets. A name is a varint
// length and the bytes. Sealed bytes follow their length(4) and XXH3(8).
//
//	'a' day(4) name table(1) key          an archive item's value
//	'j' name time(8) last seq(8) chunk(4) one commit: a varint count, then a
//	                                      varint length and the bytes of each entry
//	'm' name                              the snapshot's manifest, sealed: seq(8),
//	                                      time(8), then kind(1) number(8) size(8)
//	                                      XXH3(8) for the state and each segment
//	'o' name                              a replica's: the origin(8) of the journal in Redis
//	'p' name                              a replica's: the time(8) from which it missed nothing
//	's' name kind(1) number(8) chunk(4)   a state (kind 0) or a segment (kind 1)
//
// Commits and parts of snapshots are cut into chunks of 256 KiB. A commit of no
// entries stands for the records before it that a replica has missed.
//
// A backup is "qualm backup 2\n" and a Zstandard stream with its checksum. That
// holds each key and value, each after its varint length, and then an empty key.
//
// # In Redis
//
// A journal's keys start with "qualm:{NAME}:", and so share a slot of a Cluster.
//
//	head       a hash: the last commit, the manifest, and how far the log is trimmed
//	log        a stream of sealed commits, each under the number of its last record
//	parts      a hash of the snapshot's chunks
//	kept       a hash of the archive's items that are kept Forever, sealed
//	pauses     a list of pairs of times, between which the journal has no commit
//	lease      the holder's token; it expires
//	attended   there while any replica claims the lease: the newest format that the last one knows
//	older      there while a replica claims it that does not know the newest format
//	writer:ID  the outcome of a writer's last commit, in case it is sent again
package journal

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/qualm/qualm/exporter/result"
)

// ErrUnavailable wraps every failure that a later attempt may get past, such
// as a full disk. The API answers it with 503.
var ErrUnavailable = errors.New("the store cannot take writes")

// ErrFull is the ErrUnavailable of a disk that has no room.
var ErrFull = fmt.Errorf("%w: its disk is full", ErrUnavailable)

// ErrDamaged wraps every finding that stored bytes are not what was written.
// Trying again does not help.
var ErrDamaged = errors.New("the store is damaged")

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

// Archive is a project's history on this machine's disk. All of it derives
// from the journal, so writes need not be durable before the next snapshot:
// replay puts them again. It is safe for concurrent use.
type Archive interface {
	// Put stores the items, replacing any with the same table, day and key.
	// After an error, put them again before the next snapshot.
	Put(items []Item) error

	// Get returns an item's value, or nil if there is none.
	Get(table Table, day Day, key string) ([]byte, error)

	// Scan yields the items that a query selects, by day and then by key. A
	// value is valid until the next is yielded.
	Scan(query Query) iter.Seq2[Item, error]

	// Records yields the journal's retained records timed at or after since,
	// in order, beside any writer. Data is valid until the next is yielded.
	Records(since result.Time) iter.Seq2[Record, error]
}

// Table keeps one kind of item apart from the others. A capital letter is for
// large items that come in the order of their keys: they get files of their
// own, which are then never rewritten. The table '~' is this package's.
type Table byte

func (t Table) isBulky() bool { return t < 'a' }

// Day is the UTC day, counted from 1970, with which retention removes an item.
type Day uint32

// Forever is the day of items that retention never removes.
const Forever Day = 0

// DayOf returns the day of t, which is never Forever.
func DayOf(t result.Time) Day {
	return Day(max(1, t/result.Time(24*time.Hour)))
}

// Item is a value in the archive.
type Item struct {
	Table Table
	Day   Day
	Key   string
	Value []byte
}

// Query selects items of one table.
type Query struct {
	Table             Table
	FirstDay, LastDay Day // both included
	Prefix            string
	Before            string // if set, only keys that sort before it
	Reverse           bool   // last day and last key first
}

package journal

import (
	"iter"
	"time"

	"github.com/qualm/qualm/exporter/result"
)

// Archive is a project's history on this machine's disk. It is derived from the journal, so writes
// need not be durable before the next snapshot: replay repeats them. It is safe for concurrent
// use.
type Archive interface {
	// Put stores the items, replacing any with the same table, day and key.
	// After an error, put them again before the next snapshot.
	Put(items []Item) error

	// Get returns an item's value, or nil if there is none.
	Get(table Table, day Day, key string) ([]byte, error)

	// Scan yields the items that a query selects, by day and then by key. A
	// value is valid until the next is yielded.
	Scan(query Query) iter.Seq2[Item, error]

	// Records yields the retained records whose time is at or after since, in order. It may run
	// concurrently with writes. Data is valid until the next record is yielded.
	Records(since result.Time) iter.Seq2[Record, error]
}

// Table separates one kind of item from the others. Use a capital letter for large items that are
// written in key order: they get their own files, which are never rewritten. The table '~' is
// reserved for the Redis store.
type Table byte

// Day is a UTC day, counted from 1970. Retention removes items by their day.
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

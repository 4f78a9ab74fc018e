// Package archive keeps on disk what has left the engine's memory: older
// evaluations and days, completed runs, resolved incidents and the delivery log.
// Replaying the journal writes the same items again.
package archive

import (
	"bytes"
	"encoding/binary"
	"iter"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/codec"
)

// The tables, with their keys. Numbers are 8 bytes, big-endian. Values are the
// engine's CBOR unless noted.
const (
	skipsTable      journal.Table = 'x' // entry, time: which results of an upload were not stored
	stepsTable      journal.Table = 't' // hash of rule and group, entry, index: a group's encoded steps
	runsTable       journal.Table = 'R' // order: a run that has left memory, as an S2 block
	summariesTable  journal.Table = 'u' // order: a completed run's summary
	deliveriesTable journal.Table = 'd' // entry, index: an attempt to deliver
	checksTable     journal.Table = 'c' // order: each check's figures in a run that has left memory
	daysTable       journal.Table = 'p' // hash of a selection, entry: a day's tally, under the day that storedUnder gives
	// Retention never removes these.
	incidentsTable  journal.Table = 'i' // id: a resolved incident
	headingsTable   journal.Table = 'h' // id: its Heading
	signaturesTable journal.Table = 's' // signature, id: nothing
)

// Archive is one project's archive. Only the commit loop may call Add, Pending
// and Flush. The other methods are safe for concurrent use.
type Archive struct {
	store   journal.Archive
	pending []journal.Item
	failing atomic.Bool
	// Buffers for encoding a run.
	run   bytes.Buffer
	block []byte
}

// New returns the archive that a store holds.
func New(store journal.Archive) *Archive { return &Archive{store: store} }

// Add queues the items that an applied entry calls for. It takes the evicted runs out of
// the output, so that the memory of each is free as soon as it is encoded.
func (a *Archive) Add(record journal.Record, entry *engine.Entry, out *engine.Output) {
	today := journal.DayOf(record.Time)
	a.addSkips(record, entry.Upload, out)
	for i, log := range out.Logs {
		key := groupKey(log.Rule, log.Labels) + number(record.Seq) + number(i)
		a.pending = append(a.pending, journal.Item{Table: stepsTable, Day: today, Key: key, Value: log.Encoded})
	}
	for i := range out.Completed {
		summary := &out.Completed[i]
		add(a, summariesTable, journal.DayOf(summary.Ref.Began), number(summary.Ref.Order), summary)
	}
	for i, run := range out.Evicted {
		out.Evicted[i] = nil
		a.addRun(run)
	}
	out.Evicted = nil
	a.addDays(record.Seq, out.Aged)
	for i := range entry.Deliveries {
		add(a, deliveriesTable, today, number(record.Seq)+number(i), &entry.Deliveries[i])
	}
	for _, in := range out.Resolved {
		a.addIncident(in)
	}
}

// Pending returns how many items are queued.
func (a *Archive) Pending() int { return len(a.pending) }

// maxPutBytes bounds one write, since the store makes two copies of it.
const maxPutBytes = 4 << 20

// Flush writes the queued items. After an error, those that are not written stay queued.
func (a *Archive) Flush() error {
	for len(a.pending) > 0 {
		count := 0
		for size := 0; count < len(a.pending) && size < maxPutBytes; count++ {
			size += len(a.pending[count].Key) + len(a.pending[count].Value)
		}
		if err := a.store.Put(a.pending[:count]); err != nil {
			a.failing.Store(true)
			return err
		}
		clear(a.pending[:count])
		a.pending = a.pending[count:]
	}
	a.pending = nil
	a.failing.Store(false)
	return nil
}

// Failing reports whether the last Flush failed.
func (a *Archive) Failing() bool { return a.failing.Load() }

// Steps yields a group's blocks of encoded steps up to a time, the latest first.
func (a *Archive) Steps(rule string, group result.Labels, now result.Time) iter.Seq2[[]byte, error] {
	query := latestFirst(stepsTable, 0, now)
	query.Prefix = groupKey(rule, group)
	return scan(a, query, func(item journal.Item) ([]byte, error) { return item.Value, nil })
}

// Deliveries yields the attempts of the days from since to now, the latest first.
func (a *Archive) Deliveries(since, now result.Time) iter.Seq2[*incident.Delivery, error] {
	return scan(a, latestFirst(deliveriesTable, since, now), decodeValue[incident.Delivery])
}

func number[N ~uint64 | ~int64 | ~int](n N) string {
	return string(binary.BigEndian.AppendUint64(nil, uint64(n)))
}

func groupKey(rule string, labels result.Labels) string {
	hash := xxh3.HashString128(rule + result.Separator + labels.Key()).Bytes()
	return string(hash[:])
}

func add[T any](a *Archive, table journal.Table, day journal.Day, key string, value *T) {
	var buf bytes.Buffer
	codec.Append(&buf, value)
	a.pending = append(a.pending, journal.Item{Table: table, Day: day, Key: key, Value: buf.Bytes()})
}

// get returns a decoded item, or nil if there is none.
func get[T any](a *Archive, table journal.Table, day journal.Day, key string) (*T, error) {
	value, err := a.store.Get(table, day, key)
	if err != nil || value == nil {
		return nil, err
	}
	return codec.Decode[T](value)
}

func decodeValue[T any](item journal.Item) (*T, error) { return codec.Decode[T](item.Value) }

// scan yields the decoded items of a query. It ends after an error.
func scan[T any](a *Archive, query journal.Query, decode func(journal.Item) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for item, err := range a.store.Scan(query) {
			var value T
			if err == nil {
				value, err = decode(item)
			}
			if !yield(value, err) || err != nil {
				return
			}
		}
	}
}

func latestFirst(table journal.Table, since, now result.Time) journal.Query {
	return journal.Query{Table: table, FirstDay: max(1, journal.DayOf(since)), LastDay: journal.DayOf(now), Reverse: true}
}

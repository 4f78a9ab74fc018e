package disk

import (
	"bytes"
	"iter"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
	"github.com/qualm/qualm/exporter/result"
)

type archive struct {
	store *Store
	name  string
}

// Archive returns a project's archive.
func (s *Store) Archive(name string) journal.Archive { return archive{s, name} }

func (a archive) key(table journal.Table, day journal.Day, key string) []byte {
	return append(append(wire.AppendField(dayKey(day), a.name), byte(table)), key...)
}

// maxUrgentPut is the largest Put that may use the reserve. It is enough for what an urgent commit
// archives, such as a resolved incident.
const maxUrgentPut = 256 << 10

func (a archive) Put(items []journal.Item) error {
	if len(items) == 0 {
		return nil
	}
	size := 0
	for _, item := range items {
		size += len(a.name) + len(item.Key) + len(item.Value) + batchOverhead
	}
	put := func(in *instance) error {
		batch := in.db.NewBatchWithSize(size)
		defer batch.Close()
		for _, item := range items {
			if err := batch.Set(a.key(item.Table, item.Day, item.Key), item.Value, nil); err != nil {
				return err
			}
		}
		return a.store.unsynced.put(in, batch)
	}
	err := a.store.space.admitDerived(size)
	if err == nil {
		return a.store.write(put)
	}
	if size > maxUrgentPut {
		return err
	}
	return a.store.writeUrgently(size, put)
}

func (a archive) Get(table journal.Table, day journal.Day, key string) (value []byte, err error) {
	err = a.store.read(func(v view) (err error) {
		value, err = v.get(a.key(table, day, key))
		return err
	})
	return value, err
}

func (a archive) Scan(q journal.Query) iter.Seq2[journal.Item, error] {
	return iterate(a.store, func(v view, yield func(journal.Item) bool) error {
		// Keys start with the day, so each day that has items is searched separately.
		start, end := dayKey(q.FirstDay), prefixEnd(dayKey(q.LastDay))
		for v.enter(start, end, q.Reverse) {
			day := keyDay(v.Key())
			if !a.scanDay(v, q, day, yield) {
				return nil
			}
			if q.Reverse {
				end = dayKey(day)
			} else {
				start = prefixEnd(dayKey(day))
			}
		}
		return nil
	})
}

// scanDay reports whether to go on.
func (a archive) scanDay(v view, q journal.Query, day journal.Day, yield func(journal.Item) bool) bool {
	start := a.key(q.Table, day, q.Prefix)
	end := prefixEnd(start)
	if q.Before != "" {
		end = minKey(end, a.key(q.Table, day, q.Before))
	}
	step := v.Next
	if q.Reverse {
		step = v.Prev
	}
	for ok := v.enter(start, end, q.Reverse); ok; ok = step() {
		item := journal.Item{Table: q.Table, Day: day, Key: string(v.Key()[len(start)-len(q.Prefix):]), Value: v.Value()}
		if v.err() != nil || !yield(item) {
			return false
		}
	}
	return v.err() == nil
}

func (a archive) Records(since result.Time) iter.Seq2[journal.Record, error] {
	return iterate(a.store, func(v view, yield func(journal.Record) bool) error {
		v.within(nameKey(journalTag, a.name))
		v.SeekGE(commitKey(a.name, wire.Position{Time: max(0, since)}))
		return v.records(a.name, 0, yield)
	})
}

// maxUnsynced is how many bytes may be put before a sync.
const maxUnsynced = 1 << 20

// unsyncedPuts keeps the puts that may not be on disk yet, and repeats them when the store
// reopens. After a failed write Pebble has lost them, but the caller's next snapshot would assume
// that they are stored.
type unsyncedPuts struct {
	mu      sync.Mutex
	batches [][]byte
	size    int
}

func (u *unsyncedPuts) put(in *instance, batch *pebble.Batch) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.size+batch.Len() > maxUnsynced {
		err := in.check(batch.Commit(pebble.Sync))
		if err == nil {
			u.batches, u.size = nil, 0
		}
		return err
	}
	saved := bytes.Clone(batch.Repr())
	err := in.check(batch.Commit(pebble.NoSync))
	if err == nil {
		u.batches, u.size = append(u.batches, saved), u.size+len(saved)
	}
	return err
}

func (u *unsyncedPuts) repeat(in *instance) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, saved := range u.batches {
		batch := in.db.NewBatch()
		err := batch.SetRepr(bytes.Clone(saved))
		if err == nil {
			err = batch.Commit(pebble.NoSync)
		}
		_ = batch.Close()
		if err := in.check(err); err != nil {
			return err
		}
	}
	return nil
}

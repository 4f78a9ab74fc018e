package disk

import (
	"context"
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
	"github.com/qualm/qualm/exporter/result"
)

// log is what the users of one journal share.
type log struct {
	disk *Store
	name string

	saving sync.Mutex // held while the manifest may be visible and not yet durable

	mu        sync.Mutex
	head      wire.Position
	headFence *fence // of the instance in which head holds
}

func (d *Store) log(name string) *log {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.logs[name] == nil {
		d.logs[name] = &log{disk: d, name: name}
	}
	return d.logs[name]
}

// cursor is one caller's use of a journal.
type cursor struct {
	*log
	given uint64 // the last record that the caller has had
}

// Journals lists all journals, including journal.Shared.
func (d *Store) Journals() ([]string, error) { return d.list(journalTag, manifestTag) }

// Projects lists the projects that have a journal.
func (d *Store) Projects() ([]string, error) {
	names, err := d.Journals()
	return slices.DeleteFunc(names, func(name string) bool { return name == journal.Shared }), err
}

func (d *Store) list(tags ...byte) (names []string, err error) {
	err = d.read(func(v view) error {
		names = v.names(tags...)
		return nil
	})
	return names, err
}

// Journal returns the journal of a project, or Shared. Keep what it returns:
// that remembers which records its caller has had, and each call starts anew.
func (d *Store) Journal(name string) journal.Journal { return &cursor{log: d.log(name)} }

func (c *cursor) Replay(ctx context.Context, after uint64) iter.Seq2[journal.Record, error] {
	return sequence(c.disk, func(v view, yield func(journal.Record) bool) error {
		c.given = after
		err := v.recordsAfter(c.name, after, func(r journal.Record) bool {
			if ctx.Err() != nil {
				return false
			}
			c.given = r.Seq
			return yield(r)
		})
		if err != nil {
			return err
		}
		return ctx.Err()
	})
}

func (c *cursor) Commit(ctx context.Context, entries [][]byte) ([]journal.Record, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	size, write := commitSize(entries), c.disk.writeIfRoom
	if journal.IsUrgent(ctx) || c.name == journal.Shared { // which has the silences, and what was sent
		write = c.disk.writeUrgently
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	var records []journal.Record
	err := write(size, func(in *instance) (err error) {
		if records, err = c.catchUp(in); err != nil || len(entries) == 0 {
			return err
		}
		next := wire.Position{Seq: c.head.Seq + uint64(len(entries)), Time: max(c.head.Time, result.At(c.disk.now()))}
		if err := in.commit(commitKey(c.name, next), entries, size, pebble.Sync); err != nil {
			return err
		}
		c.disk.latest.note(c.name, next.Seq)
		records = slices.Grow(records, len(entries))
		for i, entry := range entries {
			records = append(records, journal.Record{Seq: c.head.Seq + 1 + uint64(i), Time: next.Time, Data: entry})
		}
		c.head = next
		return nil
	})
	if err != nil {
		return nil, err
	}
	c.given = c.head.Seq
	return records, nil
}

// catchUp brings head up to date, and returns the records that the caller has not had.
func (c *cursor) catchUp(in *instance) (missed []journal.Record, err error) {
	if c.headFence == in.fence && c.head.Seq == c.given {
		return nil, nil
	}
	c.headFence = nil
	err = in.view(func(v view) (err error) {
		if c.head, err = v.head(c.name); err != nil {
			return err
		}
		return v.recordsAfter(c.name, c.given, func(r journal.Record) bool {
			r.Data = slices.Clone(r.Data)
			missed = append(missed, r)
			return true
		})
	})
	if err == nil {
		c.headFence = in.fence
	}
	return missed, err
}

func commitSize(entries [][]byte) int {
	size := varintSize(len(entries))
	for _, entry := range entries {
		size += varintSize(len(entry)) + len(entry)
	}
	return size
}

func varintSize(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }

// batchOverhead is generous for the header of a batch, and that of a key in it.
const batchOverhead = 32

// commit writes entries, which take size bytes, under one key.
func (in *instance) commit(key []byte, entries [][]byte, size int, o *pebble.WriteOptions) error {
	batch := in.db.NewBatchWithSize(size + (size/chunkSize+1)*(len(key)+batchOverhead))
	defer batch.Close()
	w := chunkWriter{batch: batch, key: key, left: size}
	w.writeVarint(len(entries))
	for _, entry := range entries {
		w.writeVarint(len(entry))
		w.write(entry)
	}
	return in.check(batch.Commit(o))
}

// chunkWriter copies a known number of bytes straight into a batch, as chunks.
type chunkWriter struct {
	batch  *pebble.Batch
	key    []byte
	left   int    // bytes that have no chunk yet
	chunk  []byte // what is unfilled of the last
	chunks uint32
}

func (w *chunkWriter) write(data []byte) {
	for len(data) > 0 {
		if len(w.chunk) == 0 {
			set := w.batch.SetDeferred(len(w.key)+chunkSuffix, min(w.left, chunkSize))
			binary.BigEndian.PutUint32(set.Key[copy(set.Key, w.key):], w.chunks)
			w.chunk, w.left, w.chunks = set.Value, w.left-len(set.Value), w.chunks+1
		}
		n := copy(w.chunk, data)
		w.chunk, data = w.chunk[n:], data[n:]
	}
}

func (w *chunkWriter) writeVarint(n int) {
	var buf [binary.MaxVarintLen64]byte
	w.write(binary.AppendUvarint(buf[:0], uint64(n)))
}

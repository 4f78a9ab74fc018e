package disk

import (
	"context"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
	"github.com/qualm/qualm/exporter/result"
)

func (c *cursor) Commit(ctx context.Context, entries [][]byte) ([]journal.Record, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	size, write := commitSize(entries), c.writerFor(journal.IsUrgent(ctx))

	c.mu.Lock()
	defer c.mu.Unlock()
	var records []journal.Record
	err := write(size, func(in *instance) (err error) {
		records, err = c.catchUp(in)
		if err != nil || len(entries) == 0 {
			return err
		}
		next := wire.Position{Seq: c.head.Seq + uint64(len(entries)), Time: max(c.head.Time, result.At(c.store.now()))}
		if err := in.writeCommit(commitKey(c.name, next), entries, size, pebble.Sync); err != nil {
			return err
		}
		c.store.lastCommit.record(c.name, next.Seq)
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
	c.returned = c.head.Seq
	return records, nil
}

// writerFor returns how to write a commit of some size, which decides what a full disk does with it.
func (j *journalState) writerFor(urgent bool) func(int, func(*instance) error) error {
	if urgent || j.name == journal.Shared { // It has the silences and the notification log.
		return j.store.writeUrgently
	}
	return j.store.writeIfSpace
}

// catchUp refreshes head, and returns the records that the caller has not seen.
func (c *cursor) catchUp(in *instance) (missed []journal.Record, err error) {
	if c.headFence == in.fence && c.head.Seq == c.returned {
		return nil, nil
	}
	c.headFence = nil
	err = in.view(func(v view) (err error) {
		if c.head, err = v.head(c.name); err != nil {
			return err
		}
		return v.recordsAfter(c.name, c.returned, func(r journal.Record) bool {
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

// batchOverhead is an upper bound on the header of a batch, and on that of a key in it.
const batchOverhead = 32

// writeCommit writes entries under one key. size is their commitSize.
func (in *instance) writeCommit(key []byte, entries [][]byte, size int, o *pebble.WriteOptions) error {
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
	chunk  []byte // the unfilled rest of the current chunk
	chunks uint32
}

func (w *chunkWriter) write(data []byte) {
	for len(data) > 0 {
		if len(w.chunk) == 0 {
			set := w.batch.SetDeferred(len(w.key)+chunkSuffix, min(w.left, chunkSize))
			binary.BigEndian.PutUint32(set.Key[copy(set.Key, w.key):], w.chunks)
			w.chunk = set.Value
			w.left -= len(set.Value)
			w.chunks++
		}
		n := copy(w.chunk, data)
		w.chunk, data = w.chunk[n:], data[n:]
	}
}

func (w *chunkWriter) writeVarint(n int) {
	var buf [binary.MaxVarintLen64]byte
	w.write(binary.AppendUvarint(buf[:0], uint64(n)))
}

package engine

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/qualm/qualm/rules"
)

// A snapshot is its 8-byte digest and then a sequence of CBOR values: the state,
// its series, its runs, and each rule's groups. Each list is its number of chunks
// and then those, in any order: they are encoded and decoded on all processors at
// once, since writes wait meanwhile.
const (
	digestSize  = 8
	chunkItems  = 512
	usualSeries = 1600 // bytes, with its groups
)

type chunk struct {
	_      struct{} `cbor:",toarray"`
	Number int
	Items  []byte // an S2 block of them, one after another
}

// Snapshot returns the state, and the logs of ids that belong to it by their
// numbers. Those never change, and the caller must not change them.
func (e *Engine) Snapshot() (state []byte, segments map[uint64][]byte) {
	// It is a seventh of the heap, so it should not be copied as it grows.
	buf := bytes.NewBuffer(make([]byte, digestSize, digestSize+max(e.snapshotSize+e.snapshotSize/4, len(e.Series)*usualSeries)))
	Encode(buf, &e.state)
	digest := xxh3.Hash(buf.Bytes()[digestSize:])
	encodeList(buf, e.Series, &digest)
	encodeList(buf, e.Runs, &digest)
	for _, w := range e.Watches {
		encodeList(buf, w.Groups, &digest)
	}
	binary.BigEndian.PutUint64(buf.Bytes(), digest)
	e.snapshotSize = buf.Len()
	return buf.Bytes(), maps.Clone(e.IDs.closed)
}

// Digest returns a number that is the same for snapshots of the same state, on
// any machine. The compressed bytes need not be.
func Digest(snapshot []byte) uint64 { return binary.BigEndian.Uint64(snapshot) }

// scratch is the memory for one chunk.
type scratch struct {
	items bytes.Buffer
	block []byte
}

// eachChunk calls do for so many chunks, on all processors.
func eachChunk(count int, do func(number int, s *scratch) error) error {
	var workers errgroup.Group
	var next atomic.Int64
	for range min(count, runtime.GOMAXPROCS(0)) {
		workers.Go(func() (err error) {
			var s scratch
			for number := int(next.Add(1) - 1); number < count && err == nil; number = int(next.Add(1) - 1) {
				err = do(number, &s)
			}
			return err
		})
	}
	return workers.Wait()
}

func encodeList[T any](buf *bytes.Buffer, list []*T, digest *uint64) {
	parts := slices.Collect(slices.Chunk(list, chunkItems))
	hashes := make([]uint64, len(parts))
	Encode(buf, new(len(parts)))
	var writing sync.Mutex
	must(eachChunk(len(parts), func(number int, s *scratch) error {
		s.items.Reset()
		for _, item := range parts[number] {
			Encode(&s.items, item)
		}
		s.block, hashes[number] = s2.Encode(s.block[:cap(s.block)], s.items.Bytes()), xxh3.Hash(s.items.Bytes())
		writing.Lock()
		defer writing.Unlock()
		Encode(buf, &chunk{Number: number, Items: s.block})
		return nil
	}))
	*digest = xxh3.HashSeed(mustEncode(hashes), *digest)
}

// decodeList reads a list from the start of data, and moves data past it.
func decodeList[T any](data *[]byte, list *[]*T) (err error) {
	var count int
	if *data, err = decoder.UnmarshalFirst(*data, &count); err != nil {
		return err
	}
	parts := make([][]*T, count)
	var reading sync.Mutex
	err = eachChunk(count, func(_ int, s *scratch) (err error) {
		var c chunk
		reading.Lock()
		*data, err = decoder.UnmarshalFirst(*data, &c)
		if reading.Unlock(); err != nil {
			return err
		}
		s.block, err = s2.Decode(s.block[:cap(s.block)], c.Items)
		for rest := s.block; len(rest) > 0 && err == nil; {
			item := new(T)
			rest, err = decoder.UnmarshalFirst(rest, item)
			parts[c.Number] = append(parts[c.Number], item)
		}
		return err
	})
	*list = slices.Concat(parts...)
	return err
}

// Restore returns the engine that a snapshot was taken of.
func Restore(snapshot []byte, segments map[uint64][]byte) (*Engine, error) {
	e := &Engine{snapshotSize: len(snapshot)}
	rest, err := decoder.UnmarshalFirst(snapshot[min(digestSize, len(snapshot)):], &e.state)
	err = cmp.Or(err, decodeList(&rest, &e.Series), decodeList(&rest, &e.Runs))
	for _, w := range e.Watches {
		err = cmp.Or(err, decodeList(&rest, &w.Groups))
	}
	if err != nil {
		return nil, fmt.Errorf("reading the snapshot: %w", err)
	}
	closed := map[uint64][]byte{}
	for _, segment := range e.IDs.Segments[:max(0, len(e.IDs.Segments)-1)] {
		if closed[segment.Number] = segments[segment.Number]; closed[segment.Number] == nil {
			return nil, fmt.Errorf("the snapshot lacks segment %d of its ids", segment.Number)
		}
	}
	e.IDs.restore(closed)
	for _, w := range e.Watches {
		if w.rule, err = rules.Compile(w.Spec, w.Slices); err != nil {
			return nil, fmt.Errorf("the snapshot holds a rule that this version refuses: %w", err)
		}
	}
	e.index()
	e.relink()
	return e, nil
}

package ingest

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/qualm/qualm/exporter/result"
)

// chunkSize is how many bytes of results are compressed together.
const chunkSize = 1 << 20

// buffer gathers a batch, and compresses it in chunks as it grows. A short body can stand
// for a large batch, which then takes little memory.
type buffer struct {
	chunks  [][]byte
	chunked int    // the size of the results in chunks
	open    []byte // the results after those
	block   []byte // what was compressed last
}

func (b *buffer) size() int { return b.chunked + len(b.open) }

func (b *buffer) add(r *result.Result) {
	if len(b.open) >= chunkSize {
		b.closeChunk()
	}
	b.open = r.Append(b.open)
}

func (b *buffer) compress() []byte {
	b.block = s2.Encode(b.block[:cap(b.block)], b.open)
	return b.block
}

func (b *buffer) closeChunk() {
	b.chunks = append(b.chunks, bytes.Clone(b.compress()))
	b.chunked, b.open = b.size(), b.open[:0]
}

// pack returns the batch, which is valid until the buffer changes.
func (b *buffer) pack() packed {
	if len(b.chunks) == 0 {
		return packed{Batch: asBatch(b.open), block: b.compress()}
	}
	if len(b.open) > 0 {
		b.closeChunk()
	}
	block, _ := s2.ConcatBlocks(nil, b.chunks...) // the chunks are valid
	return packed{chunks: b.chunks, block: block}
}

// record is where a result is in a batch.
type record struct {
	start, end int32
	time       result.Time
}

// sortByTime keeps the order of results with equal times. count is how many there are.
func (b *buffer) sortByTime(now result.Time, count int) {
	whole, records := b.open, make([]record, 0, count)
	if len(b.chunks) > 0 {
		whole, _ = s2.Decode(nil, b.pack().block) // which is valid
	}
	var r result.Result
	for rest := asBatch(whole); rest != ""; {
		start := len(whole) - len(rest)
		rest = rest.Next(&r)
		records = append(records, record{int32(start), int32(len(whole) - len(rest)), r.TimeOn(now)})
	}
	slices.SortStableFunc(records, func(a, b record) int { return cmp.Compare(a.time, b.time) })

	b.chunks, b.chunked = nil, 0
	b.open = make([]byte, 0, min(len(whole), chunkSize))
	for _, at := range records {
		asBatch(whole[at.start:at.end]).Next(&r)
		b.add(&r)
	}
}

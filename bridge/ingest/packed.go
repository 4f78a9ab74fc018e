package ingest

import (
	"iter"
	"strings"
	"unsafe"

	"github.com/klauspost/compress/s2"

	"github.com/qualm/qualm/exporter/result"
)

// packed is a batch that is stored compressed. Doing that once, as the request
// is read, halves the bytes that the journal copies, syncs and keeps.
type packed struct {
	// The results are in Batch or, if they are a large request's, in compressed chunks. Read them with All or Batches.
	Batch  result.Batch
	chunks [][]byte
	block  []byte
}

// Batches yields the results in pieces, so that a large request is never whole in memory.
func (p packed) Batches() iter.Seq[result.Batch] {
	return func(yield func(result.Batch) bool) {
		if p.chunks == nil {
			yield(p.Batch)
		}
		for _, chunk := range p.chunks {
			batch, _ := s2.Decode(nil, chunk) // the chunks are valid
			if !yield(asBatch(batch)) {
				return
			}
		}
	}
}

// All yields the results with their indexes, as result.Batch.All does.
func (p packed) All() iter.Seq2[int, *result.Result] {
	return func(yield func(int, *result.Result) bool) {
		index := 0
		for batch := range p.Batches() {
			for _, r := range batch.All() {
				if !yield(index, r) {
					return
				}
				index++
			}
		}
	}
}

// clone shares the chunks, which never change.
func (p packed) clone() packed {
	return packed{Batch: result.Batch(strings.Clone(string(p.Batch))), chunks: p.chunks}
}

func (p packed) MarshalBinary() ([]byte, error) {
	switch {
	case p.block != nil:
		return p.block, nil
	case p.chunks != nil:
		return s2.ConcatBlocks(nil, p.chunks...)
	}
	return s2.Encode(nil, []byte(p.Batch)), nil
}

func (p *packed) UnmarshalBinary(block []byte) error {
	batch, err := s2.Decode(nil, block)
	if err != nil {
		return err
	}
	p.Batch = asBatch(batch)
	return p.Batch.Validate()
}

// asBatch views bytes as a batch, which is valid while they do not change.
func asBatch(b []byte) result.Batch { return result.Batch(unsafe.String(unsafe.SliceData(b), len(b))) }

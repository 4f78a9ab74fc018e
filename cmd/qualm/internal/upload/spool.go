package upload

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/exporter/result"
)

// spool keeps results until all have been read, on disk once they are many.
//
// The server judges results with no run in order of time within a request. So
// that this holds across the parts of an upload too, the spool hands them back
// in that order, by sorting each segment and merging the segments.
type spool struct {
	segmentSize int

	records  []byte  // the open segment's, in the order they came
	entries  []entry // where each of them is
	file     *os.File
	segments []int64 // where each one ends in the file
}

type entry struct {
	sortKey    result.Time
	start, end uint32
}

// On disk, each record follows its order and its length.
const frameSize = 8 + 4

// buckets is how many buckets the results of runs are hashed into. Identical results land in
// the same one, so counting them needs memory for one bucket only.
const buckets = 64

// sortKey is a result's bucket if it has a run, and otherwise its time.
func sortKey(r *result.Result) result.Time {
	if r.Run != "" {
		return result.Time(xxh3.HashStringSeed(r.Case, math.Float64bits(r.Score.Value+r.Latency.Value)) % buckets)
	}
	return cmp.Or(r.Time, math.MaxInt64) // a result with no time is timed on arrival, so it goes last
}

func (s *spool) add(r *result.Result) error {
	start := len(s.records)
	s.records = r.Append(s.records)
	s.entries = append(s.entries, entry{sortKey(r), uint32(start), uint32(len(s.records))})
	if len(s.records) < s.segmentSize {
		return nil
	}
	return s.flush()
}

func (s *spool) flush() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "qualm-push-"); err != nil {
			return spoolError(err)
		}
	}
	slices.SortFunc(s.entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.sortKey, b.sortKey), cmp.Compare(a.start, b.start)) })
	w := bufio.NewWriterSize(s.file, 64<<10) // keeps its first error for Flush
	for _, e := range s.entries {
		frame := binary.LittleEndian.AppendUint64(w.AvailableBuffer(), uint64(e.sortKey))
		frame = binary.LittleEndian.AppendUint32(frame, e.end-e.start)
		_, _ = w.Write(append(frame, s.records[e.start:e.end]...))
	}
	if err := w.Flush(); err != nil {
		return spoolError(err)
	}
	end, err := s.file.Seek(0, io.SeekCurrent)
	s.segments, s.records, s.entries = append(s.segments, end), s.records[:0], s.entries[:0]
	return err
}

func spoolError(err error) error {
	return fmt.Errorf("keeping the results until all are read: %w; make room there, or set TMPDIR", err)
}

// each visits every result. It may be called again.
func (s *spool) each(visit func(*result.Result) error) error {
	if s.file == nil { // few enough for one request, which the server puts in order
		for _, r := range result.Batch(s.records).All() {
			if err := visit(r); err != nil {
				return err
			}
		}
		return nil
	}
	if len(s.entries) > 0 {
		if err := s.flush(); err != nil {
			return err
		}
	}
	s.records, s.entries = nil, nil
	return s.merge(visit)
}

func (s *spool) merge(visit func(*result.Result) error) error {
	var queue []*cursor // the one whose record comes first is last
	enqueue := func(c *cursor) error {
		more, err := c.advance()
		if more {
			i, _ := slices.BinarySearchFunc(queue, c, func(a, b *cursor) int {
				return cmp.Or(cmp.Compare(b.sortKey, a.sortKey), cmp.Compare(b.start, a.start))
			})
			queue = slices.Insert(queue, i, c)
		}
		return err
	}
	var start int64
	for _, end := range s.segments {
		if err := enqueue(&cursor{start: start, from: bufio.NewReaderSize(io.NewSectionReader(s.file, start, end-start), 32<<10)}); err != nil {
			return err
		}
		start = end
	}
	var r result.Result
	for len(queue) > 0 {
		first := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		result.Batch(first.record).Next(&r)
		if err := cmp.Or(visit(&r), enqueue(first)); err != nil {
			return err
		}
	}
	return nil
}

// cursor is at one record of a segment.
type cursor struct {
	start   int64
	from    *bufio.Reader
	frame   [frameSize]byte
	sortKey result.Time
	record  []byte
}

func (c *cursor) advance() (more bool, err error) {
	if _, err := io.ReadFull(c.from, c.frame[:]); err == io.EOF {
		return false, nil
	} else if err != nil {
		return false, err
	}
	length := int(binary.LittleEndian.Uint32(c.frame[8:]))
	c.sortKey, c.record = result.Time(binary.LittleEndian.Uint64(c.frame[:])), slices.Grow(c.record[:0], length)[:length]
	_, err = io.ReadFull(c.from, c.record)
	return err == nil, err
}

func (s *spool) close() {
	if s.file != nil {
		s.file.Close()
		os.Remove(s.file.Name())
	}
}

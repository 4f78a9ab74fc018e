// Package dedup remembers which results have been stored, so that one that is sent again counts once.
package dedup

import (
	"encoding/binary"
	"fmt"
	"maps"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

const (
	maxIDs     = 5_000_000
	segmentIDs = 1 << 16
	idBytes    = 16
	// forgotten marks a log item that takes an id out again. No id has this bit.
	forgotten = 1
)

// Set remembers the ids of recent results. It logs them in segments that
// never change once closed, so that a snapshot writes each only once.
type Set struct {
	// Segments ends with the one that is open, and Open is that one's log.
	Segments []Segment
	Open     []byte
	// Count is of the ids in all segments.
	Count int
	// Dropped is when the latest id that has expired came.
	Dropped result.Time

	known  index
	closed map[uint64][]byte // the logs of the other segments, by number
}

// Segment describes one part of the log.
type Segment struct {
	Number      uint64
	First, Last result.Time
	Count       int
}

// Hash returns the id of a key.
func Hash(key []byte) series.ID {
	hash := xxh3.Hash128(key)
	return series.ID{hash.Hi | 1, hash.Lo &^ forgotten}
}

// Len returns how many ids are known.
func (s *Set) Len() int { return s.known.count }

// Closed returns the logs of the closed segments by their numbers. The caller must not change them.
func (s *Set) Closed() map[uint64][]byte { return maps.Clone(s.closed) }

func placeOf(segment uint64, offset int) place { return place(segment<<16) | place(offset/idBytes) }

func (s *Set) logOf(segment uint64) []byte {
	if segment == s.Segments[len(s.Segments)-1].Number {
		return s.Open
	}
	return s.closed[segment]
}

func itemAt(log []byte, offset int) series.ID {
	return series.ID{binary.LittleEndian.Uint64(log[offset:]), binary.LittleEndian.Uint64(log[offset+8:])}
}

func (s *Set) find(id series.ID) (place, bool) {
	for at := range s.known.candidates(id) {
		first := s.Segments[0].Number
		segment := first + uint64(uint16(at>>16)-uint16(first))
		if itemAt(s.logOf(segment), int(uint16(at))*idBytes) == id {
			return at, true
		}
	}
	return 0, false
}

// Has reports whether an id is known.
func (s *Set) Has(id series.ID) bool {
	_, known := s.find(id)
	return known
}

// Prefetch brings the memory that Add will read for an id into the cache. The result means nothing.
func (s *Set) Prefetch(id series.ID) uint64 {
	if s.known.count == 0 {
		return 0
	}
	return s.known.slots[s.known.home(slotOf(id, 0))]
}

// Add remembers an id, and reports whether it is new.
func (s *Set) Add(id series.ID, now result.Time) bool {
	if s.Has(id) {
		return false
	}
	s.known.insert(slotOf(id, s.log(id, now)))
	s.Segments[len(s.Segments)-1].Count++
	s.Count++
	return true
}

// Forget lets an id count as new again.
func (s *Set) Forget(id series.ID, now result.Time) {
	if s.unindex(id) {
		s.log(series.ID{id[0], id[1] | forgotten}, now)
	}
}

func (s *Set) unindex(id series.ID) bool {
	at, known := s.find(id)
	if known {
		s.known.remove(slotOf(id, at))
	}
	return known
}

func (s *Set) log(item series.ID, now result.Time) place {
	if len(s.Segments) == 0 {
		s.Segments, s.closed = []Segment{{Number: 1}}, map[uint64][]byte{}
	} else if len(s.Open) == segmentIDs*idBytes {
		s.closeSegment()
		s.expire(0)
	}
	open := &s.Segments[len(s.Segments)-1]
	open.Last = now
	if open.First == 0 {
		open.First = now
	}
	s.Open = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(s.Open, item[0]), item[1])
	return placeOf(open.Number, len(s.Open)-idBytes)
}

func (s *Set) closeSegment() {
	number := s.Segments[len(s.Segments)-1].Number
	s.closed[number], s.Open = s.Open, make([]byte, 0, len(s.Open))
	s.Segments = append(s.Segments, Segment{Number: number + 1})
}

// Expire drops the ids from before oldest. It closes a segment that is a day old, so that those of a quiet stream end too.
func (s *Set) Expire(now, oldest result.Time) {
	if len(s.Open) > 0 && now.Sub(s.Segments[len(s.Segments)-1].First) > 24*time.Hour {
		s.closeSegment()
	}
	s.expire(oldest)
}

// expire drops the segments that ended before a time, or that the limit has no need of.
func (s *Set) expire(before result.Time) {
	for len(s.Segments) > 1 && (s.Segments[0].Last < before || s.Count-s.Segments[0].Count >= maxIDs) {
		oldest := s.Segments[0]
		for log, offset := s.closed[oldest.Number], 0; offset < len(log); offset += idBytes {
			s.known.remove(slotOf(itemAt(log, offset), placeOf(oldest.Number, offset)))
		}
		delete(s.closed, oldest.Number)
		s.Segments, s.Count, s.Dropped = s.Segments[1:], s.Count-oldest.Count, oldest.Last
	}
}

// Restore indexes a set that was read from a snapshot, given the logs of its closed segments.
func (s *Set) Restore(logs map[uint64][]byte) error {
	closed := map[uint64][]byte{}
	for _, segment := range s.Segments[:max(0, len(s.Segments)-1)] {
		closed[segment.Number] = logs[segment.Number]
		if closed[segment.Number] == nil {
			return fmt.Errorf("the snapshot lacks segment %d of its ids", segment.Number)
		}
	}
	s.known, s.closed = index{slots: make([]uint64, 64)}, closed
	for _, segment := range s.Segments {
		for log, offset := s.logOf(segment.Number), 0; offset < len(log); offset += idBytes {
			if item := itemAt(log, offset); item[1]&forgotten != 0 {
				s.unindex(series.ID{item[0], item[1] &^ forgotten})
			} else {
				s.known.insert(slotOf(item, placeOf(segment.Number, offset)))
			}
		}
	}
	return nil
}

// Horizon returns since when every id is remembered, or 0 if none is.
func (s *Set) Horizon() result.Time {
	if len(s.Segments) == 0 {
		return 0
	}
	return s.Segments[0].First
}

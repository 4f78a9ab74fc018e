package wire

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/exporter/result"
)

// Position is the time and the last sequence number of a commit. Neither ever
// falls, so a journal's keys are in the order of both.
type Position struct {
	Seq  uint64
	Time result.Time
}

// Commit is an entry of the stream, whose id is the number of its last record.
type Commit struct {
	Position
	Previous result.Time // of the commit before it
	Entries  [][]byte
}

// Before returns the position that the commit follows.
func (c Commit) Before() Position { return Position{c.Seq - uint64(len(c.Entries)), c.Previous} }

// TimeOf returns the time of one of its records, or of the last before them.
func (c Commit) TimeOf(seq uint64) result.Time {
	if seq == c.Before().Seq {
		return c.Previous
	}
	return c.Time
}

// SealEntries is seal for a commit, without a second copy.
func SealEntries(buffer []byte, entries [][]byte) []byte {
	sealed := binary.AppendUvarint(append(buffer, make([]byte, sealPrefix)...), uint64(len(entries)))
	for _, entry := range entries {
		sealed = AppendField(sealed, entry)
	}
	binary.BigEndian.PutUint32(sealed, uint32(len(sealed)-sealPrefix))
	binary.BigEndian.PutUint64(sealed[4:], xxh3.Hash(sealed[sealPrefix:]))
	return sealed
}

// AppendEntries returns nil unless data is exactly one commit.
func AppendEntries(entries [][]byte, data []byte) [][]byte {
	count, n := binary.Uvarint(data)
	if n <= 0 {
		return nil
	}
	for data = data[n:]; count > 0; count-- {
		entry, rest, ok := CutField(data)
		if !ok {
			return nil
		}
		entries, data = append(entries, entry), rest
	}
	if len(data) > 0 {
		return nil
	}
	return entries
}

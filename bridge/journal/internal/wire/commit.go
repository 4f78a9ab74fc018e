package wire

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/exporter/result"
)

// Position is a commit's last sequence number and its time. Neither ever decreases, so a journal's
// keys are ordered by both.
type Position struct {
	Seq  uint64
	Time result.Time
}

// Commit is the entries that were stored together.
type Commit struct {
	Position
	Previous result.Time // of the commit before it
	Entries  [][]byte
}

// Before returns the position that the commit follows.
func (c Commit) Before() Position { return Position{c.Seq - uint64(len(c.Entries)), c.Previous} }

// TimeOf returns the time of one of its records, or of the record just before them.
func (c Commit) TimeOf(seq uint64) result.Time {
	if seq == c.Before().Seq {
		return c.Previous
	}
	return c.Time
}

// SealEntries encodes and seals a commit's entries without a second copy. It reuses buffer, which
// must have length 0.
func SealEntries(buffer []byte, entries [][]byte) []byte {
	sealed := binary.AppendUvarint(append(buffer, make([]byte, sealPrefix)...), uint64(len(entries)))
	for _, entry := range entries {
		sealed = AppendField(sealed, entry)
	}
	binary.BigEndian.PutUint32(sealed, uint32(len(sealed)-sealPrefix))
	binary.BigEndian.PutUint64(sealed[4:], xxh3.Hash(sealed[sealPrefix:]))
	return sealed
}

// AppendEntries decodes a commit and appends its entries. It returns nil unless data is exactly
// one commit.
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

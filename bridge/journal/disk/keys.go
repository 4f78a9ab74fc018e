package disk

import (
	"bytes"
	"encoding/binary"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
	"github.com/qualm/qualm/exporter/result"
)

// The first byte of a key.
const (
	archiveTag  = 'a'
	journalTag  = 'j'
	manifestTag = 'm'
	originTag   = 'o'
	sinceTag    = 'p'
	snapshotTag = 's'
)

const (
	// chunkSize bounds Pebble's blocks, and so the memory and time of a seek.
	chunkSize = 256 << 10

	chunkSuffix  = 4
	commitSuffix = 8 + 8 + chunkSuffix
	dayPrefix    = 1 + 4
)

// nameKey leaves room for the longest suffix, so that a key is one allocation.
func nameKey(tag byte, name string) []byte {
	return wire.AppendField(append(make([]byte, 0, 2+len(name)+commitSuffix), tag), name)
}

func dayKey(day journal.Day) []byte {
	return binary.BigEndian.AppendUint32([]byte{archiveTag}, uint32(day))
}

func keyDay(key []byte) journal.Day { return journal.Day(binary.BigEndian.Uint32(key[1:])) }

// key is what the keys of the commit's chunks start with.
func commitKey(name string, p wire.Position) []byte {
	key := binary.BigEndian.AppendUint64(nameKey(journalTag, name), uint64(p.Time))
	return binary.BigEndian.AppendUint64(key, p.Seq)
}

func keyPosition(key []byte) wire.Position {
	suffix := key[len(key)-commitSuffix:]
	return wire.Position{Time: result.Time(binary.BigEndian.Uint64(suffix)), Seq: binary.BigEndian.Uint64(suffix[8:])}
}

// prefixEnd returns the first key after all that start with prefix.
func prefixEnd(prefix []byte) []byte {
	for prefix[len(prefix)-1] == 0xff {
		prefix = prefix[:len(prefix)-1]
	}
	end := bytes.Clone(prefix)
	end[len(end)-1]++
	return end
}

func minKey(a, b []byte) []byte {
	if bytes.Compare(a, b) < 0 {
		return a
	}
	return b
}

// fileGroup returns the prefix of the keys that may share a Pebble file with key: one journal, one
// part of a snapshot, or one project's day of the archive. With files split this way, a journal's
// files overlap no others and are never rewritten, and retention frees whole files. It returns nil
// for a malformed key.
func fileGroup(key []byte) []byte {
	size := 0
	switch key[0] {
	case archiveTag:
		if _, rest, ok := wire.CutField(key[min(dayPrefix, len(key)):]); ok && len(rest) > 0 {
			size = len(key) - len(rest)
			if isBulky(journal.Table(rest[0])) {
				size++
			}
		}
	case journalTag:
		size = len(key) - commitSuffix
	case manifestTag, originTag, sinceTag:
		size = 1
	case snapshotTag:
		size = len(key) - chunkSuffix
	}
	if size < 1 || size > len(key) {
		return nil
	}
	return key[:size]
}

// isBulky reports whether a table's items get files of their own.
func isBulky(t journal.Table) bool { return t < 'a' }

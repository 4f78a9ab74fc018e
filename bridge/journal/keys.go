package journal

import (
	"bytes"
	"encoding/binary"

	"github.com/zeebo/xxh3"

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
	sealPrefix   = 4 + 8
)

func appendField[T string | []byte](data []byte, field T) []byte {
	return append(binary.AppendUvarint(data, uint64(len(field))), field...)
}

// cutField splits off bytes that follow their varint length.
func cutField(data []byte) (field, rest []byte, ok bool) {
	size, n := binary.Uvarint(data)
	if n <= 0 || size > uint64(len(data)-n) {
		return nil, nil, false
	}
	end := n + int(size)
	return data[n:end:end], data[end:], true
}

// nameKey leaves room for the longest suffix, so that a key is one allocation.
func nameKey(tag byte, name string) []byte {
	return appendField(append(make([]byte, 0, 2+len(name)+commitSuffix), tag), name)
}

func dayKey(day Day) []byte {
	return binary.BigEndian.AppendUint32([]byte{archiveTag}, uint32(day))
}

func keyDay(key []byte) Day { return Day(binary.BigEndian.Uint32(key[1:])) }

// position is the time and the last sequence number of a commit. Neither ever
// falls, so a journal's keys are in the order of both.
type position struct {
	Seq  uint64
	Time result.Time
}

// key is what the keys of the commit's chunks start with.
func (p position) key(name string) []byte {
	key := binary.BigEndian.AppendUint64(nameKey(journalTag, name), uint64(p.Time))
	return binary.BigEndian.AppendUint64(key, p.Seq)
}

func keyPosition(key []byte) position {
	suffix := key[len(key)-commitSuffix:]
	return position{Time: result.Time(binary.BigEndian.Uint64(suffix)), Seq: binary.BigEndian.Uint64(suffix[8:])}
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

// family returns what key shares with the keys that may lie in one file with
// it: a journal, a part of a snapshot, or a project's day of the archive. Kept
// apart so, the journal's files overlap no others and need no rewriting, and what is
// removed together frees whole files.
// It returns nil for a key that is none of ours.
func family(key []byte) []byte {
	size := 0
	switch key[0] {
	case archiveTag:
		if _, rest, ok := cutField(key[min(dayPrefix, len(key)):]); ok && len(rest) > 0 {
			if size = len(key) - len(rest); Table(rest[0]).isBulky() {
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

func seal(data []byte) []byte {
	sealed := binary.BigEndian.AppendUint32(make([]byte, 0, sealPrefix+len(data)), uint32(len(data)))
	return append(binary.BigEndian.AppendUint64(sealed, xxh3.Hash(data)), data...)
}

// unseal ignores any bytes after the sealed ones.
func unseal(sealed []byte) (data []byte, ok bool) {
	if len(sealed) < sealPrefix || uint64(binary.BigEndian.Uint32(sealed)) > uint64(len(sealed)-sealPrefix) {
		return nil, false
	}
	data = sealed[sealPrefix:][:binary.BigEndian.Uint32(sealed)]
	return data, xxh3.Hash(data) == binary.BigEndian.Uint64(sealed[4:])
}

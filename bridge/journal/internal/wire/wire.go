// Package wire has the encodings that the disk and Redis stores have in common.
package wire

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"
)

// FormatVersion is the newest format of stores and backups. A store keeps its
// format until Upgrade, so that an older qualm can open it until then.
const FormatVersion = 2

// sealPrefix is the size of the length and checksum before sealed bytes.
const sealPrefix = 4 + 8

// AppendField appends a varint length and the bytes.
func AppendField[T string | []byte](data []byte, field T) []byte {
	return append(binary.AppendUvarint(data, uint64(len(field))), field...)
}

// CutField splits off bytes that follow their varint length.
func CutField(data []byte) (field, rest []byte, ok bool) {
	size, n := binary.Uvarint(data)
	if n <= 0 || size > uint64(len(data)-n) {
		return nil, nil, false
	}
	end := n + int(size)
	return data[n:end:end], data[end:], true
}

// Seal puts the length(4) and XXH3(8) of data before it.
func Seal(data []byte) []byte {
	sealed := binary.BigEndian.AppendUint32(make([]byte, 0, sealPrefix+len(data)), uint32(len(data)))
	return append(binary.BigEndian.AppendUint64(sealed, xxh3.Hash(data)), data...)
}

// Unseal returns the sealed bytes and whether their checksum is right. It ignores any bytes after them.
func Unseal(sealed []byte) (data []byte, ok bool) {
	if len(sealed) < sealPrefix || uint64(binary.BigEndian.Uint32(sealed)) > uint64(len(sealed)-sealPrefix) {
		return nil, false
	}
	data = sealed[sealPrefix:][:binary.BigEndian.Uint32(sealed)]
	return data, xxh3.Hash(data) == binary.BigEndian.Uint64(sealed[4:])
}

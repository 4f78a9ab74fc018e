package disk

import (
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/qualm/qualm/bridge/journal/internal/wire"
)

// backupWindow bounds the memory of writing and of reading a backup.
const backupWindow = 4 << 20

// Backup writes a consistent copy of the whole store, and may run concurrently with writes.
// Restore refuses the partial output of a failed backup.
func (s *Store) Backup(w io.Writer) error {
	return s.read(func(v view) error {
		if _, err := w.Write(versionLine("backup")); err != nil {
			return err
		}
		z, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(backupWindow))
		if err != nil {
			return err
		}
		var pair []byte
		for ok := v.First(); ok; ok = v.Next() {
			if v.Key()[0] == originTag { // a restored store is not a replica
				continue
			}
			pair = wire.AppendField(wire.AppendField(pair[:0], v.Key()), v.Value())
			if _, err := z.Write(pair); err != nil {
				return err
			}
		}
		if err := v.err(); err != nil {
			return err
		}
		if _, err := z.Write(wire.AppendField(nil, "")); err != nil {
			return err
		}
		return z.Close()
	})
}

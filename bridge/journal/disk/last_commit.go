package disk

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
)

// lastCommit records the last acknowledged commit in a file outside the database. Pebble treats
// damage in the last 32 KiB of its log as a torn write, and silently drops everything after it.
// This file detects that. It is never synced: if it is stale or missing, it only detects less.
type lastCommit struct {
	dir directory

	mu     sync.Mutex
	file   vfs.File
	closed bool
}

func (l *lastCommit) record(name string, seq uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	if l.file == nil {
		file, err := l.dir.fs.OpenReadWrite(l.dir.file(latestFile), vfs.WriteCategoryUnspecified)
		if err != nil {
			return
		}
		l.file = file
	}
	var buf [80]byte
	_, _ = l.file.WriteAt(wire.Seal(append(binary.BigEndian.AppendUint64(buf[:0], seq), name...)), 0)
}

// verify checks that the database has the recorded commit, and therefore all earlier ones.
func (l *lastCommit) verify(v view) error {
	sealed, err := l.dir.read(latestFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	recorded, ok := wire.Unseal(sealed)
	if !ok {
		return nil
	}
	seq, name := binary.BigEndian.Uint64(recorded), string(recorded[8:])
	head, err := v.head(name)
	if err == nil && head.Seq < seq {
		return journal.Damagedf("journal %q ends at record %d, but record %d was acknowledged; restore a backup, or remove %s to go on without the lost records",
			name, head.Seq, seq, l.dir.file(latestFile))
	}
	return err
}

func (l *lastCommit) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.file != nil {
		_ = l.file.Close()
	}
}

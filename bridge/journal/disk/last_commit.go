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

// latest notes the last acknowledged commit outside the database. Pebble takes
// damage in the last 32 KiB of its log for a write that a crash tore, and drops
// all that follows without a word; the note gives that away. It is never synced
// and may be stale or missing, which only makes it prove less.
type latest struct {
	dir directory

	mu     sync.Mutex
	file   vfs.File
	closed bool
}

func (l *latest) note(name string, seq uint64) {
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

// verify checks that the database has the noted commit, and so all before it.
func (l *latest) verify(v view) error {
	sealed, err := l.dir.read(latestFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	note, ok := wire.Unseal(sealed)
	if !ok {
		return nil
	}
	seq, name := binary.BigEndian.Uint64(note), string(note[8:])
	head, err := v.head(name)
	if err == nil && head.Seq < seq {
		return journal.Damagedf("journal %q ends at record %d, but record %d was acknowledged; restore a backup, or remove %s to go on without the lost records",
			name, head.Seq, seq, l.dir.file(latestFile))
	}
	return err
}

func (l *latest) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed = true; l.file != nil {
		_ = l.file.Close()
	}
}

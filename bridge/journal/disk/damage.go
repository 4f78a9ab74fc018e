package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"github.com/qualm/qualm/bridge/journal"
)

const damageAdvice = "check the disk, then restore the latest backup into an empty directory with `qualm restore`, and push the results since again"

// damagedTable is damage in one file of the database.
type damagedTable struct {
	path  string
	cause error
}

func (t *damagedTable) Error() string {
	return fmt.Sprintf("%v: the table %s cannot be read (%s); %s", journal.ErrDamaged, t.path, firstLine(t.cause), damageAdvice)
}

func (t *damagedTable) Unwrap() error { return journal.ErrDamaged }

// damageOf converts one of Pebble's corruption errors, and names the file if Pebble knows it.
func damageOf(err error) error {
	if info := pebble.ExtractDataCorruptionInfo(err); info != nil {
		return &damagedTable{info.Path, info.Details}
	}
	return journal.Damagedf("%s", firstLine(err))
}

// firstLine drops the rest of an error, which does not help an operator.
func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// damageLog tracks and logs the damage that reads and compactions have found.
type damageLog struct {
	dir    directory
	logger *slog.Logger

	mu    sync.Mutex
	paths map[string]bool // of tables, or of the directory if the file is not known
}

// record logs damage once for each file, and ignores other errors.
func (l *damageLog) record(err error) {
	if !errors.Is(err, journal.ErrDamaged) {
		return
	}
	path := l.dir.path
	if table, ok := errors.AsType[*damagedTable](err); ok {
		path, err = table.path, table.cause
	}
	// Damaged would take a lost table for one that retention has removed. The error must tell
	// them apart, since retention can also remove a table just after a read has failed in it.
	if errors.Is(err, fs.ErrNotExist) {
		path = l.dir.path
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.paths[path] {
		l.paths[path] = true
		l.logger.Error("The store is damaged: "+damageAdvice, "path", path, "err", firstLine(err))
	}
}

// Damaged reports whether damage has been found since the store was opened. A table stops counting
// once retention has removed it.
func (s *Store) Damaged() bool {
	l := s.damage
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.paths, func(path string, _ bool) bool {
		_, err := l.dir.fs.Stat(path)
		return errors.Is(err, fs.ErrNotExist)
	})
	return len(l.paths) > 0
}

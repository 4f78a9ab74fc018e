package disk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/qualm/qualm/bridge/journal"
)

// reopenDelay is the pause after reopening fails although the disk accepts a small write. Each
// attempt reads the whole write-ahead log.
const reopenDelay = time.Second

var (
	errClosed    = errors.New("it is closed")
	errReopening = errors.New("it is being reopened")
)

// Options configure a Store. The zero value uses the real disk and clock.
type Options struct {
	FS     vfs.FS           // nil for the real disk
	Now    func() time.Time // nil for time.Now
	Logger *slog.Logger     // nil to discard
}

// Store keeps the journals and archives of all projects in one directory. It is safe for
// concurrent use. While the disk rejects writes, reads still work, and each write checks whether
// it has recovered. A read that is in progress when a write fails, or when the store recovers,
// returns ErrUnavailable.
type Store struct {
	dir        directory
	now        func() time.Time
	logger     *slog.Logger
	lock       io.Closer
	lastCommit lastCommit
	unsynced   unsyncedPuts
	space      *spaceGuard
	damage     *damageLog

	mu        sync.Mutex
	current   *instance // nil until the next use
	closed    bool
	reopenErr error // returned until reopenAt
	reopenAt  time.Time
	journals  map[string]*journalState
}

// Open opens the store in dir, or creates one if dir is empty or missing. It
// leaves any other directory untouched. A full disk does not stop it from
// opening a store that exists.
func Open(dir string, o Options) (*Store, error) {
	s := &Store{
		dir:      directory{cmp.Or[vfs.FS](o.FS, privateFS{vfs.Default}), dir},
		now:      o.Now,
		logger:   cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
		journals: map[string]*journalState{},
	}
	s.lastCommit.dir = s.dir
	if s.now == nil {
		s.now = time.Now
	}
	s.space = newSpaceGuard(s.dir, s.logger)
	s.damage = &damageLog{dir: s.dir, logger: s.logger, paths: map[string]bool{}}
	if err := s.open(); err != nil {
		if s.lock != nil {
			_ = s.Close()
		}
		return nil, fmt.Errorf("open %s: %w", dir, err)
	}
	return s, nil
}

func (s *Store) open() error {
	exists, err := s.dir.holdsStore()
	if err != nil {
		return err
	}
	if s.lock, err = s.dir.lock(); err != nil {
		return err
	}
	if !exists {
		if err := s.dir.create(s.logger); err != nil {
			return err
		}
	}
	// Opening to write would discard a damaged log, so this comes first.
	if err := s.read(s.lastCommit.verify); err != nil {
		return err
	}
	// Opening may need the reserved space. Afterwards the reserve is created if it is missing.
	err = s.space.withReserve(func() error { return s.write(func(*instance) error { return nil }) })
	if errors.Is(err, journal.ErrUnavailable) {
		s.logger.Warn("The store is open for reading until its disk takes writes", "err", err)
		return nil
	}
	return err
}

// Close makes the archive durable and releases the directory. Calls that are
// under way or come later fail with ErrUnavailable.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	var err error
	if s.current != nil && s.current.writable {
		err = s.space.withReserve(s.current.sync)
	}
	s.retire(errClosed)
	s.lastCommit.close()
	s.space.close()
	return errors.Join(err, s.lock.Close())
}

// Sync makes all earlier writes durable.
func (s *Store) Sync() error { return s.write((*instance).sync) }

// Size returns the bytes that the store takes on disk, or 0 if it cannot be read.
func (s *Store) Size() int64 {
	in, err := s.acquire(toRead)
	if err != nil {
		return 0
	}
	defer in.release()
	return int64(in.db.Metrics().DiskSpaceUsage())
}

func (s *Store) read(read func(view) error) error {
	return s.use(toRead, func(in *instance) error { return in.view(read) })
}

func (s *Store) write(write func(*instance) error) error {
	err := s.use(toWrite, write)
	s.space.recordWrite(err)
	return err
}

func (s *Store) use(mode openMode, use func(*instance) error) error {
	in, err := s.acquire(mode)
	if err == nil {
		defer in.release()
		err = use(in)
	}
	s.damage.record(err)
	return err
}

// acquire returns a working instance, which the caller must release.
func (s *Store) acquire(mode openMode) (*instance, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retireFailed()
	var err error
	switch {
	case s.closed:
		err = unavailable(errClosed)
	case mode == toWrite && (s.current == nil || !s.current.writable):
		err = s.reopenToWrite()
	case s.current == nil:
		err = s.reopen(toRead)
	}
	if err != nil {
		return nil, err
	}
	s.current.users.Add(1)
	return s.current, nil
}

func (s *Store) reopenToWrite() error {
	if time.Now().Before(s.reopenAt) {
		return s.reopenErr
	}
	if err := s.dir.probe(); err != nil {
		return unavailable(err)
	}
	err := s.reopen(toWrite)
	if err == nil {
		err = s.unsynced.repeat(s.current)
	}
	if err != nil {
		s.retire(err)
		s.reopenErr, s.reopenAt = err, time.Now().Add(reopenDelay)
	}
	return err
}

func (s *Store) reopen(mode openMode) (err error) {
	s.retire(errReopening)
	if s.current, err = openInstance(s.dir, mode, s.logger, s.damage.record); err != nil {
		return err
	}
	// A flush or compaction may fail while nobody is calling.
	context.AfterFunc(s.current.fence.closed, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.retireFailed()
	})
	return nil
}

func (s *Store) retireFailed() {
	if s.current == nil {
		return
	}
	if err := s.current.fence.failure(); err != nil {
		s.logger.Error("A write to the store failed; it reopens when its disk takes writes", "err", err)
		s.retire(err)
	}
}

func (s *Store) retire(cause error) {
	if s.current != nil {
		s.current.retire(cause)
		s.current = nil
	}
}

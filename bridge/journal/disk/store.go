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

// reopenDelay spaces attempts that fail although the disk takes a small write,
// as each of them reads the whole write-ahead log.
const reopenDelay = time.Second

var (
	errClosed    = errors.New("it is closed")
	errReopening = errors.New("it is being reopened")
)

// Options are a Store's surroundings.
type Options struct {
	FS     vfs.FS           // nil for the real disk
	Now    func() time.Time // nil for time.Now
	Logger *slog.Logger     // nil to discard
}

// Store keeps the journals and archives of all projects in one directory. It is
// safe for concurrent use. While the disk takes no writes, reads go on, and
// each write tries whether it does again. A read that is under way when a write
// fails, or when the store recovers, ends with ErrUnavailable.
type Store struct {
	dir      directory
	now      func() time.Time
	logger   *slog.Logger
	lock     io.Closer
	latest   latest
	unsynced unsyncedPuts
	room     *room
	damage   *damageLog

	mu        sync.Mutex
	current   *instance // nil until the next use
	closed    bool
	reopenErr error // stands until reopenAt
	reopenAt  time.Time
	logs      map[string]*log
}

// Open opens the store in dir, or creates one if dir is empty or missing. It
// leaves any other directory untouched. A full disk does not stop it from
// opening a store that exists.
func Open(dir string, o Options) (*Store, error) {
	d := &Store{
		dir:    directory{cmp.Or[vfs.FS](o.FS, privateDisk{vfs.Default}), dir},
		now:    o.Now,
		logger: cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
		logs:   map[string]*log{},
	}
	if d.latest.dir = d.dir; d.now == nil {
		d.now = time.Now
	}
	d.room = newRoom(d.dir, d.logger)
	d.damage = &damageLog{dir: d.dir, logger: d.logger, paths: map[string]bool{}}
	if err := d.open(); err != nil {
		if d.lock != nil {
			_ = d.Close()
		}
		return nil, fmt.Errorf("open %s: %w", dir, err)
	}
	return d, nil
}

func (d *Store) open() error {
	exists, err := d.dir.holdsStore()
	if err != nil {
		return err
	}
	if d.lock, err = d.dir.lock(); err != nil {
		return err
	}
	if !exists {
		if err := d.dir.create(d.logger); err != nil {
			return err
		}
	}
	// Opening to write would discard a damaged log, so this comes first.
	if err := d.read(d.latest.verify); err != nil {
		return err
	}
	// Opening may need the reserve, and makes one if there is none.
	err = d.room.borrow(func() error { return d.write(func(*instance) error { return nil }) })
	if errors.Is(err, journal.ErrUnavailable) {
		d.logger.Warn("The store is open for reading until its disk takes writes", "err", err)
		return nil
	}
	return err
}

// Close makes the archive durable and releases the directory. Calls that are
// under way or come later fail with ErrUnavailable.
func (d *Store) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return nil
	}
	d.closed = true
	var err error
	if d.current != nil && d.current.writable {
		err = d.room.borrow(d.current.sync)
	}
	d.retire(errClosed)
	d.latest.close()
	d.room.close()
	return errors.Join(err, d.lock.Close())
}

// Sync makes all earlier writes durable.
func (d *Store) Sync() error { return d.write((*instance).sync) }

// Size returns the bytes that the store takes on disk, or 0 if it cannot be read.
func (d *Store) Size() int64 {
	in, err := d.acquire(toRead)
	if err != nil {
		return 0
	}
	defer in.release()
	return int64(in.db.Metrics().DiskSpaceUsage())
}

func (d *Store) read(read func(view) error) error {
	return d.use(toRead, func(in *instance) error { return in.view(read) })
}

func (d *Store) write(write func(*instance) error) error {
	err := d.use(toWrite, write)
	d.room.note(err)
	return err
}

func (d *Store) use(mode openMode, use func(*instance) error) error {
	in, err := d.acquire(mode)
	if err == nil {
		defer in.release()
		err = use(in)
	}
	d.damage.note(err)
	return err
}

// acquire returns a working instance, which the caller must release.
func (d *Store) acquire(mode openMode) (*instance, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.retireFailed()
	var err error
	switch {
	case d.closed:
		err = unavailable(errClosed)
	case mode == toWrite && (d.current == nil || !d.current.writable):
		err = d.reopenToWrite()
	case d.current == nil:
		err = d.reopen(toRead)
	}
	if err != nil {
		return nil, err
	}
	d.current.users.Add(1)
	return d.current, nil
}

func (d *Store) reopenToWrite() error {
	if time.Now().Before(d.reopenAt) {
		return d.reopenErr
	}
	if err := d.dir.probe(); err != nil {
		return unavailable(err)
	}
	err := d.reopen(toWrite)
	if err == nil {
		err = d.unsynced.putAgain(d.current)
	}
	if err != nil {
		d.retire(err)
		d.reopenErr, d.reopenAt = err, time.Now().Add(reopenDelay)
	}
	return err
}

func (d *Store) reopen(mode openMode) (err error) {
	d.retire(errReopening)
	if d.current, err = openInstance(d.dir, mode, d.logger, d.damage.note); err != nil {
		return err
	}
	// A flush or compaction may fail while nobody is calling.
	context.AfterFunc(d.current.fence.closed, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.retireFailed()
	})
	return nil
}

func (d *Store) retireFailed() {
	if d.current == nil {
		return
	}
	if err := d.current.fence.failure(); err != nil {
		d.logger.Error("A write to the store failed; it reopens when its disk takes writes", "err", err)
		d.retire(err)
	}
}

func (d *Store) retire(cause error) {
	if d.current != nil {
		d.current.retire(cause)
		d.current = nil
	}
}

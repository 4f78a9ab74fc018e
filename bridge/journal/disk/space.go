package disk

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/time/rate"

	"github.com/qualm/qualm/bridge/journal"
)

// These sizes are in proportion on a disk of under 256 MiB.
const (
	// The room that writes leave free, for Pebble's flushes and compactions.
	// Commits stop first, so that the archive can catch up with them and a snapshot
	// can let retention remove them.
	commitMargin  = 64 << 20
	derivedMargin = commitMargin / 2
	// reserveSize is the room that the reserve file holds, since another program
	// may fill the margins. It is enough to reopen Pebble with full memtables.
	reserveSize = commitMargin / 2
	// maxAwaited bounds the room that other commits wait for after one was refused.
	// A larger one may never fit, and must not stop all results and rules for good.
	maxAwaited = commitMargin / 4
)

func inProportion(size uint64, usage vfs.DiskUsage) uint64 {
	return size * min(usage.TotalBytes, 4*commitMargin) / (4 * commitMargin)
}

func isNoSpace(err error) bool { return vfs.IsNoSpaceError(err) || errors.Is(err, syscall.EDQUOT) }

// room decides whether the disk is full, and keeps the reserve.
type room struct {
	dir    directory
	logger *slog.Logger

	mu   sync.Mutex
	full error // why commits are refused, or nil
	// refused is the size of the largest commit that did not fit, up to maxAwaited. The disk
	// stays full until that fits, or else ticks would go on and take refused results for silence.
	refused   uint64
	reserved  uint64 // what the reserve file holds
	borrowers int
	closed    bool
	reminder  rate.Sometimes
	reported  bool // in the log, since there last was room
}

func newRoom(dir directory, logger *slog.Logger) *room {
	return &room{dir: dir, logger: logger, reminder: rate.Sometimes{Interval: time.Minute}}
}

// usage is zero where the file system cannot tell.
func (r *room) usage() vfs.DiskUsage {
	usage, _ := r.dir.fs.GetDiskUsage(r.dir.path)
	return usage
}

func checkFree(usage vfs.DiskUsage, need uint64) error {
	if usage.TotalBytes == 0 || usage.AvailBytes >= need {
		return nil
	}
	return fmt.Errorf("%w: %d KiB are free and %d KiB are needed; make room or shorten the retention, then try again",
		journal.ErrFull, usage.AvailBytes>>10, need>>10)
}

// admitDerived returns ErrFull unless a snapshot or items of the archive fit.
func (r *room) admitDerived(size int) error {
	usage := r.usage()
	return checkFree(usage, inProportion(derivedMargin, usage)+uint64(size))
}

// admit returns ErrFull unless a commit fits.
func (r *room) admit(size int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return unavailable(errClosed)
	}
	usage, largest := r.usage(), max(r.refused, uint64(size))
	reserve := inProportion(reserveSize, usage)
	// For a moment the bytes are both in the write-ahead log and in a table.
	need := 2*largest + inProportion(commitMargin, usage) + reserve - min(reserve, r.reserved)
	if err := checkFree(usage, need); err != nil {
		r.refused = min(largest, inProportion(maxAwaited, usage))
		return r.refuse(err)
	}
	if r.full == nil || r.borrowers > 0 {
		return r.full
	}
	// A quota or a lack of inodes does not show in the usage.
	if err := cmp.Or(r.fillReserve(), r.dir.probe()); isNoSpace(err) {
		return r.refuse(unavailable(err))
	}
	if r.reported {
		r.logger.Info("The store's disk has room again, and results are accepted", "path", r.dir.path)
	}
	r.full, r.refused, r.reported = nil, 0, false
	return nil
}

func (r *room) refuse(cause error) error {
	r.full = cause
	r.reminder.Do(func() {
		r.reported = true
		r.logger.Error("The store's disk is full: results are refused and rules are not judged until there is room", "path", r.dir.path, "err", cause)
	})
	return cause
}

// note takes the outcome of a write, which may have met a full disk unforeseen.
func (r *room) note(err error) {
	if isNoSpace(err) {
		r.mu.Lock()
		defer r.mu.Unlock()
		_ = r.refuse(err)
	}
}

// borrow frees the reserve for a write, and takes back what is left of it, so
// that whatever filled the disk does not get it.
func (r *room) borrow(write func() error) error {
	r.mu.Lock()
	if r.borrowers++; r.borrowers == 1 && !r.closed {
		_ = r.dir.fs.Remove(r.dir.file(reserveFile)) // there may be none
	}
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.borrowers--; r.borrowers == 0 && !r.closed {
			_ = r.fillReserve() // admit tries again before the disk counts as having room
		}
	}()
	return write()
}

// fillReserve makes the reserve as large as it should be, or as the disk allows.
// The file's blocks are allocated and never written, which only Linux does.
func (r *room) fillReserve() error {
	path := r.dir.file(reserveFile)
	if r.usage().TotalBytes == 0 {
		return nil
	}
	r.reserved = 0
	file, err := r.dir.fs.Create(path, vfs.WriteCategoryUnspecified) // this frees the one before
	if err != nil {
		return err
	}
	defer file.Close()
	usage := r.usage()
	size := min(inProportion(reserveSize, usage), usage.AvailBytes)
	if err := file.Preallocate(0, int64(size)); isNoSpace(err) {
		return err
	}
	r.reserved = size
	return nil
}

// close leaves the reserve to the next process.
func (r *room) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
}

// Full reports whether commits are refused for lack of room.
func (d *Store) Full() bool { return errors.Is(d.room.admit(0), journal.ErrFull) }

// writeIfRoom is write for a commit of so many bytes.
func (d *Store) writeIfRoom(size int, write func(*instance) error) error {
	if err := d.room.admit(size); err != nil {
		return err
	}
	return d.write(write)
}

// writeUrgently is write, from the reserve if the disk is full.
func (d *Store) writeUrgently(size int, write func(*instance) error) error {
	if d.room.admit(size) == nil {
		return d.write(write)
	}
	return d.room.borrow(func() error {
		return d.write(func(in *instance) error {
			// What Pebble buffers must be written while there is room for it.
			return cmp.Or(write(in), in.sync())
		})
	})
}

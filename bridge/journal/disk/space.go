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

// These sizes are scaled down on a disk smaller than 256 MiB.
const (
	// The margins are the space that writes leave free for Pebble's flushes and compactions.
	// Commits stop first, so that the archive can catch up and a snapshot can let retention remove
	// them.
	commitMargin  = 64 << 20
	derivedMargin = commitMargin / 2
	// reserveSize is the space that the reserve file holds, because another program may fill the
	// margins. It is enough to reopen Pebble with full memtables.
	reserveSize = commitMargin / 2
	// maxAwaited bounds the space that other commits wait for after one was refused. A larger
	// commit may never fit, and must not stop all results and rules permanently.
	maxAwaited = commitMargin / 4
)

func scaleToDisk(size uint64, usage vfs.DiskUsage) uint64 {
	return size * min(usage.TotalBytes, 4*commitMargin) / (4 * commitMargin)
}

func isNoSpace(err error) bool { return vfs.IsNoSpaceError(err) || errors.Is(err, syscall.EDQUOT) }

// spaceGuard decides whether the disk is full, and manages the reserve file.
type spaceGuard struct {
	dir    directory
	logger *slog.Logger

	mu   sync.Mutex
	full error // why commits are refused, or nil
	// refused is the size of the largest commit that did not fit, up to maxAwaited. The disk
	// counts as full until that fits. Otherwise small ticks would still commit, and rules would
	// treat the refused results as absent.
	refused      uint64
	reserved     uint64 // what the reserve file holds
	reserveUsers int
	closed       bool
	reminder     rate.Sometimes
	reported     bool // the full disk has been logged
}

func newSpaceGuard(dir directory, logger *slog.Logger) *spaceGuard {
	return &spaceGuard{dir: dir, logger: logger, reminder: rate.Sometimes{Interval: time.Minute}}
}

// usage is zero where the file system cannot tell.
func (g *spaceGuard) usage() vfs.DiskUsage {
	usage, _ := g.dir.fs.GetDiskUsage(g.dir.path)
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
func (g *spaceGuard) admitDerived(size int) error {
	usage := g.usage()
	return checkFree(usage, scaleToDisk(derivedMargin, usage)+uint64(size))
}

// admit returns ErrFull unless a commit fits.
func (g *spaceGuard) admit(size int) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return unavailable(errClosed)
	}
	usage, largest := g.usage(), max(g.refused, uint64(size))
	reserve := scaleToDisk(reserveSize, usage)
	// For a moment the bytes are both in the write-ahead log and in a table.
	need := 2*largest + scaleToDisk(commitMargin, usage) + reserve - min(reserve, g.reserved)
	if err := checkFree(usage, need); err != nil {
		g.refused = min(largest, scaleToDisk(maxAwaited, usage))
		return g.refuse(err)
	}
	if g.full == nil || g.reserveUsers > 0 {
		return g.full
	}
	// A quota or a lack of inodes does not show in the usage.
	if err := cmp.Or(g.fillReserve(), g.dir.probe()); isNoSpace(err) {
		return g.refuse(unavailable(err))
	}
	if g.reported {
		g.logger.Info("The store's disk has room again, and results are accepted", "path", g.dir.path)
	}
	g.full, g.refused, g.reported = nil, 0, false
	return nil
}

func (g *spaceGuard) refuse(cause error) error {
	g.full = cause
	g.reminder.Do(func() {
		g.reported = true
		g.logger.Error("The store's disk is full: results are refused and rules are not judged until there is room", "path", g.dir.path, "err", cause)
	})
	return cause
}

// recordWrite marks the disk as full if a write ran out of space unexpectedly.
func (g *spaceGuard) recordWrite(err error) {
	if isNoSpace(err) {
		g.mu.Lock()
		defer g.mu.Unlock()
		_ = g.refuse(err)
	}
}

// withReserve frees the reserve for a write. It then reserves what is left again, before whatever
// filled the disk can take it.
func (g *spaceGuard) withReserve(write func() error) error {
	g.mu.Lock()
	g.reserveUsers++
	if g.reserveUsers == 1 && !g.closed {
		_ = g.dir.fs.Remove(g.dir.file(reserveFile)) // there may be none
	}
	g.mu.Unlock()
	defer func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.reserveUsers--
		if g.reserveUsers == 0 && !g.closed {
			_ = g.fillReserve() // admit tries again before it accepts commits
		}
	}()
	return write()
}

// fillReserve makes the reserve as large as it should be, or as the disk allows.
// The file's blocks are allocated and never written, which only Linux does.
func (g *spaceGuard) fillReserve() error {
	path := g.dir.file(reserveFile)
	if g.usage().TotalBytes == 0 {
		return nil
	}
	g.reserved = 0
	file, err := g.dir.fs.Create(path, vfs.WriteCategoryUnspecified) // this frees the one before
	if err != nil {
		return err
	}
	defer file.Close()
	usage := g.usage()
	size := min(scaleToDisk(reserveSize, usage), usage.AvailBytes)
	if err := file.Preallocate(0, int64(size)); isNoSpace(err) {
		return err
	}
	g.reserved = size
	return nil
}

// close leaves the reserve file in place for the next process.
func (g *spaceGuard) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
}

// Full reports whether commits are refused for lack of room.
func (s *Store) Full() bool { return errors.Is(s.space.admit(0), journal.ErrFull) }

// writeIfSpace is write for a commit of size bytes. It returns ErrFull if that does not fit.
func (s *Store) writeIfSpace(size int, write func(*instance) error) error {
	if err := s.space.admit(size); err != nil {
		return err
	}
	return s.write(write)
}

// writeUrgently is write, and uses the reserve if the disk is full.
func (s *Store) writeUrgently(size int, write func(*instance) error) error {
	if s.space.admit(size) == nil {
		return s.write(write)
	}
	return s.space.withReserve(func() error {
		return s.write(func(in *instance) error {
			// What Pebble buffers must be written while there is room for it.
			return cmp.Or(write(in), in.sync())
		})
	})
}

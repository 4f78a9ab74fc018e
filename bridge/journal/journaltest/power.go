// Package journaltest has what tests of journals and of their users share: the
// conformance suite, and a disk whose power can be cut.
package journaltest

import (
	"errors"
	"math/rand/v2"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// ErrPowerCut is what writes fail with once the power is cut.
var ErrPowerCut = errors.New("the power is cut")

// CrashFS is an in-memory file system that loses power at a chosen write. Pass it to disk.Open,
// work until a call fails, and open what Restart returns. To try each write in turn, count n up
// from 1 until Crashed stays false.
type CrashFS struct {
	vfs.FS
	memory *vfs.MemFS
	cutAt  int

	mu     sync.Mutex
	writes int
}

// NewCrashFS returns an empty file system on which the nth write, and each
// after it, fails. Creating, syncing, renaming and removing count as writes.
func NewCrashFS(n int) *CrashFS { return NewCrashFSOn(vfs.NewCrashableMem(), n) }

// NewCrashFSOn is NewCrashFS with the files of a vfs.NewCrashableMem.
func NewCrashFSOn(memory *vfs.MemFS, n int) *CrashFS {
	c := &CrashFS{memory: memory, cutAt: n}
	c.FS = errorfs.Wrap(c.memory, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() != errorfs.OpIsWrite || op.Kind == errorfs.OpFileClose {
			return nil
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.writes++
		if c.writes >= c.cutAt {
			return ErrPowerCut
		}
		return nil
	}))
	return c
}

// Crashed reports whether the power has been cut.
func (c *CrashFS) Crashed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.writes >= c.cutAt
}

// Restart returns a copy of the disk after the power cut. It has everything that was synced, and a
// random keptPercent of the rest. Try 0, a value in between, and 100, which is what kill -9
// leaves.
func (c *CrashFS) Restart(keptPercent int) vfs.FS {
	return c.memory.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: keptPercent, RNG: rand.New(rand.NewPCG(uint64(c.cutAt), 0))})
}

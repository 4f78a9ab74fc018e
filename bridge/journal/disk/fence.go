package disk

import (
	"context"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// fence is the file system given to one Pebble instance. It hides write errors from Pebble, which
// would exit or panic after a failed write to its log or manifest, and would retry a failed flush
// forever.
//
// The first failure closes the fence. Every later write is dropped and reported as successful. On
// disk that looks like a crash, which Pebble recovers from when it is reopened, and the old
// instance can shut down normally. A result from an instance is valid only if its fence is still
// open afterwards.
type fence struct {
	vfs.FS
	closed context.Context // its cause is the failure
	cancel context.CancelCauseFunc

	writing sync.RWMutex // shared by the writes under way

	mu       sync.Mutex
	unlisted []string // tables created since the manifest was last written to
}

func newFence(fs vfs.FS) *fence {
	f := &fence{FS: fs}
	f.closed, f.cancel = context.WithCancelCause(context.Background())
	return f
}

// failure returns why the fence closed, or nil while it is open.
func (f *fence) failure() error { return context.Cause(f.closed) }

// close returns once the instance can no longer change the disk.
func (f *fence) close(cause error) {
	f.writing.Lock()
	defer f.writing.Unlock()
	// Pebble removes these tables only after it has opened, and they may leave it no space to open.
	for _, name := range f.unlisted {
		_ = f.FS.Remove(name)
	}
	f.unlisted = nil
	f.cancel(cause)
}

// whileOpen runs write unless the fence is closed.
func (f *fence) whileOpen(write func() error) error {
	f.writing.RLock()
	defer f.writing.RUnlock()
	if f.closed.Err() != nil {
		return nil
	}
	return write()
}

// absorb runs a write while the fence is open. If it fails, absorb closes the fence and still returns nil.
func (f *fence) absorb(write func() error) error {
	if err := f.whileOpen(write); err != nil {
		f.close(err)
	}
	return nil
}

func (f *fence) create(name string, create func() (vfs.File, error)) (vfs.File, error) {
	file := &fencedFile{File: vfs.NewMemFile(nil), fence: f, manifest: strings.HasPrefix(f.PathBase(name), "MANIFEST")}
	return file, f.absorb(func() error {
		created, err := create()
		if err != nil {
			return err
		}
		file.File = created
		if file.manifest {
			// Pebble syncs this name only together with that of the marker which
			// points to it, and a power cut may keep the marker alone.
			return directory{f.FS, f.PathDir(name)}.sync()
		}
		if strings.HasSuffix(name, ".sst") {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.unlisted = append(f.unlisted, name)
		}
		return nil
	})
}

func (f *fence) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.create(name, func() (vfs.File, error) { return f.FS.Create(name, category) })
}

func (f *fence) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.create(name, func() (vfs.File, error) { return f.FS.ReuseForWrite(old, name, category) })
}

func (f *fence) OpenDir(name string) (vfs.File, error) {
	dir, err := f.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return &fencedFile{File: dir, fence: f}, nil
}

func (f *fence) Rename(old, name string) error {
	return f.absorb(func() error { return f.FS.Rename(old, name) })
}

func (f *fence) MkdirAll(dir string, perm os.FileMode) error {
	return f.absorb(func() error { return f.FS.MkdirAll(dir, perm) })
}

// Remove may fail, as Pebble copes with that.
func (f *fence) Remove(name string) error {
	return f.whileOpen(func() error { return f.FS.Remove(name) })
}

// Lock does nothing. The store holds its own lock, because instances may overlap.
func (f *fence) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

type fencedFile struct {
	vfs.File
	fence    *fence
	manifest bool
}

func (f *fencedFile) Write(p []byte) (int, error) {
	return len(p), f.fence.absorb(func() error {
		if f.manifest {
			f.fence.mu.Lock()
			f.fence.unlisted = nil
			f.fence.mu.Unlock()
		}
		_, err := f.File.Write(p)
		return err
	})
}

func (f *fencedFile) Sync() error     { return f.fence.absorb(f.File.Sync) }
func (f *fencedFile) SyncData() error { return f.fence.absorb(f.File.SyncData) }

func (f *fencedFile) SyncTo(length int64) (full bool, err error) {
	err = f.fence.absorb(func() (err error) {
		full, err = f.File.SyncTo(length)
		return err
	})
	return full, err
}

// Preallocate does nothing, so that a small store takes little of a small disk.
func (f *fencedFile) Preallocate(_, _ int64) error { return nil }

func (f *fencedFile) Close() error {
	if err := f.File.Close(); err != nil {
		f.fence.close(err)
	}
	return nil
}

package journaltest

import (
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const smallDisk = 64 << 20

// SmallFS is a file system of 64 MiB in memory, which another program may fill.
type SmallFS struct {
	*vfs.MemFS
	// Quota hides the other program's usage from GetDiskUsage. Set it before any use.
	Quota bool
	taken atomic.Int64
}

// NewSmallFS returns an empty SmallFS.
func NewSmallFS() *SmallFS { return &SmallFS{MemFS: vfs.NewCrashableMem()} }

// FillUpTo simulates another program that leaves only free bytes.
func (s *SmallFS) FillUpTo(free int64) { s.taken.Store(smallDisk - s.used("/") - free) }

// MakeRoom frees all that FillUpTo took.
func (s *SmallFS) MakeRoom() { s.taken.Store(0) }

// AfterPowerCut returns a copy that is as full, and has only what was synced.
func (s *SmallFS) AfterPowerCut() *SmallFS {
	after := &SmallFS{MemFS: s.CrashClone(vfs.CrashCloneCfg{}), Quota: s.Quota}
	after.taken.Store(s.taken.Load())
	return after
}

func (s *SmallFS) used(path string) (size int64) {
	info, err := s.Stat(path)
	if err != nil { // it has just been removed
		return 0
	}
	if !info.IsDir() {
		return info.Size()
	}
	names, _ := s.List(path)
	for _, name := range names {
		size += s.used(s.PathJoin(path, name))
	}
	return size
}

func (s *SmallFS) free() int64 { return max(0, smallDisk-s.used("/")-s.taken.Load()) }

// GetDiskUsage implements vfs.FS.
func (s *SmallFS) GetDiskUsage(string) (vfs.DiskUsage, error) {
	free := s.free()
	if s.Quota {
		free = smallDisk - s.used("/")
	}
	return vfs.DiskUsage{AvailBytes: uint64(free), TotalBytes: smallDisk}, nil
}

// Create implements vfs.FS.
func (s *SmallFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := s.MemFS.Create(name, category)
	return smallFile{file, s}, err
}

// ReuseForWrite implements vfs.FS.
func (s *SmallFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := s.MemFS.ReuseForWrite(old, name, category)
	return smallFile{file, s}, err
}

type smallFile struct {
	vfs.File
	fs *SmallFS
}

func (f smallFile) Write(p []byte) (int, error) {
	if int64(len(p)) > f.fs.free() {
		return 0, syscall.ENOSPC
	}
	return f.File.Write(p)
}

// Preallocate takes what room there is, even if that is too little, as ext4 does.
func (f smallFile) Preallocate(_, length int64) error {
	size := min(length, f.fs.free())
	if _, err := f.File.Write(make([]byte, size)); err != nil || size == length {
		return err
	}
	return syscall.ENOSPC
}

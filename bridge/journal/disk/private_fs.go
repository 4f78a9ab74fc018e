package disk

import (
	"io"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// privateFS is the real file system, with new files readable only by their owner. Pebble would
// leave that to the umask.
type privateFS struct{ vfs.FS }

// makePrivate ignores errors, as some mounted volumes have no permissions to set.
func makePrivate(name string) { _ = os.Chmod(name, 0o600) }

func (p privateFS) MkdirAll(dir string, _ os.FileMode) error { return p.FS.MkdirAll(dir, 0o700) }

func (p privateFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	defer makePrivate(name)
	return p.FS.Create(name, category)
}

func (p privateFS) OpenReadWrite(name string, category vfs.DiskWriteCategory, o ...vfs.OpenOption) (vfs.File, error) {
	defer makePrivate(name)
	return p.FS.OpenReadWrite(name, category, o...)
}

func (p privateFS) Lock(name string) (io.Closer, error) {
	defer makePrivate(name)
	return p.FS.Lock(name)
}

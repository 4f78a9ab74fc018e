package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/qualm/qualm/bridge/journal"
)

const (
	versionFile  = "VERSION"
	creatingFile = "VERSION.new" // becomes VERSION once the database exists
	lockFile     = "LOCK"
	latestFile   = "LATEST"
	restoredFile = "RESTORED"
	reserveFile  = "RESERVE"
	probeFile    = "PROBE"
	databaseDir  = "db"
)

// directory is where a store's files are.
type directory struct {
	fs   vfs.FS
	path string
}

func (d directory) file(name string) string { return d.fs.PathJoin(d.path, name) }

// contents lists the directory's files, except those that an unused directory may have.
func (d directory) contents() ([]string, error) {
	names, err := d.fs.List(d.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return name == "lost+found" || name == lockFile }), err
}

// holdsStore reports whether the directory has a store. It returns an error if the directory has
// other files. It changes nothing.
func (d directory) holdsStore() (bool, error) {
	names, err := d.contents()
	switch {
	case err != nil:
		return false, err
	case slices.Contains(names, versionFile):
		line, err := d.read(versionFile)
		if err != nil {
			return false, err
		}
		err = checkVersion("store", line)
		if err == nil && !slices.Contains(names, databaseDir) {
			err = journal.Damagedf("%s is missing", d.file(databaseDir))
		}
		return true, err
	case len(names) == 0 || slices.Contains(names, creatingFile):
		return false, nil
	}
	return false, fmt.Errorf("it is not a qualm store and not empty (it has %q); choose a new or empty directory", names[0])
}

// lock creates the directory if need be, and keeps other processes out of it.
func (d directory) lock() (io.Closer, error) {
	if err := d.make(); err != nil {
		return nil, err
	}
	lock, err := d.fs.Lock(d.file(lockFile))
	if _, cannotCreate := errors.AsType[*fs.PathError](err); err != nil && !cannotCreate {
		return nil, fmt.Errorf("it is in use by another process; stop that one, or choose another directory (%w)", err)
	}
	return lock, err
}

// missing returns the directory and its parents, as far as they do not exist.
func (d directory) missing() (paths []string) {
	for path := d.fs.PathJoin(d.path); path != d.fs.PathDir(path); path = d.fs.PathDir(path) {
		if _, err := d.fs.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		paths = append(paths, path)
	}
	return paths
}

// make creates the directory, durably.
func (d directory) make() error {
	missing := d.missing()
	err := d.fs.MkdirAll(d.path, 0o700)
	for _, path := range missing {
		if err == nil {
			err = directory{d.fs, d.fs.PathDir(path)}.sync()
		}
	}
	return err
}

// create turns the directory into a store, with its existing database or an empty one. It can be
// run again after an interruption.
func (d directory) create(logger *slog.Logger) error {
	if err := d.write(creatingFile, versionLine("store")); err != nil {
		return err
	}
	in, err := openInstance(d, toCreate, logger, func(error) {})
	if err != nil {
		return err
	}
	in.retire(errClosed)
	if err := d.fs.Rename(d.file(creatingFile), d.file(versionFile)); err != nil {
		return err
	}
	return d.sync()
}

// probe finds out cheaply whether the disk takes a durable write.
func (d directory) probe() error {
	defer func() { _ = d.fs.Remove(d.file(probeFile)) }()
	return d.write(probeFile, make([]byte, 4096))
}

func (d directory) read(name string) ([]byte, error) {
	file, err := d.fs.Open(d.file(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

func (d directory) write(name string, data []byte) error {
	file, err := d.fs.Create(d.file(name), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(data); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return d.sync()
}

func (d directory) sync() error {
	dir, err := d.fs.OpenDir(d.path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

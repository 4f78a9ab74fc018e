package disk

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/klauspost/compress/zstd"
)

// Restore makes a store from a backup, in a directory that is empty or missing.
// After an error the directory is as it was.
func Restore(dir string, r io.Reader) error {
	if err := restore(directory{privateFS{vfs.Default}, dir}, bufio.NewReader(r)); err != nil {
		return fmt.Errorf("restore into %s: %w", dir, err)
	}
	return nil
}

func restore(dir directory, r *bufio.Reader) (err error) {
	line, err := r.ReadSlice('\n')
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return err
	}
	if err := checkVersion("backup", line); err != nil {
		return fmt.Errorf("cannot read the input: %w", err)
	}
	if err := dir.checkEmpty(); err != nil {
		return err
	}
	made := dir.missing()
	lock, err := dir.lock()
	if err != nil {
		return err
	}
	// Check again under the lock: another process may have created a store meanwhile.
	if err := dir.checkEmpty(); err != nil {
		return errors.Join(err, lock.Close())
	}
	if err = loadBackup(dir, r); err != nil {
		for _, name := range []string{versionFile, creatingFile, restoredFile, databaseDir} {
			_ = dir.fs.RemoveAll(dir.file(name))
		}
	}
	_ = lock.Close()
	if err != nil {
		for _, path := range append([]string{dir.file(lockFile)}, made...) {
			_ = dir.fs.Remove(path)
		}
	}
	return err
}

func (d directory) checkEmpty() error {
	names, err := d.contents()
	if len(names) > 0 {
		return fmt.Errorf("it is not empty (it has %q); choose a new or empty directory", names[0])
	}
	return err
}

// loadBackup writes VERSION last, so that Open refuses a restore that was interrupted.
func loadBackup(dir directory, r io.Reader) error {
	z, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(backupWindow))
	if err != nil {
		return err
	}
	defer z.Close()
	logger := slog.New(slog.DiscardHandler)
	in, err := openInstance(dir, toCreate, logger, func(error) {})
	if err != nil {
		return err
	}
	err = in.load(bufio.NewReader(z))
	in.retire(errClosed)
	if err != nil {
		return err
	}
	if err := dir.markRestored(); err != nil {
		return err
	}
	return dir.create(logger)
}

func (in *instance) load(r *bufio.Reader) error {
	var key, value bytes.Buffer
	for {
		more, err := readPair(r, &key, &value)
		if err != nil {
			return fmt.Errorf("the backup is cut off or damaged: %w", err)
		}
		if !more {
			return in.sync()
		}
		if err := in.set(key.Bytes(), value.Bytes(), pebble.NoSync); err != nil {
			return err
		}
	}
}

// readPair returns false at the end of a backup whose checksum is right.
func readPair(r *bufio.Reader, key, value *bytes.Buffer) (bool, error) {
	if err := readField(r, key); err != nil {
		return false, err
	}
	if key.Len() == 0 {
		extra, err := io.Copy(io.Discard, r)
		if extra > 0 {
			return false, errors.New("it goes on after its end")
		}
		return false, err
	}
	if fileGroup(key.Bytes()) == nil {
		return false, errors.New("it has a malformed key")
	}
	return true, readField(r, value)
}

// readField grows field as bytes arrive, because a damaged length may be huge.
func readField(r *bufio.Reader, field *bytes.Buffer) error {
	size, err := binary.ReadUvarint(r)
	if err != nil {
		return err
	}
	field.Reset()
	_, err = io.CopyN(field, r, int64(min(size, math.MaxInt64)))
	return err
}

// markRestored stores a unique id for this restore.
func (d directory) markRestored() error { return d.write(restoredFile, []byte(rand.Text())) }

// LastRestore returns the id of the restore that made the store, or "" if none did.
func (s *Store) LastRestore(context.Context) (string, error) {
	name, err := s.dir.read(restoredFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(name), err
}

package disk

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/klauspost/compress/zstd"

	"github.com/qualm/qualm/bridge/journal/internal/wire"
)

// backupWindow bounds the memory of writing and of reading a backup.
const backupWindow = 4 << 20

// Backup writes the whole store as it was at one moment, beside any writer.
// What it wrote before an error is refused by Restore.
func (d *Store) Backup(w io.Writer) error {
	return d.read(func(v view) error {
		if _, err := w.Write(versionLine("backup")); err != nil {
			return err
		}
		z, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(backupWindow))
		if err != nil {
			return err
		}
		var pair []byte
		for ok := v.First(); ok; ok = v.Next() {
			if v.Key()[0] == originTag { // what is restored is nobody's replica
				continue
			}
			pair = wire.AppendField(wire.AppendField(pair[:0], v.Key()), v.Value())
			if _, err := z.Write(pair); err != nil {
				return err
			}
		}
		if err := v.err(); err != nil {
			return err
		}
		if _, err := z.Write(wire.AppendField(nil, "")); err != nil {
			return err
		}
		return z.Close()
	})
}

// Restore makes a store from a backup, in a directory that is empty or missing.
// After an error the directory is as it was.
func Restore(dir string, r io.Reader) error {
	if err := restore(directory{privateDisk{vfs.Default}, dir}, bufio.NewReader(r)); err != nil {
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
	// Another process may have been quicker, and its files are not ours to remove.
	if err := dir.checkEmpty(); err != nil {
		return errors.Join(err, lock.Close())
	}
	if err = load(dir, r); err != nil {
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

// load writes the version last, so that Open refuses what a crash interrupted.
func load(dir directory, r io.Reader) error {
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
	if in.retire(errClosed); err != nil {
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
	if family(key.Bytes()) == nil {
		return false, errors.New("it has a malformed key")
	}
	return true, readField(r, value)
}

// readField grows field as bytes arrive, since a damaged length may be any number.
func readField(r *bufio.Reader, field *bytes.Buffer) error {
	size, err := binary.ReadUvarint(r)
	if err != nil {
		return err
	}
	field.Reset()
	_, err = io.CopyN(field, r, int64(min(size, math.MaxInt64)))
	return err
}

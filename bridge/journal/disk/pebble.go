package disk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/qualm/qualm/bridge/journal"
)

const (
	memTableSize = 8 << 20
	fileSize     = 8 << 20
)

// instance is Pebble from one opening until its fence closes.
type instance struct {
	db       *pebble.DB
	fence    *fence
	writable bool
	users    atomic.Int64 // the last to leave closes db
}

type openMode int

const (
	toRead openMode = iota
	toWrite
	toCreate
)

// openInstance returns an instance that has the caller as its one user.
// It tells onDamage of damaged tables, which a compaction may be alone in meeting.
func openInstance(dir directory, mode openMode, logger *slog.Logger, onDamage func(error)) (*instance, error) {
	in := &instance{fence: newFence(dir.fs), writable: mode != toRead}
	in.users.Store(1)
	var err error
	if in.db, err = pebble.Open(dir.file(databaseDir), pebbleOptions(in.fence, mode, logger, onDamage)); err != nil {
		return nil, in.check(err)
	}
	if err := in.check(nil); err != nil {
		in.release()
		return nil, err
	}
	return in, nil
}

func pebbleOptions(f *fence, mode openMode, logger *slog.Logger, onDamage func(error)) *pebble.Options {
	o := &pebble.Options{
		FS:                 f,
		ReadOnly:           mode == toRead,
		ErrorIfNotExists:   mode != toCreate,
		FormatMajorVersion: pebble.FormatTableFormatV6,
		Logger:             pebbleLogger{logger, f},
		// Whoever reads the damage gets an error; Pebble's default is to exit.
		EventListener: &pebble.EventListener{DataCorruption: func(info pebble.DataCorruptionInfo) {
			if f.failure() == nil { // else the file's writes may have been dropped
				onDamage(&damagedTable{info.Path, info.Details})
			}
		}},

		MemTableSize:        memTableSize,
		CacheSize:           2*memTableSize + 4<<20, // the memtables count against it
		MaxManifestFileSize: 1 << 20,
		// Each flush adds few of the archive's keys, but all over it. Merging them
		// seldom, and into a small level, keeps its rewriting low.
		L0CompactionThreshold: 32,
		LBaseMaxBytes:         16 << 20,
		// Compactions that cannot get past a damaged file must not hang the writers.
		L0StopWritesThreshold: math.MaxInt32,
		// The statistics are about tombstones, and we write none.
		DisableTableStats: true,
	}
	o.Levels[0].BlockSize = 32 << 10
	o.ApplyCompressionSettings(func() pebble.DBCompressionSettings {
		return pebble.UniformDBCompressionSettings(sstable.MinLZCompression)
	})
	for level := range o.TargetFileSizes {
		o.TargetFileSizes[level] = fileSize
	}
	o.Experimental.SpanPolicyFunc = func(start []byte) (pebble.SpanPolicy, []byte, error) {
		return pebble.SpanPolicy{}, prefixEnd(family(start)), nil
	}
	return o
}

type pebbleLogger struct {
	logger *slog.Logger
	fence  *fence
}

func (l pebbleLogger) Infof(string, ...any) {}

func (l pebbleLogger) Errorf(format string, args ...any) {
	if l.fence.failure() == nil {
		l.logger.Error("The store's database reports an error", "err", fmt.Sprintf(format, args...))
	}
}

func (l pebbleLogger) Fatalf(format string, args ...any) { l.fence.close(fmt.Errorf(format, args...)) }

func (in *instance) release() {
	if in.users.Add(-1) == 0 {
		_ = in.db.Close() // its fence is closed, so this only frees memory and handles
	}
}

// retire stops the instance and gives up the use that opening it began.
func (in *instance) retire(cause error) {
	in.fence.close(cause)
	in.release()
}

// check turns the outcome of a call to Pebble into ours.
func (in *instance) check(err error) error {
	switch failure := in.fence.failure(); {
	case failure != nil:
		return unavailable(failure)
	case err == nil:
		return nil
	case pebble.IsCorruptionError(err) || errors.Is(err, pebble.ErrDBDoesNotExist) || errors.Is(err, os.ErrNotExist):
		return damageOf(err)
	}
	return unavailable(err)
}

func unavailable(cause error) error {
	if isNoSpace(cause) {
		return fmt.Errorf("%w: %w; make room, then try again", journal.ErrFull, cause)
	}
	return fmt.Errorf("%w: %w", journal.ErrUnavailable, cause)
}

// view reads an instance as it was at one moment.
type view struct {
	*pebble.Iterator
	in *instance
}

// view calls read, whose findings count only if the iterator met no error.
func (in *instance) view(read func(view) error) error {
	it, err := in.db.NewIter(nil)
	if err != nil {
		return in.check(err)
	}
	defer it.Close()
	v := view{it, in}
	err = read(v)
	if failure := v.err(); failure != nil {
		return failure
	}
	return err
}

// err must be asked before the next seek, which forgets it, and before anything
// read is handed on.
func (v view) err() error { return v.in.check(v.Error()) }

// within limits the view to the keys that start with prefix.
func (v view) within(prefix []byte) { v.SetBounds(prefix, prefixEnd(prefix)) }

// enter limits the view to the keys from start and before end, and moves to the
// first or last of them. It reports whether there is one.
func (v view) enter(start, end []byte, last bool) bool {
	if bytes.Compare(start, end) >= 0 {
		return false
	}
	if v.SetBounds(start, end); last {
		return v.Last()
	}
	return v.First()
}

// get returns a copy of a value, or nil if there is none.
func (v view) get(key []byte) ([]byte, error) {
	if !v.enter(key, append(bytes.Clone(key), 0), false) {
		return nil, v.err()
	}
	return append([]byte{}, v.Value()...), v.err()
}

// appendChunks appends the values from here on whose keys start with prefix.
func (v view) appendChunks(data, prefix []byte) ([]byte, error) {
	for ; v.Valid() && bytes.HasPrefix(v.Key(), prefix); v.Next() {
		data = append(data, v.Value()...)
	}
	return data, v.err()
}

// remove takes the keys in span out of Pebble's files without rewriting them,
// so it needs next to no room. A file goes when the last of its keys has.
func (in *instance) remove(span pebble.KeyRange) error {
	var found bool
	err := in.view(func(v view) error {
		found = v.enter(span.Start, span.End, false)
		return nil
	})
	if err != nil || !found {
		return err
	}
	return in.check(in.db.Excise(context.Background(), span))
}

// set writes one key.
func (in *instance) set(key, value []byte, o *pebble.WriteOptions) error {
	return in.check(in.db.Set(key, value, o))
}

// sync makes all earlier writes durable.
func (in *instance) sync() error { return in.check(in.db.LogData(nil, pebble.Sync)) }

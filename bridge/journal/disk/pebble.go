package disk

import (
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

// instance is one opening of Pebble. It is usable until its fence closes.
type instance struct {
	db       *pebble.DB
	fence    *fence
	writable bool
	users    atomic.Int64 // the last release closes db
}

type openMode int

const (
	toRead openMode = iota
	toWrite
	toCreate
)

// openInstance opens Pebble, with the caller as its one user. It calls onDamage for each damaged
// table, because only a compaction may ever read it.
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
		// A read of damaged data returns an error. Pebble's default is to exit.
		EventListener: &pebble.EventListener{DataCorruption: func(info pebble.DataCorruptionInfo) {
			if f.failure() == nil { // else the file's writes may have been dropped
				onDamage(&damagedTable{info.Path, info.Details})
			}
		}},

		MemTableSize:        memTableSize,
		CacheSize:           2*memTableSize + 4<<20, // the memtables count against it
		MaxManifestFileSize: 1 << 20,
		// Each flush adds a few keys across the whole archive. Compacting rarely, into a small
		// level, keeps write amplification low.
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
		return pebble.SpanPolicy{}, prefixEnd(fileGroup(start)), nil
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

// retire closes the fence and releases the reference from openInstance.
func (in *instance) retire(cause error) {
	in.fence.close(cause)
	in.release()
}

// check converts the result of a call to Pebble into one of the journal's errors.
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

// remove excises the keys in span without rewriting Pebble's files, so it needs almost no space. A
// file is deleted once all its keys are removed.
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

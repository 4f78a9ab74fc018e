package disk_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
	"github.com/qualm/qualm/bridge/journal/journaltest"
)

// workload uses a store as a project does, and remembers what was acknowledged.
// Record n always holds entry(n), and the item and snapshot made of it follow from n too.
type workload struct {
	t        *testing.T
	disk     *disk.Store
	journal  journal.Journal
	acked    uint64
	archived uint64
	saved    uint64
}

func entry(seq uint64) []byte {
	if seq == 7 {
		return bytes.Repeat(journaltest.Noise(seq, 100), 3000) // two chunks, and a flush
	}
	return journaltest.Noise(seq, 100)
}

func snapshotAt(seq uint64) journal.Snapshot {
	if seq == 0 {
		return journal.Snapshot{}
	}
	return journal.Snapshot{Seq: seq, State: entry(seq + 1), Segments: []journal.Segment{
		{Number: 0, Data: entry(0)}, {Number: seq, Data: entry(seq)},
	}}
}

func (w *workload) commit() error {
	// An earlier commit may have failed and been stored all the same.
	for _, count := range []int{0, 2} {
		records, err := w.journal.Commit(w.t.Context(), [][]byte{entry(w.acked + 1), entry(w.acked + 2)}[:count])
		if err != nil {
			return err
		}
		w.acked = w.follow(w.acked, records)
	}
	return nil
}

// follow checks that the records are those after seq, and returns the last.
func (w *workload) follow(seq uint64, records []journal.Record) uint64 {
	for _, r := range records {
		seq++
		if r.Seq != seq || !bytes.Equal(r.Data, entry(seq)) {
			w.t.Fatalf("got record %d where %d belongs", r.Seq, seq)
		}
	}
	return seq
}

func (w *workload) archive() error {
	for ; w.archived < w.acked; w.archived++ {
		if err := w.disk.Archive("p").Put([]journal.Item{{Key: fmt.Sprint(w.archived + 1), Value: []byte("item")}}); err != nil {
			return err
		}
	}
	return nil
}

func (w *workload) save() error {
	err := w.journal.SaveSnapshot(w.t.Context(), snapshotAt(w.acked))
	if err == nil {
		w.saved = w.acked
	}
	return err
}

// run stops at the first step for which do returns false.
func (w *workload) run(s *disk.Store, do func(step func() error) bool) {
	w.disk, w.journal = s, s.Journal("p")
	retain := func() error { return s.Retain(0, 1) }
	for _, step := range []func() error{
		w.commit, w.commit, w.commit, w.archive, w.save, w.commit, retain, w.commit, w.archive, w.save, retain, w.commit,
	} {
		if !do(step) {
			return
		}
	}
}

// verify checks the store that a restart finds, and that it takes writes.
func (w workload) verify(fs vfs.FS) {
	s := journaltest.OpenDisk(w.t, "data/store", disk.Options{FS: fs})
	defer s.Close()
	j := s.Journal("p")
	snapshot := journaltest.Load(w.t, j)
	journaltest.WantSnapshot(w.t, snapshot, snapshotAt(snapshot.Seq))
	last := w.follow(snapshot.Seq, journaltest.Replay(w.t, j, snapshot.Seq))
	if snapshot.Seq < w.saved || last < w.acked || last > w.acked+2 || last%2 != 0 {
		w.t.Fatalf("found a snapshot at %d and records to %d; acknowledged were %d and %d", snapshot.Seq, last, w.saved, w.acked)
	}
	for seq := range snapshot.Seq {
		if item, err := s.Archive("p").Get(0, journal.Forever, fmt.Sprint(seq+1)); item == nil {
			w.t.Fatalf("the snapshot at %d lacks the item of record %d (%v)", snapshot.Seq, seq+1, err)
		}
	}
	w.journal, w.acked = j, last
	journaltest.Must(w.t, w.commit())
	journaltest.Must(w.t, w.save())
}

func TestPowerCutAtEachWrite(t *testing.T) {
	t.Parallel()
	for n, crashed := 1, true; crashed; n++ {
		fs := journaltest.NewCrashFS(n)
		w := workload{t: t}
		if s, err := disk.Open("data/store", disk.Options{FS: fs}); err == nil {
			w.run(s, func(step func() error) bool { return step() == nil })
			_ = s.Close()
		}
		for _, keptPercent := range []int{0, 50, 100} {
			w.verify(fs.Restart(keptPercent))
		}
		crashed = fs.Crashed()
		if !crashed && w.saved != 10 {
			t.Fatalf("with %d writes and no cut, the last snapshot was at %d", n, w.saved)
		}
	}
}

// faultyFS fails the writes for which fails returns true.
func faultyFS(fs vfs.FS, fails func(errorfs.Op) bool) vfs.FS {
	return errorfs.Wrap(fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && fails(op) {
			return syscall.ENOSPC
		}
		return nil
	}))
}

func isSync(op errorfs.Op) bool {
	return op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData
}

func TestRecoversFromAFailureAtEachWrite(t *testing.T) {
	t.Parallel()
	for n, failed := int64(1), true; failed; n++ {
		memory := vfs.NewCrashableMem()
		var left atomic.Int64
		s := journaltest.OpenDisk(t, "data/store", disk.Options{FS: faultyFS(memory, func(errorfs.Op) bool { return left.Add(-1) == 0 })})
		left.Store(n)
		w := workload{t: t}
		w.run(s, func(step func() error) bool {
			if err := step(); err != nil {
				journaltest.WantErrorIs(t, err, journal.ErrUnavailable)
				journaltest.Must(t, step())
			}
			return true
		})
		failed = left.Swap(-1) <= 0
		w.verify(memory.CrashClone(vfs.CrashCloneCfg{}))
		journaltest.Must(t, s.Close())
	}
}

func TestReadsGoOnWhileWritesFail(t *testing.T) {
	for name, c := range map[string]struct {
		fails  func(errorfs.Op) bool
		stored uint64 // of the two entries that fail
	}{
		"syncs":  {isSync, 2},
		"writes": {func(op errorfs.Op) bool { return op.Kind == errorfs.OpFileWrite }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			var failing atomic.Bool
			o := disk.Options{FS: faultyFS(vfs.NewMem(), func(op errorfs.Op) bool { return failing.Load() && c.fails(op) })}
			s := journaltest.OpenDisk(t, "store", o)
			w := workload{t: t, disk: s, journal: s.Journal("p")}
			journaltest.Must(t, w.commit())
			journaltest.Must(t, w.archive())

			failing.Store(true)
			for _, step := range []func() error{w.commit, w.commit, w.save, func() error { return s.Retain(day, 0) }} {
				journaltest.WantErrorIs(t, step(), journal.ErrUnavailable)
			}
			if last := w.follow(0, recordsSince(t, s.Archive("p"), 0)); last != 2+c.stored || s.Size() == 0 {
				t.Fatalf("read records to %d, in %d bytes", last, s.Size())
			}
			journaltest.Must(t, s.Backup(io.Discard))

			failing.Store(false)
			if got := journaltest.Commit(t, w.journal, entry(3+c.stored)); w.follow(2, got) != 3+c.stored {
				t.Fatalf("the next commit returned %d records", len(got))
			}
			if items := scan(t, s.Archive("p"), journal.Query{}); len(items) != 2 {
				t.Errorf("the archive has %d items, want 2", len(items))
			}

			journaltest.Must(t, s.Close())
			failing.Store(true)
			w.journal = journaltest.OpenDisk(t, "store", o).Journal("p")
			w.acked = w.follow(0, journaltest.Replay(t, w.journal, 0))
			journaltest.WantErrorIs(t, w.commit(), journal.ErrUnavailable)
			failing.Store(false)
			journaltest.Must(t, w.commit())
		})
	}
}

func TestFailingFlushesNeitherHangNorPileUp(t *testing.T) {
	t.Parallel()
	memory := vfs.NewMem()
	var failing atomic.Bool
	s := journaltest.OpenDisk(t, "store", disk.Options{FS: faultyFS(memory, func(op errorfs.Op) bool {
		return failing.Load() && isSync(op) && strings.HasSuffix(op.Path, ".sst")
	})})
	j := s.Journal("p")
	var acked []journal.Record
	commit := func() bool {
		records, err := j.Commit(t.Context(), [][]byte{journaltest.Noise(uint64(len(acked)), 100<<10)})
		acked = append(acked, records...)
		if err != nil {
			journaltest.WantErrorIs(t, err, journal.ErrUnavailable)
		}
		return err == nil
	}
	failing.Store(true)
	for range 2 { // the second fails in reopening
		eventually(t, "a commit fails", func() bool { return !commit() })
	}
	if names, _ := memory.List("store/db"); slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, ".sst") }) {
		t.Errorf("failed flushes left tables behind: %v", names)
	}
	failing.Store(false)
	eventually(t, "commits work", commit)
	journaltest.WantRecords(t, journaltest.Replay(t, j, 0), acked)
}

func TestCommitsStopBeforeWhatFreesTheDisk(t *testing.T) {
	s := newClockedStore(t)
	w := workload{t: t, disk: s.Store, journal: s.Journal("p")}
	journaltest.Must(t, w.commit())
	free := func(mebibytes uint64) {
		s.fs.(*vfs.MemFS).TestingSetDiskUsage(vfs.DiskUsage{AvailBytes: mebibytes << 20, TotalBytes: 1 << 40})
	}
	free(50)
	journaltest.WantErrorIs(t, w.commit(), journal.ErrUnavailable)
	journaltest.WantError(t, w.commit(), "disk is full")
	journaltest.Must(t, errors.Join(w.archive(), w.save()))
	free(1)
	journaltest.WantErrorIs(t, w.save(), journal.ErrUnavailable)
	journaltest.Must(t, s.Retain(0, 1))
	journaltest.WantRecords(t, recordsSince(t, s.Archive("p"), 0), nil)
	free(100)
	journaltest.Must(t, w.commit())
}

// hiddenUsage takes the reserve away, so that writes meet the full disk itself.
type hiddenUsage struct{ vfs.FS }

func (hiddenUsage) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{}, vfs.ErrUnsupported
}

func smallDisk(t *testing.T) string {
	small := os.Getenv("QUALM_TEST_SMALL_DISK")
	if small == "" {
		t.Skip("set QUALM_TEST_SMALL_DISK to a file system that may be filled, such as a tmpfs of 64 MiB")
	}
	dir, err := os.MkdirTemp(small, "qualm")
	journaltest.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func TestUrgentCommitsOnAReallyFullDisk(t *testing.T) {
	dir := smallDisk(t)
	other, err := os.Create(dir + "/other")
	journaltest.Must(t, err)
	defer other.Close()
	var acked []journal.Record
	for range 2 {
		s := journaltest.OpenDisk(t, dir+"/store", disk.Options{})
		j := s.Journal("p")
		journaltest.WantRecords(t, journaltest.Replay(t, j, 0), acked)
		for range 500 {
			for err = nil; err == nil; {
				_, err = other.Write(make([]byte, 4096))
			}
			journaltest.WantErrorIs(t, tryCommit(t, j, 100), journal.ErrFull)
			records, err := j.Commit(journal.Urgent(t.Context()), [][]byte{journaltest.Noise(uint64(len(acked)), 1000)})
			journaltest.Must(t, err)
			acked = append(acked, records...)
		}
		journaltest.Must(t, s.Close())
	}
}

func TestAReallyFullDisk(t *testing.T) {
	for name, fs := range map[string]vfs.FS{"with the reserve": vfs.Default, "without": hiddenUsage{vfs.Default}} {
		t.Run(name, func(t *testing.T) {
			dir := smallDisk(t)
			usage, err := vfs.Default.GetDiskUsage(dir)
			journaltest.Must(t, err)
			journaltest.Must(t, os.WriteFile(dir+"/ballast", make([]byte, usage.AvailBytes/3), 0o600))
			s := journaltest.OpenDisk(t, dir+"/store", disk.Options{FS: fs})
			j := s.Journal("p")
			var acked []journal.Record
			commit := func() bool {
				var records []journal.Record
				records, err = j.Commit(t.Context(), [][]byte{journaltest.Noise(uint64(len(acked)), 100<<10)})
				acked = append(acked, records...)
				return err == nil
			}
			for range 3 {
				for commit() {
				}
				journaltest.WantErrorIs(t, err, journal.ErrUnavailable)
			}
			t.Log(len(acked), err)
			_ = s.Close()
			s = journaltest.OpenDisk(t, dir+"/store", disk.Options{FS: fs})
			j = s.Journal("p")
			journaltest.WantRecords(t, journaltest.Replay(t, j, 0)[:len(acked)], acked)

			acked = journaltest.Replay(t, j, 0)
			journaltest.Must(t, os.Remove(dir+"/ballast"))
			eventually(t, "commits work", commit)
			journaltest.WantRecords(t, journaltest.Replay(t, j, 0), acked)
		})
	}
}

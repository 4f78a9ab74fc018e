package disk_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
	"github.com/qualm/qualm/bridge/journal/journaltest"
)

func replayError(t *testing.T, j journal.Journal, after uint64) (err error) {
	for _, err = range j.Replay(t.Context(), after) {
	}
	return err
}

// closedStore has so many commits of size bytes, all in the write-ahead log.
func closedStore(t *testing.T, commits, size int, snapshot journal.Snapshot) string {
	dir := t.TempDir()
	s := journaltest.OpenDisk(t, dir, disk.Options{})
	j := s.Journal("p")
	for i := range commits {
		journaltest.Commit(t, j, journaltest.Noise(uint64(i), size))
	}
	journaltest.Save(t, j, snapshot)
	journaltest.Must(t, s.Close())
	return dir
}

// spoil flips a bit of the needle in each file that matches the pattern.
func spoil(t *testing.T, dir, pattern string, needle []byte) {
	paths, _ := filepath.Glob(filepath.Join(dir, "db", pattern))
	for _, path := range paths {
		data, err := os.ReadFile(path)
		journaltest.Must(t, err)
		if at := bytes.Index(data, needle); at >= 0 {
			data[at] ^= 1
			journaltest.Must(t, os.WriteFile(path, data, 0o600))
		}
	}
}

func TestDamageInTheMiddleOfTheLogIsRefused(t *testing.T) {
	for name, size := range map[string]int{"before the last block": 20_000, "in the last block": 100} {
		t.Run(name, func(t *testing.T) {
			dir := closedStore(t, 10, size, journal.Snapshot{})
			spoil(t, dir, "*.log", journaltest.Noise(4, 16))
			for range 2 {
				_, err := disk.Open(dir, disk.Options{})
				journaltest.WantErrorIs(t, err, journal.ErrDamaged)
			}
		})
	}
}

func TestTheAdviceAfterLostRecordsWorks(t *testing.T) {
	dir := closedStore(t, 10, 100, journal.Snapshot{})
	spoil(t, dir, "*.log", journaltest.Noise(4, 16))
	_, err := disk.Open(dir, disk.Options{})
	journaltest.WantError(t, err, `journal "p" ends at record 4, but record 10 was acknowledged`, "remove "+filepath.Join(dir, "LATEST"))
	journaltest.Must(t, os.Remove(filepath.Join(dir, "LATEST")))
	if got := journaltest.Replay(t, journaltest.OpenDisk(t, dir, disk.Options{}).Journal("p"), 0); len(got) != 4 {
		t.Errorf("got %d records, want 4", len(got))
	}
}

func TestMissingFilesAreNotAnEmptyStore(t *testing.T) {
	for _, pattern := range []string{"db", "db/*", "db/*.sst", "db/*.log", "db/MANIFEST*", "db/marker.manifest*"} {
		t.Run(pattern, func(t *testing.T) {
			dir := closedStore(t, 1, 100, journal.Snapshot{})
			s := journaltest.OpenDisk(t, dir, disk.Options{})
			journaltest.Commit(t, s.Journal("p"), nil)
			journaltest.Must(t, s.Close())
			paths, _ := filepath.Glob(filepath.Join(dir, pattern))
			for _, path := range paths {
				journaltest.Must(t, os.RemoveAll(path))
			}
			_, err := disk.Open(dir, disk.Options{})
			journaltest.WantErrorIs(t, err, journal.ErrDamaged)
		})
	}
}

func TestADamagedTableIsNamed(t *testing.T) {
	state := journaltest.Noise(99, 1000)
	dir := closedStore(t, 10, 40_000, journal.Snapshot{State: state})
	journaltest.Must(t, journaltest.OpenDisk(t, dir, disk.Options{}).Close())
	spoil(t, dir, "*.sst", journaltest.Noise(4, 16))
	spoil(t, dir, "*.sst", state[:16])
	s := journaltest.OpenDisk(t, dir, disk.Options{})
	_, loadErr := s.Journal("p").LoadSnapshot(t.Context())
	for _, err := range []error{replayError(t, s.Journal("p"), 0), loadErr, s.Backup(io.Discard)} {
		journaltest.WantErrorIs(t, err, journal.ErrDamaged)
		journaltest.WantError(t, err, "checksum mismatch")
	}
}

func TestMissingAndAlteredValuesAreNamed(t *testing.T) {
	// Each commit and the state have two chunks.
	for _, c := range []struct {
		tag   string
		nth   []int
		value []byte // nil to delete
		want  string
	}{
		{"j", []int{2, 3}, nil, `journal "p" lacks records 2 to 2`},
		{"j", []int{3}, nil, `journal "p" has a malformed commit that ends at record 2`},
		{"s", []int{1}, nil, `the state of the snapshot of "p" fails its checksum`},
		{"s", []int{0}, make([]byte, 256<<10), `the state of the snapshot of "p" fails its checksum`},
		{"m", []int{0}, make([]byte, 53), `the manifest of the snapshot of "p" fails its checksum`},
	} {
		dir := closedStore(t, 3, 300<<10, journal.Snapshot{State: journaltest.Noise(1, 300<<10)})
		alter(t, dir, c.tag, c.nth, c.value)
		j := journaltest.OpenDisk(t, dir, disk.Options{}).Journal("p")
		_, err := j.LoadSnapshot(t.Context())
		if err == nil {
			err = replayError(t, j, 0)
		}
		journaltest.WantErrorIs(t, err, journal.ErrDamaged)
		journaltest.WantError(t, err, c.want)
	}
}

func TestADamagedJournalDoesNotStopRetention(t *testing.T) {
	dir := closedStore(t, 1, 1, journal.Snapshot{Seq: 1})
	alter(t, dir, "m", []int{0}, []byte("damage"))
	s := journaltest.OpenDisk(t, dir, disk.Options{})
	journaltest.Commit(t, s.Journal("q"), nil)
	journaltest.Save(t, s.Journal("q"), journal.Snapshot{Seq: 1})
	journaltest.WantErrorIs(t, s.Retain(0, 1), journal.ErrDamaged)
	if p, q := recordsSince(t, s.Archive("p"), 0), recordsSince(t, s.Archive("q"), 0); len(p) != 1 || len(q) != 0 {
		t.Errorf("the damaged journal keeps %d records and the other %d, want 1 and 0", len(p), len(q))
	}
}

type silentLogger struct{ pebble.Logger }

func (silentLogger) Infof(string, ...any) {}

// alter changes the nth keys that start with tag, behind the store's back.
func alter(t *testing.T, dir, tag string, nth []int, value []byte) {
	db, err := pebble.Open(filepath.Join(dir, "db"), &pebble.Options{Logger: silentLogger{pebble.DefaultLogger}})
	journaltest.Must(t, err)
	defer db.Close()
	it, err := db.NewIter(&pebble.IterOptions{LowerBound: []byte(tag)})
	journaltest.Must(t, err)
	defer it.Close()
	for _, n := range nth {
		for it.First(); n > 0; n-- {
			it.Next()
		}
		if value == nil {
			journaltest.Must(t, db.Delete(it.Key(), nil))
		} else {
			journaltest.Must(t, db.Set(it.Key(), value, nil))
		}
	}
	// The store writes no tombstones, so leave it none.
	journaltest.Must(t, db.Compact(t.Context(), []byte("a"), []byte("z"), false))
}

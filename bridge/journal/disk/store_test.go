package disk_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
	"github.com/qualm/qualm/bridge/journal/journaltest"
	"github.com/qualm/qualm/exporter/result"
)

const day = 24 * time.Hour

var start = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// clockedStore is a store in memory whose clock the test sets.
type clockedStore struct {
	*disk.Store
	fs  vfs.FS
	now time.Time
}

func newClockedStore(t *testing.T) *clockedStore {
	s := &clockedStore{fs: vfs.NewMem(), now: start}
	s.restart(t)
	return s
}

func (s *clockedStore) restart(t *testing.T) {
	if s.Store != nil {
		journaltest.Must(t, s.Close())
	}
	s.Store = journaltest.OpenDisk(t, "store", disk.Options{FS: s.fs, Now: func() time.Time { return s.now }})
}

func recordsSince(t *testing.T, a journal.Archive, since result.Time) (records []journal.Record) {
	t.Helper()
	for r, err := range a.Records(since) {
		journaltest.Must(t, err)
		r.Data = bytes.Clone(r.Data)
		records = append(records, r)
	}
	return records
}

// tree returns the modes and contents of all under dir.
func tree(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	journaltest.Must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			data, _ := os.ReadFile(path)
			files[path] = fmt.Sprint(info.Mode(), " ", string(data))
		}
		return err
	}))
	return files
}

func TestConformance(t *testing.T) {
	journaltest.Conformance(t, func(t *testing.T) journaltest.Store {
		dir := t.TempDir()
		s := journaltest.OpenDisk(t, dir, disk.Options{})
		return journaltest.Store{
			Connect: func() journal.Journal { return s.Journal("p") },
			Restart: func() {
				journaltest.Must(t, s.Close())
				s = journaltest.OpenDisk(t, dir, disk.Options{})
			},
		}
	})
}

func TestTimeNeverGoesBackwards(t *testing.T) {
	s := newClockedStore(t)
	want := func(seq uint64, at time.Time) {
		t.Helper()
		j := s.Journal("p")
		journaltest.Replay(t, j, seq-1)
		journaltest.WantRecords(t, journaltest.Commit(t, j, nil), []journal.Record{{Seq: seq, Time: result.At(at)}})
	}
	want(1, start)
	s.now = start.Add(-time.Hour)
	want(2, start)
	s.restart(t)
	want(3, start)

	journaltest.Save(t, s.Journal("p"), journal.Snapshot{Seq: 3})
	s.now = start.Add(9 * day)
	journaltest.Must(t, s.Retain(day, 0))
	journaltest.WantRecords(t, recordsSince(t, s.Archive("p"), 0), nil)
	s.now = start.Add(-time.Hour)
	s.restart(t)
	want(4, start)
	s.now = start.Add(time.Second)
	want(5, s.now)
}

func TestSeeksAmongEqualAndUnequalTimes(t *testing.T) {
	s := newClockedStore(t)
	j := s.Journal("p")
	var all []journal.Record
	for i := range 30 {
		s.now = s.now.Add([]time.Duration{0, 0, 1, 1, day}[i%5])
		all = append(all, journaltest.Commit(t, j, []byte{byte(i)}, nil)...)
		journaltest.Commit(t, s.Journal("p2"), []byte("another project's"))
	}
	first := 0
	for i, r := range all {
		journaltest.WantRecords(t, journaltest.Replay(t, j, uint64(i)), all[i:])
		if r.Time > all[first].Time {
			first = i
			journaltest.WantRecords(t, recordsSince(t, s.Archive("p"), all[i-1].Time+1), all[i:])
		}
		journaltest.WantRecords(t, recordsSince(t, s.Archive("p"), r.Time), all[first:])
	}
}

func TestRefusesAForeignDirectoryUntouched(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{"VERSION", "qualm store 3\n", "format 3, and this qualm reads only up to 2"},
		{"VERSION", "1.4.0\n", "not a qualm store"},
		{"thesis.tex", "", `not a qualm store and not empty (it has "thesis.tex")`},
	} {
		dir := t.TempDir()
		journaltest.Must(t, os.WriteFile(filepath.Join(dir, c.file), []byte(c.content), 0o644))
		before := tree(t, dir)
		_, err := disk.Open(dir, disk.Options{})
		journaltest.WantError(t, err, dir, c.want)
		if !maps.Equal(tree(t, dir), before) {
			t.Errorf("the directory with %s was changed", c.file)
		}
	}
}

func TestOpensAFreshVolume(t *testing.T) {
	dir := t.TempDir()
	journaltest.Must(t, os.Mkdir(filepath.Join(dir, "lost+found"), 0o700))
	journaltest.OpenDisk(t, dir, disk.Options{})
	if version, err := os.ReadFile(filepath.Join(dir, "VERSION")); string(version) != "qualm store 2\n" {
		t.Errorf("VERSION holds %q, %v", version, err)
	}
}

func TestRefusesASecondProcess(t *testing.T) {
	const variable = "QUALM_TEST_LOCKED_STORE"
	if dir := os.Getenv(variable); dir != "" {
		_, err := disk.Open(dir, disk.Options{})
		journaltest.WantError(t, err, dir, "in use by another process")
		return
	}
	dir := t.TempDir()
	s := journaltest.OpenDisk(t, dir, disk.Options{})
	_, err := disk.Open(dir, disk.Options{})
	journaltest.WantError(t, err, "in use")
	second := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	second.Env = append(os.Environ(), variable+"="+dir)
	if output, err := second.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	journaltest.Commit(t, s.Journal("p"), nil)
}

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	parent := filepath.Join(t.TempDir(), "new")
	s := journaltest.OpenDisk(t, filepath.Join(parent, "store"), disk.Options{})
	journaltest.Commit(t, s.Journal("p"), make([]byte, 5<<20))
	journaltest.Must(t, s.Close())
	for path, file := range tree(t, parent) {
		if file[4:10] != "------" {
			t.Errorf("%s has mode %s", path, file[:10])
		}
	}
}

func TestCloseEndsReadsAndWrites(t *testing.T) {
	s := newClockedStore(t)
	j := s.Journal("p")
	journaltest.Commit(t, j, nil)
	journaltest.Commit(t, j, nil)
	var err error
	for _, err = range s.Archive("p").Records(0) {
		journaltest.Must(t, s.Close())
	}
	journaltest.WantErrorIs(t, err, journal.ErrUnavailable)
	_, err = j.Commit(t.Context(), [][]byte{nil})
	journaltest.WantErrorIs(t, err, journal.ErrUnavailable)
}

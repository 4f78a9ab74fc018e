package disk_test

import (
	"bytes"
	"io"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
	"github.com/qualm/qualm/bridge/journal/journaltest"
)

// busyWriter runs meanwhile before each write.
type busyWriter struct {
	io.Writer
	meanwhile func()
}

func (w busyWriter) Write(p []byte) (int, error) {
	w.meanwhile()
	return w.Writer.Write(p)
}

func TestBackupIsOneMomentOfARunningStore(t *testing.T) {
	s := newClockedStore(t)
	s.fill(t, 5, 400<<10, "a", "b")
	j := s.Journal("b")
	snapshot := journal.Snapshot{Seq: 2, State: journaltest.Noise(1, 1<<20), Segments: []journal.Segment{{Number: 1, Data: []byte("ids")}}}
	journaltest.Save(t, j, snapshot)
	records := journaltest.Replay(t, j, 0)

	var backup bytes.Buffer
	journaltest.Must(t, s.Backup(busyWriter{&backup, func() {
		journaltest.Save(t, j, journal.Snapshot{Seq: journaltest.Commit(t, j, nil)[0].Seq, State: []byte("later")})
		journaltest.Must(t, s.Retain(0, 1))
	}}))

	dir := filepath.Join(t.TempDir(), "new", "store")
	journaltest.Must(t, disk.Restore(dir, &backup))
	s.Store = journaltest.OpenDisk(t, dir, disk.Options{})
	j = s.Journal("b")
	journaltest.WantSnapshot(t, journaltest.Load(t, j), snapshot)
	journaltest.WantRecords(t, journaltest.Replay(t, j, 0), records)
	if next := journaltest.Commit(t, j, nil)[0].Seq; next != 6 || len(s.days(t, "a")) != 6 {
		t.Errorf("the next record is %d, and the archive has days %v", next, s.days(t, "a"))
	}
}

func smallBackup(t testing.TB) []byte {
	s := journaltest.OpenDisk(t, t.TempDir(), disk.Options{})
	journaltest.Commit(t, s.Journal("p"), journaltest.Noise(1, 20))
	var backup bytes.Buffer
	journaltest.Must(t, s.Backup(&backup))
	return backup.Bytes()
}

func TestRestoreRefusesAndLeavesNothing(t *testing.T) {
	backup := smallBackup(t)
	parent := t.TempDir()
	refused := func(dir string, input []byte, want ...string) {
		t.Helper()
		before := tree(t, parent)
		journaltest.WantError(t, disk.Restore(dir, bytes.NewReader(input)), append(want, dir)...)
		if after := tree(t, parent); !maps.Equal(after, before) {
			t.Fatalf("it left %d files where there were %d", len(after), len(before))
		}
	}
	dir := filepath.Join(parent, "new", "store")
	const firstLine, frameHeader = len("qualm backup 1\n"), 6
	for i := range backup {
		refused(dir, backup[:i])
		if i >= firstLine+frameHeader {
			flipped := bytes.Clone(backup)
			flipped[i] ^= 0x10
			refused(parent, flipped, "cut off or damaged")
		}
	}
	refused(dir, append(bytes.Clone(backup), "more"...), "cut off or damaged")
	refused(dir, []byte("PK\x03\x04"), "not a qualm backup")
	refused(dir, bytes.Replace(backup, []byte("backup 2"), []byte("backup 3"), 1), "format 3", "newer qualm")
	journaltest.Must(t, os.WriteFile(filepath.Join(parent, "notes"), nil, 0o600))
	refused(parent, backup, "not empty")
}

func FuzzRestore(f *testing.F) {
	f.Add(smallBackup(f))
	f.Fuzz(func(t *testing.T, input []byte) {
		dir := t.TempDir()
		if disk.Restore(dir, bytes.NewReader(input)) == nil {
			journaltest.OpenDisk(t, dir, disk.Options{})
		} else if left := tree(t, dir); len(left) > 1 {
			t.Errorf("it left %d files", len(left)-1)
		}
	})
}

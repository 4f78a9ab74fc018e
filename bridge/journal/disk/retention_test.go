package disk_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/journaltest"
	"github.com/qualm/qualm/exporter/result"
)

// eventually waits for what Pebble does in the background, or for a reopening.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// filesSize adds up the database's files, without asking the store.
func filesSize(fs vfs.FS) (size int64) {
	names, _ := fs.List("store/db")
	for _, name := range names {
		if info, err := fs.Stat(fs.PathJoin("store/db", name)); err == nil {
			size += info.Size()
		}
	}
	return size
}

// fill gives each project a record and an item a day, and one item for ever.
func (s *clockedStore) fill(t *testing.T, days, size int, projects ...string) {
	for i := range days {
		s.now = start.Add(time.Duration(i) * day)
		for p, name := range projects {
			j := s.Journal(name)
			journaltest.Replay(t, j, uint64(i))
			journaltest.Commit(t, j, journaltest.Noise(uint64(p<<8|i), size))
			journaltest.Must(t, s.Archive(name).Put([]journal.Item{
				{Day: journal.Forever}, {Day: journal.DayOf(result.At(s.now)), Value: journaltest.Noise(uint64(1<<16|p<<8|i), size/4)},
			}))
		}
	}
}

func (s *clockedStore) days(t *testing.T, name string) (days []journal.Day) {
	for _, item := range scan(t, s.Archive(name), journal.Query{LastDay: math.MaxUint32}) {
		days = append(days, item.Day)
	}
	return days
}

func (s *clockedStore) firstRecord(t *testing.T, name string) journal.Record {
	for r, err := range s.Archive(name).Records(0) {
		journaltest.Must(t, err)
		return r
	}
	return journal.Record{}
}

func TestRetentionByAge(t *testing.T) {
	s := newClockedStore(t)
	s.fill(t, 10, 100, "covered", "behind", "no snapshot", journal.Shared)
	for name, seq := range map[string]uint64{"covered": 10, "behind": 3, journal.Shared: 9} {
		journaltest.Save(t, s.Journal(name), journal.Snapshot{Seq: seq})
	}
	journaltest.Must(t, s.Retain(2*day, 0))
	s.restart(t)
	today := journal.DayOf(result.At(s.now))
	for name, want := range map[string]uint64{"covered": 8, "behind": 4, "no snapshot": 1, journal.Shared: 10} {
		if got := s.firstRecord(t, name).Seq; got != want {
			t.Errorf("%s starts at record %d, want %d", name, got, want)
		}
		if got, want := s.days(t, name), []journal.Day{journal.Forever, today - 2, today - 1, today}; !slices.Equal(got, want) {
			t.Errorf("%s has days %v, want %v", name, got, want)
		}
	}
	journaltest.WantError(t, replayError(t, s.Journal("behind"), 1), `journal "behind" lacks records 2 to 3`)
}

func TestRetentionKeepsACommitThatTheSnapshotSplits(t *testing.T) {
	s := newClockedStore(t)
	j := s.Journal("p")
	journaltest.Commit(t, j, nil)
	split := journaltest.Commit(t, j, []byte("covered"), []byte("needed"))
	journaltest.Save(t, j, journal.Snapshot{Seq: 2})
	journaltest.Must(t, s.Retain(0, 1))
	journaltest.WantRecords(t, recordsSince(t, s.Archive("p"), 0), split)
}

func TestRetentionBySizeFreesTheOldestFirst(t *testing.T) {
	const days, limit = 60, 72 << 20
	s := newClockedStore(t)
	s.fill(t, days, 1<<20, "a", "b")
	journaltest.Save(t, s.Journal("a"), journal.Snapshot{Seq: days})
	journaltest.Save(t, s.Journal("b"), journal.Snapshot{Seq: days})
	if size := s.Size(); size < 2*limit {
		t.Fatalf("the store takes only %d bytes", size)
	}
	eventually(t, "the files fit the limit", func() bool {
		journaltest.Must(t, s.Retain(365*day, limit))
		return filesSize(s.fs) <= limit
	})
	a, b := s.firstRecord(t, "a"), s.firstRecord(t, "b")
	if a.Seq != b.Seq || a.Seq < 20 || a.Seq > days-4 {
		t.Errorf("the journals start at records %d and %d of %d", a.Seq, b.Seq, days)
	}
	if kept := s.days(t, "a"); kept[0] != journal.Forever || kept[1]+1 < journal.DayOf(a.Time) || kept[1] > journal.DayOf(a.Time) {
		t.Errorf("days %v are kept beside records from day %d", kept, journal.DayOf(a.Time))
	}
}

func TestReplacedSnapshotsFreeTheDisk(t *testing.T) {
	s := newClockedStore(t)
	for i := range uint64(8) {
		journaltest.Save(t, s.Journal("p"), journal.Snapshot{
			State: journaltest.Noise(i, 5<<20), Segments: []journal.Segment{{Number: i, Data: journaltest.Noise(100+i, 5<<20)}},
		})
	}
	eventually(t, "one snapshot and the logs are left", func() bool { return filesSize(s.fs) < 45<<20 })
}

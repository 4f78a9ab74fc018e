package disk_test

import (
	"testing"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
	"github.com/qualm/qualm/bridge/journal/journaltest"
)

func tryCommit(t *testing.T, j journal.Journal, size int) error {
	_, err := j.Commit(t.Context(), [][]byte{journaltest.Noise(0, size)})
	return err
}

func TestUrgentCommitsOutlastAProgramThatTakesAllRoom(t *testing.T) {
	for name, quota := range map[string]bool{"in the usage": false, "under a quota": true} {
		t.Run(name, func(t *testing.T) {
			fs := journaltest.NewSmallFS()
			fs.Quota = quota
			s := journaltest.OpenDisk(t, "/store", disk.Options{FS: fs})
			j := s.Journal("p")
			acked := journaltest.Commit(t, j, entry(1))
			for seq := range uint64(20) {
				fs.FillUpTo(0)
				journaltest.WantErrorIs(t, tryCommit(t, j, 100), journal.ErrFull)
				records, err := j.Commit(journal.Urgent(t.Context()), [][]byte{entry(seq + 2)})
				journaltest.Must(t, err)
				acked = append(acked, records...)
				if !s.Full() {
					t.Fatal("the reserve passes for room")
				}
			}
			restarted := journaltest.OpenDisk(t, "/store", disk.Options{FS: fs.AfterPowerCut()})
			journaltest.WantRecords(t, journaltest.Replay(t, restarted.Journal("p"), 0), acked)

			fs.MakeRoom()
			if s.Full() {
				t.Error("the disk is full though it has room")
			}
			journaltest.Must(t, tryCommit(t, j, 100))
		})
	}
}

func TestSmallCommitsWaitForALargeOneThatWasRefused(t *testing.T) {
	fs := journaltest.NewSmallFS()
	j := journaltest.OpenDisk(t, "/store", disk.Options{FS: fs}).Journal("p")
	fs.FillUpTo(17 << 20)
	journaltest.Must(t, tryCommit(t, j, 100))
	journaltest.WantErrorIs(t, tryCommit(t, j, 1<<20), journal.ErrFull)
	journaltest.WantErrorIs(t, tryCommit(t, j, 100), journal.ErrFull)
	fs.FillUpTo(19 << 20)
	journaltest.Must(t, tryCommit(t, j, 100))
}

func TestOneCommitThatCanNeverFitDoesNotStopTheOthers(t *testing.T) {
	s := journaltest.OpenDisk(t, "/store", disk.Options{FS: journaltest.NewSmallFS()})
	j := s.Journal("p")
	journaltest.WantErrorIs(t, tryCommit(t, j, 24<<20), journal.ErrFull)
	journaltest.Must(t, tryCommit(t, j, 100))
	if s.Full() {
		t.Error("an almost empty disk counts as full")
	}
}

package redisjournal_test

import (
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/journaltest"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/bridge/testenv"
)

func keep(t *testing.T, j *redisjournal.Replica, key, value string) {
	t.Helper()
	journaltest.Must(t, j.Archive().Put([]journal.Item{{Table: 'i', Key: key, Value: []byte(value)}}))
}

// wantKept checks what a replica finds in Redis.
func wantKept(t *testing.T, j *redisjournal.Replica, key, want string) {
	t.Helper()
	_, err := j.LoadShared(t.Context())
	journaltest.Must(t, err)
	got, err := j.Archive().Get('i', journal.Forever, key)
	journaltest.Must(t, err)
	if string(got) != want {
		t.Errorf("Redis has %q under %s, want %q", got, key, want)
	}
}

func TestOnlyTheHolderStoresWhatIsKeptForever(t *testing.T) {
	t.Parallel()
	s, ctx := connect(t, redisjournal.Options{URL: testenv.Redis(t).URL, Lease: time.Hour}), t.Context()
	holder, follower, lease := join(t, s), join(t, s), redisjournal.NewLease()
	claim(t, holder, lease)
	say(t, holder, "1")
	snapshot := journal.Snapshot{Seq: 1, State: []byte("state")}
	journaltest.Commit(t, follower)
	keep(t, holder, "1", "right")
	journaltest.Must(t, holder.Share(ctx, lease, snapshot, 0))

	keep(t, follower, "1", "diverged")
	keep(t, follower, "2", "made up")
	journaltest.Save(t, follower, snapshot)
	journaltest.WantErrorIs(t, follower.Share(ctx, redisjournal.NewLease(), snapshot, 0), journal.ErrNotHolder)
	wantKept(t, join(t, s), "1", "right")

	// Nor does it store them later, as the holder.
	holder.Release(lease)
	lease = redisjournal.NewLease()
	claim(t, follower, lease)
	journaltest.Commit(t, follower)
	say(t, follower, "2")
	journaltest.Must(t, follower.Share(ctx, lease, journal.Snapshot{Seq: 2, State: []byte("later")}, 0))
	wantKept(t, join(t, s), "1", "right")
	wantKept(t, join(t, s), "2", "")
}

func TestAHolderStoresWhatItKeptBeforeARestart(t *testing.T) {
	t.Parallel()
	s, local := connect(t, redisjournal.Options{URL: testenv.Redis(t).URL}), memoryDisk(t)
	j := boot(t, s, local)
	say(t, j, "1")
	keep(t, j, "1", "resolved")
	journaltest.Save(t, j, journal.Snapshot{Seq: 1, State: []byte("state")})
	sayAndShare(t, boot(t, s, local), "2")
	wantKept(t, join(t, s), "1", "resolved")
}

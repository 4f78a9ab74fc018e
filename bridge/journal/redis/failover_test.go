//go:build unix

package redisjournal_test

import (
	"context"
	"log/slog"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/journaltest"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/bridge/testenv"
)

// wantUnconfirmed fails the test if a write is acknowledged within the given time.
func wantUnconfirmed(t *testing.T, j journal.Journal, within time.Duration) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), within)
	defer cancel()
	_, err := j.Commit(ctx, [][]byte{[]byte("unconfirmed")})
	journaltest.WantErrorIs(t, err, journal.ErrUnavailable)
}

func promote(t *testing.T, follower *testenv.RedisServer) {
	t.Helper()
	journaltest.Must(t, follower.Client.Do(t.Context(), "replicaof", "no", "one").Err())
}

func hideInfo(t *testing.T, server *testenv.RedisServer) {
	t.Helper()
	journaltest.Must(t, server.Client.Do(t.Context(), "acl", "setuser", "default", "-info").Err())
}

func TestAFailoverKeepsWhatWasAcknowledged(t *testing.T) {
	t.Parallel()
	testenv.EachRedis(t, func(t *testing.T, build testenv.RedisBuild) {
		master := build.Start(t)
		first, _ := master.Follower(t), master.Follower(t)
		j := join(t, connect(t, redisjournal.Options{URL: master.URL}))
		say(t, j, "copied")
		promote(t, first)
		wantUnconfirmed(t, j, time.Second) // though the second has it
		wantTexts(t, say(t, join(t, connect(t, redisjournal.Options{URL: first.URL})), "promoted"), "copied promoted")
	})
}

func TestALaggingReplicaOfRedisIsStillAReplica(t *testing.T) {
	t.Parallel()
	master := testenv.Redis(t)
	master.Follower(t).Signal(syscall.SIGSTOP)
	testenv.WaitFor(t, "the follower to lag", func() bool { return !master.Says(",lag=0") && !master.Says(",lag=1") })
	wantUnconfirmed(t, join(t, connect(t, redisjournal.Options{URL: master.URL})), time.Second)
}

func TestAReplicaOfRedisThatIsStillLoadingStallsNothing(t *testing.T) {
	t.Parallel()
	testenv.EachRedis(t, func(t *testing.T, build testenv.RedisBuild) {
		var lines []string
		if build == testenv.CurrentValkey {
			lines = append(lines, "dual-channel-replication-enabled yes") // which lists one replica twice
		}
		master := build.Start(t, append(lines, "rdb-key-save-delay 30000000")...)
		var log strings.Builder
		j := join(t, connect(t, redisjournal.Options{URL: master.URL, Logger: errorsTo(&log)}))
		say(t, j, "before")
		build.Start(t, append(lines, "replicaof "+strings.Replace(master.Address, ":", " ", 1))...)
		testenv.WaitFor(t, "the copy to begin", func() bool { return master.Says("rdb_bgsave_in_progress:1") })
		say(t, j, "during")
		if log.Len() > 0 {
			t.Errorf("it logged %s", &log)
		}
		journaltest.Must(t, master.Client.ClientKillByFilter(t.Context(), "type", "replica").Err())
		_ = master.Client.ShutdownNoSave(t.Context()) // a kill would leave its child behind
	})
}

func errorsTo(log *strings.Builder) *slog.Logger {
	return slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelError}))
}

func TestWithoutInfoWritesWaitForTheReplicasFoundAtTheStart(t *testing.T) {
	t.Parallel()
	testenv.EachRedis(t, func(t *testing.T, build testenv.RedisBuild) {
		master := build.Start(t)
		first, _ := master.Follower(t), master.Follower(t)
		hideInfo(t, master)
		j := join(t, connect(t, redisjournal.Options{URL: master.URL}))
		say(t, j, "copied")
		promote(t, first)
		wantUnconfirmed(t, j, time.Second)
	})
}

func TestLosingInfoIsLoggedAndIsNotTakenForHavingNoReplicas(t *testing.T) {
	t.Parallel()
	master := testenv.Redis(t)
	var log strings.Builder
	j := join(t, connect(t, redisjournal.Options{URL: master.URL, Logger: errorsTo(&log)}))
	say(t, j, "alone")
	hideInfo(t, master)
	_, err := j.Commit(t.Context(), [][]byte{[]byte("unconfirmed")})
	journaltest.WantError(t, err, "cannot tell", "NOPERM", "--redis.wait=never")
	if got := strings.Count(log.String(), "NOPERM"); got != 1 {
		t.Errorf("it logged the cause %d times, want once: %s", got, &log)
	}
	journaltest.Must(t, master.Client.Do(t.Context(), "acl", "setuser", "default", "+info").Err())
	say(t, j, "alone again")
}

func TestAMasterThatBecameAWritableReplicaAcknowledgesNothing(t *testing.T) {
	t.Parallel()
	old, successor := testenv.Redis(t, "replica-read-only no"), testenv.Redis(t)
	j := join(t, connect(t, redisjournal.Options{URL: old.URL}))
	old.Follow(t, successor)
	wantUnconfirmed(t, j, time.Second)
}

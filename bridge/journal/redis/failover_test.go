//go:build unix

package redisjournal_test

import (
	"context"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/journaltest"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/bridge/testenv"
)

// wantUnconfirmed fails the test if a write is acknowledged within a second.
func wantUnconfirmed(t *testing.T, j journal.Journal) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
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
		wantUnconfirmed(t, j) // though the second has it
		wantTexts(t, say(t, join(t, connect(t, redisjournal.Options{URL: first.URL})), "promoted"), "copied promoted")
	})
}

// Between two writes, the first master comes back as a replica and the other replica
// is promoted. So the second master has one replica at both, but not the same one.
func TestASecondFailoverKeepsWhatWasAcknowledged(t *testing.T) {
	t.Parallel()
	testenv.EachRedis(t, func(t *testing.T, build testenv.RedisBuild) {
		first := build.Start(t)
		second, third := first.Follower(t), first.Follower(t)
		var master atomic.Pointer[testenv.RedisServer]
		master.Store(first)
		dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, master.Load().Address)
		}
		j := join(t, connect(t, redisjournal.Options{URL: first.URL, Dial: dial}))
		say(t, j, "first")

		first.Kill()
		promote(t, second)
		third.Follow(t, second)
		master.Store(second)
		say(t, j, "second")

		first.Restart()
		first.Follow(t, second)
		awaitConfirmations(t, second, 2)
		promote(t, third)
		testenv.WaitFor(t, "the master to miss it", func() bool { return second.Says("connected_slaves:1") })
		wantUnconfirmed(t, j)
	})
}

func TestAnIdleJournalWaitsForAReplicaThatOnlyAnotherHasSeen(t *testing.T) {
	t.Parallel()
	master := testenv.Redis(t)
	master.Follower(t)
	store := connect(t, redisjournal.Options{URL: master.URL})
	busy, idle := join(t, store), store.Replica(journal.Shared, memoryDisk(t))
	say(t, idle, "copied")
	added := master.Follower(t)
	say(t, busy, "copied")
	promote(t, added)
	testenv.WaitFor(t, "the master to miss it", func() bool { return master.Says("connected_slaves:1") })
	wantUnconfirmed(t, idle)
}

// awaitConfirmations is needed because a replica is listed as online up to a second before it confirms writes.
func awaitConfirmations(t *testing.T, master *testenv.RedisServer, replicas int) {
	t.Helper()
	conn := master.Client.Conn()
	defer conn.Close()
	journaltest.Must(t, conn.Set(t.Context(), "probe", 1, 0).Err())
	testenv.WaitFor(t, "the replicas to confirm a write", func() bool {
		return conn.Wait(t.Context(), replicas, time.Second).Val() == int64(replicas)
	})
}

func TestALaggingReplicaOfRedisIsStillAReplica(t *testing.T) {
	t.Parallel()
	master := testenv.Redis(t)
	master.Follower(t).Signal(syscall.SIGSTOP)
	testenv.WaitFor(t, "the follower to lag", func() bool { return !master.Says(",lag=0") && !master.Says(",lag=1") })
	wantUnconfirmed(t, join(t, connect(t, redisjournal.Options{URL: master.URL})))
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
		wantUnconfirmed(t, j)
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
	wantUnconfirmed(t, j)
}

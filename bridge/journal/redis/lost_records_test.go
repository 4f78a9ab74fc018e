package redisjournal_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
	"github.com/qualm/qualm/bridge/journal/journaltest"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/bridge/testenv"
)

// boot returns a replica of the journal "p" that has loaded its state, as a process does.
func boot(t *testing.T, s *redisjournal.Store, local *disk.Store) *redisjournal.Replica {
	t.Helper()
	j := s.Replica("p", local)
	journaltest.Replay(t, j, journaltest.Load(t, j).Seq)
	return j
}

func sayAndShare(t *testing.T, j *redisjournal.Replica, texts ...string) {
	t.Helper()
	for _, text := range texts {
		records := say(t, j, text)
		share(t, j, records[len(records)-1].Seq)
	}
}

func wantAhead(t *testing.T, s *redisjournal.Store, local *disk.Store) {
	t.Helper()
	_, err := s.Replica("p", local).LoadSnapshot(t.Context())
	journaltest.WantErrorIs(t, err, journal.ErrAhead)
}

func refill(t *testing.T, s *redisjournal.Store, local *disk.Store, overwrite bool, want ...string) {
	t.Helper()
	got, err := s.Refill(t.Context(), local, overwrite)
	journaltest.Must(t, err)
	if !slices.Equal(got, want) {
		t.Fatalf("it refilled %q, want %q", got, want)
	}
}

func TestAReplicaThatHoldsMoreThanRedisKeepsItAndRefillsRedis(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		empty bool
		fork  []string // what a new replica then writes
		says  string
	}{
		"older":              {says: "Redis only up to record 1"},
		"empty":              {empty: true, says: "Redis has none of it"},
		"begun anew":         {empty: true, fork: []string{"a"}, says: "another journal"},
		"forked, shorter":    {fork: []string{"a"}, says: "gone on from an earlier record"},
		"forked, as long":    {fork: []string{"a", "b"}, says: "gone on from an earlier record"},
		"forked, longer":     {fork: []string{"a", "b", "c"}, says: "gone on from an earlier record"},
		"forked and trimmed": {fork: []string{"a", "b", "c", "d", "e"}, says: "gone on from an earlier record"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, ctx := testenv.Redis(t), t.Context()
			s, local, forkDisk := connect(t, redisjournal.Options{URL: server.URL, Tail: 1}), memoryDisk(t), memoryDisk(t)
			j := boot(t, s, local)
			sayAndShare(t, j, "1")
			goBack := server.Dump(t)
			journaltest.Must(t, j.Archive().Put([]journal.Item{{Table: 'i', Key: "1", Value: []byte("resolved")}}))
			sayAndShare(t, j, "2")
			say(t, j, "3")
			goBack()
			if c.empty {
				journaltest.Must(t, server.Client.FlushAll(ctx).Err())
			}
			sayAndShare(t, boot(t, s, forkDisk), c.fork...)

			_, err := j.Commit(ctx, nil)
			journaltest.WantError(t, err, "up to record 3", c.says, "qualm restore-redis", "To accept the loss")
			journaltest.WantErrorIs(t, j.Ahead(), journal.ErrAhead)
			_, err = j.Commit(ctx, [][]byte{[]byte("refused")})
			journaltest.WantErrorIs(t, err, journal.ErrAhead)
			_, err = j.LoadShared(ctx)
			journaltest.WantErrorIs(t, err, journal.ErrAhead)
			journaltest.WantErrorIs(t, j.Share(ctx, nil, journal.Snapshot{Seq: 3, State: []byte("lost")}, 0), journal.ErrAhead)
			wantAhead(t, s, local)
			wantTexts(t, stored(t, j.Archive()), "1 2 3")

			forked := len(c.fork) > 0
			if forked {
				_, err = s.Refill(ctx, local, false)
				journaltest.WantErrorIs(t, err, journal.ErrForked)
			}
			refill(t, s, local, forked, "p")
			refill(t, s, local, false)
			wantTexts(t, say(t, j, "4"), "4")
			journaltest.Must(t, j.Ahead())
			fresh := join(t, s)
			wantTexts(t, journaltest.Replay(t, fresh, journaltest.Load(t, fresh).Seq), "3 4")
			wantKept(t, fresh, "1", "resolved")

			if forked { // now it is the other that holds what Redis lacks
				sayAndShare(t, j, "5", "6", "7", "8", "9")
				wantAhead(t, s, forkDisk)
				_, err = s.Refill(ctx, forkDisk, false)
				journaltest.WantErrorIs(t, err, journal.ErrForked)
			}
		})
	}
}

func TestRefillingFromEachReplicaInAnyOrderLeavesTheFullestCopy(t *testing.T) {
	t.Parallel()
	testenv.EachRedis(t, func(t *testing.T, build testenv.RedisBuild) {
		server := build.Start(t)
		s := connect(t, redisjournal.Options{URL: server.URL})
		disks := []*disk.Store{memoryDisk(t), memoryDisk(t), memoryDisk(t), memoryDisk(t)}
		for i, text := range []string{"1", "2", "3", "4"} {
			j := boot(t, s, disks[i])
			say(t, j, text)
			switch i {
			case 2:
				share(t, j, 3)
			case 3:
				journaltest.Save(t, j, journal.Snapshot{Seq: 3, State: []byte("state 3")})
			}
		}
		journaltest.Must(t, server.Client.FlushAll(t.Context()).Err())
		refill(t, s, disks[1], false, "p")
		refill(t, s, disks[3], false, "p")
		refill(t, s, disks[0], false)
		refill(t, s, disks[2], false)
		for _, local := range disks {
			if records := stored(t, boot(t, s, local).Archive()); texts(records[len(records)-1:]) != "4" {
				t.Errorf("a replica has %q", texts(records))
			}
		}
	})
}

func TestAReplicaGoesOnWhenRedisComesBackWhole(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	j := join(t, connect(t, redisjournal.Options{URL: server.URL}))
	say(t, j, "1")
	goBack := server.Dump(t)
	journaltest.Must(t, server.Client.FlushAll(t.Context()).Err())
	_, err := j.Commit(t.Context(), [][]byte{[]byte("refused")})
	journaltest.WantErrorIs(t, err, journal.ErrAhead)
	goBack()
	wantTexts(t, say(t, j, "2"), "2")
	journaltest.Must(t, j.Ahead())
}

// failOverBehind promotes a follower that has missed whatever is written in lose.
func failOverBehind(t *testing.T, master *testenv.RedisServer, confirmed, lose func()) *testenv.RedisServer {
	follower := master.Follower(t)
	testenv.WaitFor(t, "the follower to have run a while", func() bool {
		return !follower.Says("uptime_in_seconds:0\r") && !follower.Says("uptime_in_seconds:1\r") && !follower.Says("uptime_in_seconds:2\r")
	})
	confirmed()
	testenv.WaitFor(t, "the follower to have the journal", func() bool { return follower.Client.XLen(t.Context(), "qualm:{p}:log").Val() > 0 })
	journaltest.Must(t, follower.Client.Do(t.Context(), "replicaof", "no", "one").Err())
	journaltest.Must(t, follower.Client.ConfigRewrite(t.Context()).Err())
	lose()
	return follower
}

func TestAnUnacknowledgedWriteThatAFailoverLosesStopsNoReplica(t *testing.T) {
	t.Parallel()
	testenv.EachRedis(t, func(t *testing.T, build testenv.RedisBuild) {
		master := build.Start(t)
		s, disks := connect(t, redisjournal.Options{URL: master.URL}), []*disk.Store{memoryDisk(t), memoryDisk(t)}
		writer, reader := s.Replica("p", disks[0]), s.Replica("p", disks[1])
		promoted := failOverBehind(t, master, func() {
			say(t, writer, "1")
			journaltest.Commit(t, reader)
		}, func() {
			for i, entries := range [][][]byte{{[]byte("unacknowledged")}, nil} {
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				_, err := []*redisjournal.Replica{writer, reader}[i].Commit(ctx, entries)
				cancel()
				journaltest.WantErrorIs(t, err, journal.ErrUnavailable)
			}
		})
		if length := master.Client.XLen(t.Context(), "qualm:{p}:log").Val(); length != 2 {
			t.Fatalf("the old master has %d commits, so there was nothing to lose", length)
		}
		s = connect(t, redisjournal.Options{URL: promoted.URL})
		say(t, boot(t, s, disks[0]), "2")
		wantTexts(t, stored(t, boot(t, s, disks[1]).Archive()), "1 2")
	})
}

func TestNeverWaitingAcceptsTheLossOfAFailoverButNotOfADump(t *testing.T) {
	t.Parallel()
	master, local := testenv.Redis(t), memoryDisk(t)
	j := connect(t, redisjournal.Options{URL: master.URL, Wait: redisjournal.WaitNever}).Replica("p", local)
	promoted := failOverBehind(t, master, func() { say(t, j, "1") }, func() { say(t, j, "lost") })
	wantAhead(t, connect(t, redisjournal.Options{URL: promoted.URL}), local)

	s := connect(t, redisjournal.Options{URL: promoted.URL, Wait: redisjournal.WaitNever})
	j = boot(t, s, local)
	goBack := promoted.Dump(t)
	say(t, j, "2")
	wantTexts(t, stored(t, j.Archive()), "1 2")
	goBack()
	wantAhead(t, s, local)
}

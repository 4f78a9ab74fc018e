package redisjournal_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
	"github.com/qualm/qualm/bridge/journal/journaltest"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/bridge/testenv"
)

func connect(t *testing.T, o redisjournal.Options) *redisjournal.Store {
	t.Helper()
	s, err := redisjournal.Connect(t.Context(), o)
	journaltest.Must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func memoryDisk(t *testing.T) *disk.Store {
	return journaltest.OpenDisk(t, "store", disk.Options{FS: vfs.NewMem()})
}

// join returns a replica of the journal "p" with a disk of its own.
func join(t *testing.T, s *redisjournal.Store) *redisjournal.Replica {
	return s.Replica("p", memoryDisk(t))
}

// sharing is a replica whose snapshots are those in Redis.
type sharing struct{ *redisjournal.Replica }

func (s sharing) LoadSnapshot(ctx context.Context) (journal.Snapshot, error) {
	return s.LoadShared(ctx)
}

func (s sharing) SaveSnapshot(ctx context.Context, snapshot journal.Snapshot) error {
	return s.Share(ctx, nil, snapshot, 0)
}

func TestRedisConforms(t *testing.T) { testenv.EachRedis(t, conforms) }

func conforms(t *testing.T, build testenv.RedisBuild) {
	for name, start := range map[string]func(*testing.T) (url string, servers []*testenv.RedisServer){
		"standalone": func(t *testing.T) (string, []*testenv.RedisServer) {
			server := build.Start(t)
			return server.URL, []*testenv.RedisServer{server}
		},
		"sentinel": func(t *testing.T) (string, []*testenv.RedisServer) {
			master := build.Start(t)
			master.Follower(t)
			return master.Sentinel(t, 1).URL, nil
		},
		"cluster": func(t *testing.T) (string, []*testenv.RedisServer) {
			nodes := build.Cluster(t)
			t.Cleanup(func() {
				for _, node := range nodes {
					if node.Client.DBSize(context.Background()).Val() == 0 {
						t.Error("the journals are not spread over every node")
					}
				}
			})
			return nodes[1].URL, nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, restartable := start(t)
			s := connect(t, redisjournal.Options{URL: url})
			var count atomic.Int64
			journaltest.Conformance(t, func(t *testing.T) journaltest.Store {
				name := fmt.Sprint("project-", count.Add(1))
				return journaltest.Store{
					Connect: func() journal.Journal { return sharing{s.Replica(name, memoryDisk(t))} },
					Restart: func() {
						for _, server := range restartable {
							server.Restart()
						}
					},
				}
			})
		})
	}
}

func texts(records []journal.Record) string {
	var all []string
	for _, r := range records {
		all = append(all, string(r.Data))
	}
	return strings.Join(all, " ")
}

func wantTexts(t *testing.T, records []journal.Record, want string) {
	t.Helper()
	if got := texts(records); got != want {
		t.Fatalf("got the records %q, want %q", got, want)
	}
}

func say(t *testing.T, j journal.Journal, text string) []journal.Record {
	t.Helper()
	return journaltest.Commit(t, j, []byte(text))
}

func TestALostReplyCountsOnce(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	proxy := journaltest.NewProxy(t, server.Address)
	j, other := join(t, connect(t, redisjournal.Options{URL: "redis://" + proxy.Address})), join(t, connect(t, redisjournal.Options{URL: server.URL}))
	say(t, j, "first")
	proxy.LoseReplies()
	done := make(chan []journal.Record)
	go func() {
		records, _ := j.Commit(t.Context(), [][]byte{[]byte("lost")})
		done <- records
	}()
	testenv.WaitFor(t, "the write to arrive", func() bool { return len(journaltest.Replay(t, other, 0)) == 2 })
	say(t, other, "between")
	proxy.Mend()
	wantTexts(t, <-done, "lost")
	wantTexts(t, journaltest.Commit(t, j), "between")
	wantTexts(t, journaltest.Replay(t, other, 0), "first lost between")
}

func claim(t *testing.T, j *redisjournal.Replica, lease *redisjournal.Lease) redisjournal.Claim {
	t.Helper()
	claim, err := j.Claim(t.Context(), lease)
	journaltest.Must(t, err)
	return claim
}

func TestRedisRefusesAHolderWhoseLeaseHasPassed(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	s := connect(t, redisjournal.Options{URL: server.URL, Lease: time.Hour})
	a, b, first, second := join(t, s), join(t, s), redisjournal.NewLease(), redisjournal.NewLease()
	if got := claim(t, a, first); !got.Held || !got.Deserted {
		t.Fatalf("the first claim gave %+v", got)
	}
	if got := claim(t, b, second); got.Held || got.Deserted || second.Held() {
		t.Fatalf("a claim beside a holder gave %+v", got)
	}
	_, err := a.CommitAs(t.Context(), first, [][]byte{[]byte("held")})
	journaltest.Must(t, err)

	// The holder's own clock says that it still holds, as after a machine's sleep.
	journaltest.Must(t, server.Client.Del(t.Context(), "qualm:{p}:lease").Err())
	if !claim(t, b, second).Held || !first.Held() {
		t.Fatal("both should believe that they hold the lease")
	}
	_, err = a.CommitAs(t.Context(), first, [][]byte{[]byte("stale")})
	journaltest.WantErrorIs(t, err, journal.ErrNotHolder)
	journaltest.WantErrorIs(t, a.Share(t.Context(), first, journal.Snapshot{Seq: 1, State: []byte("stale")}, 0), journal.ErrNotHolder)
	a.Release(first)
	if first.Held() || !claim(t, b, second).Held {
		t.Fatal("the old holder's release ended the wrong lease")
	}
	wantTexts(t, say(t, a, "plain"), "plain")
	wantTexts(t, journaltest.Replay(t, b, 0), "held plain")
	b.Release(second)
	if !claim(t, a, redisjournal.NewLease()).Held {
		t.Fatal("a released lease was not free")
	}
}

func stored(t *testing.T, archive journal.Archive) (records []journal.Record) {
	t.Helper()
	for r, err := range archive.Records(0) {
		journaltest.Must(t, err)
		r.Data = bytes.Clone(r.Data)
		records = append(records, r)
	}
	return records
}

func share(t *testing.T, j *redisjournal.Replica, seq uint64) journal.Snapshot {
	t.Helper()
	snapshot := journal.Snapshot{Seq: seq, State: fmt.Append(nil, "state ", seq)}
	journaltest.Save(t, j, snapshot)
	journaltest.Must(t, j.Share(t.Context(), nil, snapshot, 0))
	return snapshot
}

func TestAReplicaBehindTheTrimStartsFromTheSnapshot(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	s := connect(t, redisjournal.Options{URL: server.URL, Tail: 1})
	ahead, behind := join(t, s), join(t, s)
	say(t, behind, "1")
	say(t, ahead, "2")
	journaltest.Must(t, ahead.Archive().Put([]journal.Item{{Table: 'i', Key: "kept", Value: []byte("for ever")}, {Table: 'i', Day: 9, Key: "local", Value: []byte("x")}}))
	share(t, ahead, 2)
	third := say(t, ahead, "3")[0]
	want := share(t, ahead, 3)
	say(t, ahead, "4")
	if length := server.Client.XLen(t.Context(), "qualm:{p}:log").Val(); length != 2 {
		t.Fatalf("the stream has %d commits, want those after the snapshot before last", length)
	}

	_, err := behind.Commit(t.Context(), [][]byte{[]byte("refused")})
	journaltest.WantErrorIs(t, err, journal.ErrBehind)
	journaltest.WantSnapshot(t, journaltest.Load(t, behind), want)
	wantTexts(t, journaltest.Replay(t, behind, 3), "4")
	wantTexts(t, stored(t, behind.Archive()), "1 4")
	if since, _ := behind.Since(); since != third.Time+1 {
		t.Errorf("it claims every record since %d, want just after %d", since, third.Time)
	}
	kept, _ := behind.Archive().Get('i', journal.Forever, "kept")
	if local, _ := behind.Archive().Get('i', 9, "local"); string(kept) != "for ever" || local != nil {
		t.Errorf("its archive has %q and %q, want only what is kept for ever", kept, local)
	}
}

func TestDamageInRedisIsNamed(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	s, ctx := connect(t, redisjournal.Options{URL: server.URL}), t.Context()
	for want, script := range map[string]string{
		"lacks records 2 to 2":                 `redis.call('XDEL', 'qualm:{p}:log', '2-0')`,
		"lacks record 1":                       `redis.call('DEL', 'qualm:{p}:log')`,
		"the entry 4-0 of the stream":          `redis.call('XADD', 'qualm:{p}:log', '4-0', 'data', 'x') redis.call('HSET', 'qualm:{p}:head', 'seq', 4)`,
		"the manifest of the snapshot":         `redis.call('HSET', 'qualm:{p}:head', 'manifest', 'x')`,
		"fails its checksum, with 0 of 7":      `redis.call('DEL', 'qualm:{p}:parts')`,
		"fails its checksum, with 7 of 7":      `redis.call('HSET', 'qualm:{p}:parts', redis.call('HKEYS', 'qualm:{p}:parts')[1], 'state 9')`,
		"qualm:{p}:kept in Redis fails":        `redis.call('HSET', 'qualm:{p}:kept', 'i1', 'x')`,
		"has format 99, and this qualm reads ": `redis.call('HSET', 'qualm:{p}:head', 'format', 99)`,
	} {
		journaltest.Must(t, server.Client.FlushAll(ctx).Err())
		j := join(t, s)
		for _, text := range []string{"1", "2", "3"} {
			say(t, j, text)
		}
		if !strings.HasPrefix(want, "lacks") {
			share(t, j, 1)
		}
		journaltest.Must(t, server.Client.Eval(ctx, script+" return 1", nil).Err())
		err := s.Backup(ctx, new(bytes.Buffer))
		journaltest.WantError(t, err, want)
		if !errors.Is(err, journal.ErrDamaged) && !strings.Contains(want, "format") {
			t.Errorf("%v does not count as damage", err)
		}
	}
}

func TestWritesWaitForRedissReplicas(t *testing.T) {
	t.Parallel()
	master := testenv.Redis(t)
	follower := master.Follower(t)
	j := join(t, connect(t, redisjournal.Options{URL: master.URL}))
	say(t, j, "copied")
	journaltest.Must(t, follower.Client.Do(t.Context(), "replicaof", "no", "one").Err())

	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second) // longer than a missing replica is waited for
	defer cancel()
	_, err := j.Commit(ctx, [][]byte{[]byte("on the old master alone")})
	journaltest.WantErrorIs(t, err, journal.ErrUnavailable)
	wantTexts(t, say(t, join(t, connect(t, redisjournal.Options{URL: follower.URL})), "promoted"), "copied promoted")
	say(t, join(t, connect(t, redisjournal.Options{URL: master.URL, Wait: redisjournal.WaitNever})), "unguarded")
}

func TestAStoreMovesBetweenDiskAndRedis(t *testing.T) {
	t.Parallel()
	local, ctx := memoryDisk(t), t.Context()
	j := local.Journal("p")
	records := slices.Concat(say(t, j, "1"), journaltest.Commit(t, j, []byte("2"), []byte("3")), say(t, j, "4"))
	want := journal.Snapshot{Seq: 1, State: []byte("state"), Segments: []journal.Segment{{Number: 5, Data: journaltest.Noise(5, 3<<20)}}}
	journaltest.Save(t, j, want)
	journaltest.Must(t, local.Archive("p").Put([]journal.Item{{Table: 'i', Key: "kept", Value: []byte("for ever")}}))
	say(t, local.Journal(journal.Shared), "silence")
	journaltest.WantError(t, local.CheckRole(true), "a single machine's", "qualm restore --redis.url")

	s := connect(t, redisjournal.Options{URL: testenv.RedisCluster(t)[0].URL})
	var backup bytes.Buffer
	journaltest.Must(t, local.Backup(&backup))
	dir := t.TempDir()
	journaltest.Must(t, s.Restore(ctx, dir, &backup))
	journaltest.Must(t, s.CheckWhole(ctx))
	local = journaltest.OpenDisk(t, dir, disk.Options{})
	journaltest.WantError(t, local.CheckRole(false), "a replica's copy")
	journaltest.WantError(t, s.Restore(ctx, t.TempDir(), &backup), "already has a store")
	first := s.Replica("p", local)
	journaltest.WantSnapshot(t, journaltest.Load(t, first), want)
	journaltest.WantRecords(t, journaltest.Replay(t, first, 1), records[1:])
	records = append(records, say(t, first, "5")...)
	journaltest.WantRecords(t, stored(t, first.Archive()), records)

	journaltest.Must(t, s.Backup(ctx, &backup))
	dir = t.TempDir()
	journaltest.Must(t, disk.Restore(dir, &backup))
	back := journaltest.OpenDisk(t, dir, disk.Options{})
	journaltest.Must(t, back.CheckRole(false))
	journaltest.WantSnapshot(t, journaltest.Load(t, back.Journal("p")), want)
	journaltest.WantRecords(t, journaltest.Replay(t, back.Journal("p"), 1), records[1:])
	wantTexts(t, journaltest.Replay(t, back.Journal(journal.Shared), 0), "silence")
	if kept, _ := back.Archive("p").Get('i', journal.Forever, "kept"); string(kept) != "for ever" {
		t.Errorf("the archive has %q", kept)
	}
}

func TestARestoreThatBrokeOffIsRefusedUntilItIsRepeated(t *testing.T) {
	t.Parallel()
	local, ctx, server := memoryDisk(t), t.Context(), testenv.Redis(t, "maxmemory 4mb")
	say(t, local.Journal("a"), "small")
	journaltest.Commit(t, local.Journal("b"), journaltest.Noise(1, 5<<20))
	var backup bytes.Buffer
	journaltest.Must(t, local.Backup(&backup))
	s := connect(t, redisjournal.Options{URL: server.URL})
	journaltest.WantError(t, s.Restore(ctx, t.TempDir(), bytes.NewReader(backup.Bytes())), "maxmemory", "restore again")
	journaltest.WantError(t, s.CheckWhole(ctx), "has not finished")

	journaltest.Must(t, server.Client.ConfigSet(ctx, "maxmemory", "0").Err())
	journaltest.Must(t, s.Restore(ctx, t.TempDir(), &backup))
	journaltest.Must(t, s.CheckWhole(ctx))
	wantTexts(t, journaltest.Replay(t, s.Replica("a", memoryDisk(t)), 0), "small")
}

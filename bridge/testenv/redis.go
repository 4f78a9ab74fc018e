package testenv

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
)

// RedisServer is a Redis or a Sentinel that a test has started. Its URL is for --redis.url.
type RedisServer struct {
	*Process
	Address string
	Client  *redis.Client

	build RedisBuild
	dir   string
}

// Redis starts a Redis with an append-only file and any further lines of configuration.
// QUALM_REDIS selects the build; the default is SystemRedis.
func Redis(t testing.TB, lines ...string) *RedisServer {
	t.Helper()
	return chosenBuild().Start(t, lines...)
}

func chosenBuild() RedisBuild { return cmp.Or(RedisBuild(os.Getenv("QUALM_REDIS")), SystemRedis) }

// Start is Redis for this build, whatever QUALM_REDIS says.
func (b RedisBuild) Start(t testing.TB, lines ...string) *RedisServer {
	t.Helper()
	return b.start(t, append([]string{"appendonly yes", "appendfsync always", `save ""`, "repl-diskless-sync-delay 0"}, lines...))
}

func (b RedisBuild) start(t testing.TB, lines []string, flags ...string) *RedisServer {
	t.Helper()
	logging.Disable()
	dir := t.TempDir()
	s := &RedisServer{Address: FreeAddress(t), build: b, dir: dir}
	s.Client = redis.NewClient(&redis.Options{Addr: s.Address, MaxRetries: -1, DialerRetries: 1, Protocol: 2})
	t.Cleanup(func() { _ = s.Client.Close() })
	config := fmt.Sprintf("bind 127.0.0.1\nport %s\ndir %q\n%s\n", portOf(s.Address), dir, strings.Join(lines, "\n"))
	s.Process = Start(t, s.isReady, b.program(t), append([]string{WriteFile(t, dir, "redis.conf", config)}, flags...)...)
	s.URL = "redis://" + s.Address
	return s
}

// isReady uses a new client, because one that has failed to connect waits before it retries.
func (s *RedisServer) isReady() bool {
	client := redis.NewClient(&redis.Options{Addr: s.Address, MaxRetries: -1, DialerRetries: 1, Protocol: 2})
	defer client.Close()
	err := client.Ping(context.Background()).Err()
	return err == nil || redis.IsAuthError(err)
}

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

// Says reports whether the server's INFO contains text.
func (s *RedisServer) Says(text string) bool {
	return strings.Contains(s.Client.Info(context.Background()).Val(), text)
}

// Dump copies the server's files. It returns a function that restarts the server from that copy.
func (s *RedisServer) Dump(t testing.TB) (goBack func()) {
	t.Helper()
	files, dump := filepath.Join(s.dir, "appendonlydir"), t.TempDir()
	if err := os.CopyFS(dump, os.DirFS(files)); err != nil {
		t.Fatal(err)
	}
	return func() {
		t.Helper()
		s.Kill()
		if err := cmp.Or(os.RemoveAll(files), os.CopyFS(files, os.DirFS(dump))); err != nil {
			t.Fatal(err)
		}
		s.Restart()
	}
}

// Follower starts a Redis that replicates this one, and waits until it does.
func (s *RedisServer) Follower(t testing.TB, lines ...string) *RedisServer {
	t.Helper()
	follower := s.build.Start(t, lines...)
	follower.Follow(t, s)
	return follower
}

// Follow makes the server replicate another, after a restart too, and waits until it does.
func (s *RedisServer) Follow(t testing.TB, master *RedisServer) {
	t.Helper()
	WaitFor(t, "Redis to replicate", func() bool {
		return s.Client.Do(t.Context(), "replicaof", "127.0.0.1", portOf(master.Address)).Err() == nil &&
			s.Follows(master) && s.Client.ConfigRewrite(t.Context()).Err() == nil
	})
}

// Follows reports whether the server replicates another.
func (s *RedisServer) Follows(master *RedisServer) bool {
	return master.Says("port="+portOf(s.Address)+",state=online") && s.Says("master_link_status:up")
}

// Sentinel starts a Sentinel that monitors this server as "qualm", and waits until it has found
// that many followers.
func (s *RedisServer) Sentinel(t testing.TB, followers int, lines ...string) *RedisServer {
	t.Helper()
	sentinel := s.build.start(t, append([]string{
		"sentinel monitor qualm 127.0.0.1 " + portOf(s.Address) + " 1",
		"sentinel down-after-milliseconds qualm 1000", "sentinel failover-timeout qualm 2000", "sentinel parallel-syncs qualm 2",
	}, lines...), "--sentinel")
	sentinel.URL += "?master_name=qualm"
	WaitFor(t, "Sentinel to find the followers", func() bool { return sentinel.Says(fmt.Sprintf("slaves=%d,", followers)) })
	return sentinel
}

// RedisCluster starts three masters that share the slots evenly.
func RedisCluster(t testing.TB) []*RedisServer {
	t.Helper()
	return chosenBuild().Cluster(t)
}

// Cluster is RedisCluster for this build.
func (b RedisBuild) Cluster(t testing.TB) (nodes []*RedisServer) {
	t.Helper()
	const count, slots = 3, 16384
	for i := range count {
		bus := portOf(FreeAddress(t))
		node := b.Start(t, "cluster-enabled yes", "cluster-port "+bus)
		err := node.Client.ClusterAddSlotsRange(t.Context(), i*slots/count, (i+1)*slots/count-1).Err()
		for _, other := range nodes {
			if err == nil {
				err = other.Client.Do(t.Context(), "cluster", "meet", "127.0.0.1", portOf(node.Address), bus).Err()
			}
		}
		if err != nil {
			t.Fatal(err)
		}
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		WaitFor(t, "the Cluster to form", func() bool { return strings.Contains(node.Client.ClusterInfo(t.Context()).Val(), "cluster_state:ok") })
	}
	return nodes
}

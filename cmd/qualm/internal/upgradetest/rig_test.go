package upgradetest

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/journal/disk"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/server"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
)

// frozenAt is the time on the fake clock at which the stores were frozen.
var frozenAt = time.Date(2026, 2, 10, 12, 4, 0, 0, time.UTC)

var projects = []string{"default", "search"}

// The stores in a folder of testdata.
const (
	directoryFile = "directory.zip"
	backupFile    = "qualm.backup"
	redisFile     = "redis.json.gz"
	replicaFile   = "replica.zip"
)

// rig is a server and all that it talks to, on a clock that only the test moves.
type rig struct {
	*servertest.Server
	t       *testing.T
	folder  string
	options server.Options

	clock     atomic.Int64
	mocks     string
	firstPoll atomic.Pointer[time.Time]

	receiver, flaky *testenv.Receiver
	// heard is how many messages of each receiver earlier steps have covered.
	heard [2]int
}

func newRig(t *testing.T, folder string) *rig {
	testenv.Program(t, "sh") // for the monitors
	r := &rig{t: t, folder: folder, receiver: testenv.NewReceiver(t), flaky: testenv.NewReceiver(t)}
	r.clock.Store(frozenAt.Unix())
	r.mocks = r.startMocks()
	r.options = server.Options{StoragePath: filepath.Join(t.TempDir(), "data"), ExternalURL: "http://localhost", Now: r.now}
	return r
}

func (r *rig) now() time.Time { return time.Unix(r.clock.Load(), 0).UTC() }

func (r *rig) config(name string) string {
	text := must(os.ReadFile(filepath.Join(r.folder, name)))(r.t)
	return strings.NewReplacer("$MOCKS", r.mocks, "$RECEIVER", r.receiver.URL, "$FLAKY", r.flaky.URL).Replace(string(text))
}

func (r *rig) start() {
	r.Server = servertest.Start(r.t, r.config("qualm.yml"), servertest.File("alertmanager.yml", r.config("alertmanager.yml")),
		servertest.Flags(func(o *server.Options) {
			o.StoragePath, o.ExternalURL, o.Now = r.options.StoragePath, r.options.ExternalURL, r.options.Now
			o.Redis, o.FS = r.options.Redis, r.options.FS
		}))
}

func (r *rig) useRedis(redis *testenv.RedisServer) {
	// The lease is long, so that a busy machine does not lose it.
	r.options.Redis = redisjournal.Options{URL: redis.URL, Dial: r.dialRedis, Lease: 30 * time.Second}
}

// setClock moves the clock, and has each project do what is then due.
func (r *rig) setClock(to time.Time) {
	r.clock.Store(to.Unix())
	for _, project := range projects {
		r.Tick(project)
		if r.options.Redis.URL != "" { // a read makes a replica look at Redis's clock
			r.In(project).Get("/api/v1/baselines").Want(http.StatusOK)
		}
	}
}

// form is one way in which a store reaches a new version.
type form struct {
	name string
	// prepare puts the frozen store where the rig's server will find it.
	prepare func(*rig)
	// restored says that counters start from zero.
	restored bool
}

var (
	killedDirectory = form{name: "directory", prepare: func(r *rig) { r.unzip(directoryFile) }}
	restoredBackup  = form{name: "backup", prepare: (*rig).restore, restored: true}
	knownReplica    = form{name: "replica", prepare: func(r *rig) {
		r.loadRedis(testenv.Redis(r.t))
		r.unzip(replicaFile)
	}}
	newReplica = form{name: "new-replica", prepare: func(r *rig) { r.loadRedis(testenv.Redis(r.t)) }}

	forms = []form{killedDirectory, restoredBackup, knownReplica, newReplica}
)

func (f form) transcriptFile(folder string) string {
	return filepath.Join(folder, f.name+".transcript.json.gz")
}

func (r *rig) unzip(name string) {
	archive := must(zip.OpenReader(filepath.Join(r.folder, name)))(r.t)
	defer archive.Close()
	check(r.t, os.CopyFS(r.options.StoragePath, archive))
}

func (r *rig) restore() {
	backup := must(os.ReadFile(filepath.Join(r.folder, backupFile)))(r.t)
	check(r.t, disk.Restore(r.options.StoragePath, bytes.NewReader(backup)))
}

func (r *rig) loadRedis(redis *testenv.RedisServer) {
	loadRedis(r.t, redis.Client, readJSON[[]redisKey](r.t, filepath.Join(r.folder, redisFile)))
	r.useRedis(redis)
}

func readJSON[T any](t *testing.T, path string) (value T) {
	file := must(os.Open(path))(t)
	defer file.Close()
	check(t, json.NewDecoder(must(gzip.NewReader(file))(t)).Decode(&value))
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must(f())(t) returns the value of f, or ends the test.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

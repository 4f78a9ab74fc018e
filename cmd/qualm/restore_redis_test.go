package main

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/qualm/qualm/bridge/testenv"
)

// lostRedis is two replicas that have an incident, which a dump of their Redis lacks.
type lostRedis struct {
	*testing.T
	redis  *testenv.RedisServer
	a, b   *process
	goBack func()
}

func newLostRedis(t *testing.T) *lostRedis {
	l := &lostRedis{T: t, redis: testenv.Redis(t)}
	l.a, l.b = l.join(), l.join()
	l.send(l.a, "early", http.StatusOK, `"event":"firing"`)
	l.goBack = l.redis.Dump(t)
	l.send(l.b, "late", http.StatusOK, `"event":"firing"`)
	l.a.get("/api/v1/incidents")
	return l
}

func (l *lostRedis) join() *process {
	config := testenv.WriteFile(l, l.TempDir(), "qualm.yml", "rules: [{alert: Failing, when: failures > 0}]")
	return startProcess(l, filepath.Dir(config), "--redis.url", l.redis.URL)
}

func (l *lostRedis) send(p *process, subject string, wantStatus int, want string) {
	l.Helper()
	status, answer, err := fetch(http.MethodPost, p.url+"/api/v1/results", `{"pass":false,"id":"`+subject+`","subject":"`+subject+`"}`)
	if status != wantStatus || !strings.Contains(answer, want) {
		l.Fatalf("got %d %s (%v), want %d %s", status, answer, err, wantStatus, want)
	}
}

// run runs a command on a replica's directory.
func (l *lostRedis) run(p *process, succeeds bool, want string, args ...string) {
	l.Helper()
	command := exec.CommandContext(l.Context(), "qualm", append(args, "--storage.path", "data", "--redis.url", l.redis.URL)...)
	command.Dir = p.dir
	if output, err := command.CombinedOutput(); (err == nil) != succeeds || !strings.Contains(string(output), want) {
		l.Fatalf("qualm %s: %v: %s\nwant %s", args[0], err, output, want)
	}
}

func (l *lostRedis) awaitStop(p *process) {
	l.Helper()
	testenv.WaitFor(l, "the replica not to be ready", func() bool { return !testenv.Answers(p.url + "/-/ready")() })
	l.send(p, "refused", http.StatusServiceUnavailable, "qualm restore-redis")
	if !strings.Contains(p.get("/api/v1/incidents"), `"late"`) || !strings.Contains(p.get("/metrics"), `qualm_project_stopped{project="default"} 1`) {
		l.Fatal("the replica has given up its incident, or does not export that it has stopped")
	}
	testenv.WaitFor(l, "the advice in the log", func() bool { return strings.Contains(p.Output(), "qualm restore-redis") })
}

func (l *lostRedis) wantWhole(replicas ...*process) {
	l.Helper()
	for _, p := range replicas {
		l.send(p, "late", http.StatusOK, `"duplicates":1`)
		if incidents := p.get("/api/v1/incidents"); !strings.Contains(incidents, `"early"`) || !strings.Contains(incidents, `"late"`) {
			l.Errorf("a replica has the incidents %s", incidents)
		}
	}
}

func TestRedisIsRestoredFromReplicasThatHoldMore(t *testing.T) {
	t.Parallel()
	l := newLostRedis(t)
	l.goBack()
	l.awaitStop(l.a)
	l.awaitStop(l.b)
	l.run(l.a, false, "in use by another process", "restore-redis")
	l.a.Kill()
	l.b.Signal(syscall.SIGTERM)
	testenv.WaitFor(t, "the replica to stop", func() bool { return !testenv.Answers(l.b.url + "/-/healthy")() })
	l.b.Kill()
	l.run(l.a, false, "qualm restore-redis", "serve", "--web.listen-address", testenv.FreeAddress(t))

	l.run(l.a, true, "Restored", "restore-redis")
	l.run(l.b, true, "", "restore-redis")
	l.a.Restart()
	l.b.Restart()
	l.wantWhole(l.a, l.b, l.join())
	if !strings.Contains(l.a.get("/metrics"), `qualm_results_accepted_total{project="default"} 2`) {
		t.Error("the counters have not gone on")
	}
	if exported := l.b.get("/api/v1/results"); strings.Count(exported, "\n") != 2 {
		t.Errorf("a replica has the raw results %s", exported)
	}
}

func TestANewReplicaThatCameFirstToAnEmptyRedisIsOverwrittenOnlyOnRequest(t *testing.T) {
	t.Parallel()
	l := newLostRedis(t)
	if err := l.redis.Client.FlushAll(t.Context()).Err(); err != nil {
		t.Fatal(err)
	}
	fresh := l.join()
	l.send(fresh, "meanwhile", http.StatusOK, `"accepted":1`)
	l.awaitStop(l.a)
	l.awaitStop(l.b)
	meanwhile := fresh.get("/api/v1/results")
	for _, p := range []*process{l.a, l.b, fresh} {
		p.Kill()
	}
	l.run(l.a, false, "add --overwrite", "restore-redis")
	l.run(l.a, true, "Restored", "restore-redis", "--overwrite")
	l.run(l.b, true, "", "restore-redis")
	l.a.Restart()
	l.b.Restart()

	// The new replica accepts the loss of its own.
	l.run(fresh, false, "move this replica's directory aside", "serve", "--web.listen-address", testenv.FreeAddress(t))
	if err := os.Rename(filepath.Join(fresh.dir, "data"), filepath.Join(fresh.dir, "aside")); err != nil {
		t.Fatal(err)
	}
	fresh.Restart()
	l.wantWhole(l.a, l.b, fresh)
	if _, answer, err := fetch(http.MethodPost, fresh.url+"/api/v1/results", meanwhile); !strings.Contains(answer, `"accepted":1`) {
		t.Errorf("sending its results again gave %s (%v)", answer, err)
	}
}

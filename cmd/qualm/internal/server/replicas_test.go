package server_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/journal"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/api"
	"github.com/qualm/qualm/cmd/qualm/internal/server"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
)

const (
	failingRule = "rules: [{alert: Failing, when: failures > 0}]\n"
	paging      = failingRule + "alerting: {config_file: alertmanager.yml}"
)

func verdict(subject string, pass bool) string {
	return fmt.Sprintf(`{"subject":%q,"pass":%t}`, subject, pass)
}

func on(redis *testenv.RedisServer) servertest.Option {
	return servertest.Flags(func(o *server.Options) { o.Redis.URL, o.Redis.Lease = redis.URL, 3*time.Second })
}

func routeTo(receiver *testenv.Receiver) string {
	return fmt.Sprintf(`route: {receiver: hook, group_by: [incident], group_wait: 10ms, group_interval: 100ms}
receivers: [{name: hook, webhook_configs: [{url: %q}]}]`, receiver.URL)
}

func awaitText(t *testing.T, s *servertest.Server, path, text string) {
	t.Helper()
	testenv.WaitFor(t, path+" to have "+text, func() bool { return strings.Contains(s.Get(path).Body, text) })
}

func awaitLease(t *testing.T, s *servertest.Server) {
	t.Helper()
	awaitText(t, s, "/metrics", `qualm_replica_lease_held{project="default"} 1`)
}

func wantMessages(t *testing.T, receiver *testenv.Receiver, want ...string) {
	t.Helper()
	var got []string
	for _, m := range receiver.Wait(t, len(want)) {
		got = append(got, m.Alerts[0].Labels["subject"]+" "+m.Status)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the messages are %q, want %q", got, want)
	}
}

func downtime(s *servertest.Server) (total time.Duration) {
	s.Project("default").Read(func(e *engine.Engine) { total = e.Stats().Downtime })
	return total
}

func TestReplicasActAsOne(t *testing.T) {
	t.Parallel()
	redis, receiver := testenv.Redis(t), testenv.NewReceiver(t)
	options := []servertest.Option{on(redis), servertest.File("alertmanager.yml", routeTo(receiver)), servertest.Flags(func(o *server.Options) { o.Redis.Lease = 12 * time.Second })}
	a, b := servertest.Start(t, paging, options...), servertest.Start(t, paging, options...)
	before := downtime(b)

	b.Push(verdict("first", false)).Want(http.StatusOK, `"event":"firing"`)
	a.Get("/api/v1/incidents").Want(http.StatusOK, `"subject":"first"`)
	wantMessages(t, receiver, "first firing")
	awaitText(t, b, "/api/v1/deliveries", `"sent"`)
	awaitText(t, b, "/alertmanager/api/v2/alerts", `"subject":"first"`)

	b.With("Content-Type", "application/json").Post("/alertmanager/api/v2/silences", fmt.Sprintf(
		`{"matchers":[{"name":"subject","value":"quiet","isRegex":false}],"startsAt":%q,"endsAt":%q,"createdBy":"me","comment":"known"}`,
		time.Now().Format(time.RFC3339), time.Now().Add(time.Hour).Format(time.RFC3339))).Want(http.StatusOK)
	a.Get("/alertmanager/api/v2/silences").Want(http.StatusOK, "known")
	a.Push(verdict("quiet", false))
	awaitText(t, b, "/api/v1/why?rule=Failing&subject=quiet", "it is silenced by")

	a.Stop()
	b.Push(verdict("second", false))
	wantMessages(t, receiver, "first firing", "second firing")
	a.Restart()
	a.Push(verdict("first", true))
	wantMessages(t, receiver, "first firing", "second firing", "first resolved")
	testenv.WaitFor(t, "the alert to leave the other replica", func() bool { return !strings.Contains(a.Get("/alertmanager/api/v2/alerts").Body, `"first"`) })
	b.Push(verdict("second", true))
	wantMessages(t, receiver, "first firing", "second firing", "first resolved", "second resolved")
	if got := downtime(b); got != before {
		t.Errorf("a handover and a start counted as %s of downtime", got-before)
	}
}

func TestOnlyTheHolderPostsToAnExternalAlertmanager(t *testing.T) {
	t.Parallel()
	redis, receiver, unused := testenv.Redis(t), testenv.NewReceiver(t), testenv.NewReceiver(t)
	config := func(url string) string {
		return failingRule + fmt.Sprintf("alerting: {alertmanagers: [{url: %q}]}", url)
	}
	long := servertest.Flags(func(o *server.Options) { o.Redis.Lease = 12 * time.Second })
	a := servertest.Start(t, config(testenv.Alertmanager(t, routeTo(receiver)).URL), on(redis), long)
	b := servertest.Start(t, config(unused.URL), on(redis), long)
	b.Push(verdict("bot", false))
	wantMessages(t, receiver, "bot firing")
	awaitText(t, b, "/api/v1/why?rule=Failing&subject=bot", `"mode":"external"`)
	posted := func() bool {
		return slices.ContainsFunc(unused.Messages(), func(m testenv.Message) bool { return len(m.Body) > 0 })
	}
	if posted() {
		t.Fatal("a replica without the lease posted an alert")
	}
	a.Stop()
	testenv.WaitFor(t, "the new holder to post the alert", posted)
}

func TestWithoutRedisReadsAreStaleAndNothingRecovers(t *testing.T) {
	t.Parallel()
	redis, receiver := testenv.Redis(t), testenv.NewReceiver(t)
	s := servertest.Start(t, paging, on(redis), servertest.File("alertmanager.yml", routeTo(receiver)))
	s.Push(verdict("bot", false))
	awaitText(t, s, "/api/v1/deliveries", `"sent"`)
	acting := make(chan context.Context, 10)
	s.Project("default").RunAsLeader(func(ctx context.Context) { acting <- ctx })
	first, before := <-acting, downtime(s)

	redis.Kill()
	<-first.Done()
	if refused := s.Post("/api/v1/results", verdict("bot", true)).Want(http.StatusServiceUnavailable, "Redis"); refused.Header.Get("Retry-After") == "" {
		t.Error("the refusal has no Retry-After")
	}
	for path, text := range map[string]string{
		"/api/v1/incidents": `"state":"open"`, "/metrics": `qualm_replica_stale{project="default"} 1`, "/": "cannot reach the journal", "/alertmanager/api/v2/alerts": `"bot"`,
	} {
		if s.Get(path).Want(http.StatusOK, text).Header.Get(api.StaleHeader) == "" {
			t.Errorf("%s does not say that it is stale", path)
		}
	}
	time.Sleep(time.Second) // until Redis too takes the lease for passed

	redis.Restart()
	<-acting
	if _, err := s.Project("default").Submit(context.WithoutCancel(first), &engine.Entry{Tick: true}); !errors.Is(err, journal.ErrNotHolder) {
		t.Errorf("an entry of the earlier term gave %v", err)
	}
	if s.Get("/api/v1/incidents").Header.Get(api.StaleHeader) != "" || downtime(s)-before < 3*time.Second {
		t.Errorf("it is still stale, or counted only %s as downtime", downtime(s)-before)
	}
	wantMessages(t, receiver, "bot firing")
	s.Push(verdict("bot", true))
	wantMessages(t, receiver, "bot firing", "bot resolved")
}

func TestProjectsSpreadOverReplicas(t *testing.T) {
	t.Parallel()
	const config = failingRule + "projects: [default, lab]"
	nodes := testenv.RedisCluster(t)
	serving := func(name string) servertest.Option {
		return servertest.Flags(func(o *server.Options) { o.Projects = []string{name} })
	}
	lab, both := servertest.Start(t, config, on(nodes[0]), serving("lab")), servertest.Start(t, config, on(nodes[2]))
	lab.Post("/api/v1/results", verdict("bot", false)).Want(http.StatusMisdirectedRequest, "does not serve the project")
	lab.In("typo").Get("/api/v1/incidents").Want(http.StatusNotFound)
	lab.Get("/api/v1/backup").Want(http.StatusConflict, "--redis.url")
	both.In("lab").Push(verdict("bot", false))
	if metrics := lab.Get("/metrics").Want(http.StatusOK, `qualm_results_accepted_total{project="lab"} 1`).Body; strings.Contains(metrics, `project="default"`) {
		t.Error("a replica exports a project that it does not serve")
	}
	if err := lab.Reload(failingRule); err == nil || !strings.Contains(err.Error(), "--project names") {
		t.Errorf("a configuration without the project gave %v", err)
	}
}

func TestAReplicaThatDisagreesLoadsTheHoldersState(t *testing.T) {
	t.Parallel()
	redis := testenv.Redis(t)
	often := servertest.Flags(func(o *server.Options) { o.Redis.Tail, o.Redis.Lease = 1, time.Minute })
	a, b := servertest.Start(t, failingRule, on(redis), often), servertest.Start(t, failingRule, on(redis), often)
	pushed := 0
	pushUntil := func(metric string) {
		testenv.WaitFor(t, metric, func() bool {
			pushed++
			a.Push(verdict("bot", true))
			return !strings.Contains(b.Get("/metrics").Body, metric+`{project="default"} 0`)
		})
	}
	pushUntil("qualm_replica_digest_checks_total")
	b.Get("/metrics").Want(http.StatusOK, `qualm_replica_digest_mismatches_total{project="default"} 0`)
	b.Project("default").Read(func(e *engine.Engine) { e.Incidents.LastDigest++ })
	pushUntil("qualm_replica_digest_mismatches_total")
	awaitText(t, b, "/metrics", fmt.Sprintf(`qualm_results_accepted_total{project="default"} %d`, pushed))
	b.Project("default").Read(func(e *engine.Engine) {
		if e.Incidents.LastDigest != 0 {
			t.Error("the replica kept its own state")
		}
	})
}

// movedToRedis returns a replica whose store began on one machine half an hour ago, so that it alone has that history.
func movedToRedis(t *testing.T, redis *testenv.RedisServer, config string, results ...string) *servertest.Server {
	var ago atomic.Int64
	ago.Store(int64(30 * time.Minute))
	s := servertest.Start(t, config, servertest.Flags(func(o *server.Options) {
		o.Now = func() time.Time { return time.Now().Add(-time.Duration(ago.Load())) }
	}))
	for _, r := range results {
		s.Push(r)
	}
	for ago.Add(-int64(time.Minute)) >= 0 { // so that the runs leave memory
		if _, err := s.Project("default").Submit(t.Context(), &engine.Entry{Tick: true}); err != nil {
			t.Fatal(err)
		}
	}
	s.Restart() // for a snapshot, before which Redis will have nothing
	backup := s.Get("/api/v1/backup").Want(http.StatusOK).Body
	s.Stop()
	s.Options.Now = nil
	on(redis)(s)
	if _, err := server.Start(t.Context(), s.Options); err == nil || !strings.Contains(err.Error(), "qualm restore --redis.url") {
		t.Fatalf("a single machine's store as a replica's gave %v", err)
	}
	s.Options.StoragePath = t.TempDir()
	shared, err := redisjournal.Connect(t.Context(), s.Options.Redis)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(shared.Restore(t.Context(), s.Options.StoragePath, strings.NewReader(backup)), shared.Close()); err != nil {
		t.Fatal(err)
	}
	s.Restart()
	return s
}

func TestANewReplicaGetsWhatOnlyTheArchiveHas(t *testing.T) {
	t.Parallel()
	redis := testenv.Redis(t)
	inRun := func(run, name string, pass bool) string {
		return fmt.Sprintf(`{"subject":"bot","run":%q,"case":%q,"pass":%t}`, run, name, pass)
	}
	old := movedToRedis(t, redis, failingRule, inRun("1", "a", false), inRun("2", "a", true), inRun("3", "a", true), inRun("4", "a", true))
	old.Stop()
	fresh := servertest.Start(t, failingRule, on(redis))
	awaitLease(t, fresh)
	fresh.Get("/api/v1/incidents/1").Want(http.StatusOK, `"state":"resolved"`)
	if exported := fresh.Get("/api/v1/results").Want(http.StatusOK).Body; exported != "" {
		t.Fatalf("the new replica has the raw results %s, so this tests nothing", exported)
	}
	const pin = `{"subject":"bot","run":"2"}`
	fresh.Do(http.MethodPut, "/api/v1/baselines", pin).Want(http.StatusNotFound, "no replica that is running")

	old.Restart()
	fresh.Do(http.MethodPut, "/api/v1/baselines", pin).Want(http.StatusOK)
	fresh.Get("/api/v1/runs/3?subject=bot").Want(http.StatusOK)
	fresh.Push(inRun("4", "b", true))
	fresh.Get("/api/v1/runs/4?subject=bot").Want(http.StatusOK, `"results":2`)

	fresh.Post("/api/v1/rules", `{"alert":"Busy","over":"1h","delay":"0s","when":"count > 3"}`).Want(http.StatusCreated)
	testenv.WaitFor(t, "the windows to be filled", func() (filled bool) {
		fresh.Project("default").Read(func(e *engine.Engine) { filled = len(e.Rules.FillRequests()) == 0 })
		return filled
	})
	fresh.Post("/api/v1/rules/Busy/evaluate", "").Want(http.StatusOK)
	fresh.Get("/api/v1/incidents?rule=Busy").Want(http.StatusOK, `"state":"open"`)
}

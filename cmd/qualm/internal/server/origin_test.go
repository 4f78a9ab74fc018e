package server_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/journal/disk"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
)

// restoreFrom stops a server, and starts it on a store that is made from the backup.
func restoreFrom(t *testing.T, s *servertest.Server, backup string) {
	t.Helper()
	s.Stop()
	s.Options.StoragePath = filepath.Join(t.TempDir(), "data")
	var err error
	if s.Options.Redis.URL == "" {
		err = disk.Restore(s.Options.StoragePath, strings.NewReader(backup))
	} else {
		s.Options.Redis.URL = testenv.Redis(t).URL
		var redis *redisjournal.Store
		if redis, err = redisjournal.Connect(t.Context(), s.Options.Redis); err == nil {
			defer redis.Close()
			err = redis.Restore(t.Context(), s.Options.StoragePath, strings.NewReader(backup))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	s.Restart()
}

func TestOneInstallationDoesNotResolveAnothersPage(t *testing.T) {
	t.Parallel()
	receiver := testenv.NewReceiver(t)
	route := strings.Replace(routeTo(receiver), "[incident]", "['...']", 1)
	alertmanager := testenv.Alertmanager(t, route)
	config := failingRule + fmt.Sprintf("alerting: {alertmanagers: [{url: %q}]}", alertmanager.URL)
	prod, staging := servertest.Start(t, config), servertest.Start(t, config)
	prod.Push(verdict("bot", false))
	receiver.Wait(t, 1)
	staging.Push(verdict("bot", false))
	receiver.Wait(t, 2)
	staging.Push(verdict("bot", true))
	wantMessages(t, receiver, "bot firing", "bot firing", "bot resolved")
	labels := func(i int) map[string]string { return receiver.Messages()[i].Alerts[0].Labels }
	if maps.Equal(labels(2), labels(0)) || !maps.Equal(labels(2), labels(1)) {
		t.Errorf("the recovery has the labels %v; its page has %v, and the other installation's %v", labels(2), labels(1), labels(0))
	}
}

func TestAStoreThatGoesBackInTimeUsesNoAlertsLabelsAgain(t *testing.T) {
	t.Parallel()
	receiver := testenv.NewReceiver(t)
	s := servertest.Start(t, paging, servertest.File("alertmanager.yml", routeTo(receiver)))
	copied := filepath.Join(t.TempDir(), "copy")
	s.Stop()
	if err := os.CopyFS(copied, os.DirFS(s.Options.StoragePath)); err != nil {
		t.Fatal(err)
	}
	s.Restart()
	s.Push(verdict("early", false))
	receiver.Wait(t, 1)
	awaitText(t, s, "/metrics", "qualm_notifications_pending 0")
	backup := s.Get("/api/v1/backup").Want(http.StatusOK).Body
	s.Push(verdict("late", false))
	receiver.Wait(t, 2)

	restoreFrom(t, s, backup)
	s.Push(verdict("late", false))
	receiver.Wait(t, 3)
	s.Push(verdict("early", true))
	receiver.Wait(t, 4)

	s.Stop()
	s.Options.StoragePath = copied // as when a volume is rolled back
	s.Restart()
	s.Push(verdict("early", false))
	wantMessages(t, receiver, "early firing", "late firing", "late firing", "early resolved", "early firing")
	var origins []incident.Origin
	for _, m := range receiver.Messages() {
		origins = append(origins, incident.ParseOrigin(m.Alerts[0].Labels[incident.OriginLabel]))
		if got := origins[len(origins)-1].Installation; got == "" || got != origins[0].Installation {
			t.Errorf("the installation is %q, and was %q", got, origins[0].Installation)
		}
	}
	if origins[2] == origins[1] || origins[3] != origins[0] || origins[4] == origins[0] {
		t.Errorf("the origins are %v", origins)
	}
}

func TestCountersBeginAtZeroAfterALossInRedisIsAccepted(t *testing.T) {
	t.Parallel()
	redis := testenv.Redis(t)
	s := servertest.Start(t, failingRule, on(redis))
	s.Push(verdict("bot", true))
	goBack := redis.Dump(t)
	s.Push(verdict("bot", true))
	goBack()
	testenv.WaitFor(t, "the replica to stop", func() bool { return strings.Contains(s.Log(), "This replica has stopped") })
	s.Options.StoragePath = t.TempDir()
	s.Restart()
	awaitLease(t, s)
	s.Get("/metrics").Want(http.StatusOK, `qualm_results_accepted_total{project="default"} 0`)
}

func TestCountersBeginAtZeroAfterARestore(t *testing.T) {
	t.Parallel()
	for _, store := range []string{"disk", "redis"} {
		t.Run(store, func(t *testing.T) {
			var options []servertest.Option
			if store == "redis" {
				options = append(options, on(testenv.Redis(t)))
			}
			s := servertest.Start(t, failingRule, options...)
			spend := func(cost int) { s.Push(fmt.Sprintf(`{"subject":"bot","score":1,"latency":2,"cost":%d}`, cost)) }
			want := func(cost, count int) {
				t.Helper()
				const labels = `{project="default",subject="bot",check="overall"} `
				s.Get("/metrics").Want(http.StatusOK,
					fmt.Sprintf("qualm_cost_usd_total%s%d\n", labels, cost), fmt.Sprintf("qualm_score_count%s%d\n", labels, count),
					fmt.Sprintf("qualm_latency_seconds_sum%s%d\n", labels, 2*count), fmt.Sprintf(`qualm_results_accepted_total{project="default"} %d`+"\n", count))
			}
			spend(5352)
			backup := s.Get("/api/v1/backup").Want(http.StatusOK).Body
			spend(10)
			want(5362, 2)
			restoreFrom(t, s, backup)
			want(0, 0)
			spend(1)
			s.Restart()
			want(1, 1)
			s.Get("/api/v1/results").Want(http.StatusOK, `"cost":5352`)
		})
	}
}

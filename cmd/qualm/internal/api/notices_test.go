package api_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
)

func TestATestNotificationTakesTheRulesRoute(t *testing.T) {
	const rule = "projects: [search]\nrules: [{alert: Low, when: score < 0.5, owner: ada, severity: critical}]\n"
	s, hook := startPaging(t, rule+alerting)
	search := s.In("search")
	for n := 1; n <= 2; n++ {
		search.Post(v1+"/rules/Low/test", "").Want(ok, "on its way")
		test := hook.Wait(t, n)[n-1].Alerts[0]
		equal(t, "test", fmt.Sprintln(test.Status, test.Labels["kind"], test.Labels["owner"], test.Labels["severity"], test.Annotations["url"], test.Annotations["summary"]),
			"firing test ada critical "+s.URL+"/?project=search A test of Low: nothing is wrong\n")
	}
	equal(t, "event", waitForDelivery(t, search, "status=sent").Event, "alert.test")
	equal(t, "incidents", listed(search, ""), "")
	search.Post(v1+"/rules/Lwo/test", "").Want(http.StatusNotFound, `did you mean \"Low\"`)
	reload(t, s, rule)
	search.Post(v1+"/rules/Low/test", "").Want(http.StatusConflict, "nobody to send a test to")
}

func TestTheDigestComesOnceADayAndOnlyWithNews(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Skip(err)
	}
	now, stopped := stoppedAt(time.Date(2026, 3, 27, 8, 0, 0, 0, berlin)) // summer time begins two days later
	s, hook := startPaging(t, lowRule+"timezone: Europe/Berlin\n"+alerting+"  digest: {receiver: team-once, at: '09:00'}", stopped)
	var description string
	digests := func() (summaries []string) {
		for _, m := range hook.Messages() {
			if a := m.Alerts[0]; a.Labels["kind"] == "digest" {
				summaries, description = append(summaries, a.Annotations["summary"]), a.Annotations["description"]
			}
		}
		return summaries
	}
	var want []string
	// after restarts the server later, which looks at the digest as it does each minute.
	after := func(d time.Duration, summary string) {
		t.Helper()
		now.add(d)
		s.Restart()
		if summary != "" {
			want = append(want, "Incidents up to "+summary)
			testenv.WaitFor(t, want[len(want)-1], func() bool { return len(digests()) >= len(want) })
		}
		if err := s.Project("default").Incidents.SendDigest(context.Background(), "team-once", 9, 0); err != nil {
			t.Fatal(err)
		}
		waitForQuiet(t, s, "default")
		if !slices.Equal(digests(), want) {
			t.Fatalf("got\n%s\nwant\n%s", strings.Join(digests(), "\n"), strings.Join(want, "\n"))
		}
	}
	s.Push(scored("a", 0.1), scored("b", 0.1), scored("b", 0.9))
	after(59*time.Minute, "")
	after(time.Minute, "2026-03-27 09:00: 2 opened, 1 still open, 1 recovered or resolved")
	after(time.Hour, "")
	s.Push(scored("a", 0.9))
	after(50*time.Hour, "2026-03-29 09:00: 0 opened, 0 still open, 1 recovered or resolved") // it was down on the 28th
	after(24*time.Hour, "")
	contains(t, description, "Recovered or resolved:\n• Low (warning, incident 1): a / overall")
}

func TestTheHeartbeatIsCalledAndItsAddressKeptSecret(t *testing.T) {
	monitor := testenv.NewReceiver(t)
	s := servertest.Start(t, lowRule+"alerting: {heartbeat_url: '"+monitor.URL+"/s3cret'}")
	equal(t, "path", monitor.Wait(t, 1)[0].Path, "/s3cret")
	reload(t, s, lowRule+"alerting: {heartbeat_url: 'https"+strings.TrimPrefix(monitor.URL, "http")+"/s3cret'}") // which it does not speak
	s.Restart()
	testenv.WaitFor(t, "the warning", func() bool { return strings.Contains(s.Log(), "Calling the heartbeat URL failed") })
	lacks(t, s.Log()+s.Get("/metrics").Want(ok, "\nqualm_heartbeat_failures_total 1\n").Body, "s3cret")
}

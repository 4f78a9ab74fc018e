package api_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/alertmanager"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/engine/enginetest"
	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
)

func dramatize(s *servertest.Server) {
	s.Project("default").Read(func(e *engine.Engine) { enginetest.Dramatize(e, "Low") })
}

// heard waits for so many messages, and lists their alerts, sorted.
func heard(t *testing.T, hook *testenv.Receiver, messages int) string {
	t.Helper()
	var alerts []string
	for _, m := range hook.Wait(t, messages) {
		for _, a := range m.Alerts {
			alerts = append(alerts, strings.TrimSpace(fmt.Sprint(a.Status, " ", a.Labels["severity"], " ", a.Labels["kind"])))
		}
	}
	slices.Sort(alerts)
	return strings.Join(alerts, ", ")
}

func TestNotesAreShownAndSentOnlyOnRequest(t *testing.T) {
	const config = "rules: [{alert: Low, when: score < 0.5, severity: info}]\n" + alerting
	now, stopped := stoppedAt(time.Date(2026, 3, 2, 8, 0, 0, 0, time.UTC))
	s, hook := startPaging(t, config, stopped)
	dramatize(s)
	s.Push(scored("noted", enginetest.Noted)).Want(ok, `"event":"firing"`, `"note":true`)
	overview := s.Get("/").Want(ok, "The judge is now &lt;b&gt;new&lt;/b&gt;", ">note<").Body
	lacks(t, overview, "1 incident")
	s.Get("/incidents/1").Want(ok, "This is a note from Low")

	s.Push(scored("own", 0.4))
	waitForQuiet(t, s, "default")
	equal(t, "by default", heard(t, hook, 1), "firing info")

	reload(t, s, config+"  send_notes: true")
	s.Push(scored("sent", enginetest.Noted))
	equal(t, "event", waitForDelivery(t, s.Client, "incident=3").Event, "alert.note")
	waitForQuiet(t, s, "default")
	s.Restart()
	digest := func() string {
		t.Helper()
		before := len(hook.Messages())
		if err := s.Project("default").Incidents.SendDigest(t.Context(), "team-once", 9, 0); err != nil {
			t.Fatal(err)
		}
		notes := hook.Wait(t, before+1)[before].Alerts[0].Annotations
		return notes["summary"] + "\n" + notes["description"]
	}
	now.add(time.Hour)
	contains(t, digest(), "1 opened, 1 still open, 0 recovered or resolved, 2 noted", "Noted:\n• Low (info, incident 3): sent / overall: the judge is now")

	now.add(72 * time.Hour)
	s.Tick("default")
	equal(t, "resolution", incidentOf(s.Client, 3).Resolution, "expired")
	contains(t, digest(), "0 opened, 1 still open, 0 recovered or resolved\n")
	waitForQuiet(t, s, "default")
	equal(t, "in all", heard(t, hook, 4), "firing info, firing info digest, firing info digest, firing info note")
}

func TestWhoeverHearsThatItGotWorseHearsOfTheRecovery(t *testing.T) {
	const routes = `
route:
  receiver: team
  group_by: [qualm_origin, project, notice]
  group_wait: 20ms
  group_interval: 100ms
  routes: [{matchers: [kind=repeat], receiver: team-once}, {matchers: [severity=critical], receiver: oncall}]
receivers:
  - {name: team, webhook_configs: [{url: %q}]}
  - {name: team-once, webhook_configs: [{url: %[1]q, send_resolved: false}]}
  - {name: oncall, webhook_configs: [{url: %q}]}`
	for _, mode := range []string{"embedded", "external"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			team, oncall := testenv.NewReceiver(t), testenv.NewReceiver(t)
			file, config := fmt.Sprintf(routes, team.URL, oncall.URL), alerting
			if mode == "external" {
				config = "alerting: {alertmanagers: [{url: '" + testenv.Alertmanager(t, file).URL + "'}]}"
			}
			s := servertest.Start(t, lowRule+config, servertest.File("alertmanager.yml", file))
			dramatize(s)
			s.Push(scored("bot", 0.4))
			team.Wait(t, 1)
			s.Post(v1+"/incidents/1/ack", "").Want(ok)
			s.Push(scored("bot", enginetest.Worsened))
			contains(t, team.Wait(t, 2)[1].Alerts[0].Annotations["summary"], "Got worse: bot / overall: score is 0.2")
			waitForQuiet(t, s, "default")

			s.Push(scored("bot", enginetest.Critical))
			contains(t, oncall.Wait(t, 1)[0].Alerts[0].Annotations["summary"], "Got worse: bot / overall: score is 0.1")
			waitForQuiet(t, s, "default")
			s.Restart()
			equal(t, "severity", incidentOf(s.Client, 1).Severity, "critical")
			s.Get("/metrics").Want(ok, `severity="critical",state="acknowledged"} 1`)
			if alert, found := s.Project("default").Incidents.Alert("1-critical"); !found || alert.Labels.Get("severity") != "critical" {
				t.Errorf("the store has the critical alert as %+v, so it would be taken for an orphan", alert)
			}

			s.Push(scored("bot", 0.9))
			waitForQuiet(t, s, "default")
			equal(t, "team", heard(t, team, 3), "firing warning, firing warning repeat, resolved warning")
			equal(t, "on call", heard(t, oncall, 2), "firing critical, resolved critical")
		})
	}
}

func TestARetryByHandSendsTheCriticalAlertThatFailed(t *testing.T) {
	hook := testenv.NewReceiver(t)
	s := servertest.Start(t, lowRule+alerting, starterRoute(t, alertmanager.Starter{Webhook: hook.URL, GroupInterval: model.Duration(time.Hour)}))
	dramatize(s)
	s.Push(scored("bot", 0.4))
	hook.Wait(t, 1)
	hook.Answer(http.StatusBadRequest)
	s.Push(scored("bot", enginetest.Critical))
	failed := waitForDelivery(t, s.Client, "status=failed")
	hook.Answer(ok)
	s.Post(v1+"/deliveries/"+failed.ID+"/retry", "").Want(ok, `"status":"sent"`)
	equal(t, "heard", heard(t, hook, 2), "firing critical, firing warning")
}

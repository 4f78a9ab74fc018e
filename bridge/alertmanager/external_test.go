package alertmanager

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/testenv"
)

// quick is the starter file with timers that suit real time.
func quick(t testing.TB, s Starter) string {
	s.GroupWait, s.GroupInterval = model.Duration(time.Second), model.Duration(time.Second)
	templates := testenv.WriteFile(t, t.TempDir(), TemplateFile, Templates())
	return strings.Replace(starter(t, s), "["+TemplateFile+"]", fmt.Sprintf("[%q]", templates), 1)
}

func withRealAlertmanager(t *testing.T) (*rig, *testenv.Process, *testenv.Receiver) {
	team := testenv.NewReceiver(t)
	am := testenv.Alertmanager(t, quick(t, Starter{Webhook: team.URL}))
	r := newRig(t)
	r.postTo(am.URL)
	return r, am, team
}

func (r *rig) waitUntilPaged(id string) {
	r.Helper()
	testenv.WaitFor(r, "the page's receipt", func() bool { a, _ := r.Alert(id); return a.Paged })
}

func amtool(t testing.TB, args ...string) string {
	t.Helper()
	command := exec.Command(testenv.Program(t, "amtool"), args...)
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		t.Fatalf("amtool %q: %v\n%s%s", args, err, output, &complaints)
	}
	return strings.TrimSpace(string(output))
}

// These mostly wait for timers, so all run at once however few cores there are.
func TestWithARealAlertmanager(t *testing.T) {
	t.Parallel()
	tests := map[string]func(*testing.T){
		"a crash between any two steps": crashBetweenSteps,
		"a short episode of 300":        shortEpisodeOf300,
		"a silence that ends":           silenceThatEnds,
		"its restart":                   alertmanagerRestarts,
		"one of two hangs":              oneOfTwoHangs,
		"an alert that it refuses":      oneAlertIsRefused,
		"repeats":                       repeatsEndWithoutNews,
		"Slack and mail":                templatesInRealAlertmanager,
		"the relay":                     relayFromRealAlertmanager,
		"orphans":                       orphansInRealAlertmanager,
		"PagerDuty":                     pagerDutyFromRealAlertmanager,
	}
	done := make(chan bool)
	for name, test := range tests {
		go func() { done <- t.Run(name, test) }()
	}
	for range tests {
		<-done
	}
}

func crashBetweenSteps(t *testing.T) {
	r, _, team := withRealAlertmanager(t)
	r.open("a")
	r.crash(0)
	team.Wait(t, 1)
	r.crash(0)
	r.waitUntilPaged("a")
	r.apply()
	r.crash(0)
	r.end("a")
	r.crash(0)
	team.Wait(t, 2)
	r.crash(0)
	r.waitUntilSettled()
	r.heard(team, "+a", "-a")
	r.equal("log", slices.Compact(r.statuses()), "accepted")
}

func shortEpisodeOf300(t *testing.T) {
	r, _, team := withRealAlertmanager(t)
	alerts, ids := manyAlerts(300)
	for i := range alerts {
		alerts[i].StartsAt = alerts[i].StartsAt.Add(-time.Hour)
	}
	r.want(alerts...)
	r.end(ids...)
	r.waitUntilSettled()
	// A flush may fall between two posts, so the recovery can come in two parts.
	heard := transcript(team)
	r.equal("the page", heard[:1], "+"+strings.Join(ids, " +"))
	if last := heard[len(heard)-1]; len(heard) > 3 || strings.Contains(last, "+") {
		t.Errorf("%d messages, ending with %s", len(heard), last)
	}
}

func silenceThatEnds(t *testing.T) {
	r, am, team := withRealAlertmanager(t)
	r.open("a")
	r.waitUntilPaged("a")
	id := amtool(t, "--alertmanager.url", am.URL, "silence", "add", "subject=a", "--comment", "test", "--author", "test")
	r.end("a")
	testenv.WaitFor(t, "the silence in the status", func() bool {
		s, _ := r.Status("default", "a")
		return slices.Equal(s.SilencedBy, []string{id}) && slices.Equal(s.Receivers, []string{"team"})
	})
	r.heard(team, "+a")
	amtool(t, "--alertmanager.url", am.URL, "silence", "expire", id)
	r.waitUntilSettled()
	r.heard(team, "+a", "-a")
}

func alertmanagerRestarts(t *testing.T) {
	r, am, team := withRealAlertmanager(t)
	am.Kill()
	r.open("a")
	r.end("a")
	testenv.WaitFor(t, "a failure", func() bool { return slices.Contains(r.statuses(), "failed") })
	am.Restart()
	r.waitUntilSettled()
	r.heard(team, "+a", "-a")
}

func oneOfTwoHangs(t *testing.T) {
	r, am, team := withRealAlertmanager(t)
	stuck := testenv.NewReceiver(t)
	stuck.Answer(testenv.Hang)
	r.postTo(stuck.URL, am.URL)
	r.open("a")
	r.end("a")
	team.Wait(t, 2)
	r.heard(team, "+a", "-a")
	r.equal("owed to the one that hangs", r.stillOwed(), "a")
}

func oneAlertIsRefused(t *testing.T) {
	r, _, team := withRealAlertmanager(t)
	r.want(newAlert("a"), newAlert("bad", "@url", "not a URL"), newAlert("b"))
	r.end("a", "b")
	testenv.WaitFor(t, "the others' receipts", func() bool { return len(r.stillOwed()) == 1 })
	r.equal("the page", transcript(team)[:1], "+a +b")
	if s, _ := r.Status("default", "bad"); s.LastFailure == nil || s.LastFailure.Error != "HTTP 422" {
		t.Errorf("the status is %+v", s)
	}
}

func repeatsEndWithoutNews(t *testing.T) {
	r, am, team := withRealAlertmanager(t)
	for _, id := range []string{"r1", "r2"} {
		r.want(shortAlert(id, "repeat", "a"))
		r.waitUntilSettled()
		testenv.WaitFor(t, "its end", func() bool { return amtool(t, "--alertmanager.url", am.URL, "alert", "query", "-o", "json") == "[]" })
	}
	r.heard(team, "+a", "+a")
}

func templatesInRealAlertmanager(t *testing.T) {
	slack, inbox := &slackMock{t: t}, newInbox(t)
	server := httptest.NewServer(slack)
	t.Cleanup(server.Close)
	am := testenv.Alertmanager(t, quick(t, Starter{Slack: server.URL, Email: "team@example.org", Smarthost: inbox.address}))
	r := newRig(t)
	r.postTo(am.URL)
	alerts, _ := manyAlerts(20)
	r.want(append(alerts, newAlert("z", "severity", "critical", "@description", hostile, "@summary", hostile))...)
	page := inbox.wait(1)[0]
	page.checkIsText(t)
	contains(t, page.subject, "[CRITICAL] 21 alerts:")
	testenv.WaitFor(t, "Slack", func() bool { return len(slack.messages()) > 0 })
	contains(t, slack.messages()[0].all(), "[CRITICAL] 21 alerts:", "curt &lt;!channel&gt;", "…and 11 more firing.")
}

func relayFromRealAlertmanager(t *testing.T) {
	r, hook := newRig(t), testenv.NewReceiver(t)
	r.sign(hook.URL)
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.Relay(w, request, "team", func(string) bool { return true })
	}))
	t.Cleanup(relay.Close)
	r.postTo(testenv.Alertmanager(t, quick(t, Starter{Webhook: relay.URL})).URL)
	r.want(newAlert("a"), shortAlert("t", "test", "", "notice", "t"))
	r.end("a")
	r.waitUntilSettled()
	r.equal("events", slices.Sorted(slices.Values(events(hook))), "alert.firing a", "alert.resolved a", "alert.test t")
}

// gateway is an Alertmanager at http://am of which only the posting of alerts can be reached.
func gateway(r *rig, clockOffset time.Duration) (posts *testenv.Receiver) {
	posts = &testenv.Receiver{}
	r.hosts.hosts.Store("am", http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Date", time.Now().Add(clockOffset).UTC().Format(http.TimeFormat))
		if request.Method == http.MethodPost {
			posts.ServeHTTP(w, request)
		} else {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	return posts
}

func TestPostsToAnAlertmanagerWithASlowClock(t *testing.T) {
	simulate(t, func(r *rig) {
		posts := gateway(r, -time.Minute)
		r.postTo("http://am")
		r.open("a")
		for i := range 600 {
			r.pass(100 * time.Millisecond)
			r.open("a", "@value", fmt.Sprint(i))
		}
		r.end("a")
		r.pass(time.Hour)
		all := posts.Messages()
		if len(all) > 16 {
			r.Errorf("600 updates in a minute took %d posts", len(all))
		}
		contains(r, string(all[0].Body), `"endsAt":"2000-12-31T`)
		contains(r, string(all[len(all)-1].Body), `"endsAt":"2000-01-01T00:00:00`, `"value":"599"`)
		r.equal("log", r.statuses(), "accepted", "accepted")
		r.equal("owed", r.stillOwed())
	})
}

func TestAnAlertmanagerThatStaysDownIsGivenUp(t *testing.T) {
	simulate(t, func(r *rig) {
		gateway(r, 0)
		r.postTo("http://am", "http://user:s3cret@down")
		a := newAlert("a")
		a.EndedAt = a.StartsAt.Add(time.Hour - giveUpAfter)
		r.want(a)
		r.pass(59 * time.Minute)
		r.equal("owed", r.stillOwed(), "a")
		r.pass(2 * time.Minute)
		r.equal("owed", r.stillOwed())
		if log := fmt.Sprint(r.log()); len(r.log()) > 20 || strings.Contains(log, "s3cret") {
			r.Errorf("%d lines: %.500s", len(r.log()), log)
		}
	})
}

func TestSwitchingToAndFromAnExternalAlertmanager(t *testing.T) {
	simulate(t, func(r *rig) {
		gateway(r, 0)
		team := r.standard()
		r.open("a")
		r.pass(time.Minute)
		r.end("a")
		r.postTo("http://am")
		r.heard(team, "+a", "-a")

		r.open("b")
		r.pass(time.Hour)
		r.embed(starter(r, Starter{Webhook: "http://team/"}))
		r.pass(time.Hour)
		r.end("b")
		r.pass(tick)
		r.heard(team, "+a", "-a", "-b")
		if last := r.log()[len(r.log())-1]; last.Status != incident.DeliverySent {
			r.Errorf("logged %+v", last)
		}
	})
}

func TestAmtoolAgainstTheEmbeddedAPI(t *testing.T) {
	t.Parallel()
	r, team := newRig(t), testenv.NewReceiver(t)
	r.embed(quick(t, Starter{Webhook: team.URL + "/s3cret"}))
	server := httptest.NewServer(http.StripPrefix("/alertmanager", r.Handler()))
	defer server.Close()
	url := "--alertmanager.url=" + server.URL + "/alertmanager"

	id := amtool(t, url, "silence", "add", "subject=quiet", "--comment", "test", "--author", "test")
	r.open("quiet")
	contains(t, amtool(t, url, "alert", "query", "--silenced"), "ToneFell", "suppressed")
	if shown := amtool(t, url, "config", "show"); strings.Contains(shown, "s3cret") {
		t.Errorf("the API shows a secret:\n%s", shown)
	}
	r.waitUntilPaged("quiet")
	r.heard(team)
	amtool(t, url, "silence", "expire", id)
	team.Wait(t, 1)
}

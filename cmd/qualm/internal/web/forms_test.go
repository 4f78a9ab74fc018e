package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
	"github.com/qualm/qualm/cmd/qualm/internal/web"
)

const smokeSuite = "suites: {smoke: {command: [no-such-program], results: '{dir}/r.json'}}\n"

func TestAWrongFormKeepsWhatWasTypedAndMarksTheField(t *testing.T) {
	alerting, file := paging(testenv.NewReceiver(t))
	s := servertest.Start(t, failingRule+smokeSuite+alerting, file)
	s.Push(run("1", "v1", "f")...)
	for _, c := range []struct {
		path         string
		form         url.Values
		status       int
		wrong, words string
	}{
		{"/new-rule", fields("alert", "A", "when", "scor < 1", "owner", "me", "save", ""), 400, "when", `did you mean "score"`},
		{"/new-rule", fields("alert", "A", "when", "score < 1", "match", `colour="red"`), 400, "match", "slices"},
		{"/new-rule", fields("alert", "A", "when", "score < 1", "rest", "recover_aftr: 2"), 400, "rest", "recover_after"},
		{"/new-rule", fields("alert", "A", "when", "score < 1", "rest", "recover_after: 0"), 400, "rest", "Recover_after"},
		{"/new-rule", fields("alert", "A", "when", "score < 1", "rest", "[a"), 400, "rest", "indentation"},
		{"/new-rule", fields("alert", "A", "when", "score < 1", "kind", "window"), 400, "over", "Fill this in"},
		{"/new-rule", fields("alert", "A", "kind", "drift", "drift.z", "much"), 400, "drift.z", "much"},
		{"/new-rule", fields("alert", "A", "kind", "query", "query.datasource", "none", "query.promql", "up"), 400, "query.datasource", "datasources"},
		{"/new-rule", fields("alert", "Failing", "when", "score < 1", "severity", "info", "runs_only", "on", "save", ""), 409, "alert", "already"},
		{"/new-monitor", fields("name", "m", "suite", "smoke", "schedule", "often", "paused", "on"), 400, "schedule", "daily"},
		{"/new-monitor", fields("name", "m", "suite", "smoke", "schedule", "daily", "start", "2030-02-01", "end", "2030-01-01"), 400, "end", "swap"},
		{"/incidents", fields("summary", strings.Repeat("long ", 60)+".", "detail", "two\nlines", "severity", "info"), 400, "summary", "256"},
		{"/incidents/1/resolve", fields("rearm", "on"), 400, "resolve", "what was done"},
		{"/incidents/1/comment", fields("comment", strings.Repeat("x", 9000)), 400, "comment", "shorten"},
		{"/incidents/1/assign", fields("assign", "a, b"), 400, "assign", "one person"},
		{"/incidents/1/silence", fields("silence", "a while", "reason", "deploying"), 400, "silence", "2h"},
	} {
		kept, marked := parse(t, send(s.Client, c.path, c.form).Want(c.status)).shows(c.words).form()
		if marked != c.wrong {
			t.Errorf("%s %v marks %q, want %q", c.path, c.form, marked, c.wrong)
		}
		for name := range c.form {
			if kept.Get(name) != c.form.Get(name) {
				t.Errorf("%s shows %s as %q, where %q was typed", c.path, name, kept.Get(name), c.form.Get(name))
			}
		}
	}
	send(s.Client, "/incidents/1/comment", fields("comment", strings.Repeat("x", 2<<20))).Want(http.StatusBadRequest, "limit of 1 MiB")
	s.Get("/api/v1/rules/A").Want(http.StatusNotFound)
}

func TestEditingARuleLosesNothing(t *testing.T) {
	s := servertest.Start(t, "slices: [language]\ndatasources: {prom: {type: prometheus, url: "+testenv.NewReceiver(t).URL+"}}")
	for i, rule := range []string{
		`when: [score < pinned, "latency_p95 > 5s"], require: all, fallback: 80%, runs_only: true, severity: warning, overrides: {tone: {severity: critical}}`,
		`when: pass_rate < 0.5, over: 1h, every: 5m, delay: 2m, by: [], streak: 3 of 5, resolve: manual, enabled: false`,
		`regression: {measure: cost, baseline: pinned}, match: ['subject="a,b"', 'env!="pr"'], labels: {team: x}`,
		`drift: {}`,
		`drift: {measures: [score, cost], z: 3, min_change: {cost: 20%}}, annotations: {runbook_url: "https://example.org", summary: "one\ntwo"}`,
		`absent: 26h, by: [subject, language], expect: [{subject: bot, language: de}], owner: "007"`,
		`event: {contains: "true"}, match: 'outcome="error"'`,
		`query: {datasource: prom, promql: "sum(\n  up\n)", when: value > 1}, enabled: false`,
	} {
		name := fmt.Sprint("Rule", i)
		written := func() string { return s.Get("/api/v1/rules?format=yaml").Want(http.StatusOK).Body }
		s.Post("/api/v1/rules", "{alert: "+name+", "+rule+"}").Want(http.StatusCreated)
		before := written()
		form, _ := visit(t, s.Client, "/rules/"+name+"/edit").form()
		form.Set("save", "")
		send(s.Client, "/rules/"+name+"/edit", form).Want(http.StatusSeeOther)
		if after := written(); after != before {
			t.Fatalf("saving %s unchanged turned\n%s\ninto\n%s", name, before, after)
		}
	}
}

func TestAKindWithNoFormOfItsOwnCanBeEdited(t *testing.T) {
	web.RemoveRuleForm(t, "event")
	s := servertest.Start(t, "")
	s.Post("/api/v1/rules", "{alert: A, event: {quiet: 7m}}").Want(http.StatusCreated)
	form, _ := visit(t, s.Client, "/rules/A/edit").form()
	form.Set("rest", strings.Replace(form.Get("rest"), "7m", "9m", 1))
	form.Set("save", "")
	send(s.Client, "/rules/A/edit", form).Want(http.StatusSeeOther)
	visit(t, s.Client, "/rules/A").shows("quiet: 9m")
}

func TestThePreviewNamesTheBaselineAndSavesNothing(t *testing.T) {
	s := servertest.Start(t, "")
	s.Push(run("1", "v1", "pppp")...)
	s.Push(run("2", "v2", "ppff")...)
	form := fields("alert", "Below", "when", "pass_rate < pinned")
	parse(t, send(s.Client, "/new-rule", form).Want(http.StatusOK)).shows("1 of 1 suites have none", "Pages 0")
	act(t, s.Client, "/baseline?run=1&"+nightly)
	parse(t, send(s.Client, "/new-rule", form).Want(http.StatusOK)).shows("pass_rate < pinned", "The pinned run. Run 1", "Pages 1", "pass_rate is 50%")
	s.Get("/api/v1/rules/Below").Want(http.StatusNotFound)
	visit(t, s.Client, "/incidents?state=all").shows("No incidents here")
}

func TestARuleIsSwitchedTestedEvaluatedAndDeleted(t *testing.T) {
	receiver := testenv.NewReceiver(t)
	alerting, file := paging(receiver)
	s := servertest.Start(t, alerting, file)
	s.Push(run("1", "v1", "f")...)
	act(t, s.Client, "/new-rule", "alert", "Late", "when", "failures > 0", "save", "").shows("Saved.", "waiting").lacks("Nobody is paged")
	act(t, s.Client, "/rules/Late/test").shows("on its way")
	receiver.Wait(t, 1)
	act(t, s.Client, "/rules/Late/evaluate").shows("1 firing", "Incident #1")
	parse(t, send(s.Client, "/rules/Late/evaluate", nil).Want(http.StatusTooManyRequests)).shows("once a minute", "1 firing")
	act(t, s.Client, "/rules/Late/disable", "list", "").shows("Switched off")
	act(t, s.Client, "/rules/Late/enable").lacks("disabled;")
	act(t, s.Client, "/rules/Late/delete").shows("Deleted.", "No rules")
	visit(t, s.Client, "/incidents/1").shows("Ended without a recovery", "Curt with the customer.")
}

func TestTriageIsRecordedUnderTheGivenName(t *testing.T) {
	s := servertest.Start(t, failingRule)
	s.Push(run("1", "v1", "f")...)
	cookie, _, _ := strings.Cut(send(s.Client, "/sign-in", fields("name", "on call")).Want(http.StatusSeeOther).Header.Get("Set-Cookie"), ";")
	c := s.With("Cookie", cookie)
	act(t, c, "/incidents/1/ack").shows("Acknowledged by on call.", "there is nothing to silence")
	act(t, c, "/incidents/1/assign", "assign", "ml-team").shows("Assign ml-team")
	act(t, c, "/incidents/1/subscribe").shows("Subscribed: on call.")
	act(t, c, "/incidents/1/unsubscribe").lacks("Subscribed:")
	act(t, c, "/incidents/1/comment", "comment", "Looking.").shows("on call commented", "Looking.")
	act(t, c, "/incidents/1/resolve", "resolve", "Rolled back.", "rearm", "on").shows("Resolved by hand")
	parse(t, send(c, "/incidents/1/comment", fields("comment", "Too late.")).Want(http.StatusConflict)).shows("Not saved", "Too late.")
	s.Push(run("2", "v1", "f")...)
	visit(t, c, "/incidents/2").shows("It happened before #1", "Rolled back.")
	act(t, c, "/incidents", "summary", "Answers in French", "subject", "bot").shows("#3", "Answers in French", "on call opened")
}

func TestASilenceCoversOneIncidentAndOutlastsARestart(t *testing.T) {
	receiver := testenv.NewReceiver(t)
	alerting, file := paging(receiver)
	s := servertest.Start(t, failingRule+alerting, file)
	s.Push(`{"subject":"a","pass":false}`, `{"subject":"b","pass":false}`)
	receiver.Wait(t, 1)
	act(t, s.Client, "/incidents/1/silence", "silence", "2h", "reason", "fix is shipping").shows("Silenced for 2h: fix is shipping")
	s.Restart()
	silenced := func() string { return s.Get("/alertmanager/api/v2/alerts?active=false").Body }
	testenv.WaitFor(t, "the silenced alert", func() bool { return strings.Contains(silenced(), `"incident":"1"`) })
	if strings.Contains(silenced(), `"incident":"2"`) {
		t.Error("the other incident is silenced too")
	}
	visit(t, s.Client, "/incidents/1").shows("End the silence")
	act(t, s.Client, "/incidents/1/unsilence").shows("Ended the silence.").lacks("End the silence")
	testenv.WaitFor(t, "the silence to end", func() bool { return !strings.Contains(silenced(), `"incident":"1"`) })
}

func TestAFailedDeliveryIsShownAndRetried(t *testing.T) {
	receiver := testenv.NewReceiver(t)
	receiver.Answer(http.StatusBadRequest)
	alerting, file := paging(receiver)
	s := servertest.Start(t, failingRule+alerting, file)
	s.Push(run("1", "v1", "f")...)
	testenv.WaitFor(t, "the failure", func() bool { return strings.Contains(s.Get("/incidents/1").Body, "Try again") })
	p := visit(t, s.Client, "/incidents/1").shows("team by webhook failed")
	p.lacks(receiver.URL)
	values := p.values("value")
	testenv.WaitFor(t, "a retry between qualm's own", func() bool {
		return send(s.Client, "/incidents/1/retry", fields("delivery", values[len(values)-1])).Status == http.StatusSeeOther
	})
	send(s.Client, "/incidents/1/retry", nil).Want(http.StatusNotFound)
}

func TestAMonitorIsCreatedEditedRunAndDeleted(t *testing.T) {
	s := servertest.Start(t, smokeSuite)
	act(t, s.Client, "/new-monitor", "name", "m", "suite", "smoke", "schedule", "0 0 29 2 *", "owner", "ml").shows("scheduled", "It has not run yet")
	act(t, s.Client, "/monitors/m/pause").shows("paused", "Resume")
	form, _ := visit(t, s.Client, "/monitors/m/edit").form()
	form.Set("end", "2099-01-01")
	send(s.Client, "/monitors/m/edit", form).Want(http.StatusSeeOther)
	s.Get("/api/v1/monitors/m").Want(http.StatusOK, `"end":"2099-01-01"`, `"owner":"ml"`, `"paused":true`)
	act(t, s.Client, "/monitors/m/resume").shows("scheduled")
	act(t, s.Client, "/monitors/m/run").shows("Run 1 running by anonymous")
	testenv.WaitFor(t, "the reason", func() bool { return strings.Contains(s.Get("/monitors/m").Body, "no-such-program") })
	if titles := visit(t, s.Client, "/monitors").values("title"); !slices.Contains(titles, "Run 1: running") {
		t.Errorf("the list lacks the run: %q", titles)
	}
	act(t, s.Client, "/monitors/m/delete").shows("No monitors yet")
}

func TestEvaluateNowAsksAQuery(t *testing.T) {
	t.Parallel()
	prometheus := testenv.Prometheus(t, "")
	s := servertest.Start(t, fmt.Sprintf(`
datasources: {prom: {type: prometheus, url: %q}}
rules: [{alert: Deep, streak: 2, query: {datasource: prom, promql: 'vector(101)', when: value > 100, every: 1h}}]`, prometheus.URL))
	testenv.WaitFor(t, "the first answer", func() bool { return strings.Contains(s.Get("/api/v1/why").Body, `"state":"pending"`) })
	act(t, s.Client, "/rules/Deep/evaluate").shows("1 firing", "Incident #1")
}

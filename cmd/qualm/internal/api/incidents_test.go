package api_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/cmd/qualm/internal/api"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
)

const team = `
tokens:
  - {name: ada, secret: ada, scopes: [admin]}
  - {name: grace, secret: grace, scopes: [incidents:read, incidents:write, incidents:ack]}
  - {name: pager, secret: pager, scopes: [incidents:ack]}
`

// story tells a timeline without its times, and without the texts that rules word.
func story(timeline []incident.Change) string {
	var lines []string
	for _, c := range timeline {
		if c.Author == incident.Automated {
			c.Text = ""
		}
		lines = append(lines, strings.TrimSpace(c.Author+" "+c.Action+" "+c.Text))
	}
	return strings.Join(lines, "; ")
}

func TestSeveralPeopleWorkAnIncident(t *testing.T) {
	s := servertest.Start(t, lowRule+team)
	ada, grace, one := s.As("ada"), s.As("grace"), v1+"/incidents/1"
	ada.Push(scored("bot", 0.1))
	ada.Post(one+"/ack", "").Want(ok, `"state":"acknowledged"`)
	ada.Post(one+"/ack", "").Want(ok)
	ada.Post(one+"/ack", `{"note":"Still on it."}`).Want(ok)
	equal(t, "what a token that cannot read is told", s.As("pager").Post(one+"/ack", "").Want(ok).Body, `{"id":"1","state":"acknowledged"}`+"\n")
	grace.Post(one+"/assign", `{"assignee":"linus","note":"Knows the prompt.","author":"ada"}`).Want(ok)
	grace.Post(one+"/subscribe", "").Want(ok)
	grace.Post(one+"/subscribe", `{"subscriber":"ken"}`).Want(ok)
	ada.Post(one+"/unsubscribe", `{"subscriber":"grace"}`).Want(ok)
	grace.Post(one+"/comments", `{"text":"Since v2."}`).Want(ok)
	ada.Push(scored("bot", 0.2))
	s.Restart()
	grace.Post(one+"/resolve", `{"note":"Rolled back."}`).Want(ok)
	for _, verb := range []string{"ack", "resolve", "comments", "subscribe"} {
		ada.Post(one+"/"+verb, `{"note":"Late."}`).Want(http.StatusConflict, "resolved, which is final")
	}

	in := incidentOf(grace, 1)
	equal(t, "timeline", story(in.Timeline), "automated opened; ada acknowledged; ada commented Still on it.; pager acknowledged; "+
		"grace assigned linus; grace commented Knows the prompt.; grace subscribed grace; grace subscribed ken; ada unsubscribed grace; "+
		"grace commented Since v2.; grace resolved Rolled back.")
	equal(t, "people", fmt.Sprint(in.AcknowledgedBy, in.Subscribers, in.Assignee), "[ada pager] [ken]linus")
	equal(t, "end", fmt.Sprint(in.Resolution, " ", in.FireCount, " ", in.Evidence.Value.Value), "operator 2 0.2")
}

func TestTriageSaysWhatIsMissing(t *testing.T) {
	s := servertest.Start(t, lowRule)
	s.Push(scored("bot", 0.1))
	for _, c := range []struct {
		path, body string
		status     int
		says       string
	}{
		{"/1/resolve", `{"note":" "}`, 400, `resolving needs a \"note\"`},
		{"/1/resolve", `{"note":"x","rearm":"yes"}`, 400, "rearm cannot be a JSON string"},
		{"/1/resolve", `{"reason":"x"}`, 400, `unknown field \"reason\"; send a JSON object with note,`},
		{"/1/resolve", `{"note":"x"} {}`, 400, "more after the first value"},
		{"/1/resolve?rearm=true", `{"note":"x"}`, 400, `parameter \"rearm\": is unknown`},
		{"/1/ack", `{"rearm":true}`, 400, "only with /resolve"},
		{"/1/ack", `{"assignee":"ada"}`, 400, "only with /assign"},
		{"/1/ack", `{"author":"automated"}`, 400, "a person's name"},
		{"/1/assign", ``, 400, `name the \"assignee\"`},
		{"/1/subscribe", ``, 400, `name the \"subscriber\"`},
		{"/1/subscribe", `{"subscriber":"a\r\nBcc: b"}`, 400, "no comma or line break"},
		{"/1/comments", `{}`, 400, `needs a \"text\"`},
		{"/1/comments", `{"text":"` + strings.Repeat("x", 9000) + `"}`, 400, "over the limit of 8192"},
		{"/1/comments", strings.Repeat(" ", 1<<20+1), 413, "1 MiB"},
		{"/2/ack", ``, 404, "there is no incident 2"},
		{"/one/ack", ``, 404, `there is no incident \"one\"`},
		{"", `{}`, 400, `needs a \"summary\"`},
		{"", `{"summary":"x","severity":"high"}`, 400, "write one of"},
		{"", `{"summary":"x","labels":{"project":"other"}}`, 400, "cannot go on an alert"},
	} {
		s.Post(v1+"/incidents"+c.path, c.body).Want(c.status, c.says)
	}
	equal(t, "timeline", story(incidentOf(s.Client, 1).Timeline), "automated opened")
	equal(t, "incidents", listed(s.Client, ""), "1")
}

func TestResolvingSuppressesUntilRecoveryUnlessRearmed(t *testing.T) {
	s := servertest.Start(t, "rules: [{alert: Low, when: score < 0.5, streak: 2}]")
	push := func(scores ...float64) {
		for _, score := range scores {
			s.Push(scored("bot", score))
		}
	}
	push(0.1, 0.1)
	s.Post(v1+"/incidents/1/resolve", `{"note":"Known."}`).Want(ok)
	s.Restart()
	push(0.1, 0.1, 0.1)
	equal(t, "state", whyOf(s.Client, "").Groups[0].State.String(), "suppressed")
	equal(t, "while suppressed", listed(s.Client, ""), "1")
	push(0.9, 0.1, 0.1)
	s.Post(v1+"/incidents/2/resolve", `{"note":"Fixed, I hope.","rearm":true}`).Want(ok)
	push(0.1)
	equal(t, "short of a new streak", listed(s.Client, "state=open"), "")
	push(0.1, 0.9, 0.1, 0.1)
	s.Push(scored("other", 0.1), scored("other", 0.1))

	var earlier []string
	for _, e := range incidentOf(s.Client, 4).Earlier {
		earlier = append(earlier, fmt.Sprint(e.ID, " ", e.Resolution, " ", strings.Split(e.Note, ",")[0]))
	}
	if len(earlier) != 3 || !strings.HasPrefix(earlier[0], "3 recovered") || !slices.Equal(earlier[1:], []string{"2 operator Fixed", "1 operator Known."}) {
		t.Errorf("earlier incidents: %q", earlier)
	}
	equal(t, "earlier ones of the first and of another group", len(incidentOf(s.Client, 1).Earlier)+len(incidentOf(s.Client, 5).Earlier), 0)
}

func TestAManualRuleWaitsForAPerson(t *testing.T) {
	s, hook := startPaging(t, "rules: [{alert: Low, when: score < 0.5, streak: 2, resolve: manual}]\n"+alerting)
	s.Push(scored("bot", 0.1), scored("bot", 0.1))
	hook.Wait(t, 1)
	for i, step := range []struct {
		score   float64
		cleared bool
	}{{0.9, true}, {0.1, true}, {0.1, false}, {0.9, true}} {
		s.Push(scored("bot", step.score))
		if in := incidentOf(s.Client, 1); in.State != incident.Open || (in.ClearedAt != 0) != step.cleared {
			t.Errorf("after step %d it is %s, cleared at %d", i, in.State, in.ClearedAt)
		}
	}
	s.Post(v1+"/incidents/1/resolve", `{"note":"Seen.","author":"ada"}`).Want(ok)
	equal(t, "timeline", story(incidentOf(s.Client, 1).Timeline), "automated opened; automated cleared; automated fired_again; automated cleared; ada resolved Seen.")
	equal(t, "the second message", hook.Wait(t, 2)[1].Alerts[0].Annotations["resolution"], "operator")
	s.Push(scored("bot", 0.1), scored("bot", 0.1))
	equal(t, "open after a new streak", listed(s.Client, "state=open"), "2")
}

func TestAcknowledgingStopsRepeatsButNotTheRecovery(t *testing.T) {
	s, hook := startPaging(t, "rules: [{alert: Low, when: score < 0.5, repeat: each}]\n"+alerting)
	for n := 1; n <= 2; n++ {
		s.Push(scored("bot", 0.1))
		hook.Wait(t, n)
	}
	s.Post(v1+"/incidents/1/ack", "").Want(ok)
	s.Push(scored("bot", 0.1))
	s.Push(scored("bot", 0.9))
	waitForQuiet(t, s, "default")
	var told []string
	for _, m := range hook.Messages() {
		told = append(told, m.Status+" "+m.Alerts[0].Labels["kind"])
	}
	equal(t, "messages", strings.Join(told, ","), "firing ,firing repeat,resolved ")
}

func TestAnIncidentByHandPagesAndEnds(t *testing.T) {
	s, hook := startPaging(t, alerting)
	s.Post(v1+"/incidents", `{"summary":"Customers complain","detail":"Three tickets.","severity":"critical","labels":{"subject":"bot","owner":"search"},"author":"ada"}`).
		Want(http.StatusCreated, `"kind":"manual"`)
	page := hook.Wait(t, 1)[0].Alerts[0]
	equal(t, "it has an origin", page.Labels["qualm_origin"] != "", true)
	delete(page.Labels, "qualm_origin")
	equal(t, "labels", fmt.Sprint(page.Labels), "map[alertname:Manual incident:1 notice:1 owner:search project:default severity:critical subject:bot]")
	equal(t, "annotations", fmt.Sprint(page.Annotations), "map[description:Three tickets. summary:Customers complain url:"+s.URL+"/incidents/1]")
	s.Post(v1+"/incidents/1/resolve", `{"note":"Refunded."}`).Want(ok)
	contains(t, hook.Wait(t, 2)[1].Alerts[0].Annotations["description"], "Resolved by hand: Refunded.")
	equal(t, "timeline", story(incidentOf(s.Client, 1).Timeline), "ada opened Customers complain; anonymous resolved Refunded.")
}

func TestOfPeopleWhoResolveAtOnceOneSucceeds(t *testing.T) {
	s, _ := startPaging(t, lowRule+alerting)
	for id := 1; id <= 10; id++ {
		s.Push(scored(fmt.Sprint("bot", id), 0.1))
		statuses := make([]int, 2)
		var people sync.WaitGroup
		for i := range statuses {
			people.Go(func() {
				statuses[i] = s.Post(fmt.Sprint(v1, "/incidents/", id, "/resolve"), fmt.Sprintf(`{"note":"%d"}`, i)).Status
			})
		}
		people.Wait()
		equal(t, "the note", incidentOf(s.Client, id).Note, fmt.Sprint(slices.Index(statuses, ok)))
		slices.Sort(statuses)
		equal(t, "statuses", fmt.Sprint(statuses), "[200 409]")
	}
}

func TestIncidentsAreFilteredPagedAndCounted(t *testing.T) {
	now, stopped := stoppedAt(time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC))
	s := servertest.Start(t, `
slices: [language]
rules:
  - {alert: Low, by: [subject, language], when: score < 0.5, owner: search}
  - {alert: Slow, by: [subject], when: latency_p95 > 1s, severity: critical}
  - {alert: Off, when: score < 0, enabled: false}`, stopped)
	s.Push(scored("a", 0.1))
	s.Push(`{"subject":"a","latency":9}`)
	s.Push(scored("a", 0.9))
	now.add(8 * 24 * time.Hour)
	s.Push(`{"subject":"b","score":0.1,"labels":{"language":"de"}}`)
	s.Push(`{"subject":"b","latency":9}`)
	s.Push(scored("a", 0.1))
	for _, id := range []string{"3", "4"} {
		s.Post(v1+"/incidents/"+id+"/assign", `{"assignee":"ada"}`).Want(ok)
	}
	s.Post(v1+"/incidents/3/resolve", `{"note":"x"}`).Want(ok)
	s.Post(v1+"/incidents/4/ack", "").Want(ok)

	for query, want := range map[string]string{
		"": "5 4 3 2 1", "state=open": "5 2", "state=open,acknowledged": "5 4 2", "state=resolved&state=acknowledged": "4 3 1",
		"severity=critical": "4 2", "rule=Low": "5 3 1", "subject=b": "4 3", "assignee=ada": "4 3", "owner=search&subject=a": "5 1",
		"language=de": "3", "label=language=de": "3", "subject=nobody": "", "since=7d": "5 4 3", "until=2026-03-02": "2 1",
		"since=2026-03-01T12:00:00Z&until=2026-03-09T12:00:00Z": "2 1", "rule=Low&before=5&limit=1": "3",
	} {
		equal(t, query, listed(s.Client, query), want)
	}
	var pages []string
	for query := "limit=2"; ; {
		pages = append(pages, listed(s.Client, query))
		page := servertest.JSON[api.Incidents](s.Get(v1 + "/incidents?" + query))
		equal(t, "counters", page.Counters, service.Counters{OpenCritical: 2, OpenWarning: 1, LastWeek: 3, EnabledRules: 2})
		query = "limit=2&before=" + page.Next.String()
		if page.Next == 0 {
			break
		}
	}
	equal(t, "pages", strings.Join(pages, ", "), "5 4, 3 2, 1")
	for query, says := range map[string]string{
		"state=closed": "write one of", "stat=open": `did you mean \"state\"`, "limit=1001": "from 1 to 1000", "since=soon": "is not a time", "rule=a&rule=b": "given twice",
	} {
		s.Get(v1+"/incidents?"+query).Want(http.StatusBadRequest, says)
	}
}

func TestPagesMissNoIncident(t *testing.T) {
	s := servertest.Start(t, lowRule)
	var results, want, got []string
	for id := 1; id <= 60; id++ {
		results, want = append(results, scored(fmt.Sprint(id), 0.1)), slices.Insert(want, 0, fmt.Sprint(id))
		if id%3 == 0 {
			results = append(results, scored(fmt.Sprint(id), 0.9))
		}
	}
	s.Push(results...)
	for before := ""; ; {
		page := servertest.JSON[api.Incidents](s.Get(v1 + "/incidents?limit=4&before=" + before))
		for _, v := range page.Incidents {
			got = append(got, v.ID.String())
		}
		before = page.Next.String()
		if page.Next == 0 {
			break
		}
	}
	equal(t, "ids", strings.Join(got, " "), strings.Join(want, " "))
}

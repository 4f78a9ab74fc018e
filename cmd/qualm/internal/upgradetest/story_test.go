package upgradetest

import (
	"fmt"
	"net/http"
	"time"

	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
)

// Only TestFreeze runs this file. The other tests play the transcripts, so it may change for a new format.

const day = 24 * time.Hour

// morning is when the daily results come, on the day of the freeze.
var morning = frozenAt.Truncate(day).Add(9 * time.Hour)

// story fills a new store with one of everything, and leaves the server running at frozenAt.
func (r *recorder) story() {
	const days = 38 // longer than retention
	r.clock.Store(morning.Add(-days * day).Unix())
	r.flaky.Answer(http.StatusServiceUnavailable)
	r.start()
	r.settle()
	r.post("rules/SwitchedOff/disable", "")
	r.post("rules/SwitchedOn/enable", "")
	for ago := days; ago >= 0; ago-- {
		r.jumpTo(morning.Add(-time.Duration(ago) * day))
		r.dailyResults(ago)
		if ago <= 8 {
			r.releaseRun(fmt.Sprint("release-", 8-ago), 0)
		}
		if ago == 4 {
			r.write(http.MethodPut, "/api/v1/baselines", `{"subject":"model","suite":"release"}`)
		}
		r.minute()
		r.minute()
	}
	r.lastHour()
	r.take(step{Action: restart}) // which leaves a snapshot, and sends the digest
	r.settle()
	r.tail()
	r.settle()
}

// dailyResults gives drift and regression rules a subject in each state. A record stands for many results.
func (r *recorder) dailyResults(daysAgo int) {
	var results []string
	add := func(subject, language string, failures int, latency float64) {
		failures += (daysAgo + 3) % 3
		common := fmt.Sprintf(`"subject":%q,"labels":{"language":%q},"latency":%g,"cost":0.01,"tokens":900,"version":"v%d","judge":"j1"`,
			subject, language, latency+float64((daysAgo+4)%4)/50, 1+failures/20)
		results = append(results,
			fmt.Sprintf(`{%s,"pass":true,"score":0.9,"n":%d}`, common, 100-failures),
			fmt.Sprintf(`{%s,"pass":false,"score":0.2,"n":%d,"reason":"Wrong refund."}`, common, failures))
	}
	add("steady", "de", 4, 1)
	switch {
	case daysAgo == 0:
		add("dropped", "de", 50, 3)
	case daysAgo < 12:
		add("dropped", "de", 4, 1)
	}
	if daysAgo < 12 {
		add("dropped", "fr", 4, 1)
	}
	switch {
	case daysAgo <= 0: // the evidence grows, and fires in the continuation
		add("sliding", "de", 12-8*daysAgo, 1)
	case daysAgo < 16:
		add("sliding", "de", 4, 1)
	}
	if daysAgo < 2 {
		results = append(results, `{"subject":"young","pass":true,"score":0.8,"n":30}`)
	}
	r.push("suite=daily", results...)
}

// releaseRun has enough cases for a regression rule to follow each.
func (r *recorder) releaseRun(name string, failures int) {
	r.push("complete=true&subject=model&suite=release&run="+name, cases(30, failures)...)
}

func (r *recorder) nightlyRun(project, subject, name string, failures int) {
	r.push(fmt.Sprintf("complete=true&project=%s&subject=%s&suite=nightly&env=prod&run=%s&version=v%d", project, subject, name, failures), cases(6, failures)...)
}

func cases(count, failures int) (results []string) {
	for i := range count {
		verdict := `"pass":true,"score":0.9`
		if i < failures {
			verdict = `"pass":false,"score":0.1,"reason":"Curt, «unhöflich».","url":"https://example.org/trace"`
		}
		results = append(results, fmt.Sprintf(`{"case":"c%d",%s}`, i, verdict))
	}
	return results
}

// liveMinute sends a minute's traffic with ids. German fails for a while before the freeze, and French from just before it.
func (r *recorder) liveMinute() {
	r.minute()
	minutes := int(r.now().Sub(frozenAt).Minutes())
	score := func(bad bool) int { return map[bool]int{true: 1, false: 4}[bad] + (minutes+100)%2 }
	r.push("subject=chat&suite=live",
		fmt.Sprintf(`{"id":"de%d","check":"tone","score":%d,"labels":{"language":"de","tenant":"acme"}}`, minutes, score(minutes > -36 && minutes < 0)),
		fmt.Sprintf(`{"id":"fr%d","check":"tone","score":%d,"labels":{"language":"fr"}}`, minutes, score(minutes > -14)))
}

func (r *recorder) liveUntil(minutesFromFreeze time.Duration) {
	for r.now().Before(frozenAt.Add(minutesFromFreeze * time.Minute)) {
		r.liveMinute()
	}
}

// incident returns the path of a rule's latest incident about a subject.
func (r *recorder) incident(rule, subject string) string {
	r.t.Helper()
	ids := r.incidentIDs("rule=" + rule + "&subject=" + subject)
	if len(ids) == 0 {
		r.t.Fatalf("%s has no incident about %q", rule, subject)
	}
	return "incidents/" + ids[0]
}

func (r *recorder) incidentIDs(query string) (ids []string) {
	type page struct{ Incidents []struct{ ID string } }
	for _, incident := range servertest.JSON[page](r.Get("/api/v1/incidents?" + query)).Incidents {
		ids = append(ids, incident.ID)
	}
	return ids
}

func (r *recorder) silence(subject string) {
	r.write(http.MethodPost, "/alertmanager/api/v2/silences", fmt.Sprintf(
		`{"matchers":[{"name":"subject","value":%q,"isRegex":false}],"startsAt":"2020-01-01T00:00:00Z","endsAt":"2200-01-01T00:00:00Z","createdBy":"ana","comment":"Changing models."}`, subject))
}

// lastHour is the part of the last day that the snapshot covers.
func (r *recorder) lastHour() {
	r.jumpTo(frozenAt.Add(-64 * time.Minute))
	r.silence("muted")
	r.post("rules", `{"alert":"Own","match":"suite=\"nightly\"","when":"pass_rate < 0.4","labels":{"team":"night"},"annotations":{"runbook_url":"https://example.org/runbook"}}`)
	r.post("rules", `{"alert":"ToDelete","match":"subject=\"bot\"","when":"failures > 0"}`)
	r.post("monitors", `{"name":"own","suite":"sound","schedule":"0 0 1 12 *"}`)
	r.post("monitors/own/run", "")
	r.post("monitors/failing/run", "")
	r.push("suite=job", `{"subject":"stopped"}`, `{"subject":"stopping"}`)
	r.push("subject=imported&time=2026-02-01T00:00:00Z", `{"score":0.5}`, `{"skip":true}`, `{"simulated":true,"score":0}`, `{"grade":"correct","reported_cost":0.5}`)
	r.push("subject=checked&suite=reviewed", cases(6, 0)...)
	subjects := []string{"bot", "pending", "recovering", "suppressed", "muted", "cooling"}
	for _, subject := range subjects {
		r.nightlyRun("default", subject, "n1", 0)
	}
	r.write(http.MethodPut, "/api/v1/baselines", `{"subject":"bot","suite":"nightly","env":"prod","run":"n1"}`)
	r.nightlyRun("search", "bot", "n1", 1)
	r.settle()

	r.liveUntil(-50)
	for _, run := range []string{"n2", "n3"} {
		for _, subject := range []string{"bot", "recovering", "suppressed", "muted"} {
			r.nightlyRun("default", subject, run, 3)
		}
		r.liveMinute()
	}
	r.nightlyRun("default", "cooling", "n2", 1)
	r.nightlyRun("search", "bot", "n2", 1)
	r.post("rules/QueueDeep/evaluate", "")
	r.settle()

	r.liveUntil(-30)
	r.nightlyRun("default", "cooling", "n3", 0)
	r.nightlyRun("default", "recovering", "n4", 0)
	r.nightlyRun("default", "pending", "n2", 1)
	r.releaseRun("release-9", 3)
	failing := r.incident("Failing", "bot")
	r.post(failing+"/ack", `{"note":"Looking at the prompt.","author":"ana"}`)
	r.post(failing+"/assign", `{"assignee":"ben","author":"ana"}`)
	r.post(failing+"/subscribe", `{"subscriber":"cy@example.org"}`)
	r.post(failing+"/comments", `{"text":"It began with v3.","author":"ben"}`)
	r.post(r.incident("Failing", "suppressed")+"/resolve", `{"note":"Known.","author":"ana"}`)
	r.push("subject=checked&suite=reviewed", `{"case":"c0","human":true,"pass":false}`, `{"case":"c1","human":true,"pass":true}`)
	r.push("suite=job", `{"subject":"stopping","error":"Out of memory."}`)
	r.push("subject=sharded&suite=nightly&run=s1&shard=1/2", cases(3, 2)...)
	// The flaky receiver misses this whole episode.
	r.post("incidents", `{"summary":"The judge is down.","labels":{"team":"night","subject":"judge"},"author":"ana"}`)
	r.settle()
	r.post(r.incident("Manual", "judge")+"/resolve", `{"note":"It is back."}`)

	r.liveUntil(-4)
	r.push("subject=agent", `{"error":"Command timed out","labels":{"tool":"bash"}}`)
	r.push("subject=settling&suite=nightly&run=o1", cases(4, 3)...)
	r.settle()
}

// tail has every kind of entry. It is shorter than the five minutes between a replica's snapshots.
func (r *recorder) tail() {
	r.liveMinute()
	r.post("rules", `{"alert":"Filled","match":"suite=\"live\"","over":"1h","when":"failures > 30"}`)
	r.write(http.MethodPut, "/api/v1/rules/Own", `{"alert":"Own","match":"suite=\"nightly\"","when":"pass_rate < 0.3","labels":{"team":"night"}}`)
	r.write(http.MethodDelete, "/api/v1/rules/ToDelete", "")
	r.post("rules/Failing/test", "")
	r.write(http.MethodPut, "/api/v1/baselines", `{"subject":"recovering","suite":"nightly","env":"prod","run":"n1"}`) // from the archive
	r.post("monitors/own/run", "")
	r.post("monitors/own/pause", "")
	r.post("monitors/interrupted/run", "")
	r.silence("nobody")
	r.settle()

	r.liveMinute()
	r.nightlyRun("default", "bot", "n4", 5)
	r.nightlyRun("default", "late", "n1", 1)
	r.nightlyRun("default", "late", "n2", 1)
	r.post(r.incident("Failing", "late")+"/ack", `{"author":"ben"}`)
	r.post("incidents", `{"summary":"Customers complain.","detail":"Three tickets.","severity":"critical","labels":{"subject":"support"},"author":"cy"}`)
	r.post(r.incident("Manual", "support")+"/assign", `{"assignee":"ana"}`)
	r.post(r.incident("BelowPrevious", "suppressed")+"/resolve", `{"note":"Rolled back.","rearm":true}`)
	r.post("incidents/1/ack?project=search", `{"author":"dee"}`)
	r.nightlyRun("default", "bot", "n4", 5) // duplicates
	r.push("subject=checked&suite=reviewed", `{"case":"c6","pass":true}`)

	r.jumpTo(frozenAt.Add(-time.Minute))
	r.jumpTo(frozenAt)
	r.post("rules/QueueDeep/evaluate", "")
	r.push("subject=open&suite=nightly&run=o1", cases(4, 4)...)
}

// opening records all that can be seen of a store.
func (r *recorder) opening() {
	r.listen()
	r.take(step{Action: poll})
	r.readAll()
	for _, project := range projects {
		r.read("results?project=" + project)
		r.read("deliveries?limit=1000&project=" + project + "&until=" + r.began.UTC().Format(time.RFC3339Nano))
	}
	r.read("why?rule=Failing&at=40m")
	r.write(http.MethodGet, "/alertmanager/api/v2/silences?filter=subject=muted", "")
	r.write(http.MethodGet, "/alertmanager/api/v2/silences?filter=subject=nobody", "")
}

func (r *recorder) readAll() {
	r.read("monitors")
	r.take(step{Action: scrape})
	for _, project := range projects {
		for _, path := range []string{"incidents?", "series?", "runs?", "baselines?", "rules?", "why?limit=1000&steps=4&"} {
			r.read(path + "project=" + project)
		}
		for _, id := range r.incidentIDs("project=" + project) {
			r.read("incidents/" + id + "?project=" + project)
		}
	}
	for _, run := range []string{"n2?subject=bot", "release-1", "s1", "o1?subject=open"} {
		r.read("runs/" + run)
	}
	r.read("public/drift?subject=dropped")
}

// continuation brings out the state that no answer shows.
func (r *recorder) continuation() {
	// Ids and runs that were stored are duplicates.
	r.push("subject=chat&suite=live", `{"id":"de-40","check":"tone","score":1}`, `{"id":"fr-2","check":"tone","score":1}`)
	r.nightlyRun("default", "bot", "n1", 0)
	r.nightlyRun("default", "late", "n2", 1)
	// Streaks, held baselines, cooldowns and suppression go on.
	r.liveMinute()
	r.nightlyRun("default", "pending", "n3", 1)
	r.nightlyRun("default", "recovering", "n5", 0)
	r.nightlyRun("default", "suppressed", "n4", 3)
	r.nightlyRun("default", "cooling", "n4", 1)
	r.nightlyRun("default", "bot", "n5", 5)
	r.nightlyRun("search", "bot", "n3", 0)
	r.post("rules/QueueDeep/evaluate", "")
	r.listen()
	// An open run completes, an archived one is reopened, and reviews find the judge's verdicts.
	r.push("subject=sharded&suite=nightly&run=s1&shard=2/2", `{"case":"c9","pass":false,"score":0}`)
	r.push("complete=true&subject=muted&suite=nightly&env=prod&run=n3", `{"case":"c0","pass":true,"score":1}`)
	r.push("subject=checked&suite=reviewed", `{"case":"c2","human":true,"pass":false}`, `{"case":"c6","human":true,"pass":false}`)
	r.releaseRun("release-10", 15)
	r.post(r.incident("Manual", "support")+"/resolve", `{"note":"Answered."}`)
	r.listen()
	// Runs settle, windows slide, a monitor falls due, an event goes quiet and a job is missed.
	r.liveUntil(15)
	r.listen()
	r.minute()
	r.settle()
	r.read("monitors")
	r.liveUntil(22)
	r.listen()
	type silence struct{ ID string }
	muted := servertest.JSON[[]silence](r.Get("/alertmanager/api/v2/silences?filter=subject=muted"))
	r.write(http.MethodDelete, "/alertmanager/api/v2/silence/"+muted[0].ID, "")
	r.listen()
	r.read("why?limit=1000&steps=2")

	// The next day, after a snapshot of the new version's own.
	r.jumpTo(morning.Add(day))
	r.listen()
	r.take(step{Action: scrape}) // which waits for the source
	r.take(step{Action: restart})
	r.dailyResults(-1)
	r.nightlyRun("default", "bot", "n6", 0)
	r.nightlyRun("default", "bot", "n7", 0)
	r.nightlyRun("search", "bot", "n4", 0)
	r.minute()
	r.minute()
	r.listen()
	r.readAll()
	r.take(step{Action: listen})
}

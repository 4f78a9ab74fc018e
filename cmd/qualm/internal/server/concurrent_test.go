package server_test

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/server"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
)

// mixedConfig has a rule of every kind. It takes a limit that changes with each reload, and a Prometheus.
const mixedConfig = `
slices: [language]
public: [bot]
alerting: {config_file: am.yml}
suites: {smoke: {command: [none], results: '{dir}/r.json'}}
rules:
  - {alert: Failing, when: failures > 0}
  - {alert: Fell, runs_only: true, when: [score < previous - 0.1, newly_failing > 0, score < pinned - 0.1]}
  - {alert: Slow, over: 10m, when: [latency_p95 > %ds, score < pinned - 0.1], min_samples: 1}
  - {alert: Drift, drift: {min_days: 2}}
  - {alert: Regressed, regression: {}}
  - {alert: BelowPin, regression: {baseline: pinned}}
  - {alert: Silent, absent: 5m}
  - {alert: Failed, match: 'outcome="fail"', event: {}}
  - {alert: Deep, query: {datasource: prom, promql: depth, when: value > 1}}
datasources: {prom: {type: prometheus, url: %q}}
`

// mixedUse is a server with the people and programs that use it.
type mixedUse struct {
	*servertest.Server
	t          *testing.T
	prometheus string
	minutes    atomic.Int64
}

func startMixedUse(t *testing.T) *mixedUse {
	prometheus := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"status":"success","data":{"resultType":"vector","result":[{"metric":{"queue":"a"},"value":[0,"5"]}]}}`)
	}))
	t.Cleanup(prometheus.Close)
	routes := fmt.Sprintf("route: {receiver: team, group_wait: 0s, group_interval: 100ms}\nreceivers: [{name: team, webhook_configs: [{url: %s}]}]",
		testenv.NewReceiver(t).URL)
	m, began := &mixedUse{t: t, prometheus: prometheus.URL}, time.Now()
	m.Server = servertest.Start(t, fmt.Sprintf(mixedConfig, 2, m.prometheus), servertest.File("am.yml", routes), servertest.Flags(func(o *server.Options) {
		o.Now = func() time.Time { return began.Add(time.Duration(m.minutes.Load()) * time.Minute) }
	}))
	return m
}

// results returns a few cases for each check and slice. In odd rounds half of them fail.
func (m *mixedUse) results(subject, run string, round int, age time.Duration) string {
	var lines strings.Builder
	for i := range 16 {
		score := 0.9 - 0.7*float64(round%2*(i/8))
		fmt.Fprintf(&lines, `{"subject":%q,"run":%q,"check":%q,"labels":{"language":%q},"case":"c%d","score":%g,"pass":%t,`+
			`"latency":3,"cost":0.01,"reason":"Curt.","version":"v%d","time":%d}`+"\n",
			subject, run, []string{"tone", "facts"}[i%2], []string{"de", "en"}[i/2%2], i, score, score > 0.5, round, m.Options.Now().Add(-age).Unix())
	}
	return lines.String()
}

// try makes a call that another writer may have got ahead of.
func (m *mixedUse) try(method, path, body string) {
	r := m.Do(method, path, body)
	if r.Status != http.StatusConflict && r.Status != http.StatusTooManyRequests && r.Status/100 != 2 {
		m.t.Errorf("%s %s: status %d: %s", method, path, r.Status, r.Body)
	}
}

func (m *mixedUse) pin(subject string) {
	m.Do(http.MethodPut, "/api/v1/baselines", `{"subject":"`+subject+`"}`).Want(http.StatusOK)
}

func (m *mixedUse) writers(round int) []func() {
	return []func(){
		func() { m.Push(m.results("bot", "", round, 0)) },
		func() { m.Push(m.results("bot", fmt.Sprint("run-", round), round, 0)) },
		func() { m.Post("/api/v1/results", m.results("bot", "open", round, 0)).Want(http.StatusOK) },
		func() { m.Push(m.results(fmt.Sprint("new-", round), "1", round, 0)) },
		func() { m.pin("bot") },
		func() {
			for range 4 {
				m.minutes.Add(2)
				if _, err := m.Project("default").Submit(m.t.Context(), &engine.Entry{Tick: true}); err != nil {
					m.t.Error(err)
				}
			}
		},
		func() {
			if err := m.Reload(fmt.Sprintf(mixedConfig, 2+round%2*2, m.prometheus)); err != nil {
				m.t.Error(err)
			}
		},
		func() {
			m.try(http.MethodPut, "/api/v1/rules/Own", fmt.Sprintf(`{"over":"%dm","when":"score < 0.8"}`, 10+round))
			m.try(http.MethodPost, "/api/v1/rules/Failed/"+[]string{"disable", "enable"}[round%2], "")
			m.try(http.MethodPost, "/api/v1/rules/Deep/evaluate", "")
			m.try(http.MethodPost, "/api/v1/rules/Slow/test", "")
			m.try(http.MethodPost, "/api/v1/monitors/nightly/pause", "")
		},
		func() {
			m.try(http.MethodPost, "/api/v1/incidents", `{"summary":"By hand","severity":"info"}`)
			m.try(http.MethodPost, "/api/v1/incidents/1/comments", `{"text":"Looking."}`)
			m.try(http.MethodPost, fmt.Sprintf("/api/v1/incidents/%d/ack", round+1), "")
			m.try(http.MethodPost, fmt.Sprintf("/api/v1/incidents/%d/resolve", round+2), `{"note":"Mended."}`)
			m.With("Content-Type", "application/x-www-form-urlencoded").Post("/incidents/1/silence", "for=1h")
		},
	}
}

func (m *mixedUse) readers(pages []string) []func() {
	paths := append([]string{"/metrics", "/alertmanager/api/v2/alerts", "/alertmanager/api/v2/silences"}, pages...)
	for _, path := range []string{
		"why?rule=BelowPin", "why", "results", "uploads", "series", "runs", "runs/first?subject=bot", "baselines", "rules", "rules/Slow",
		"monitors", "incidents", "incidents/1", "deliveries", "public/drift?subject=bot", "backup",
	} {
		paths = append(paths, "/api/v1/"+path)
	}
	readers := []func(){func() { m.Post("/api/v1/gate", m.results("bot", "candidate", 1, 0)).Want(http.StatusOK) }}
	project := m.Project("default")
	// The detector takes network calls for synchronisation, so only a direct read is sure to be caught.
	readers = append(readers, func() {
		project.Read(func(e *engine.Engine) {
			if _, err := e.Rules.Why(engine.Question{Limit: 100}); err != nil {
				m.t.Error(err)
			}
		})
	})
	for _, path := range paths {
		readers = append(readers, func() { m.Get(path).Want(http.StatusOK) })
	}
	return readers
}

var pageLink = regexp.MustCompile(`href="(/[^"#]*)`)

// pages follows the web UI's links, and returns one address for each page and view.
func (m *mixedUse) pages() []string {
	found, seen := []string{"/"}, map[string]bool{"/": true}
	for i := 0; i < len(found); i++ {
		for _, match := range pageLink.FindAllStringSubmatch(m.Get(found[i]).Want(http.StatusOK).Body, -1) {
			link, err := url.Parse(html.UnescapeString(match[1]))
			if err != nil {
				m.t.Fatal(err)
			}
			if kind := link.Path + link.Query().Get("view"); !seen[kind] && !strings.HasPrefix(kind, "/static/") {
				seen[kind], found = true, append(found, link.String())
			}
		}
	}
	for _, path := range []string{"/subject", "/run", "/compare", "/checks", "/rules/BelowPin", "/incidents/1", "/monitors/nightly"} {
		if !seen[path] {
			m.t.Fatalf("no link led to %s, only to %v", path, found)
		}
	}
	return found
}

func together(calls ...func()) {
	var all sync.WaitGroup
	for _, call := range calls {
		all.Go(call)
	}
	all.Wait()
}

// TestMixedConcurrentUse is for the race detector, under which CI runs it.
func TestMixedConcurrentUse(t *testing.T) {
	m := startMixedUse(t)
	m.Post("/api/v1/rules", `{"alert":"Own","over":"10m","when":"score < 0.8"}`).Want(http.StatusCreated)
	m.Post("/api/v1/monitors", `{"name":"nightly","suite":"smoke","schedule":"daily","paused":true}`).Want(http.StatusCreated)
	for day := 4; day > 1; day-- { // a subject with only history has groups that have taken no step
		for _, subject := range []string{"bot", "retired"} {
			m.Push(m.results(subject, fmt.Sprint("day-", day), 0, time.Duration(day)*24*time.Hour))
		}
	}
	m.Push(m.results("bot", "first", 1, 0))
	// A rule that is newer than its results has taken no step, so `why` reads the pin itself.
	m.Post("/api/v1/rules", `{"alert":"Late","match":"subject=\"retired\"","regression":{"baseline":"pinned"}}`).Want(http.StatusCreated)
	testenv.WaitFor(t, "the rule has the stored results", func() bool {
		return strings.Contains(m.Get("/api/v1/why?rule=Late").Body, "so far, ")
	})
	readers := m.readers(m.pages())

	const rounds = 6
	for round := 0; round < rounds && !t.Failed(); round++ {
		together(append(m.writers(round), readers...)...)
		// A pin empties the engine's caches, so a read that filled one would meet its twin here.
		for _, read := range readers {
			m.pin("retired")
			together(read, read)
		}
	}
	m.Get("/metrics").Want(http.StatusOK, fmt.Sprintf(`qualm_results_accepted_total{project="default"} %d`+"\n", 16*(7+4*rounds)))
}

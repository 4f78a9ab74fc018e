package api_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/server"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
)

const tooLarge = http.StatusRequestEntityTooLarge

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestBodiesThatStandForTooMuchAreRefused(t *testing.T) {
	s, _ := startPaging(t, alerting+"rules:\n"+numbered("  - {alert: Low%d, when: score < 0.5}\n", 30))
	empties := strings.Repeat("{},", 200_001) + "{}"
	repeats := strings.Repeat("a{1000}", 300)
	for _, c := range []struct {
		path, body string
		status     int
		want       string
	}{
		{v1 + "/results?subject=bot", strings.Repeat("{}", 1<<22+1), tooLarge, "limit of 4194304 results"},
		{v1 + "/results?subject=bot", numbered(`{"run":%d}`, 100_001), tooLarge, "limit of 100000 runs"},
		{v1 + "/gate?subject=bot", strings.Repeat("{}", 500_001), tooLarge, "a gate's limit of 500000"},
		{v1 + "/gate?subject=bot", numbered(`{"check":"c%d","score":1}`, 10_000), tooLarge, "limit of 250000 series, groups and steps"},
		{v1 + "/gate?subject=bot", numbered(`{"run":%d,"score":1}`, 10_000), tooLarge, "limit of 250000 series, groups and steps"},
		{v1 + "/rules", "{" + strings.Repeat("a,", 1000) + "}", http.StatusBadRequest, `rule:1: mapping key \"a\" already defined`},
		{v1 + "/rules", "{alert: &a " + strings.Repeat("a", 1<<16) + ", by: [" + strings.Repeat("*a,", 1000) + "]}", http.StatusBadRequest, "with its aliases written out"},
		{v1 + "/rules", strings.Repeat("[", 5000) + `"\ud83d\ude00"` + strings.Repeat("]", 5000), tooLarge, "limit of 32 levels"},
		{v1 + "/relay/team", `{"alerts":[` + empties + "]}", tooLarge, "limit of 200000 entries"},
		{"/alertmanager/api/v2/alerts", "[" + empties + "]", tooLarge, "limit of 200000 entries"},
		{silences, silenceOf("bot", strings.Repeat("x", 4<<20)), tooLarge, "limit of 4 MiB"},
		{silences, `{"matchers":[{"name":"a","isRegex":true,"value":"` + repeats + `"}]}`, tooLarge, "limit of 250000 characters"},
		{v1 + "/rules", `{alert: A, when: score < 1, match: 'check=~"` + repeats + `"'}`, http.StatusBadRequest, "limit of 250000 characters"},
	} {
		typed(s.Client).Post(c.path, c.body).Want(c.status, c.want)
	}
	for _, query := range []url.Values{{"receiver": {repeats}}, {"filter": {`a=~"` + repeats + `"`}}, {"filter": {"a=~" + repeats}}} {
		s.Get("/alertmanager/api/v2/alerts?"+query.Encode()).Want(tooLarge, "limit of 250000 characters")
	}
	s.Get("/alertmanager/api/v2/alerts?" + url.Values{"filter": {`a=~\d+`, `b=~"x|y"`}}.Encode()).Want(ok)
	s.Get("/metrics").Want(ok, `qualm_results_accepted_total{project="default"} 0`)
	s.Post(v1+"/gate", scored("bot", 1)).Want(ok, `"verdict":"pass"`)
}

func TestAGateDoesNotPassOnTheSeriesThatFit(t *testing.T) {
	s := servertest.Start(t, lowRule, servertest.Flags(func(o *server.Options) { o.MaxSeries = 1 }))
	s.Post(v1+"/gate", scored("good", 1)+scored("bad", 0)).Want(http.StatusTooManyRequests, "limit of 1 series")
}

// requestsIn counts the goroutines that are in a function.
func requestsIn(function string) int {
	stacks := make([]byte, 8<<20)
	return strings.Count(string(stacks[:runtime.Stack(stacks, true)]), function+"(")
}

func TestViewsOfRunsTakeTurnsAndEndWhenTheirCallersLeave(t *testing.T) {
	const callers, working, waiting = 12, "web.(*Visit).Serve", "api.(*permit).acquire"
	s := servertest.Start(t, lowRule)
	s.Post(v1+"/results?complete=true", `{"subject":"bot","run":1,"case":"a","score":1}{"subject":"bot","run":2,"case":"a","score":1}`).Want(ok)
	// A write that waits for a reader keeps new readers waiting, so the pages that have begun cannot finish.
	resume, reading := make(chan struct{}), make(chan struct{})
	go s.Project("default").Read(func(*engine.Engine) { close(reading); <-resume })
	<-reading
	written := make(chan struct{})
	go func() { defer close(written); s.Push(scored("other", 1)) }()
	defer func() { close(resume); <-written }()
	testenv.WaitFor(t, "the write to wait", func() bool { return requestsIn("sync.(*RWMutex).Lock") > 0 })

	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	for range callers {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/compare?subject=bot&run=2&with=1", nil)
		go func() {
			if answer, err := s.HTTP.Do(request); err == nil {
				answer.Body.Close()
			}
		}()
	}
	testenv.WaitFor(t, "two pages at work and the others waiting", func() bool { return requestsIn(working) == 2 && requestsIn(waiting) == callers-2 })
	leave()
	testenv.WaitFor(t, "those that wait to end", func() bool { return requestsIn(waiting) == 0 })
	equal(t, "pages at work", requestsIn(working), 2)
}

func TestStalledClientsAreDroppedAndHoldUpNothingElse(t *testing.T) {
	s := servertest.Start(t, lowRule)
	s.Post(v1+"/results?complete=true", numbered(`{"subject":"bot","run":1,"check":"%0200d","score":1}`, 10_000)).Want(ok)
	stall := func(request string) net.Conn {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		fmt.Fprint(conn, request)
		return conn
	}
	for path, count := range map[string]int{"/metrics": 8, v1 + "/results": 4} {
		for range count {
			if _, err := stall("GET " + path + " HTTP/1.1\r\nHost: localhost\r\n\r\n").Read(make([]byte, 1)); err != nil {
				t.Fatal(err)
			}
		}
	}
	sender := stall("POST /v1/logs HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 100\r\n\r\n{\"a")
	s.Push(scored("bot", 1))
	s.Get("/run?subject=bot&run=1").Want(ok)

	if err := sender.SetReadDeadline(time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	answer, _ := io.ReadAll(sender)
	contains(t, string(answer), "503 Service Unavailable", "Retry-After", "did not come in time")
	s.Get(v1 + "/results?subject=none").Want(ok)
	testenv.WaitFor(t, "the scrapes to be dropped", func() bool { return requestsIn("api.(*call).metrics") == 0 })
}

package api_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/access"
	"github.com/qualm/qualm/cmd/qualm/internal/api"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
)

// openRoutes are all that answer with no token. Think twice before adding one.
var openRoutes = []string{
	"GET /-/healthy", "GET /-/ready", "GET /api/v1/public/drift",
	"GET /sign-in", "POST /sign-in", "POST /sign-out", "GET /static/{file}",
}

func TestEveryRouteHasAScope(t *testing.T) {
	routes, routed := api.Routes()
	equal(t, "routes of the router", routed, len(routes))
	for _, r := range routes {
		name := r.Method + " " + r.Path
		if r.Open != slices.Contains(openRoutes, name) || !r.Open && !slices.Contains(access.Scopes, r.Scope) {
			t.Errorf("%s has the scope %q; give it one, or list it as open", name, r.Scope)
		}
		if !r.Open && r.Method != http.MethodGet && strings.HasSuffix(string(r.Scope), ":read") {
			t.Errorf("%s needs only %s", name, r.Scope)
		}
	}
}

// private is in all that the project "default" holds, and in no request.
const private = "zebra"

// tenancy is a server with two projects, and a token for each way of being the wrong one.
type tenancy struct {
	*servertest.Server
	t    *testing.T
	hook *testenv.Receiver
}

func startTenancy(t *testing.T) *tenancy {
	hook := testenv.NewReceiver(t)
	config := lowRule + alerting + signedTo(hook) + `
projects: [default, other]
tokens:
  - {name: root, secret: root, scopes: [admin], projects: [default, other]}
  - {name: other, secret: other, scopes: [admin], projects: [other]}
`
	for _, scope := range access.Scopes {
		config += fmt.Sprintf("  - {name: only %s, secret: %[1]q, scopes: [%[1]q], projects: [default, other]}\n", scope)
	}
	_, stopped := stoppedAt(time.Now())
	s, _ := startPaging(t, config, stopped)
	root := s.As("root")
	root.Push(`{"subject":"zebra","suite":"zebra","run":"1","case":"zebra","score":0.1,"reason":"zebra"}`)
	root.Do(http.MethodPut, v1+"/baselines", `{"subject":"zebra","suite":"zebra"}`).Want(ok)
	root.Post(v1+"/rules", `{alert: Own, match: 'subject="zebra"', when: score < 0}`).Want(http.StatusCreated)
	typed(root).Post(silences, silenceOf("nobody", private)).Want(ok)
	waitForQuiet(t, s, "default")
	waitForDelivery(t, root, "channel=webhook")
	return &tenancy{s, t, hook}
}

// state is all that a request could have changed in the project "default", or for everyone.
func (s *tenancy) state() string {
	var entries uint64
	s.Project("default").Read(func(e *engine.Engine) { entries, _ = e.Position() })
	signed := slices.DeleteFunc(s.hook.Messages(), func(m testenv.Message) bool { return !strings.Contains(string(m.Body), private) })
	return fmt.Sprint(entries, len(signed), strings.Count(s.Log(), "Reloaded"), s.As("root").Get(silences).Want(ok).Body)
}

var pathVariable = regexp.MustCompile(`\{(\w+)[^}]*\}`)

// filledIn returns a path that names something of the project "default".
func filledIn(path string) string {
	return pathVariable.ReplaceAllStringFunc(path, func(variable string) string {
		if value, known := map[string]string{"{name}": "Own", "{receiver}": "team"}[variable]; known {
			return value
		}
		return "1"
	})
}

// try makes the calls that would work with the right token.
func (s *tenancy) try(c servertest.Client, r api.Route, check func(servertest.Response)) {
	path := filledIn(r.Path)
	if r.Path == "/alertmanager/" {
		path, c = silences, typed(c)
	}
	bodies := []string{""}
	if r.Method != http.MethodGet {
		bodies = append(bodies, scored("bot", 0), `{"note":"x"}`, `{"summary":"x"}`, `{"alert":"Own","when":"score < 1"}`, silenceOf("bot", "x"),
			`{"alerts":[{"status":"firing","labels":{"project":"default","incident":"1"}}]}`)
	}
	for _, body := range bodies {
		answer := c.Do(r.Method, path, body)
		if strings.Contains(fmt.Sprint(answer.Header, answer.Body), private) {
			s.t.Errorf("%s %s leaks: %s", r.Method, path, answer.Body)
		}
		check(answer)
	}
}

func TestNoRouteLeaksOrChangesAnythingWithoutTheRightToken(t *testing.T) {
	s := startTenancy(t)
	routes, _ := api.Routes()
	before, shown := s.state(), 0
	for _, r := range routes {
		name := r.Method + " " + r.Path
		refused := func(status int, text string) func(servertest.Response) {
			return func(answer servertest.Response) {
				toSignIn := r.Page && status == http.StatusUnauthorized && strings.Contains(answer.Header.Get("Location"), "/sign-in")
				if !r.Open && !toSignIn && (answer.Status != status || !strings.Contains(answer.Body, text)) {
					t.Errorf("%s answered %d, want %d with %q: %s", name, answer.Status, status, text, answer.Body)
				}
			}
		}
		// A browser brings a session in place of the token.
		holders := func(secret string) []servertest.Client {
			clients := []servertest.Client{s.As(secret)}
			if r.Page {
				clients = append(clients, s.With("Cookie", "qualm_session="+url.QueryEscape(access.NewSession(secret, time.Now().Add(time.Hour)))))
			}
			return clients
		}
		for _, c := range append(holders("wrong"), s.Client) {
			s.try(c, r, refused(http.StatusUnauthorized, ""))
		}
		for _, scope := range access.Scopes {
			for _, c := range holders(string(scope)) {
				if scope != r.Scope && scope != access.Admin {
					s.try(c, r, refused(http.StatusForbidden, string(r.Scope)))
				}
			}
		}
		for _, c := range holders("other") {
			s.try(c.In("other"), r, func(servertest.Response) {})
			if r.Shared {
				s.try(c, r, func(servertest.Response) {})
			} else {
				s.try(c, r, refused(http.StatusForbidden, "project"))
			}
		}
		if r.Method == http.MethodGet && !r.Prefix && strings.Contains(s.As("root").Get(filledIn(r.Path)).Body, private) {
			shown++
		}
		if after := s.state(); after != before {
			t.Fatalf("%s changed\n%s\nto\n%s", name, before, after)
		}
	}
	if shown < 10 {
		t.Errorf("only %d routes show the right token anything private, so the walk proves little", shown)
	}
}

func TestUnknownPathsNeedATokenToo(t *testing.T) {
	s := servertest.Start(t, "tokens: [{name: ci, secret: ci, scopes: [results:write]}]")
	s.Get(v1 + "/nonesuch").Want(http.StatusUnauthorized)
	s.As("ci").Get(v1+"/nonesuch").Want(http.StatusNotFound, `{"error":"there is no such path`)
	s.As("ci").Do(http.MethodPatch, v1+"/results", "").Want(http.StatusMethodNotAllowed, "does not take PATCH")
}

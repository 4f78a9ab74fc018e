package api_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/alertmanager"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/api"
	"github.com/qualm/qualm/cmd/qualm/internal/server"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
)

const (
	ok       = http.StatusOK
	v1       = "/api/v1"
	silences = "/alertmanager/api/v2/silences"
	lowRule  = "rules: [{alert: Low, when: score < 0.5}]\n"
	alerting = "alerting:\n  config_file: alertmanager.yml\n"
)

// scored is a result of a subject.
func scored(subject string, score float64) string {
	return fmt.Sprintf(`{"subject":%q,"score":%v}`, subject, score)
}

func silenceOf(subject, comment string) string {
	return fmt.Sprintf(`{"matchers":[{"name":"subject","value":%q,"isRegex":false}],"startsAt":%q,"endsAt":"2099-01-01T00:00:00Z","createdBy":"test","comment":%q}`,
		subject, time.Now().UTC().Format(time.RFC3339), comment)
}

// typed is for Alertmanager's API, which asks for the type of a body.
func typed(c servertest.Client) servertest.Client { return c.With("Content-Type", "application/json") }

// starterRoute puts what `qualm init` writes beside the configuration, with shorter waits.
func starterRoute(t testing.TB, starter alertmanager.Starter) servertest.Option {
	starter.GroupWait = model.Duration(20 * time.Millisecond)
	if starter.GroupInterval == 0 {
		starter.GroupInterval = model.Duration(100 * time.Millisecond)
	}
	text, err := starter.Text()
	if err != nil {
		t.Fatal(err)
	}
	return func(s *servertest.Server) {
		s.WriteFile("alertmanager.yml", text)
		s.WriteFile(alertmanager.TemplateFile, alertmanager.Templates())
	}
}

// startPaging starts a server whose starter route leads to the webhook that it returns.
func startPaging(t testing.TB, config string, options ...servertest.Option) (*servertest.Server, *testenv.Receiver) {
	hook := testenv.NewReceiver(t)
	return servertest.Start(t, config, append(options, starterRoute(t, alertmanager.Starter{Webhook: hook.URL}))...), hook
}

// clock stands still unless it is moved, so no tick comes between a test's calls.
type clock struct{ nanos atomic.Int64 }

func stoppedAt(t time.Time) (*clock, servertest.Option) {
	c := &clock{}
	c.nanos.Store(t.UnixNano())
	return c, servertest.Flags(func(o *server.Options) { o.Now = func() time.Time { return time.Unix(0, c.nanos.Load()) } })
}

func (c *clock) add(d time.Duration) { c.nanos.Add(int64(d)) }

func reload(t testing.TB, s *servertest.Server, config string) {
	t.Helper()
	if err := s.Reload(config); err != nil {
		t.Fatal(err)
	}
}

func incidentOf(c servertest.Client, id int) service.IncidentDetail {
	return servertest.JSON[service.IncidentDetail](c.Get(fmt.Sprint(v1, "/incidents/", id)))
}

// listed returns the ids of the incidents that a query lists, joined by spaces.
func listed(c servertest.Client, query string) string {
	var ids []string
	for _, v := range servertest.JSON[api.Incidents](c.Get(v1 + "/incidents?" + query)).Incidents {
		ids = append(ids, v.ID.String())
	}
	return strings.Join(ids, " ")
}

func whyOf(c servertest.Client, query string) service.Why {
	return servertest.JSON[service.Why](c.Get(v1 + "/why?" + query))
}

// waitForDelivery returns the latest attempt that a query lists, once there is one.
func waitForDelivery(t testing.TB, c servertest.Client, query string) incident.Delivery {
	t.Helper()
	var log api.Deliveries
	testenv.WaitFor(t, "a delivery with "+query, func() bool {
		log = servertest.JSON[api.Deliveries](c.Get(v1 + "/deliveries?" + query))
		return len(log.Deliveries) > 0
	})
	return log.Deliveries[0]
}

// waitForQuiet returns once nothing is owed to any receiver.
func waitForQuiet(t testing.TB, s *servertest.Server, project string) {
	t.Helper()
	testenv.WaitFor(t, "every receipt", func() (quiet bool) {
		s.Project(project).Read(func(e *engine.Engine) {
			book := e.Incidents
			quiet = len(book.Messages) == 0 && !slices.ContainsFunc(book.All(), func(in *incident.Incident) bool {
				return !in.Paged || in.State == incident.Resolved || len(in.Repeats) > 0 || in.Escalation.At != 0 && !in.Escalation.Paged
			})
		})
		return quiet
	})
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %s", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in %s", part, text)
		}
	}
}

package server_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/qualm/qualm/bridge/gate"
	"github.com/qualm/qualm/cmd/qualm/internal/api"
	"github.com/qualm/qualm/cmd/qualm/internal/config"
	"github.com/qualm/qualm/cmd/qualm/internal/server"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
)

// useStarters replaces the built-in list. A test that calls it cannot be parallel.
func useStarters(t *testing.T, rules string) {
	shipped := config.StarterRulesText
	t.Cleanup(func() { config.StarterRulesText = shipped })
	config.StarterRulesText = rules
}

// wantRules checks the listed rules, as "NAME SOURCE", with "off" after those that are disabled.
func wantRules(t *testing.T, c servertest.Client, want string) {
	t.Helper()
	var got []string
	for _, r := range servertest.JSON[api.Rules](c.Get("/api/v1/rules")).Rules {
		got = append(got, r.Name+" "+r.Source+map[bool]string{false: " off"}[*r.Enabled])
	}
	if strings.Join(got, ", ") != want {
		t.Fatalf("the rules are %q, want %q", got, want)
	}
}

func TestANewStoreWithNoFileFollowsTheStarterRules(t *testing.T) {
	useStarters(t, failingRule)
	s := servertest.Start(t, "", servertest.Flags(func(o *server.Options) { o.ConfigFile = "" }))
	s.Push(verdict("bot", false))
	s.Post("/api/v1/rules", "{alert: Mine, absent: 1h}").Want(http.StatusCreated)

	useStarters(t, "rules: [{alert: Failing, when: failures > 0}, {alert: Slow, when: latency_p95 > 1s}, {alert: Mine, when: cost > 1}]")
	s.Restart()
	wantRules(t, s.Client, "Failing starter, Slow starter, Mine api")
	wantIncidents(t, s, "Failing open")

	s.Post("/api/v1/rules/Slow/disable", "").Want(http.StatusOK)
	s.Do(http.MethodDelete, "/api/v1/rules/Slow", "").Want(http.StatusConflict, "is built in")
	s.Post("/api/v1/rules/Mine/rename?to=Yours", "").Want(http.StatusOK)
	s.Post("/api/v1/rules", "{alert: Failing, when: failures > 0, owner: ada}").Want(http.StatusCreated)
	s.Restart()
	wantRules(t, s.Client, "Failing api, Slow starter off, Yours api, Mine starter")
	s.Do(http.MethodDelete, "/api/v1/rules/Failing", "").Want(http.StatusOK)
	wantRules(t, s.Client, "Failing starter, Slow starter off, Yours api, Mine starter")
	wantIncidents(t, s, "Failing open")
}

func TestEachProjectChangesItsOwnStarterRules(t *testing.T) {
	useStarters(t, failingRule)
	s := servertest.Start(t, "projects: [a, b]\nstarter_rules: true\nrules: [{alert: Failing, project: a, enabled: false}]")
	wantRules(t, s.In("a"), "Failing file off")
	wantRules(t, s.In("b"), "Failing starter")
	reload(t, s, "projects: [a, b]")
	wantRules(t, s.In("b"), "")
}

// suiteRun is a run of 20 cases, of which the first so many fail.
func suiteRun(name string, failing int) (results []string) {
	for i := range 20 {
		results = append(results, fmt.Sprintf(`{"subject":"bot","run":%q,"case":"%d","pass":%v}`, name, i, i >= failing))
	}
	return results
}

func TestTheOldRulesStayUntilTheirOwnerMovesOnAndThenOnlyGate(t *testing.T) {
	useStarters(t, "rules: [{alert: Failing, when: failures > 15}]")
	first, err := os.ReadFile("../config/first_rules.yml")
	if err != nil {
		t.Fatal(err)
	}
	s := servertest.Start(t, string(first))
	push := func(run string, failing int) {
		s.Post("/api/v1/results?complete=true", strings.Join(suiteRun(run, failing), "\n")).Want(http.StatusOK)
	}
	wantGate := func(failing int, want gate.Verdict) {
		t.Helper()
		if report := servertest.JSON[gate.Report](s.Post("/api/v1/gate", strings.Join(suiteRun("pr", failing), "\n"))); report.Verdict != want {
			t.Fatalf("%d failing cases: %s", failing, report.Summary)
		}
	}
	push("1", 0)
	push("2", 10)
	file := s.Options.ConfigFile
	s.Options.ConfigFile = ""
	s.Restart()
	s.Get("/api/v1/rules/LiveErrors").Want(http.StatusOK, `"source":"file"`)
	if count := strings.Count(s.Log(), "page falsely on real results: CasesBroke"); count != 2 {
		t.Errorf("two starts pointed the old rules out %d times", count)
	}

	s.Options.ConfigFile = file
	s.WriteFile("qualm.yml", "starter_rules: true")
	s.Restart()
	s.Get("/api/v1/incidents/1").Want(http.StatusOK, `"rule":"CasesBroke"`, `"state":"open"`)
	push("3", 0)
	s.Get("/api/v1/incidents/1").Want(http.StatusOK, `"resolution":"recovered"`)

	wantGate(1, gate.Passed)
	wantGate(10, gate.Breached)
	push("4", 10)
	s.Restart()
	s.Get("/api/v1/incidents?state=open&rule=CasesBroke").Want(http.StatusOK, `"incidents":[]`)
	for _, path := range []string{"/api/v1/rules", "/api/v1/why", "/metrics"} {
		if strings.Contains(s.Get(path).Body, "CasesBroke") {
			t.Errorf("%s shows a rule of the gate's", path)
		}
	}
	wantGate(10, gate.Breached)

	// Resolving the page accepts the drop for the gate too.
	push("5", 16)
	page := servertest.JSON[api.Incidents](s.Get("/api/v1/incidents?rule=Failing")).Incidents[0]
	s.Post("/api/v1/incidents/"+page.ID.String()+"/resolve", `{"note":"The cases are harder."}`).Want(http.StatusOK)
	wantGate(15, gate.Passed)
}

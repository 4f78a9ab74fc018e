package server_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/api"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
)

// wantIncidents checks every incident, the oldest first, as "RULE STATE".
func wantIncidents(t *testing.T, s *servertest.Server, want ...string) {
	t.Helper()
	var got []string
	for _, in := range servertest.JSON[api.Incidents](s.Get("/api/v1/incidents")).Incidents {
		got = append([]string{strings.TrimSpace(fmt.Sprint(in.Rule, " ", in.State, " ", in.Resolution))}, got...)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("the incidents are %q, want %q", got, want)
	}
}

func reload(t *testing.T, s *servertest.Server, config string) {
	t.Helper()
	if err := s.Reload(config); err != nil {
		t.Fatal(err)
	}
}

func TestRulesOutliveAMomentWithoutTheirFile(t *testing.T) {
	t.Parallel()
	const config = "rule_files: [rules/*.yml]"
	remove := func(s *servertest.Server) {
		if err := os.RemoveAll(filepath.Join(s.Dir, "rules")); err != nil {
			t.Error(err)
		}
	}
	for name, mishap := range map[string]func(*testing.T, *servertest.Server){
		"gone at a reload":  func(t *testing.T, s *servertest.Server) { remove(s); reload(t, s, config); reload(t, s, config) },
		"gone at a start":   func(_ *testing.T, s *servertest.Server) { remove(s); s.Restart() },
		"blank at a reload": func(t *testing.T, s *servertest.Server) { s.WriteFile("rules/a.yml", ""); reload(t, s, config) },
	} {
		t.Run(name, func(t *testing.T) {
			s := servertest.Start(t, config, servertest.File("rules/a.yml", failingRule))
			s.Push(verdict("bot", false))
			mishap(t, s)
			s.Push(verdict("other", false))
			wantIncidents(t, s, "Failing open", "Failing open")
			s.Get("/api/v1/rules/Failing").Want(http.StatusOK, "rules/a.yml is missing or blank")

			s.WriteFile("rules/a.yml", failingRule)
			reload(t, s, config)
			wantIncidents(t, s, "Failing open", "Failing open")
			wantInForce(t, s)

			s.WriteFile("rules/a.yml", "rules: []")
			reload(t, s, config)
			s.Do(http.MethodDelete, "/api/v1/rules/Failing", "").Want(http.StatusOK)
			wantIncidents(t, s, "Failing resolved rule_removed", "Failing resolved rule_removed")
		})
	}
}

func TestTakingAPatternOutTakesItsRulesOut(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "rule_files: [a.yml, none/*.yml]", servertest.File("a.yml", failingRule))
	s.Push(verdict("bot", false))
	s.WriteFile("a.yml", "\n")
	s.Restart()
	wantIncidents(t, s, "Failing open")
	reload(t, s, "rule_files: [none/*.yml]")
	wantHeld(t, s)
}

func wantInForce(t *testing.T, s *servertest.Server) {
	t.Helper()
	if rule := servertest.JSON[api.Rule](s.Get("/api/v1/rules/Failing").Want(http.StatusOK)); len(rule.Warnings) > 0 {
		t.Errorf("the rule warns: %q", rule.Warnings)
	}
}

func wantHeld(t *testing.T, s *servertest.Server) {
	t.Helper()
	wantIncidents(t, s, "Failing open")
	s.Get("/api/v1/rules/Failing").Want(http.StatusOK, "has left the configuration")
	s.Get("/api/v1/why?rule=Failing").Want(http.StatusOK, "has left the configuration")
}

func TestAnIncidentOutlivesAMomentWithoutItsRule(t *testing.T) {
	t.Parallel()
	const config, other = "rule_files: [r/*.yml]", "rules: [{alert: Slow, when: latency_p95 > 1s}]"
	move := func(t *testing.T, s *servertest.Server) {
		if err := os.Rename(filepath.Join(s.Dir, "r/a.yml"), filepath.Join(s.Dir, "a.yml")); err != nil {
			t.Fatal(err)
		}
	}
	for name, mishap := range map[string]func(*testing.T, *servertest.Server){
		"moved at a reload": func(t *testing.T, s *servertest.Server) { move(t, s); reload(t, s, config) },
		"moved at a start":  func(t *testing.T, s *servertest.Server) { move(t, s); s.Restart() },
		"half-written":      func(t *testing.T, s *servertest.Server) { s.WriteFile("r/a.yml", "rules:\n"); reload(t, s, config) },
		"blank at a start":  func(_ *testing.T, s *servertest.Server) { s.WriteFile("qualm.yml", ""); s.Restart() },
	} {
		t.Run(name, func(t *testing.T) {
			s := servertest.Start(t, config, servertest.File("r/a.yml", failingRule), servertest.File("r/b.yml", other))
			s.Push(verdict("bot", false))
			mishap(t, s)
			s.Push(verdict("other", false))
			s.Restart()
			wantHeld(t, s)

			s.WriteFile("r/a.yml", failingRule)
			reload(t, s, config)
			s.Push(verdict("other", false))
			s.Push(verdict("bot", true))
			wantIncidents(t, s, "Failing resolved recovered", "Failing open")
		})
	}
}

func TestAHeldRuleCanMoveToTheAPI(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, failingRule)
	s.Push(verdict("bot", false))
	reload(t, s, "rules: []")
	s.Post("/api/v1/rules/Failing/enable", "").Want(http.StatusConflict, "has left the configuration")
	s.Post("/api/v1/rules", "{alert: Failing, when: failures > 0}").Want(http.StatusCreated)
	s.Push(verdict("other", false))
	wantIncidents(t, s, "Failing open", "Failing open")
}

func TestAReloadRefusesAFileThatHasGoneBlank(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, failingRule)
	if err := s.Reload("\n"); err == nil || !strings.Contains(err.Error(), "is blank") {
		t.Errorf("the reload gave %v", err)
	}
	s.Push(verdict("bot", false))
	wantIncidents(t, s, "Failing open")
}

func TestARenamedRuleKeepsItsIncidentAndItsAlert(t *testing.T) {
	t.Parallel()
	const alerting = "alerting: {config_file: alertmanager.yml}\n"
	for name, rename := range map[string]func(*testing.T, *servertest.Server){
		"in a file": func(t *testing.T, s *servertest.Server) {
			reload(t, s, alerting+"rules: [{alert: Before, when: failures > 0}]")
			s.Push(verdict("bot", false))
			reload(t, s, alerting+"rules: [{alert: Between, when: failures > 0}]")
			reload(t, s, alerting+"rules: [{alert: Slow, when: latency_p95 > 1s}, {alert: After, when: failures > 0, severity: critical}]")
		},
		"through the API": func(_ *testing.T, s *servertest.Server) {
			s.Post("/api/v1/rules", "{alert: Before, when: failures > 0}").Want(http.StatusCreated)
			s.Push(verdict("bot", false))
			s.Post("/api/v1/rules/Before/rename?to=a/b", "").Want(http.StatusBadRequest)
			s.Post("/api/v1/rules/Before/rename?to=Before", "").Want(http.StatusConflict)
			s.Post("/api/v1/rules/Before/rename?to=After", "").Want(http.StatusOK, `"firing":1`)
			s.Get("/api/v1/rules/Before").Want(http.StatusNotFound)
		},
	} {
		t.Run(name, func(t *testing.T) {
			receiver := testenv.NewReceiver(t)
			s := servertest.Start(t, alerting, servertest.File("alertmanager.yml", routeTo(receiver)))
			rename(t, s)
			receiver.Wait(t, 1)
			s.Restart()
			s.Push(verdict("bot", false))
			wantIncidents(t, s, "After open")
			s.Push(verdict("bot", true))
			wantIncidents(t, s, "After resolved recovered")
			wantMessages(t, receiver, "bot firing", "bot resolved")
			page, recovery := receiver.Messages()[0].Alerts[0].Labels, receiver.Messages()[1].Alerts[0].Labels
			if page["alertname"] != "Before" || !maps.Equal(page, recovery) {
				t.Errorf("the page has the labels %v, and the recovery %v", page, recovery)
			}
		})
	}
}

func TestAnOlderConfigurationDoesNotWinAFailover(t *testing.T) {
	t.Parallel()
	const older, newer = "rules: []", failingRule
	redis := testenv.Redis(t)
	a, b := servertest.Start(t, older, on(redis)), servertest.Start(t, older, on(redis))
	reload(t, a, newer)
	reload(t, b, older) // as when a signal reaches it before the new file does
	a.Push(verdict("bot", false))
	a.Stop()
	awaitLease(t, b)
	wantInForce(t, b)
	if !strings.Contains(b.Log(), "older than the one in force") {
		t.Error("the replica does not say that its configuration is not in force")
	}

	lastWeek := time.Now().AddDate(0, 0, -7)
	if err := os.Chtimes(b.Options.ConfigFile, lastWeek, lastWeek); err != nil {
		t.Fatal(err)
	}
	b.Restart()
	awaitLease(t, b)
	wantInForce(t, b)

	// Putting the old file back on purpose is a change like any other.
	b.WriteFile("qualm.yml", older)
	b.Restart()
	awaitLease(t, b)
	wantHeld(t, b)
}

func TestAFollowersNewerConfigurationWinsAFailover(t *testing.T) {
	t.Parallel()
	redis := testenv.Redis(t)
	a, b := servertest.Start(t, "rules: []", on(redis)), servertest.Start(t, "rules: []", on(redis))
	reload(t, b, failingRule)
	a.Stop()
	awaitLease(t, b)
	b.Push(verdict("bot", false))
	wantIncidents(t, b, "Failing open")
}

func TestExternalLabelsGoOnNewAlertsOnly(t *testing.T) {
	t.Parallel()
	config := func(labels string) string {
		return failingRule + "alerting: {config_file: alertmanager.yml, external_labels: " + labels + "}"
	}
	receiver := testenv.NewReceiver(t)
	s := servertest.Start(t, config("{cluster: eu, subject: none}"), servertest.File("alertmanager.yml", routeTo(receiver)))
	s.Push(verdict("first", false))
	receiver.Wait(t, 1)
	reload(t, s, config("{cluster: us}"))
	s.Push(verdict("second", false))
	receiver.Wait(t, 2)
	s.Push(verdict("first", true))
	wantMessages(t, receiver, "first firing", "second firing", "first resolved")
	for i, want := range []string{"eu", "us", "eu"} {
		if got := receiver.Messages()[i].Alerts[0].Labels["cluster"]; got != want {
			t.Errorf("message %d has cluster=%q, want %q", i+1, got, want)
		}
	}
	for _, name := range []string{"incident", incident.OriginLabel, "a.b"} {
		if err := s.Reload(config("{" + name + ": x}")); err == nil || !strings.Contains(err.Error(), "qualm.yml:2") {
			t.Errorf("the external label %s gives %v, want an error with its line", name, err)
		}
	}
}

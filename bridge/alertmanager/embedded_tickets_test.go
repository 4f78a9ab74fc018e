package alertmanager

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/alertmanager/notify"
	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/testenv"
)

// pagerDutyEvents lists events as "trigger 1", numbering the keys as they first appear.
func pagerDutyEvents(pagerDuty *testenv.Receiver) (events []string) {
	var keys []string
	for _, m := range pagerDuty.Messages() {
		var event struct {
			Action string `json:"event_action"`
			Key    string `json:"dedup_key"`
		}
		_ = json.Unmarshal(m.Body, &event)
		if !slices.Contains(keys, event.Key) {
			keys = append(keys, event.Key)
		}
		events = append(events, fmt.Sprint(event.Action, " ", 1+slices.Index(keys, event.Key)))
	}
	return events
}

// withPagerDuty adds PagerDuty to both receivers of a starter file, the way that their other entries are written.
func withPagerDuty(file, url string) string {
	entry := "    pagerduty_configs: [{routing_key: key, url: '" + url + "', send_resolved: %t}]\n"
	return strings.NewReplacer(
		"  - name: team\n", "  - name: team\n"+fmt.Sprintf(entry, true),
		"  - name: team-once\n", "  - name: team-once\n"+fmt.Sprintf(entry, false),
	).Replace(file)
}

// withoutOrigin makes a starter file one from before alerts had an origin.
func withoutOrigin(file string) string {
	return strings.ReplaceAll(file, "[qualm_origin, project", "[project")
}

func plainPagerDuty(route string) string {
	return `
route: {receiver: team, group_wait: 1s, repeat_interval: 1y, ` + route + `}
receivers:
  - {name: team, pagerduty_configs: [{routing_key: key, url: 'http://pagerduty/'}]}
  - {name: nobody}`
}

func forEachPagerDutyRoute(t *testing.T, test func(r *rig, pagerDuty *testenv.Receiver)) {
	for name, file := range map[string]string{
		"the starter":       withPagerDuty(starter(t, Starter{}), "http://pagerduty/"),
		"the first starter": withPagerDuty(withoutOrigin(starter(t, Starter{})), "http://pagerduty/"),
		"by notice":         plainPagerDuty("group_by: [notice]"),
		"by rule":           plainPagerDuty("group_by: [alertname]"),
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				pagerDuty := r.hosts.receiver("pagerduty")
				r.embed(file)
				test(r, pagerDuty)
				r.equal("owed", r.stillOwed())
			})
		})
	}
}

func TestRepeatsJoinTheirIncidentsTicket(t *testing.T) {
	forEachPagerDutyRoute(t, func(r *rig, pagerDuty *testenv.Receiver) {
		r.want(newAlert("a"), newAlert("b"))
		for number := range 2 {
			r.pass(time.Hour)
			r.repeatA(number)
		}
		r.pass(time.Hour)
		r.crash(0)
		r.end("a")
		r.pass(time.Hour)
		r.equal("events while b is open", pagerDutyEvents(pagerDuty), "trigger 1", "trigger 1", "trigger 1", "trigger 1")
		r.end("b")
		r.pass(tick)
		r.equal("events", slices.Compact(pagerDutyEvents(pagerDuty)), "trigger 1", "resolve 1")
	})
}

func TestTestsAndDigestsCloseTheirOwnTickets(t *testing.T) {
	forEachPagerDutyRoute(t, func(r *rig, pagerDuty *testenv.Receiver) {
		r.open("a")
		r.pass(time.Hour)
		r.want(shortAlert("t", "test", "", "notice", "t"))
		r.pass(30 * time.Second)
		r.crash(0)
		r.pass(time.Hour)
		r.want(shortAlert("d", "digest", "", "notice", "d", "receiver", "team"))
		r.pass(time.Hour)
		r.end("a")
		r.pass(tick)
		r.equal("events", pagerDutyEvents(pagerDuty), "trigger 1", "trigger 2", "resolve 2", "trigger 3", "resolve 3", "resolve 1")
	})
}

func TestATicketStaysOpenForASilencedIncident(t *testing.T) {
	forEachPagerDutyRoute(t, func(r *rig, pagerDuty *testenv.Receiver) {
		r.want(newAlert("a"), newAlert("b"))
		r.pass(time.Minute)
		r.silence("b", time.Hour)
		r.end("a")
		r.pass(2 * time.Hour)
		r.equal("events while b is open", pagerDutyEvents(pagerDuty), "trigger 1")
		r.end("b")
		r.pass(tick)
		r.equal("events", pagerDutyEvents(pagerDuty), "trigger 1", "resolve 1")
	})
}

func TestEqualNoticesOfTwoOriginsShareNoTicket(t *testing.T) {
	forEachPagerDutyRoute(t, func(r *rig, pagerDuty *testenv.Receiver) {
		r.open("a", labelOrigin, "here-1")
		r.pass(time.Minute)
		r.open("b", labelOrigin, "there-1")
		r.pass(tick)
		r.end("a")
		r.pass(tick)
		r.end("b")
		r.pass(tick)
		r.equal("events", pagerDutyEvents(pagerDuty), "trigger 1", "trigger 2", "resolve 1", "resolve 2")
	})
}

func TestATicketThatOnlyRepeatsReachClosesWithTheIncident(t *testing.T) {
	simulate(t, func(r *rig) {
		pagerDuty := r.hosts.receiver("pagerduty")
		r.embed(plainPagerDuty(`routes: [{matchers: ['kind=""'], receiver: nobody}]`))
		r.open("a")
		r.repeatA(1)
		r.pass(time.Hour)
		r.repeatA(2)
		r.pass(time.Hour)
		pagerDuty.Answer(http.StatusServiceUnavailable)
		r.end("a")
		r.pass(time.Hour)
		r.crash(0)
		pagerDuty.Answer(http.StatusOK)
		r.pass(tick)
		r.equal("events", pagerDutyEvents(pagerDuty), "trigger 1", "trigger 1", "resolve 1")
		r.equal("owed", r.stillOwed())
	})
}

func TestATicketClosesAfterAReloadChangesItsRoute(t *testing.T) {
	for _, route := range []string{"group_by: [incident]", "routes: [{receiver: nobody}]"} {
		t.Run(route, func(t *testing.T) {
			simulate(t, func(r *rig) {
				pagerDuty := r.hosts.receiver("pagerduty")
				r.embed(plainPagerDuty("group_by: [notice]"))
				r.want(newAlert("a"), newAlert("b"))
				r.pass(time.Minute)
				r.embed(plainPagerDuty(route))
				r.end("a")
				r.pass(time.Hour)
				r.equal("events while b is open", pagerDutyEvents(pagerDuty), "trigger 1")
				r.end("b")
				r.pass(tick)
				r.equal("events", pagerDutyEvents(pagerDuty), "trigger 1", "resolve 1")
				r.equal("owed", r.stillOwed())
			})
		})
	}
}

func TestTicketsThatPeopleCloseByHandStayOpen(t *testing.T) {
	simulate(t, func(r *rig) {
		pagerDuty := r.hosts.receiver("pagerduty")
		r.embed(strings.ReplaceAll(withPagerDuty(starter(r, Starter{}), "http://pagerduty/"), "send_resolved: true", "send_resolved: false"))
		r.open("a")
		r.pass(time.Minute)
		r.repeatA(1)
		r.pass(time.Minute)
		r.end("a")
		r.pass(tick)
		r.equal("events", pagerDutyEvents(pagerDuty), "trigger 1", "trigger 1")
		r.equal("owed", r.stillOwed())
	})
}

func TestARetryByHandKeepsToTheTicket(t *testing.T) {
	simulate(t, func(r *rig) {
		pagerDuty := r.hosts.receiver("pagerduty")
		r.embed(withPagerDuty(starter(r, Starter{}), "http://pagerduty/"))
		r.want(newAlert("a"), newAlert("b"))
		r.pass(time.Minute)
		r.repeatA(1)
		r.pass(time.Minute)
		repeat := r.log()[1]
		_, err := r.Retry(context.Background(), "default", repeat)
		r.must(err)
		r.end("a")
		r.pass(tick)
		if _, err := r.Retry(context.Background(), "default", repeat); !errors.Is(err, ErrCannotRetry) {
			r.Errorf("a retry that would close b's ticket gave %v", err)
		}
		r.equal("events", slices.Compact(pagerDutyEvents(pagerDuty)), "trigger 1")
	})
}

// The notes and the key are those of the first release, which recorded no key.
func TestATicketFromBeforeTheUpgradeIsClosedAndNotOpenedAgain(t *testing.T) {
	simulate(t, func(r *rig) {
		pagerDuty := r.hosts.receiver("pagerduty")
		r.apply()
		r.open("a")
		r.store.set(&integration{receiver: "team", name: "pagerduty[0]"}, thread{}, map[logState][]model.Fingerprint{sentFiring: {r.project("default").alerts["a"].id}})
		r.embed(withPagerDuty(withoutOrigin(starter(r, Starter{})), "http://pagerduty/"))
		r.pass(time.Hour)
		r.end("a")
		r.pass(tick)
		r.equal("events", pagerDutyEvents(pagerDuty), "resolve 1")
		contains(r, string(pagerDuty.Messages()[0].Body), notify.Key(`{}/{}:{notice="n1", project="default"}`).Hash())
	})
}

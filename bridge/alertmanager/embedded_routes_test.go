package alertmanager

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/testenv"
)

// Fake time begins at midnight, so in the night.
const (
	dayRoute   = `{matchers: [severity=warning], continue: true, active_time_intervals: [day]}`
	nightRoute = `{matchers: [severity=warning], continue: true, mute_time_intervals: [day]}`
)

func (r *rig) embedRoutes(routes ...string) {
	r.Helper()
	r.embed(`
route: {receiver: team, group_by: [notice], group_wait: 1s, repeat_interval: 1y, routes: [` + strings.Join(routes, ", ") + `]}
receivers: [{name: team, webhook_configs: [{url: 'http://team/'}]}, {name: other, webhook_configs: [{url: 'http://other/'}]}]
time_intervals: [{name: day, time_intervals: [{times: [{start_time: '06:00', end_time: '18:00'}]}]}]
`)
}

func TestSiblingRoutesWithEqualMatchersEachKeepTheirHours(t *testing.T) {
	simulate(t, func(r *rig) {
		team := r.hosts.receiver("team")
		r.embedRoutes(dayRoute, nightRoute)
		r.open("a")
		r.pass(time.Minute)
		r.heard(team, "+a")
		status, _ := r.Status("default", "a")
		r.equal("muted by", status.MutedBy)

		r.embedRoutes(nightRoute, dayRoute)
		r.pass(7 * time.Hour)
		r.crash(0)
		r.open("b", "notice", "n2")
		r.pass(time.Minute)
		r.heard(team, "+a", "+b")
		r.end("a")
		r.pass(12 * time.Hour)
		r.end("b")
		r.pass(tick)
		r.heard(team, "+a", "+b", "-a", "-b")
		r.equal("owed", r.stillOwed())
	})
}

func TestAMutedRouteDoesNotCancelItsSiblingsPage(t *testing.T) {
	for name, sibling := range map[string]string{
		"equal keys": `{matchers: [severity=warning], group_wait: 10m}`,
		"other keys": `{group_by: [incident], group_wait: 10m}`,
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				team := r.hosts.receiver("team")
				team.Answer(http.StatusServiceUnavailable)
				r.embedRoutes(dayRoute, sibling)
				r.open("a")
				r.pass(time.Minute)
				r.end("a")
				r.pass(time.Hour)
				team.Answer(http.StatusOK)
				r.pass(tick)
				r.heard(team, "+a", "-a")
				r.equal("owed", r.stillOwed())
			})
		})
	}
}

func TestSiblingRoutesKeepTheirOwnSettings(t *testing.T) {
	const first = `{matchers: [severity=warning], continue: true, group_wait: 1h}`
	for second, want := range map[string][2][]string{
		`{matchers: [severity=warning], repeat_interval: 10m}`:    {{"+a +b", "+a +b"}, nil},
		`{matchers: [severity=warning], group_by: [notice, env]}`: {{"+a", "+b"}, nil},
		`{matchers: [severity=warning], receiver: other}`:         {nil, {"+a +b"}},
	} {
		t.Run(second, func(t *testing.T) {
			simulate(t, func(r *rig) {
				receivers := []*testenv.Receiver{r.hosts.receiver("team"), r.hosts.receiver("other")}
				r.embedRoutes(first, second)
				r.open("a")
				r.pass(time.Millisecond)
				r.open("b", "env", "prod")
				r.pass(16 * time.Minute)
				for i, receiver := range receivers {
					r.heard(receiver, want[i]...)
				}
			})
		})
	}
}

func (r *rig) acknowledge(id string) {
	a, _ := r.Alert(id)
	a.Acknowledged = true
	r.want(a)
}

func TestAnAcknowledgedIncidentIsNotRemindedOf(t *testing.T) {
	simulate(t, func(r *rig) {
		team := r.hosts.receiver("team")
		r.embed(`{route: {receiver: team}, receivers: [{name: team, webhook_configs: [{url: 'http://team/'}]}]}`)
		r.want(newAlert("a"), newAlert("b"))
		r.pass(time.Hour)
		r.acknowledge("a")
		r.pass(4 * time.Hour)
		r.heard(team, "+a +b", "+b")
		r.acknowledge("b")
		r.crash(0)
		r.pass(24 * time.Hour)
		r.end("b")
		r.pass(24 * time.Hour)
		r.end("a")
		r.pass(tick)
		r.heard(team, "+a +b", "+b", "+a -b", "-a")
	})
}

func TestARepeatThatIsStillUnsentIsDroppedOnceItIsPointless(t *testing.T) {
	for name, settle := range map[string]func(*rig){
		"acknowledged": func(r *rig) { r.acknowledge("a"); r.pass(time.Hour) },
		"resolved":     func(r *rig) { r.end("a") },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				team := r.standard()
				r.open("a")
				r.pass(time.Hour)
				team.Answer(http.StatusServiceUnavailable)
				r.repeatA(1)
				r.pass(time.Minute)
				settle(r)
				team.Answer(http.StatusOK)
				r.pass(time.Hour)
				if name == "acknowledged" {
					r.end("a")
					r.pass(tick)
				}
				r.heard(team, "+a", "-a")
				r.equal("owed", r.stillOwed())
			})
		})
	}
}

// repeatA asks for a repeat of the incident "a", labelled as the Presenter does.
func (r *rig) repeatA(number int) {
	const id = "a"
	of, _ := r.Alert(id)
	suffix := fmt.Sprint("-repeat-", number)
	r.want(shortAlert(id+suffix, "repeat", id, "notice", of.Labels.Get("notice")+suffix, labelOrigin, of.Labels.Get(labelOrigin)))
}

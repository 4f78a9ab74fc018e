package alertmanager

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/incident"
)

func TestTheRelayKnowsAnIncidentByItsOriginToo(t *testing.T) {
	simulate(t, func(r *rig) {
		hook := r.hosts.receiver("hook")
		gateway(r, 0)
		r.sign("http://hook/")
		r.origin = incident.Origin{Installation: "here", Epoch: "2"}
		r.postTo("http://am")
		r.openHere("a")
		relay := func(id, origin, status, resolution string) string {
			body := fmt.Sprintf(`{"alerts":[{"status":%q,"labels":{"project":"default","incident":%q,%q:%q},"annotations":{"resolution":%q}}]}`,
				status, id, labelOrigin, origin, resolution)
			response := httptest.NewRecorder()
			r.Relay(response, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), "team", func(string) bool { return true })
			return fmt.Sprint(response.Code, len(hook.Messages()))
		}
		r.equal("answers to other stores' alerts",
			[]string{relay("a", "there-2", "firing", ""), relay("a", "", "firing", ""), relay("a", "there-2", "resolved", "orphaned")},
			"422 0", "422 0", "422 0")
		// Alertmanager never sends again what got 200, and a replica that is behind lacks the newest incidents.
		r.equal("answers to an incident that has not arrived here yet",
			[]string{relay("b", "here-2", "firing", ""), relay("b", "here-3", "firing", ""), relay("b", "here-2", "resolved", "recovered")},
			"422 0", "422 0", "422 0")
		r.equal("answers to an orphan's end, and to the open incident",
			[]string{relay("a", "here-1", "resolved", "orphaned"), relay("a", "here-2", "firing", "")},
			"200 0", "200 1")
	})
}

func TestEqualNoticesOfTwoOriginsAreTwoConversations(t *testing.T) {
	simulate(t, func(r *rig) {
		team := r.hosts.receiver("team")
		r.embed(withoutOrigin(starter(r, Starter{Webhook: "http://team/"})))
		r.open("a", labelOrigin, "here-1")
		r.pass(time.Minute)
		r.open("b", labelOrigin, "here-2")
		r.pass(time.Minute)
		r.heard(team, "+a", "+b")
	})
}

// postFromElsewhere posts another installation's incident "a" to the embedded Alertmanager.
func (r *rig) postFromElsewhere() {
	r.call("POST", "/api/v2/alerts", `[{"labels":{"alertname":"ToneFell","subject":"theirs","project":"default","incident":"a","notice":"n1","qualm_origin":"there-1"}}]`)
}

func TestAnotherInstallationsAlertIsDeliveredAndNotSilencedWithOurs(t *testing.T) {
	for name, origin := range map[string]string{"with an origin": "here-1", "from before the upgrade": ""} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				team := r.standard()
				r.open("a", labelOrigin, origin)
				r.must(r.Silence(context.Background(), "default", "a", Silence{Author: "ada", Comment: "known", Ends: time.Now().Add(time.Hour)}))
				r.postFromElsewhere()
				r.pass(time.Minute)
				r.heard(team, "+theirs")
				r.must(r.Unsilence(context.Background(), "default", "a"))
				r.pass(2 * tick)
				contains(r, strings.Join(transcript(team), ","), "+a")
			})
		})
	}
}

func TestASilenceByNumberAloneIsStillTheIncidents(t *testing.T) {
	simulate(t, func(r *rig) {
		team := r.standard()
		r.open("a", labelOrigin, "here-1")
		r.call("POST", "/api/v2/silences", strings.Replace(silenceJSON("a", time.Hour),
			`{"name":"subject"`, `{"name":"project","value":"default","isRegex":false},{"name":"incident"`, 1))
		r.pass(time.Minute)
		r.heard(team)
		r.must(r.Unsilence(context.Background(), "default", "a"))
		r.pass(tick)
		r.heard(team, "+a")
	})
}

package alertmanager

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/testenv"
)

func pagerDutyFromRealAlertmanager(t *testing.T) {
	r, team, pagerDuty := newRig(t), testenv.NewReceiver(t), testenv.NewReceiver(t)
	r.postTo(testenv.Alertmanager(t, withPagerDuty(withoutOrigin(quick(t, Starter{Webhook: team.URL})), pagerDuty.URL)).URL)
	r.open("a")
	r.waitUntilPaged("a")
	r.repeatA(1)
	team.Wait(t, 2)
	r.end("a")
	r.waitUntilSettled()
	testenv.WaitFor(t, "the ticket to close", func() bool { return slices.Contains(pagerDutyEvents(pagerDuty), "resolve 1") })
	r.equal("events", slices.Compact(pagerDutyEvents(pagerDuty)), "trigger 1", "resolve 1")
}

func TestAnExternalAlertmanagerGetsATestWhereItsTicketCloses(t *testing.T) {
	simulate(t, func(r *rig) {
		posts := &testenv.Receiver{}
		file := withPagerDuty(starter(r, Starter{}), "http://pagerduty/")
		r.hosts.hosts.Store("am", http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if request.Method == http.MethodPost {
				posts.ServeHTTP(w, request)
			} else if strings.HasSuffix(request.URL.Path, "/status") {
				_ = json.NewEncoder(w).Encode(map[string]map[string]string{"config": {"original": file}})
			}
		}))
		r.postTo("http://am")
		r.want(shortAlert("t", "test", "", "notice", "t"))
		r.pass(time.Hour)
		r.equal("the receiver", []string{r.log()[0].Receiver}, "team")
		if body := string(posts.Messages()[0].Body); strings.Contains(body, `"kind"`) {
			r.Errorf("posted %s", body)
		}
	})
}

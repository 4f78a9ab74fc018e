package alertmanager

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	commoncfg "github.com/prometheus/common/config"

	"github.com/qualm/qualm/bridge/testenv"
)

func (r *rig) sign(url string) {
	r.config.Webhooks = []Webhook{{Receiver: "team", URL: commoncfg.Secret(url), SecretFile: testenv.WriteFile(r, r.dir, "hook.key", "the key\r\n")}}
}

type signed struct {
	Event      string
	DeliveryID string `json:"delivery_id"`
	Incidents  []struct{ ID string }
}

func readSigned(m testenv.Message) (body signed) {
	_ = json.Unmarshal(m.Body, &body)
	return body
}

func events(hook *testenv.Receiver) (lines []string) {
	for _, m := range hook.Messages() {
		line := m.Header.Get("X-Qualm-Event")
		for _, listed := range readSigned(m).Incidents {
			line += " " + listed.ID
		}
		lines = append(lines, line)
	}
	return lines
}

func TestTheSignedWebhook(t *testing.T) {
	simulate(t, func(r *rig) {
		hook := r.hosts.receiver("hook")
		hook.Answer(http.StatusInternalServerError)
		r.sign("http://hook/")
		r.embed(starter(r, Starter{}))
		r.open("a")
		r.pass(time.Minute)
		hook.Answer(http.StatusOK)
		r.crash(0)
		r.pass(time.Minute)
		r.want(shortAlert("t", "test", ""))
		r.call("POST", "/api/v2/alerts", `[{"labels":{"alertname":"Forged","project":"default","notice":"n1"}}]`)
		r.end("a")
		r.pass(time.Hour)
		r.equal("events", events(hook), "alert.firing a", "alert.test t", "alert.resolved a")
		first, retried, recovery := readSigned(hook.Refused()[0]), readSigned(hook.Messages()[0]), readSigned(hook.Messages()[2])
		r.equal("delivery ids", []string{retried.DeliveryID, r.log()[0].ID}, first.DeliveryID, first.DeliveryID)
		if recovery.DeliveryID == first.DeliveryID || recovery.Event != "alert.resolved" {
			r.Errorf("the recovery is %+v", recovery)
		}
	})
}

func TestARedirectIsNoDelivery(t *testing.T) {
	simulate(t, func(r *rig) {
		r.hosts.receiver("login")
		r.hosts.hosts.Store("hook", http.RedirectHandler("http://login/", http.StatusFound))
		r.sign("http://hook/")
		r.embed(starter(r, Starter{}))
		r.open("a")
		r.pass(time.Minute)
		r.equal("log", append(r.statuses(), r.log()[0].Error), "failed", "HTTP 302")
	})
}

func TestTheDocsVerificationRecipe(t *testing.T) {
	t.Parallel()
	python := testenv.Program(t, "python3")
	r, hook := newRig(t), testenv.NewReceiver(t)
	r.sign(hook.URL)
	r.embed(`{route: {receiver: team, group_wait: 0s}, receivers: [{name: team}]}`)
	r.open("a")
	m := hook.Wait(t, 1)[0]
	script := examples(t, "python")[0] + "\nimport sys\nprint(verify(sys.stdin.buffer.read(), sys.argv[1], b'the key')['event'])"
	for want, body := range map[string][]byte{"alert.firing\n": m.Body, "bad signature\n": append(m.Body, ' ')} {
		command := exec.Command(python, "-c", script, m.Header.Get("X-Qualm-Signature"))
		command.Stdin = bytes.NewReader(body)
		if output, _ := command.CombinedOutput(); !strings.HasSuffix(string(output), want) {
			t.Errorf("want %q, got:\n%s", want, output)
		}
	}
}

func TestTheRelaySignsOnlyWhatIsStored(t *testing.T) {
	simulate(t, func(r *rig) {
		hook := r.hosts.receiver("hook")
		gateway(r, 0)
		r.sign("http://hook/")
		r.postTo("http://am")
		r.want(newAlert("open"), newAlert("past"))
		r.end("past")
		r.pass(time.Hour)
		relay := func(receiver, project, id, status string) string {
			body := fmt.Sprintf(`{"alerts":[{"status":%q,"labels":{"project":%q,"incident":%q},"annotations":{"summary":"forged"}}]}`, status, project, id)
			response := httptest.NewRecorder()
			r.Relay(response, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), receiver, func(p string) bool { return p == "default" })
			return fmt.Sprint(response.Code)
		}
		r.Attach("other", r)
		r.equal("answers", []string{
			relay("team", "default", "open", "firing"), relay("team", "default", "past", "resolved"),
			relay("team", "default", "open", "resolved"), relay("team", "default", "past", "firing"),
			relay("team", "default", "unknown", "firing"), relay("team", "other", "open", "firing"),
			relay("nobody", "default", "open", "firing"),
		}, "200", "200", "422", "422", "422", "422", "404")
		r.equal("events", events(hook), "alert.firing open", "alert.resolved past")
		if body := string(hook.Messages()[0].Body); strings.Contains(body, "forged") {
			r.Errorf("signed %s", body)
		}
		hook.Answer(http.StatusBadRequest)
		r.equal("the answer when the webhook fails", []string{relay("team", "default", "open", "firing")}, "502")
	})
}

func TestTheKillSwitchAndRetryByHand(t *testing.T) {
	simulate(t, func(r *rig) {
		r.config.DisabledChannels = []string{"webhook"}
		team := r.standard()
		r.open("a")
		r.pass(time.Hour)
		s, _ := r.Status("default", "a")
		r.equal("disabled", s.DisabledChannels, "webhook")
		r.config.DisabledChannels = nil
		r.apply()
		r.pass(time.Hour)
		r.heard(team)

		skipped := r.log()[0]
		again, err := r.Retry(context.Background(), "default", skipped)
		r.must(err)
		r.equal("the retry", []string{again.ID, fmt.Sprint(again.Attempt)}, skipped.ID, "2")
		r.end("a")
		r.pass(time.Hour)
		_, err = r.Retry(context.Background(), "default", skipped)
		r.must(err)
		r.pass(time.Hour)
		r.heard(team, "+a", "-a", "-a")
		r.equal("log", r.statuses(), "skipped_disabled", "sent", "sent", "sent")

		skipped.Integration = "slack[0]"
		if _, err := r.Retry(context.Background(), "default", skipped); !errors.Is(err, ErrCannotRetry) {
			r.Errorf("an integration that is gone gave %v", err)
		}
	})
}

func TestARetryByHandIsNotSentAgain(t *testing.T) {
	simulate(t, func(r *rig) {
		team := r.standard()
		team.Answer(http.StatusNotFound)
		r.open("a")
		r.pass(time.Minute)
		r.end("a")
		team.Answer(http.StatusOK)
		_, err := r.Retry(context.Background(), "default", r.log()[0])
		r.must(err)
		r.pass(time.Hour)
		r.heard(team, "+a", "-a")
	})
}

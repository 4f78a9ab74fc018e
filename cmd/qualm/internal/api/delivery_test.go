package api_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/alertmanager"
	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
	"github.com/qualm/qualm/rules"
)

// waitForWhy returns the explanation once it names an obstacle.
func waitForWhy(t *testing.T, s *servertest.Server, query string) (obstacle string) {
	t.Helper()
	testenv.WaitFor(t, "an obstacle for "+query, func() (found bool) {
		_, obstacle, found = strings.Cut(whyOf(s.Client, query).Explanation, "; but ")
		return found
	})
	return obstacle
}

func TestAFailedDeliveryIsLoggedNamedAndRetried(t *testing.T) {
	hook := testenv.NewReceiver(t)
	hook.Answer(http.StatusBadRequest)
	s := servertest.Start(t, lowRule+alerting, starterRoute(t, alertmanager.Starter{Webhook: hook.URL + "/s3cret", GroupInterval: model.Duration(time.Hour)}))
	s.Push(scored("bot", 0.1))
	failed := waitForDelivery(t, s.Client, "status=failed&incident=1&receiver=team&channel=webhook")
	contains(t, waitForWhy(t, s, "subject=bot"), "its delivery to team by webhook failed at 20", "400", "), and is being retried.")
	lacks(t, s.Get(v1+"/deliveries").Body+s.Get(v1+"/why").Body+s.Log(), "s3cret")

	hook.Answer(ok)
	testenv.WaitFor(t, "a retry", func() bool { // which is refused while qualm's own is under way
		return strings.Contains(s.Post(v1+"/deliveries/"+failed.ID+"/retry", "").Body, `"status":"sent"`)
	})
	sent := waitForDelivery(t, s.Client, "status=sent")
	if sent.ID != failed.ID || sent.Attempt <= failed.Attempt {
		t.Errorf("the retry of %+v is %+v", failed, sent)
	}
	lacks(t, whyOf(s.Client, "subject=bot").Explanation, "; but ")
	for _, query := range []string{"incident=2", "receiver=other", "channel=slack", "until=1h", "status=accepted"} {
		s.Get(v1+"/deliveries?"+query).Want(ok, `{"deliveries":[]}`)
	}
	s.Post(v1+"/deliveries/nonesuch/retry", "").Want(http.StatusNotFound)
}

func TestAReceiverThatHangsDelaysNoOtherAndNoIngest(t *testing.T) {
	hung, hook := testenv.NewReceiver(t), testenv.NewReceiver(t)
	hung.Answer(testenv.Hang)
	s := servertest.Start(t, lowRule+alerting, starterRoute(t, alertmanager.Starter{Slack: hung.URL, Webhook: hook.URL, GroupInterval: model.Duration(time.Hour)}))
	s.Push(scored("bot", 0.1))
	testenv.WaitFor(t, "the send that hangs", func() bool { return len(hung.Refused()) > 0 })
	s.Push(`{"subject":"bot","env":"prod","score":0.1}`)
	hook.Wait(t, 2)
	s.Get(v1+"/deliveries?channel=slack").Want(ok, `{"deliveries":[]}`) // so the first attempt still hangs
}

func TestWhyNamesWhatStandsBeforeAPerson(t *testing.T) {
	hook := testenv.NewReceiver(t)
	config := lowRule + alerting + "  disabled_channels: [slack]"
	s := servertest.Start(t, config, servertest.File("alertmanager.yml", fmt.Sprintf(`
route:
  receiver: team
  group_by: [incident]
  group_wait: 20ms
  routes: [{matchers: [subject=lost], receiver: void}, {matchers: [subject=killed], receiver: chat}]
inhibit_rules: [{source_matchers: [subject=cause], target_matchers: [subject=effect]}]
receivers:
  - {name: team, webhook_configs: [{url: %q}]}
  - {name: chat, slack_configs: [{api_url: %[1]q}]}
  - {name: void}`, hook.URL)))
	silence := servertest.JSON[struct{ SilenceID string }](typed(s.Client).Post(silences, silenceOf("quiet", "x"))).SilenceID
	s.Push(scored("cause", 0.1))
	hook.Wait(t, 1)
	for subject, want := range map[string]string{
		"quiet":  "it is silenced by " + silence + ", so nobody is told until that ends.",
		"effect": "it is inhibited by Low (1), so nobody is told while that fires.",
		"lost":   "there is no receiver for it: its route leads to void, which sends nowhere; add a channel in alertmanager.yml.",
		"killed": "the channel slack is switched off by `disabled_channels`.",
	} {
		s.Push(scored(subject, 0.1))
		equal(t, subject, waitForWhy(t, s, "subject="+subject), want)
	}
	waitForDelivery(t, s.Client, "status=skipped_disabled&channel=slack")
	equal(t, "messages", len(hook.Messages()), 1)
	reload(t, s, lowRule)
	equal(t, "no alerting", waitForWhy(t, s, "subject=cause"), "there is no receiver, since the configuration has no `alerting`.")
}

func TestWhyTellsWhichRemindersWillCome(t *testing.T) {
	hook := testenv.NewReceiver(t)
	routes := fmt.Sprintf("{route: {receiver: team, group_wait: 20ms}, receivers: [{name: team, webhook_configs: [{url: %q}]}]}", hook.URL)
	s := servertest.Start(t, lowRule+alerting, servertest.File("alertmanager.yml", routes))
	waitUntil := func(text string, present bool) {
		t.Helper()
		testenv.WaitFor(t, text, func() bool { return strings.Contains(whyOf(s.Client, "subject=bot").Explanation, text) == present })
	}
	s.Push(scored("bot", 0.1))
	waitUntil("Its route sends a reminder every 4h", true)
	s.Post(v1+"/incidents/1/ack", "").Want(ok)
	waitUntil("reminder", false)
	reload(t, s, lowRule+"alerting: {alertmanagers: [{url: '"+testenv.Alertmanager(t, routes).URL+"'}]}")
	waitUntil("does not know that it is acknowledged, and still sends a reminder every 4h", true)
}

func TestASilenceFromAmtoolSurvivesARestartAndLosesNoRecovery(t *testing.T) {
	program := testenv.Program(t, "amtool")
	s, hook := startPaging(t, lowRule+alerting+team)
	credentials := s.WriteFile("amtool.yml", "authorization: {credentials_file: "+s.WriteFile("amtool.token", "ada\n")+"}")
	amtool := func(args ...string) string {
		t.Helper()
		output, err := exec.Command(program, append(args, "--alertmanager.url", s.URL+"/alertmanager", "--http.config.file", credentials, "--no-version-check")...).CombinedOutput()
		if err != nil {
			t.Fatalf("amtool %v: %v: %s", args, err, output)
		}
		return strings.TrimSpace(string(output))
	}
	ada := s.As("ada")
	ada.Push(scored("bot", 0.1))
	waitForQuiet(t, s, "default")
	id := amtool("silence", "add", "alertname=Low", "--comment", "changing models", "--author", "ada")
	s.Restart()
	contains(t, amtool("silence", "query"), id, "changing models")
	ada.Push(scored("other", 0.1))
	waitForQuiet(t, s, "default")
	contains(t, amtool("alert", "query", "--silenced"), "other / overall")
	ada.Push(scored("other", 0.9), scored("bot", 0.9))
	equal(t, "messages during the silence", len(hook.Messages()), 1)
	amtool("silence", "expire", id)
	waitForQuiet(t, s, "default")
	if all := hook.Messages(); len(all) != 2 || all[1].Status != "resolved" || len(all[1].Alerts) != 1 || all[1].Alerts[0].Labels["subject"] != "bot" {
		t.Errorf("want the page and the recovery of bot, got %+v", all)
	}
}

type signedMessage struct {
	Event      string
	DeliveryID string `json:"delivery_id"`
	Incidents  []struct {
		ID, URL, Rule, State string
		Labels               map[string]string
		Evidence             rules.EvidenceView
	}
}

func verified(t *testing.T, m testenv.Message) (signed signedMessage) {
	t.Helper()
	mac := hmac.New(sha256.New, []byte("key"))
	mac.Write(m.Body)
	equal(t, "signature", m.Header.Get("X-Qualm-Signature"), fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	if err := json.Unmarshal(m.Body, &signed); err != nil || len(signed.Incidents) == 0 {
		t.Fatalf("%v: %s", err, m.Body)
	}
	equal(t, "event header", m.Header.Get("X-Qualm-Event"), signed.Event)
	return signed
}

func signedTo(hook *testenv.Receiver) string {
	return fmt.Sprintf("  webhooks: [{receiver: team, url: %q, secret: key}]\n", hook.URL)
}

const site = "  external_labels: {site: north}\n"

func checkSignedEpisode(t *testing.T, c servertest.Client, hook *testenv.Receiver) {
	c.Push(`{"subject":"bot","score":0.1,"reason":"Rude."}`)
	page := verified(t, hook.Wait(t, 1)[0])
	in := page.Incidents[0]
	equal(t, "page", fmt.Sprintln(page.Event, in.ID, in.URL, in.Rule, in.State, in.Evidence.Worst[0].Reason), "alert.firing 1 "+c.URL+"/incidents/1 Low open Rude.\n")
	equal(t, "site", in.Labels["site"], "north")
	if in.Labels["qualm_origin"] == "" {
		t.Errorf("the labels %v do not tell the origin", in.Labels)
	}
	waitForDelivery(t, c, "status=sent&id="+page.DeliveryID)
	c.Push(scored("bot", 0.9))
	equal(t, "recovery", verified(t, hook.Wait(t, 2)[1]).Event, "alert.resolved")
	c.Post(v1+"/rules/Low/test", "").Want(ok)
	equal(t, "test", verified(t, hook.Wait(t, 3)[2]).Event, "alert.test")
}

func TestTheSignedWebhook(t *testing.T) {
	hook := testenv.NewReceiver(t)
	s, _ := startPaging(t, lowRule+alerting+signedTo(hook)+site)
	checkSignedEpisode(t, s.Client, hook)
}

func TestTheRelaySignsForAnExternalAlertmanager(t *testing.T) {
	hook := testenv.NewReceiver(t)
	s := servertest.Start(t, lowRule+team)
	external := testenv.Alertmanager(t, fmt.Sprintf(`
route: {receiver: team, group_by: [notice], group_wait: 20ms, group_interval: 200ms}
receivers: [{name: team, webhook_configs: [{url: "%s/api/v1/relay/team", http_config: {authorization: {credentials: ada}}}]}]`, s.URL))
	reload(t, s, lowRule+team+"alerting:\n  alertmanagers: [{url: '"+external.URL+"'}]\n"+signedTo(hook)+site)
	ada := s.As("ada")
	checkSignedEpisode(t, ada, hook)
	accepted := waitForDelivery(t, ada, "channel=alertmanager&status=accepted")
	ada.Post(v1+"/deliveries/"+accepted.ID+"/retry", "").Want(http.StatusConflict)
	ada.Post(v1+"/relay/team", `{"alerts":[{"status":"firing","labels":{"project":"default","incident":"7"}}]}`).Want(http.StatusUnprocessableEntity)
}

func TestJudgeTextIsMaskedOrLeftOutOfEveryMessage(t *testing.T) {
	for setting, want := range map[string]struct{ present, absent []string }{
		`  redact: ['\d{4}', '\w+@\w+\.org']`: {[]string{"Rude to [redacted]", "card [redacted]"}, []string{"lovelace", "@example", "4111 "}},
		"  include_reasons: false":            {[]string{"score is 0.1"}, []string{"Rude", "card", "Timed"}},
	} {
		signed, slack, hook := testenv.NewReceiver(t), testenv.NewReceiver(t), testenv.NewReceiver(t)
		s := servertest.Start(t, `
rules:
  - {alert: Low, when: score < 0.5, repeat: each}
  - {alert: Broke, match: 'outcome="error"', event: {}}
`+alerting+signedTo(signed)+setting, starterRoute(t, alertmanager.Starter{Slack: slack.URL, Webhook: hook.URL}))
		for range 2 {
			s.Push(`{"subject":"bot","score":0.1,"reason":"Rude to lovelace1815ada@example.org about card 4111 twice","url":"https://t.example/?user=ada@example.org"}`,
				`{"subject":"bot","check":"tone","error":"Timed out on card 4111 again"}`)
			waitForQuiet(t, s, "default")
		}
		alerts := s.Get("/alertmanager/api/v2/alerts").Want(ok).Body
		s.Push(scored("bot", 0.9))
		waitForQuiet(t, s, "default")
		texts := []string{alerts}
		for _, receiver := range []*testenv.Receiver{signed, slack, hook} {
			var bodies []byte
			for _, m := range receiver.Wait(t, 3) {
				bodies = append(bodies, m.Body...)
			}
			texts = append(texts, string(bodies))
		}
		for _, text := range texts {
			contains(t, text, want.present...)
			lacks(t, text, want.absent...)
		}
		s.Get(v1+"/incidents/1").Want(ok, "Rude to lovelace1815ada@example.org")
	}
}

func TestAnOutageOf300GroupsIsAFewMessages(t *testing.T) {
	// An hour's outage at 1,200 times the speed: the starter's five minutes between updates are a quarter of a second.
	const minute = 50 * time.Millisecond
	slack := testenv.NewReceiver(t)
	s := servertest.Start(t, lowRule+alerting, starterRoute(t, alertmanager.Starter{Slack: slack.URL, GroupInterval: model.Duration(5 * minute)}))
	groups := func(from, to int, score float64) (results []string) {
		for i := from; i < to; i++ {
			results = append(results, fmt.Sprintf(`{"subject":"bot-%d","score":%v,"reason":"<!channel> %s"}`, i, score, strings.Repeat("long ", 400)))
		}
		return results
	}
	// Groups go on joining for 50 minutes, so each update has news. On a slow machine more join at once.
	for began, joined := time.Now(), 0; joined < 300; time.Sleep(minute) {
		next := min(300, 6+int(time.Since(began)/minute)*6)
		s.Push(groups(max(0, joined-6), next, 0.1)...)
		joined = next
	}
	waitForQuiet(t, s, "default")
	s.Push(groups(0, 300, 0.9)...)
	waitForQuiet(t, s, "default")

	messages := slack.Messages()
	t.Log(len(messages), "messages")
	if len(messages) > 15 || len(messages) < 2 {
		t.Errorf("%d messages", len(messages))
	}
	for _, m := range messages {
		checkSlackLimits(t, m.Body)
	}
	contains(t, string(messages[len(messages)-2].Body), "300")
	contains(t, strings.ToLower(string(messages[len(messages)-1].Body)), "300", "resolved")
}

func checkSlackLimits(t *testing.T, body []byte) {
	var post struct {
		Blocks []struct {
			Type string
			Text struct{ Text string }
		}
	}
	if err := json.Unmarshal(body, &post); err != nil || len(post.Blocks) == 0 || len(post.Blocks) > 50 {
		t.Fatalf("%v, with %d blocks: %s", err, len(post.Blocks), body)
	}
	for _, block := range post.Blocks {
		lacks(t, block.Text.Text, "<!channel>")
		if limit, limited := map[string]int{"header": 150, "section": 3000}[block.Type]; limited && len([]rune(block.Text.Text)) > limit {
			t.Errorf("a %s is over %d characters: %s", block.Type, limit, block.Text.Text)
		}
	}
}

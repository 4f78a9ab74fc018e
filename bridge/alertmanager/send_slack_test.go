package alertmanager

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"
)

const hostile = "the reply was curt <!channel> @here <https://evil.test|click> <script>x</script> & so on\r\nBcc: spy@evil.test"

// slackMock refuses what Slack's documentation says that Slack refuses or cuts.
type slackMock struct {
	t    testing.TB
	mu   sync.Mutex
	sent []slackPost
}

type slackPost struct {
	slackMessage
	ThreadTS    string `json:"thread_ts"`
	Attachments []struct{ Title, Text, Fallback string }
}

func newSlack(r *rig) *slackMock {
	mock := &slackMock{t: r}
	r.hosts.hosts.Store("slack", mock)
	return mock
}

func (s *slackMock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var post slackPost
	err := json.NewDecoder(r.Body).Decode(&post)
	if err == nil {
		err = post.check()
	}
	if err != nil {
		s.t.Errorf("Slack refuses a message: %v", err)
		http.Error(w, "invalid_blocks", http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent = append(s.sent, post)
	_, _ = io.WriteString(w, "ok")
}

func (s *slackMock) messages() []slackPost {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.sent)
}

var (
	ownLink  = regexp.MustCompile(`<http://qualm\.test/[^<>|]*\|\w+>`)
	liveText = regexp.MustCompile(`[<>]|(^|\s)@\w|&amp;(lt|gt|amp);`)
)

func (p slackPost) check() error {
	if len(p.Blocks) > 50 || utf8.RuneCountInString(p.Text) > 4000 || len(p.Blocks)+len(p.Attachments) == 0 {
		return fmt.Errorf("%d blocks, and the text %q", len(p.Blocks), p.Text)
	}
	limits := map[string]int{"header": 150, "section": 3000, "button": 75}
	for _, block := range p.Blocks {
		if block.Type == "actions" {
			block = block.Elements[0]
			if !strings.HasPrefix(block.URL, "http") || len(block.URL) > 3000 {
				return fmt.Errorf("a button to %q", block.URL)
			}
		}
		length := utf8.RuneCountInString(block.Text.Text)
		if length == 0 || length > limits[block.Type] || (block.Type != "section" && block.Text.Type != "plain_text") {
			return fmt.Errorf("a %s of %d characters of %s", block.Type, length, block.Text.Type)
		}
	}
	for _, a := range p.Attachments {
		if utf8.RuneCountInString(a.Text) > 8000 {
			return fmt.Errorf("an attachment of %d bytes", len(a.Text))
		}
	}
	if found := liveText.FindString(ownLink.ReplaceAllString(p.all(), "")); found != "" {
		return fmt.Errorf("%q is markup, or is escaped twice, in:\n%s", found, p.all())
	}
	return nil
}

// all joins every text of the message.
func (p slackPost) all() string {
	texts := []string{p.Text}
	for _, block := range p.Blocks {
		if block.Text != nil {
			texts = append(texts, block.Text.Text)
		}
	}
	for _, a := range p.Attachments {
		texts = append(texts, a.Title, a.Text, a.Fallback)
	}
	return strings.Join(texts, "\n")
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestSlackGetsBlocksWithTheReasonAndAButton(t *testing.T) {
	for name, file := range map[string]string{
		"starter": starter(t, Starter{Slack: "http://slack/"}),
		"plain":   `{route: {receiver: a}, receivers: [{name: a, slack_configs: [{api_url: 'http://slack/', send_resolved: true}]}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				slack := newSlack(r)
				r.embed(file)
				r.open("a", "@description", hostile, "@runbook_url", "http://qualm.test/runbook")
				r.pass(time.Minute)
				r.end("a")
				r.pass(tick)
				page, recovery := slack.messages()[0], slack.messages()[1]
				r.equal("headers and button", []string{page.Blocks[0].Text.Text, page.Blocks[2].Elements[0].URL, recovery.Blocks[0].Text.Text},
					"[WARNING] bot a tone: pass rate 0.61 &lt; 0.80", "http://qualm.test/incidents/a", "[RESOLVED] bot a tone: pass rate 0.61 &lt; 0.80")
				contains(r, page.all(), "the reply was curt &lt;!channel&gt;", "|runbook>")
				contains(r, recovery.all(), "Recovered: bot a")
			})
		})
	}
}

func TestSlackTemplatesOfUsersAreSafeToo(t *testing.T) {
	simulate(t, func(r *rig) {
		slack := newSlack(r)
		r.embed(`
route: {receiver: a, group_by: [subject]}
receivers:
  - name: a
    slack_configs:
      - {api_url: 'http://slack/', title: '{{ .GroupLabels.subject }}', text: '{{ range .Alerts }}{{ .Labels.subject }} {{ .Annotations.reason }}{{ end }}'}
`)
		r.open("a", "@reason", hostile, "subject", "<!everyone>")
		r.pass(time.Minute)
		contains(r, slack.messages()[0].Attachments[0].Text, "&lt;!everyone&gt; the reply was curt &lt;!channel&gt;")
	})
}

func TestALargeNoticeIsHeadedByItsWorstAndStaysShort(t *testing.T) {
	simulate(t, func(r *rig) {
		slack := newSlack(r)
		r.embed(starter(r, Starter{Slack: "http://slack/"}))
		alerts, _ := manyAlerts(299)
		for i := range alerts {
			alerts[i].Annotations.Set("description", strings.Repeat("<é>", 5000))
		}
		r.want(append(alerts, newAlert("worst", "severity", "critical", "@summary", "worst "+strings.Repeat("&", 500)))...)
		r.pass(time.Minute)
		text := slack.messages()[0].all()
		contains(r, text, "[CRITICAL] 300 alerts: worst &amp;", "…and 290 more firing.")
		if len(text) > 16000 {
			r.Errorf("the message has %d bytes", len(text))
		}
	})
}

func TestSlackThreadsSurviveARestart(t *testing.T) {
	simulate(t, func(r *rig) {
		var threads []string
		r.hosts.hosts.Store("slack", http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			var post slackPost
			_ = json.NewDecoder(request.Body).Decode(&post)
			threads = append(threads, post.ThreadTS)
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"ok": true, "channel": "C1", "ts": "17.5"}`)
		}))
		// Alertmanager loads this option only with Slack's own address.
		useThreads := func() { r.loaded.file.Receivers[0].SlackConfigs[0].PostUpdatesToThread = true }
		r.embed(`{route: {receiver: a}, receivers: [{name: a, slack_configs: [{api_url: 'http://slack/', send_resolved: true, text: mine}]}]}`)
		useThreads()
		r.open("a")
		r.pass(time.Minute)
		r.crash(0)
		r.pass(time.Second)
		useThreads()
		r.end("a")
		r.pass(tick)
		r.equal("threads", threads, "", "17.5")
	})
}

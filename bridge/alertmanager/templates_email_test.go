package alertmanager

import (
	"bytes"
	"io"
	"mime"
	"mime/multipart"
	"net"
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/emersion/go-smtp"

	"github.com/qualm/qualm/bridge/testenv"
)

// inbox is a mail server.
type inbox struct {
	t       testing.TB
	address string
	mu      sync.Mutex
	letters []letter
}

type letter struct {
	to                  []string
	header              mail.Header
	subject, text, html string
}

func newInbox(t testing.TB) *inbox {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	in := &inbox{t: t, address: listener.Addr().String()}
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &envelope{inbox: in}, nil }))
	server.MaxLineLength = 1000 // As RFC 5321 has it.
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return in
}

func (in *inbox) wait(count int) (letters []letter) {
	in.t.Helper()
	testenv.WaitFor(in.t, "mail", func() bool {
		in.mu.Lock()
		defer in.mu.Unlock()
		letters = slices.Clone(in.letters)
		return len(letters) >= count
	})
	return letters
}

type envelope struct {
	inbox *inbox
	to    []string
}

func (e *envelope) Reset()                               { e.to = nil }
func (e *envelope) Logout() error                        { return nil }
func (e *envelope) Mail(string, *smtp.MailOptions) error { return nil }

func (e *envelope) Rcpt(to string, _ *smtp.RcptOptions) error {
	e.to = append(e.to, to)
	return nil
}

func (e *envelope) Data(data io.Reader) error {
	raw, err := io.ReadAll(data)
	if err != nil {
		return err
	}
	m, err := mail.ReadMessage(bytes.NewReader(raw))
	if err != nil {
		return err
	}
	l := letter{to: e.to, header: m.Header}
	l.subject, _ = new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject"))
	_, parameters, _ := mime.ParseMediaType(m.Header.Get("Content-Type"))
	parts := multipart.NewReader(m.Body, parameters["boundary"])
	for _, into := range []*string{&l.text, &l.html} {
		part, err := parts.NextPart()
		if err != nil {
			return err
		}
		content, _ := io.ReadAll(part)
		*into = string(content)
	}
	e.inbox.mu.Lock()
	defer e.inbox.mu.Unlock()
	e.inbox.letters = append(e.inbox.letters, l)
	return nil
}

func (l letter) checkIsText(t testing.TB) {
	t.Helper()
	contains(t, l.text, "the reply was curt <!channel>", "Details: http://qualm.test/incidents/")
	contains(t, l.html, "&lt;script&gt;x", `<a href="http://qualm.test/incidents/`)
	if strings.Contains(l.html, "<script") || l.header.Get("Bcc") != "" || strings.ContainsAny(l.subject, "\r\n") || len(l.text)+len(l.html) > 30000 {
		t.Errorf("something got through: %+v", l)
	}
}

func TestMailHasTheReasonAsTextAndHTML(t *testing.T) {
	t.Parallel()
	r, inbox := newRig(t), newInbox(t)
	r.embed(`
global: {smtp_smarthost: '` + inbox.address + `', smtp_from: qualm@localhost, smtp_require_tls: false}
route: {receiver: a, group_wait: 1ms, group_interval: 10ms}
receivers: [{name: a, email_configs: [{to: team@example.org, send_resolved: true}]}]
`)
	alerts, ids := manyAlerts(299)
	r.want(append(alerts, newAlert("z", "severity", "critical", "@description", hostile, "@summary", "x\r\nBcc: spy@evil.test "+strings.Repeat("😠", 300)))...)
	page := inbox.wait(1)[0]
	page.checkIsText(t)
	contains(t, page.subject, "[CRITICAL] 300 alerts: x Bcc")
	r.end(append(ids, "z")...)
	recovery := inbox.wait(2)[1]
	contains(t, recovery.subject+recovery.html, "[RESOLVED] 300 alerts", "Recovered: bot i0000", "and 295 more resolved")
}

func uncomment(file string) string {
	return regexp.MustCompile(`(?m)^( *)# `).ReplaceAllString(file, "$1")
}

func TestTheStartersExamples(t *testing.T) {
	t.Parallel()
	r, inbox, team := newRig(t), newInbox(t), testenv.NewReceiver(t)
	r.embed(uncomment(quick(t, Starter{Webhook: team.URL, Smarthost: inbox.address})))
	r.want(newAlert("a", "owner", "ml", "@subscribers", "ana, bo.b"), newAlert("b", "owner", "web"))
	letters := inbox.wait(2)
	r.equal("recipients", slices.Sorted(slices.Values(append(letters[0].to, letters[1].to...))), "ana@example.org", "bo.b@example.org", "ml@example.org", "web@example.org")
	team.Wait(t, 1)
	r.heard(team, "+a +b")

	for label, want := range map[string]string{"owner=search": "search", "measure=cost": "platform", "alertname=NoResults": "platform", "kind=test": "team-once", "a=b": "team"} {
		r.equal(label, []string{amtool(t, "config", "routes", "test", "--config.file", r.config.ConfigFile, label)}, want)
	}
}

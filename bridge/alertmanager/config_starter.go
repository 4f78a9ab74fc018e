package alertmanager

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"net/mail"
	"strconv"
	"strings"
	"text/template"
	"time"
	"unicode/utf8"

	"github.com/prometheus/common/model"
)

// Starter describes a first alertmanager.yml. Every field is optional.
type Starter struct {
	Slack   string // the URL of an incoming webhook
	Email   string // one address, or several with commas
	Webhook string // a URL
	// Smarthost is the mail server's host:port, by default localhost:25.
	Smarthost string
	// GroupWait and GroupInterval are 1s and 5m unless set.
	GroupWait, GroupInterval model.Duration
}

// onceSuffix ends the name of a receiver's copy that has send_resolved off.
const onceSuffix = "-once"

//go:embed starter.yml.tmpl
var starterText string

// Text returns the file, whose receiver is named team. It holds the URLs, which
// are secrets, and expects Templates beside it as TemplateFile.
func (s Starter) Text() (string, error) {
	if err := s.check(); err != nil {
		return "", err
	}
	type receiver struct {
		Name         string
		SendResolved bool
	}
	s.Smarthost = cmp.Or(s.Smarthost, "localhost:25")
	s.GroupWait = cmp.Or(s.GroupWait, model.Duration(time.Second))
	s.GroupInterval = cmp.Or(s.GroupInterval, model.Duration(5*time.Minute))
	s.Webhook = strings.NewReplacer("{", "%7B", "}", "%7D").Replace(s.Webhook) // Alertmanager would read them as a template.
	local := strings.HasPrefix(s.Smarthost, "localhost:") || strings.HasPrefix(s.Smarthost, "127.0.0.1:")

	// For valid UTF-8, Go's escapes mean the same in YAML.
	t := template.Must(template.New("").Delims("[[", "]]").Funcs(template.FuncMap{"quote": strconv.Quote}).Parse(starterText))
	var text strings.Builder
	err := t.Execute(&text, struct {
		Starter
		RequireTLS bool
		Receivers  []receiver
	}{s, !local, []receiver{{"team", true}, {"team" + onceSuffix, false}}})
	return text.String(), err
}

func (s Starter) check() error {
	if !utf8.ValidString(s.Slack + s.Email + s.Webhook + s.Smarthost) {
		return errors.New("the addresses must be UTF-8 text")
	}
	if _, err := parseURL(s.Slack); s.Slack != "" && err != nil {
		return fmt.Errorf("for Slack, %w", err)
	}
	if _, err := parseURL(s.Webhook); s.Webhook != "" && err != nil {
		return fmt.Errorf("for the webhook, %w", err)
	}
	if _, err := mail.ParseAddressList(s.Email); s.Email != "" && (err != nil || strings.Contains(s.Email, "{{")) {
		return fmt.Errorf("%q is not an e-mail address; write one such as team@example.org", s.Email)
	}
	return nil
}

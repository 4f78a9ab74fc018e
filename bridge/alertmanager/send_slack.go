package alertmanager

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/alertmanager/alert"
	"github.com/prometheus/alertmanager/notify"
	"github.com/prometheus/alertmanager/notify/slack"
	"github.com/prometheus/alertmanager/template"
	commoncfg "github.com/prometheus/common/config"

	"github.com/qualm/qualm/internal/usertext"
)

// Slack's limits are in characters, so keeping to them in bytes is safe.
const (
	maxHeader   = 150
	maxSection  = 3000
	maxURL      = 3000
	maxSections = 48 // A message has at most 50 blocks.
)

// slackBlocks sends a slack_configs entry's title, text and link as Block Kit.
// Alertmanager's own notifier knows only attachments.
type slackBlocks struct {
	config    *slack.SlackConfig
	templates *template.Template
	client    *http.Client
	logger    *slog.Logger
}

type slackMessage struct {
	Channel     string       `json:"channel,omitempty"`
	Username    string       `json:"username,omitempty"`
	IconEmoji   string       `json:"icon_emoji,omitempty"`
	IconURL     string       `json:"icon_url,omitempty"`
	Text        string       `json:"text"`
	UnfurlLinks bool         `json:"unfurl_links"`
	UnfurlMedia bool         `json:"unfurl_media"`
	Blocks      []slackBlock `json:"blocks"`
}

// slackBlock is a block, or a button in one.
type slackBlock struct {
	Type     string       `json:"type"`
	Text     *slackText   `json:"text,omitempty"`
	URL      string       `json:"url,omitempty"`
	Elements []slackBlock `json:"elements,omitempty"`
}

type slackText struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// Verbatim stops Slack from making mentions and links of plain words.
	Verbatim bool `json:"verbatim,omitempty"`
}

// fitsBlocks reports whether an entry uses our text and nothing that only
// attachments or Alertmanager's own notifier can do.
func fitsBlocks(c *slack.SlackConfig) bool {
	upstream := slack.DefaultSlackConfig
	return slices.Contains([]string{upstream.Text, `{{ template "qualm.slack.text" . }}`}, c.Text) &&
		c.Color == upstream.Color && c.Pretext == upstream.Pretext && c.Footer == upstream.Footer && c.CallbackID == upstream.CallbackID &&
		c.MessageText+c.ImageURL+c.ThumbURL == "" && len(c.Fields)+len(c.Actions) == 0 &&
		!c.UpdateMessage && !c.PostUpdatesToThread && !c.LinkNames
}

func newSlackBlocks(c *slack.SlackConfig, templates *template.Template, o Options) (*slackBlocks, error) {
	httpClient, err := commoncfg.NewClientFromConfig(*c.HTTPConfig, channelSlack, o.httpOptions...)
	if err == nil {
		httpClient.Timeout = c.Timeout
	}
	return &slackBlocks{c, templates, httpClient, o.Logger}, err
}

// Notify sends one message.
func (s *slackBlocks) Notify(ctx context.Context, alerts ...*alert.Alert) notify.NotifyVerdict {
	request, err := s.request(ctx, alerts)
	if err != nil {
		return notify.Unrecoverable(err, notify.DefaultReason)
	}
	return post(s.client, request, checkSlackResponse)
}

func (s *slackBlocks) request(ctx context.Context, alerts []*alert.Alert) (_ *http.Request, err error) {
	c := s.config
	render := notify.TmplText(s.templates, notify.GetTemplateData(ctx, s.templates, alerts, s.logger), &err)
	// A template file may have given the default pretext and footer some content.
	text := render(c.Pretext) + "\n" + render(c.Text) + "\n" + render(c.Footer)
	m := slackMessage{
		Channel: render(c.Channel), Username: render(c.Username), IconEmoji: render(c.IconEmoji), IconURL: render(c.IconURL),
		Text: cutEscaped(render(c.Fallback), maxSection), Blocks: blocks(render(c.Title), text, render(c.TitleLink)),
	}
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	if c.APIURL != nil {
		return newPost(ctx, c.APIURL.String(), body)
	}
	url, err := readSecret("api_url", "", c.APIURLFile)
	if err != nil {
		return nil, err
	}
	return newPost(ctx, url, body)
}

// blocks makes a header, sections and a button.
func blocks(title, text, link string) []slackBlock {
	all := []slackBlock{{Type: "header", Text: &slackText{Type: "plain_text", Text: cutEscaped(cmp.Or(title, "qualm"), maxHeader)}}}
	for _, section := range sections(text) {
		section = strings.TrimSpace(section)
		if section != "" && len(all) <= maxSections {
			all = append(all, slackBlock{Type: "section", Text: &slackText{Type: "mrkdwn", Text: cutEscaped(section, maxSection), Verbatim: true}})
		}
	}
	// Slack refuses a whole message for a bad button.
	if _, err := parseURL(link); err == nil && len(link) <= maxURL {
		button := slackBlock{Type: "button", Text: &slackText{Type: "plain_text", Text: "Open in qualm"}, URL: link}
		all = append(all, slackBlock{Type: "actions", Elements: []slackBlock{button}})
	}
	return all
}

// sections divides text between lines, into as few parts as fit a section.
func sections(text string) []string {
	parts := []string{""}
	for line := range strings.Lines(text) {
		if len(parts[len(parts)-1])+len(line) > maxSection {
			parts = append(parts, "")
		}
		parts[len(parts)-1] += line
	}
	return parts
}

var brokenMarkup = regexp.MustCompile(`(&[a-z]*|<[^>]*)…$`)

// cutEscaped cuts Slack text, but not within an entity or a link.
func cutEscaped(text string, limit int) string {
	return brokenMarkup.ReplaceAllString(usertext.Cut(text, limit), "…")
}

// checkSlackResponse reads the body of a 200: "ok" from a webhook, or JSON from the Web API.
func checkSlackResponse(response *http.Response) error {
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	var reply struct {
		OK    bool   `json:"ok"`
		Error string `json:"error"`
	}
	switch {
	case err != nil || string(body) == "ok":
		return err
	case json.Unmarshal(body, &reply) != nil:
		return errors.New("the answer is not Slack's; check api_url")
	case !reply.OK:
		return fmt.Errorf("refused by Slack: %s", reply.Error)
	}
	return nil
}

package alertmanager

import (
	"regexp"
	"strings"

	"github.com/prometheus/alertmanager/alert"
	"github.com/prometheus/common/model"
)

var (
	slackMarkup    = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	markdownMarkup = strings.NewReplacer("](", "]\u200b(", "<", "<\u200b")
	linkMarkup     = strings.NewReplacer("<", "%3C", ">", "%3E", "|", "%7C")
	mentions       = regexp.MustCompile(`\B@\b`)

	// chatMarkup lists the channels whose notifiers pass markup on unescaped.
	chatMarkup = map[string]*strings.Replacer{
		channelSlack: slackMarkup, "discord": markdownMarkup, "mattermost": markdownMarkup, "rocketchat": markdownMarkup,
		"msteams": markdownMarkup, "msteamsv2": markdownMarkup, "webex": markdownMarkup,
	}
)

// escapeAlert keeps an alert's text from being read as mentions or links in a chat, whichever
// template shows it.
func escapeAlert(channel string, a *alert.Alert) *alert.Alert {
	if chatMarkup[channel] == nil {
		return a
	}
	safe := *a // It keeps its fingerprint.
	safe.Labels, safe.Annotations = escapeLabels(channel, a.Labels), escapeLabels(channel, a.Annotations)
	return &safe
}

func escapeLabels(channel string, set model.LabelSet) model.LabelSet {
	markup := chatMarkup[channel]
	if markup == nil {
		return set
	}
	safe := make(model.LabelSet, len(set))
	for name, value := range set {
		text := string(value)
		if name == "url" || name == "runbook_url" {
			text = linkMarkup.Replace(text)
		} else {
			text = escapeMentions(markup.Replace(text))
		}
		safe[name] = model.LabelValue(text)
	}
	return safe
}

func escapeMentions(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return mentions.ReplaceAllString(text, "@\u200b")
}

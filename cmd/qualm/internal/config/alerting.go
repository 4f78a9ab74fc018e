package config

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	commoncfg "github.com/prometheus/common/config"

	"github.com/qualm/qualm/bridge/alertmanager"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

// Alerting says who is told of incidents, and how much.
type Alerting struct {
	alertmanager.Config `yaml:",inline"`
	ExternalLabels      map[string]string `yaml:"external_labels"`
	IncludeReasons      *bool             `yaml:"include_reasons"`
	Redact              []string          `yaml:"redact"`
	HeartbeatURL        commoncfg.Secret  `yaml:"heartbeat_url"`
	Digest              *Digest           `yaml:"digest"`
	SendNotes           bool              `yaml:"send_notes"`

	redact []*regexp.Regexp
}

// Digest is the one message a day that sums incidents up.
type Digest struct {
	Receiver string `yaml:"receiver"`
	At       string `yaml:"at"`

	// Time is At, parsed.
	Time time.Time `yaml:"-"`
}

// Presenter returns how incidents are put into words.
func (a *Alerting) Presenter(externalURL string) incident.Presenter {
	return incident.Presenter{ExternalURL: externalURL, HideReasons: a.IncludeReasons != nil && !*a.IncludeReasons, Redact: a.redact}
}

func (c *Config) checkAlerting() error {
	a, at := &c.Alerting, c.root.At("alerting")
	a.SetDirectory(c.dir)
	receivers, err := a.Receivers()
	if err != nil {
		return at.Errorf("alerting: %w", err)
	}
	for i, pattern := range a.Redact {
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return at.Item("redact", i).Errorf("redact: %w; write an RE2 pattern in single quotes", err)
		} else if compiled.MatchString("") {
			return at.Item("redact", i).Errorf("redact: the pattern matches empty text, so it would mask everywhere; use + in place of *")
		}
		a.redact = append(a.redact, compiled)
	}
	if address, err := url.Parse(string(a.HeartbeatURL)); a.HeartbeatURL != "" && (err != nil || address.Host == "" || !strings.HasPrefix(address.Scheme, "http")) {
		return at.At("heartbeat_url").Errorf("heartbeat_url: write an address that begins with https:// or http://")
	}
	return cmp.Or(c.checkExternalLabels(), c.checkDigest(receivers))
}

func (c *Config) checkExternalLabels() error {
	for _, l := range result.LabelsOf(c.Alerting.ExternalLabels) {
		switch at := c.root.At("alerting", "external_labels", l.Name); {
		case !rules.ValidLabelName(l.Name):
			return at.Errorf("external_labels: %s is not a valid name; use letters, digits and _", usertext.Quote(l.Name))
		case slices.Contains(rules.AlertLabels, l.Name) || l.Name == incident.OriginLabel || l.Name == "receiver":
			return at.Errorf("external_labels: %s is a label that qualm sets itself; choose another name", l.Name)
		case len(l.Value) > result.MaxName:
			return at.Errorf("external_labels: the value of %s is over %d bytes long; shorten it", l.Name, result.MaxName)
		}
	}
	return nil
}

func (c *Config) checkDigest(receivers []string) (err error) {
	digest, at := c.Alerting.Digest, c.root.At("alerting", "digest")
	if digest == nil {
		return nil
	}
	if digest.At == "" {
		digest.At = "09:00"
	}
	digest.Time, err = time.Parse("15:04", digest.At)
	switch {
	case err != nil:
		return at.At("at").Errorf(`digest: at: %s is no time of day; write it like "09:00"`, usertext.Quote(digest.At))
	case !c.Alerting.Enabled():
		return at.Errorf("digest: there is nobody to send it to; add `config_file` or `alertmanagers`")
	case digest.Receiver == "":
		return at.Errorf("digest: name the `receiver` that gets it")
	case c.Alerting.ConfigFile != "" && !slices.Contains(receivers, digest.Receiver):
		return at.At("receiver").Errorf("digest: %s is not a receiver in %s; did you mean %q?",
			usertext.Quote(digest.Receiver), c.Alerting.ConfigFile, usertext.Nearest(digest.Receiver, receivers))
	}
	return nil
}

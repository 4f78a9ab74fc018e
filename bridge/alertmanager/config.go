package alertmanager

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	commoncfg "github.com/prometheus/common/config"
	"github.com/prometheus/common/promslog"

	"github.com/qualm/qualm/internal/usertext"
)

// Config says where alerts go: to the embedded Alertmanager, to external ones,
// or nowhere.
type Config struct {
	// ConfigFile is a standard alertmanager.yml for the embedded Alertmanager.
	ConfigFile    string     `yaml:"config_file,omitempty"`
	Alertmanagers []External `yaml:"alertmanagers,omitempty"`
	Webhooks      []Webhook  `yaml:"webhooks,omitempty"`
	// DisabledChannels are the kinds of integration to which nothing is sent.
	DisabledChannels []string `yaml:"disabled_channels,omitempty"`
}

// External is an Alertmanager that someone else runs.
type External struct {
	URL        commoncfg.Secret `yaml:"url"` // It may hold a password.
	HTTPClient `yaml:",inline"`
}

// Webhook is a signed webhook, which joins the named receiver.
type Webhook struct {
	Receiver   string           `yaml:"receiver"`
	URL        commoncfg.Secret `yaml:"url,omitempty"`
	URLFile    string           `yaml:"url_file,omitempty"`
	Secret     commoncfg.Secret `yaml:"secret,omitempty"`
	SecretFile string           `yaml:"secret_file,omitempty"`
	HTTPClient `yaml:",inline"`
}

// HTTPClient is Prometheus's HTTP client options. It lacks their UnmarshalYAML,
// which would hide the fields beside it. Redirects are not followed unless
// asked for: most turn a POST into a GET, whose 200 would pass for a delivery.
type HTTPClient commoncfg.HTTPClientConfig

// channels are Alertmanager's names for its integrations.
var channels = []string{
	"discord", "email", "incidentio", "jira", "mattermost", "msteams", "msteamsv2", "opsgenie", "pagerduty",
	"pushover", "rocketchat", "slack", "sns", "telegram", "victorops", "webex", "webhook", "wechat",
}

// SetDirectory makes relative paths start at dir.
func (c *Config) SetDirectory(dir string) {
	c.ConfigFile = commoncfg.JoinDir(dir, c.ConfigFile)
	for i := range c.Alertmanagers {
		(*commoncfg.HTTPClientConfig)(&c.Alertmanagers[i].HTTPClient).SetDirectory(dir)
	}
	for i := range c.Webhooks {
		w := &c.Webhooks[i]
		w.URLFile, w.SecretFile = commoncfg.JoinDir(dir, w.URLFile), commoncfg.JoinDir(dir, w.SecretFile)
		(*commoncfg.HTTPClientConfig)(&w.HTTPClient).SetDirectory(dir)
	}
}

// Enabled reports whether alerts go anywhere.
func (c Config) Enabled() bool { return c.ConfigFile != "" || len(c.Alertmanagers) > 0 }

// Validate loads all that Configure would, and sends nothing.
func (c Config) Validate() error {
	_, err := c.Receivers()
	return err
}

// Receivers validates c and lists the receivers of the embedded Alertmanager.
// With external ones it knows only those of the signed webhooks.
func (c Config) Receivers() ([]string, error) {
	loaded, err := loadConfig(c, Options{Logger: promslog.NewNopLogger()})
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(loaded.integrations)), nil
}

// check finds the errors that can be found without reading a file.
func (c Config) check() error {
	if c.ConfigFile != "" && len(c.Alertmanagers) > 0 {
		return errors.New("alerting has both config_file and alertmanagers; keep config_file for the embedded Alertmanager, or alertmanagers for your own")
	}
	if !c.Enabled() && len(c.Webhooks) > 0 {
		return errors.New("alerting.webhooks needs an Alertmanager to route to it; add config_file or alertmanagers")
	}
	for _, name := range c.DisabledChannels {
		if !slices.Contains(channels, name) {
			return fmt.Errorf("alerting.disabled_channels: %s is no channel; did you mean %q?", usertext.Quote(name), usertext.Nearest(name, channels))
		}
		if len(c.Alertmanagers) > 0 && name != channelWebhook {
			return fmt.Errorf("alerting.disabled_channels: qualm cannot switch off %s in an external Alertmanager; remove it here and add a silence there", name)
		}
	}
	return nil
}

// readSecret returns a setting that is given inline or through its _file variant.
func readSecret(name string, inline commoncfg.Secret, file string) (string, error) {
	if (inline == "") == (file == "") {
		return "", fmt.Errorf("set exactly one of %s and %s_file", name, name)
	}
	if file == "" {
		return string(inline), nil
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("%s_file: %w", name, err)
	}
	value := strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
	if value == "" {
		return "", fmt.Errorf("%s_file: %s is empty; write the %s into it", name, file, name)
	}
	return value, nil
}

// parseURL keeps the text out of its error, since a URL may be a secret.
func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, errors.New("the URL must begin with http:// or https:// and name a host")
	}
	return u, nil
}

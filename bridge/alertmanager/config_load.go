package alertmanager

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/prometheus/alertmanager/config"
	amcommoncfg "github.com/prometheus/alertmanager/config/common"
	"github.com/prometheus/alertmanager/config/receiver"
	"github.com/prometheus/alertmanager/featurecontrol"
	"github.com/prometheus/alertmanager/matcher/compat"
	"github.com/prometheus/alertmanager/notify"
	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/alertmanager/template"
	"github.com/prometheus/alertmanager/timeinterval"
	commoncfg "github.com/prometheus/common/config"
	"github.com/prometheus/common/promslog"

	"github.com/qualm/qualm/internal/usertext"
)

// Alertmanager's matcher syntax is a global, which its own main sets like this.
func init() { compat.InitFromFlags(promslog.NewNopLogger(), featurecontrol.NoopFlags{}) }

// loadedConfig is a Config with its files read. Loading does everything that can fail, and starts nothing.
type loadedConfig struct {
	integrations       map[string][]*integration // by receiver
	ticketIntegrations []*integration
	clients            []client

	// These are nil unless Alertmanager is embedded.
	file      *config.Config
	routing   *routing
	templates *template.Template
	intervals *timeinterval.Intervener
}

func loadConfig(c Config, o Options) (*loadedConfig, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	loaded := &loadedConfig{integrations: map[string][]*integration{}}
	if c.ConfigFile != "" {
		if err := loaded.loadFile(c.ConfigFile, o); err != nil {
			return nil, explainConfigError(c.ConfigFile, err)
		}
	}
	for i, external := range c.Alertmanagers {
		c, err := newClient(external, o)
		if err != nil {
			return nil, fmt.Errorf("alerting.alertmanagers[%d]: %w", i, err)
		}
		loaded.clients = append(loaded.clients, c)
	}
	for i, webhook := range c.Webhooks {
		if err := loaded.addSigned(webhook, o); err != nil {
			return nil, fmt.Errorf("alerting.webhooks[%d]: %w", i, err)
		}
	}
	for _, integrations := range loaded.integrations {
		for _, in := range integrations {
			in.disabled = slices.Contains(c.DisabledChannels, in.channel)
			if in.opensTickets() {
				loaded.ticketIntegrations = append(loaded.ticketIntegrations, in)
			}
		}
	}
	return loaded, nil
}

func (loaded *loadedConfig) loadFile(path string, o Options) (err error) {
	if loaded.file, err = config.LoadFile(path); err != nil {
		return err
	}
	if loaded.templates, err = loadTemplates(loaded.file.Templates); err != nil {
		return err
	}
	if loaded.templates.ExternalURL, err = url.Parse(strings.TrimSuffix(o.ExternalURL, "/")); err != nil {
		return err
	}
	if err := checkTemplateNames(loaded.file, loaded.templates); err != nil {
		return err
	}
	for _, r := range loaded.file.Receivers {
		loaded.integrations[r.Name], err = buildIntegrations(r, loaded.templates, o)
		if err != nil {
			return fmt.Errorf("receiver %q: %w", r.Name, err)
		}
	}
	intervals := map[string][]timeinterval.TimeInterval{}
	for _, named := range loaded.file.MuteTimeIntervals {
		intervals[named.Name] = named.TimeIntervals
	}
	for _, named := range loaded.file.TimeIntervals {
		intervals[named.Name] = named.TimeIntervals
	}
	loaded.intervals = timeinterval.NewIntervener(intervals)

	root := *loaded.file.Route
	root.Routes = append(digestRoutes(loaded.file), root.Routes...)
	loaded.routing = newRouting(&root)
	return nil
}

// digestRoutes route a digest to the receiver that its label names.
func digestRoutes(file *config.Config) (routes []*config.Route) {
	for _, r := range file.Receivers {
		routes = append(routes, &config.Route{Receiver: r.Name, GroupByAll: true, Matchers: amcommoncfg.Matchers{
			{Type: labels.MatchEqual, Name: labelKind, Value: kindDigest},
			{Type: labels.MatchEqual, Name: labelReceiver, Value: r.Name},
		}})
	}
	return routes
}

func buildIntegrations(r config.Receiver, templates *template.Template, o Options) ([]*integration, error) {
	for _, mail := range r.EmailConfigs {
		addTextPart(mail)
	}
	for _, telegram := range r.TelegramConfigs {
		telegram.Timeout = cmp.Or(telegram.Timeout, maxSendTimeout) // Its notifier ignores the context.
	}
	upstream, err := receiver.BuildReceiverIntegrations(r, templates, o.Logger, o.httpOptions...)
	if err != nil {
		return nil, err
	}
	var integrations []*integration
	for _, built := range upstream {
		var notifier notify.Notifier = &built
		switch {
		case built.Name() == channelSlack && fitsBlocks(r.SlackConfigs[built.Index()]):
			if notifier, err = newSlackBlocks(r.SlackConfigs[built.Index()], templates, o); err != nil {
				return nil, err
			}
		case built.Name() == channelEmail:
			notifier = mailer{r.EmailConfigs[built.Index()], templates, o.Logger}
		}
		integrations = append(integrations, &integration{
			receiver: r.Name, channel: built.Name(), name: built.String(),
			sendResolved: built.SendResolved(), send: sendWith(notifier, built.Name()),
		})
	}
	return integrations, nil
}

func (loaded *loadedConfig) addSigned(w Webhook, o Options) error {
	_, known := loaded.integrations[w.Receiver]
	switch {
	case w.Receiver == "":
		return errors.New("receiver is missing; name the Alertmanager receiver that this webhook joins")
	case loaded.file != nil && !known:
		return fmt.Errorf("config_file has no receiver %s; add it there, or did you mean %q?",
			usertext.Quote(w.Receiver), usertext.Nearest(w.Receiver, slices.Sorted(maps.Keys(loaded.integrations))))
	}
	signer, err := newSigner(w, o)
	if err != nil {
		return err
	}
	joins := []string{w.Receiver}
	if _, ok := loaded.integrations[w.Receiver+onceSuffix]; ok {
		joins = append(joins, w.Receiver+onceSuffix) // Otherwise it would miss tests and repeats.
	}
	for _, name := range joins {
		loaded.integrations[name] = append(loaded.integrations[name], &integration{
			receiver: name, channel: channelWebhook, name: fmt.Sprintf("signed[%d]", len(signedOnly(loaded.integrations[name]))),
			signed: true, sendResolved: true, send: signer.send,
		})
	}
	return nil
}

func (h HTTPClient) build(o Options) (*http.Client, error) {
	options := commoncfg.HTTPClientConfig(h)
	if err := options.Validate(); err != nil {
		return nil, err
	}
	return commoncfg.NewClientFromConfig(options, "qualm", o.httpOptions...)
}

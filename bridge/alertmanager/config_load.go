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

// setup is a loaded Config. Making one does all that can fail and starts nothing.
type setup struct {
	lanes       map[string][]*lane // by receiver
	ticketLanes []*lane
	endpoints   []endpoint

	// These are nil unless Alertmanager is embedded.
	file      *config.Config
	routing   *routing
	templates *template.Template
	intervals *timeinterval.Intervener
}

func load(c Config, o Options) (*setup, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	s := &setup{lanes: map[string][]*lane{}}
	if c.ConfigFile != "" {
		if err := s.loadFile(c.ConfigFile, o); err != nil {
			return nil, explain(c.ConfigFile, err)
		}
	}
	for i, external := range c.Alertmanagers {
		e, err := newEndpoint(external, o)
		if err != nil {
			return nil, fmt.Errorf("alerting.alertmanagers[%d]: %w", i, err)
		}
		s.endpoints = append(s.endpoints, e)
	}
	for i, webhook := range c.Webhooks {
		if err := s.addSigned(webhook, o); err != nil {
			return nil, fmt.Errorf("alerting.webhooks[%d]: %w", i, err)
		}
	}
	for _, lanes := range s.lanes {
		for _, l := range lanes {
			l.disabled = slices.Contains(c.DisabledChannels, l.channel)
			if l.opensTickets() {
				s.ticketLanes = append(s.ticketLanes, l)
			}
		}
	}
	return s, nil
}

func (s *setup) loadFile(path string, o Options) (err error) {
	if s.file, err = config.LoadFile(path); err != nil {
		return err
	}
	if s.templates, err = loadTemplates(s.file.Templates); err != nil {
		return err
	}
	if s.templates.ExternalURL, err = url.Parse(strings.TrimSuffix(o.ExternalURL, "/")); err != nil {
		return err
	}
	if err := checkTemplateNames(s.file, s.templates); err != nil {
		return err
	}
	for _, r := range s.file.Receivers {
		if s.lanes[r.Name], err = buildLanes(r, s.templates, o); err != nil {
			return fmt.Errorf("receiver %q: %w", r.Name, err)
		}
	}
	intervals := map[string][]timeinterval.TimeInterval{}
	for _, named := range s.file.MuteTimeIntervals {
		intervals[named.Name] = named.TimeIntervals
	}
	for _, named := range s.file.TimeIntervals {
		intervals[named.Name] = named.TimeIntervals
	}
	s.intervals = timeinterval.NewIntervener(intervals)

	root := *s.file.Route
	root.Routes = append(digestRoutes(s.file), root.Routes...)
	s.routing = newRouting(&root)
	return nil
}

// digestRoutes lead a digest to the receiver that its label names.
func digestRoutes(file *config.Config) (routes []*config.Route) {
	for _, r := range file.Receivers {
		routes = append(routes, &config.Route{Receiver: r.Name, GroupByAll: true, Matchers: amcommoncfg.Matchers{
			{Type: labels.MatchEqual, Name: labelKind, Value: kindDigest},
			{Type: labels.MatchEqual, Name: labelReceiver, Value: r.Name},
		}})
	}
	return routes
}

func buildLanes(r config.Receiver, templates *template.Template, o Options) ([]*lane, error) {
	for _, mail := range r.EmailConfigs {
		addTextPart(mail)
	}
	for _, telegram := range r.TelegramConfigs {
		telegram.Timeout = cmp.Or(telegram.Timeout, longestAttempt) // Its notifier ignores the context.
	}
	integrations, err := receiver.BuildReceiverIntegrations(r, templates, o.Logger, o.httpOptions...)
	if err != nil {
		return nil, err
	}
	var lanes []*lane
	for _, in := range integrations {
		var notifier notify.Notifier = &in
		switch {
		case in.Name() == channelSlack && fitsBlocks(r.SlackConfigs[in.Index()]):
			if notifier, err = newSlackBlocks(r.SlackConfigs[in.Index()], templates, o); err != nil {
				return nil, err
			}
		case in.Name() == channelEmail:
			notifier = mailer{r.EmailConfigs[in.Index()], templates, o.Logger}
		}
		lanes = append(lanes, &lane{receiver: r.Name, channel: in.Name(), name: in.String(), sendResolved: in.SendResolved(), send: sendThrough(notifier, in.Name())})
	}
	return lanes, nil
}

func (s *setup) addSigned(w Webhook, o Options) error {
	_, known := s.lanes[w.Receiver]
	switch {
	case w.Receiver == "":
		return errors.New("receiver is missing; name the Alertmanager receiver that this webhook joins")
	case s.file != nil && !known:
		return fmt.Errorf("config_file has no receiver %s; add it there, or did you mean %q?",
			usertext.Quote(w.Receiver), usertext.Nearest(w.Receiver, slices.Sorted(maps.Keys(s.lanes))))
	}
	signer, err := newSigner(w, o)
	if err != nil {
		return err
	}
	joins := []string{w.Receiver}
	if _, ok := s.lanes[w.Receiver+onceSuffix]; ok {
		joins = append(joins, w.Receiver+onceSuffix) // Otherwise it would miss tests and repeats.
	}
	for _, name := range joins {
		s.lanes[name] = append(s.lanes[name], &lane{
			receiver: name, channel: channelWebhook, name: fmt.Sprintf("signed[%d]", len(signedOf(s.lanes[name]))),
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

package config

import (
	"cmp"
	"net/url"
	"slices"
	"time"

	commoncfg "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/source/poller"
	"github.com/qualm/qualm/internal/usertext"
)

const (
	langfuse        = "langfuse"
	defaultBackfill = model.Duration(35 * 24 * time.Hour)
	maxBackfill     = model.Duration(400 * 24 * time.Hour)
	defaultInterval = model.Duration(time.Minute)
)

// SourcesOf returns a project's sources by their names.
func (c *Config) SourcesOf(project string) map[string]poller.Source {
	sources := map[string]poller.Source{}
	for _, s := range c.Sources {
		if s.Project == project {
			sources[s.Name] = s
		}
	}
	return sources
}

func (c *Config) checkSources() error {
	for i := range c.Sources {
		s, at := &c.Sources[i], c.root.Item("sources", i)
		s.Name, s.Backfill, s.Interval = cmp.Or(s.Name, s.Type), cmp.Or(s.Backfill, new(defaultBackfill)), cmp.Or(s.Interval, defaultInterval)
		s.TLSConfig.SetDirectory(c.dir)
		if s.SecretKeyFile != "" {
			s.SecretKeyFile = c.path(s.SecretKeyFile)
		}
		if err := c.resolveProject(at, &s.Project); err != nil {
			return err
		}
		if field, problem := checkSource(s, c.Sources[:i]); problem != "" {
			return at.At(field).Errorf("source %s: %s: %s", usertext.Quote(s.Name), field, problem)
		}
		if err := checkOverrides(s.With(s.Env)); err != nil {
			return at.Errorf("source %q: %w", s.Name, err)
		}
	}
	return nil
}

func checkSource(s *poller.Source, earlier []poller.Source) (field, problem string) {
	switch address, err := url.Parse(s.URL); {
	case s.Type != langfuse:
		return "type", "write " + langfuse
	case !projectName.MatchString(s.Name):
		return "name", "use up to 64 letters, digits, _, . and -"
	case slices.ContainsFunc(earlier, func(other poller.Source) bool { return other.Name == s.Name }):
		return "name", "is used twice; give each source a name of its own"
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" || address.User != nil || address.RawQuery != "":
		return "url", "write Langfuse's address with no key in it, such as https://cloud.langfuse.com"
	case s.PublicKey == "":
		return "public_key", "is required; Langfuse shows it in the project's settings"
	case (s.SecretKey == "") == (s.SecretKeyFile == ""):
		return "secret_key_file", "set either this or `secret_key`"
	case *s.Backfill > maxBackfill:
		return "backfill", "write from 0s to 400d"
	case time.Duration(s.Interval) < time.Second || time.Duration(s.Interval) > time.Hour:
		return "interval", "write from 1s to 1h"
	}
	return "", ""
}

func (c *Config) checkSourceSecrets() error {
	for i, s := range c.Sources {
		at := c.root.Item("sources", i)
		if _, err := s.Secret(); err != nil {
			return at.At("secret_key_file").Errorf("source %q: secret_key_file: %w", s.Name, err)
		}
		if _, err := commoncfg.NewTLSConfig(&s.TLSConfig); err != nil {
			return at.At("tls_config").Errorf("source %q: tls_config: %w", s.Name, err)
		}
	}
	return nil
}

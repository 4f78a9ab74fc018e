// Package config reads qualm's configuration file into each package's own type.
package config

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/datasource"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/monitor/runner"
	"github.com/qualm/qualm/bridge/source/poller"
	"github.com/qualm/qualm/cmd/qualm/internal/access"
	"github.com/qualm/qualm/cmd/qualm/internal/strictyaml"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/rulefmt"
)

// Config is the configuration file. Every key is optional.
type Config struct {
	Timezone     string             `yaml:"timezone"`
	Slices       []string           `yaml:"slices"`
	OTLP         OTLP               `yaml:"otlp"`
	Checks       series.Checks      `yaml:"checks"`
	RunSettle    model.Duration     `yaml:"run_settle"`
	StarterRules bool               `yaml:"starter_rules"`
	Rules        []rulefmt.Spec     `yaml:"rules"`
	RuleFiles    []string           `yaml:"rule_files"`
	Alerting     Alerting           `yaml:"alerting"`
	Datasources  datasource.Configs `yaml:"datasources"`
	Projects     []string           `yaml:"projects"`
	Tokens       []access.Token     `yaml:"tokens"`
	Public       []string           `yaml:"public"`

	Suites   map[string]runner.Suite `yaml:"suites"`
	Monitors []Monitor               `yaml:"monitors"`
	Sources  []poller.Source         `yaml:"sources"`

	root     strictyaml.Node
	blank    bool
	dir      string // where relative paths start
	compiled []Rule
	// starters are the starter rules, if they are on.
	starters []Rule
	// missing lists the patterns of RuleFiles that matched no file, and the files that were blank.
	missing []string
	files   []string // those that were read for the rules
	clients map[string]*datasource.Client
}

// OTLP says which attributes become labels.
type OTLP struct {
	// Labels names an attribute by the label that it fills.
	Labels map[string]string `yaml:"labels"`
}

// Load reads and checks all that a server needs: the file, and the files that it names.
func Load(path string) (*Config, error) {
	c, err := LoadRules(path)
	if err != nil {
		return nil, err
	}
	for _, check := range []func() error{
		c.checkAlerting, c.openDatasources, c.checkTokens, c.checkSourceSecrets,
	} {
		if err := check(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// LoadRules is Load for trying rules out, where the secrets and receivers need not exist.
func LoadRules(path string) (*Config, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the configuration: %w; `qualm init` writes one", err)
	}
	return Parse(path, data)
}

// Parse reads and checks the content of a file.
func Parse(path string, data []byte) (*Config, error) {
	root, err := strictyaml.Parse(path, data)
	if err != nil {
		return nil, err
	}
	c, err := Decode(root)
	if err == nil {
		c.blank = len(bytes.TrimSpace(data)) == 0
	}
	return c, err
}

// Decode reads and checks a configuration that may be part of a larger file.
func Decode(root strictyaml.Node) (*Config, error) {
	c := &Config{root: root, dir: filepath.Dir(root.File), files: []string{root.File}}
	if err := strictyaml.Decode(root, c); err != nil {
		return nil, err
	}
	for _, check := range []func() error{
		c.checkTime, c.checkSlices, c.checkChecks, c.checkProjects, c.checkDatasources, c.loadRules, c.checkSuites, c.checkMonitors, c.checkSources,
	} {
		if err := check(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// CheckReplaces refuses a blank file in place of one that was not, since it may be in the middle of being written.
func (c *Config) CheckReplaces(old *Config) error {
	if c.blank && !old.blank {
		return fmt.Errorf("%s is blank; reload when it has been written, or write {} in it if it is to set nothing", c.root.File)
	}
	return nil
}

// path resolves a path that the file names.
func (c *Config) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(c.dir, name)
}

// relativePath makes a path relative to the configuration's folder, so that replicas name a file alike.
func (c *Config) relativePath(path string) string {
	if relative, err := filepath.Rel(c.dir, path); err == nil && filepath.IsLocal(relative) {
		path = relative
	}
	return filepath.ToSlash(path)
}

func (c *Config) checkTime() error {
	// "Local" would make the days depend on the machine.
	if _, err := time.LoadLocation(c.Timezone); err != nil || c.Timezone == "Local" {
		return c.root.At("timezone").Errorf("timezone: %s is unknown; write a name such as UTC or Europe/Berlin", usertext.Quote(c.Timezone))
	}
	if d := time.Duration(c.RunSettle); d != 0 && (d < time.Second || d > result.HistoryAge) {
		return c.root.At("run_settle").Errorf("run_settle: write from 1s to 24h")
	}
	return nil
}

// reservedLabels are those that Prometheus, the metrics or the alerts have a meaning for.
var reservedLabels = slices.Concat(series.OwnLabels, rules.AlertLabels,
	[]string{"job", "instance", "le", "quantile", "outcome", "rule", "state", "version"})

func (c *Config) checkSlices() error {
	for i, name := range c.Slices {
		switch at := c.root.Item("slices", i); {
		case !rules.ValidLabelName(name) || len(name) > result.MaxName:
			return at.Errorf("slices: %s cannot be a Prometheus label; use letters, digits and _", usertext.Quote(name))
		case slices.Contains(reservedLabels, name):
			return at.Errorf("slices: %s is a label that qualm or Prometheus sets itself; send it under another name", name)
		case slices.Index(c.Slices, name) < i:
			return at.Errorf("slices: %s is listed twice; remove one", name)
		}
	}
	return nil
}

func (c *Config) checkChecks() error {
	for _, name := range slices.Sorted(maps.Keys(c.Checks)) {
		if err := c.Checks.Get(name).Validate(); err != nil {
			return c.root.At("checks", name, err.Field).Errorf("check %q: %s: %s", name, err.Field, err.Problem)
		}
	}
	return nil
}

var projectName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9_.-]{0,63}$`)

func (c *Config) checkProjects() error {
	if len(c.Projects) == 0 {
		c.Projects = []string{incident.DefaultProject}
	}
	for i, name := range c.Projects {
		if at := c.root.At("projects", strconv.Itoa(i)); !projectName.MatchString(name) {
			return at.Errorf("projects: %s is no valid name; use up to 64 letters, digits, _, . and -", usertext.Quote(name))
		} else if slices.Index(c.Projects, name) < i {
			return at.Errorf("projects: %s is listed twice; remove one", name)
		}
	}
	return nil
}

func (c *Config) checkTokens() error {
	for i := range c.Tokens {
		token, at := &c.Tokens[i], c.root.Item("tokens", i)
		if token.SecretFile != "" {
			token.SecretFile = c.path(token.SecretFile)
		}
		if err := token.Validate(c.Projects, c.Tokens[:i]); err != nil {
			return at.At(err.Field).Errorf("token %q: %s: %s", token.Name, err.Field, err.Problem)
		}
	}
	return nil
}

// Settings returns what a project's engine needs to know.
func (c *Config) Settings(project string) engine.Settings {
	s := engine.Settings{Timezone: c.Timezone, Slices: c.Slices, Checks: c.Checks, RunSettle: time.Duration(c.RunSettle), Public: c.Public}
	s.ExternalLabels, s.MissingFiles = result.LabelsOf(c.Alerting.ExternalLabels), c.missing
	s.SendNotes = c.Alerting.SendNotes
	if c.StarterRules {
		s.StarterRules, s.GateRules = starterSpecs(), gateSpecs()
	}
	for _, r := range c.compiled {
		if r.Spec.Project != "" && r.Spec.Project != project {
			continue
		}
		s.Rules = append(s.Rules, r.Spec)
		if r.at.File != c.root.File {
			if s.RuleFiles == nil {
				s.RuleFiles = map[string]string{}
			}
			s.RuleFiles[r.Name] = c.relativePath(r.at.File)
		}
	}
	return s
}

// Modified returns when the file or one of its rule files was last changed.
func (c *Config) Modified() (latest time.Time) {
	for _, file := range c.files {
		if info, err := os.Stat(file); err == nil && info.ModTime().After(latest) {
			latest = info.ModTime()
		}
	}
	return latest
}

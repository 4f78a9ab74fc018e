package config

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/monitor"
	"github.com/qualm/qualm/bridge/monitor/runner"
	"github.com/qualm/qualm/cmd/qualm/internal/strictyaml"
	"github.com/qualm/qualm/exporter/formats"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

const defaultSuiteTimeout = model.Duration(2 * time.Hour)

func checkOverrides(o result.Overrides) error {
	probe := result.Result{Subject: "any"}
	o.Apply(&probe)
	return probe.Normalize(result.At(time.Now()))
}

// Monitor is an entry of `monitors`.
type Monitor struct {
	monitor.Spec `yaml:",inline"`
	Project      string `yaml:"project"`
}

// SuiteNames lists the suites that a project's monitors may run.
func (c *Config) SuiteNames(project string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Suites)), func(name string) bool { return cmp.Or(c.Suites[name].Project, project) != project })
}

// RunnerConfig returns what a project's monitors are run with.
func (c *Config) RunnerConfig(project string) runner.Config {
	suites := map[string]runner.Suite{}
	for _, name := range c.SuiteNames(project) {
		suites[name] = c.Suites[name]
	}
	return runner.Config{Suites: suites, OTLPLabels: c.OTLP.Labels, Slices: c.Slices}
}

// SetMonitorsAndSources sets the monitors, suites and sources in a project's settings.
func (c *Config) SetMonitorsAndSources(s *engine.Settings, project string) {
	s.Monitors, s.Suites, s.Sources = nil, c.SuiteNames(project), slices.Sorted(maps.Keys(c.SourcesOf(project)))
	for _, m := range c.Monitors {
		if m.Project == project {
			s.Monitors = append(s.Monitors, m.Spec)
		}
	}
}

func (c *Config) checkSuites() error {
	for _, name := range slices.Sorted(maps.Keys(c.Suites)) {
		s, at := c.Suites[name], c.root.At("suites", name)
		if field, problem := c.checkSuite(name, &s); problem != "" {
			return at.At(field).Errorf("suite %s: %s: %s", usertext.Quote(name), field, problem)
		}
		if err := checkOverrides(s.With(s.ResultEnv)); err != nil {
			return at.Errorf("suite %q: %w", name, err)
		}
		c.Suites[name] = s
	}
	return nil
}

func (c *Config) checkSuite(name string, s *runner.Suite) (field, problem string) {
	s.Results, s.Timeout, s.ResultEnv = path.Clean(cmp.Or(s.Results, runner.Dir)), cmp.Or(s.Timeout, defaultSuiteTimeout), cmp.Or(s.ResultEnv, string(s.Env[""]))
	delete(s.Env, "")
	if !strings.HasPrefix(s.Workdir, runner.Dir) {
		s.Workdir = c.path(s.Workdir)
	}
	_, badPattern := path.Match(s.Results, "")
	switch {
	case name == "" || len(name) > result.MaxName:
		return "name", "use from 1 to 256 bytes"
	case len(s.Command) == 0 || s.Command[0] == "":
		return "command", "list the program and its arguments, such as [promptfoo, eval, -o, '{dir}/out.json']"
	case !strings.HasPrefix(s.Results+"/", runner.Dir+"/") || badPattern != nil:
		return "results", "write a file or pattern below {dir}, such as '{dir}/out.json'; a file elsewhere might be an earlier run's"
	case s.Time != "" && s.Time != "now":
		return "time", "write `now`, or leave it out to keep the files' own times"
	case s.Format != "" && !slices.Contains(formats.Names(), s.Format):
		return "format", "write one of " + strings.Join(formats.Names(), ", ")
	case s.Project != "" && !slices.Contains(c.Projects, s.Project):
		return "project", "write one of " + strings.Join(c.Projects, ", ")
	}
	return "", ""
}

// resolveProject fills in and checks the project of a monitor or a source.
func (c *Config) resolveProject(at strictyaml.Node, project *string) error {
	if len(c.Projects) == 1 {
		*project = cmp.Or(*project, c.Projects[0])
	}
	*project = cmp.Or(*project, incident.DefaultProject)
	if !slices.Contains(c.Projects, *project) {
		return at.At("project").Errorf("project: write one of %s", strings.Join(c.Projects, ", "))
	}
	return nil
}

func (c *Config) checkMonitors() error {
	for i := range c.Monitors {
		m, at := &c.Monitors[i], c.root.Item("monitors", i)
		m.Project = cmp.Or(m.Project, c.Suites[m.Suite].Project)
		if err := c.resolveProject(at, &m.Project); err != nil {
			return err
		}
		if err := m.Validate(c.SuiteNames(m.Project)); err != nil {
			return at.At(err.Field).Errorf("monitor %s: %s: %s", usertext.Quote(m.Name), err.Field, err.Problem)
		}
		if slices.ContainsFunc(c.Monitors[:i], func(other Monitor) bool { return other.Name == m.Name && other.Project == m.Project }) {
			return at.Errorf("monitor %q: there is one of that name already; rename one", m.Name)
		}
	}
	return nil
}

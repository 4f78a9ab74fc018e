package server

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/cmd/qualm/internal/access"
	"github.com/qualm/qualm/cmd/qualm/internal/api"
	"github.com/qualm/qualm/cmd/qualm/internal/config"
)

// Reload reads the configuration again. After an error the old one stays.
func (s *Server) Reload(ctx context.Context) error {
	c, err := s.loadConfig()
	if err == nil {
		err = c.CheckReplaces(s.currentConfig.Load())
	}
	if err == nil {
		err = s.apply(ctx, c)
	}
	if err != nil {
		s.reloaded.Set(0)
		s.Logger.Error("Reloading failed, and the old configuration stays", "err", err)
		return err
	}
	s.Logger.Info("Reloaded the configuration", "file", s.ConfigFile)
	return nil
}

// loadConfig reads and fully checks the configuration, and changes nothing.
func (s *Server) loadConfig() (*config.Config, error) {
	c, err := config.Starter()
	if s.ConfigFile != "" {
		c, err = config.Load(s.ConfigFile)
	}
	if err != nil {
		return nil, err
	}
	if s.exposed() && len(c.Tokens) == 0 && !s.InsecureNoAuth {
		return nil, fmt.Errorf("with no tokens, anyone who reaches %s could read and write everything; "+
			"add `tokens` to the configuration (see `qualm token`), listen on 127.0.0.1, or pass --web.insecure-no-auth", s.ListenAddress)
	}
	return c, s.checkServed(c)
}

func (s *Server) apply(ctx context.Context, c *config.Config) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errors.New("qualm is stopping")
	}
	opened, err := s.openProjects(ctx, c)
	if err != nil {
		return err
	}
	if err := s.notifier.Configure(c.Alerting.Config); err != nil {
		return err
	}
	s.currentConfig.Store(c)                            // before the rules that need its datasources
	if err := s.configureProjects(ctx, c); err != nil { // the store takes no writes
		s.currentConfig.Store(s.config)
		return errors.Join(err, s.notifier.Configure(s.config.Alerting.Config), s.configureProjects(ctx, s.config))
	}
	for _, project := range opened {
		s.projects[project.Name] = project
		s.notifier.Attach(project.Name, project.Incidents)
		project.Publisher.SetPresenter(c.Alerting.Presenter(s.URL()))
		project.Start(s.settings(c, project))
		s.startWorkers(project)
	}
	s.config = c
	s.updateAPI()
	return nil
}

// openProjects restores the projects that are not yet running.
func (s *Server) openProjects(ctx context.Context, c *config.Config) (opened []*service.Project, err error) {
	for _, name := range s.served(c) {
		if s.projects[name] != nil {
			continue
		}
		project, err := s.openProject(ctx, c, name)
		if err != nil {
			return nil, err
		}
		opened = append(opened, project)
	}
	if s.config == nil && s.ConfigFile != "" && s.redis == nil {
		opened = append(opened, s.openRemoved(ctx, c)...)
	}
	return opened, nil
}

// openRemoved restores the projects that left the configuration during downtime
// with incidents open or messages owed, so that those end as after a reload.
func (s *Server) openRemoved(ctx context.Context, c *config.Config) (opened []*service.Project) {
	stored, err := s.disk.Projects()
	s.logFailure(ctx, "Looking for removed projects failed", err)
	for _, name := range slices.DeleteFunc(stored, func(name string) bool { return slices.Contains(c.Projects, name) }) {
		project, err := s.openProject(ctx, c, name)
		s.logFailure(ctx, "Ending a removed project's incidents failed", err)
		if err != nil {
			continue
		}
		if project.Incidents.AnyInMemory() {
			opened = append(opened, project)
		}
	}
	return opened
}

func (s *Server) configureProjects(ctx context.Context, c *config.Config) error {
	for _, project := range s.projects {
		project.Publisher.SetPresenter(c.Alerting.Presenter(s.URL()))
		if project.Broken() != nil { // it has logged why, and must not block the others
			continue
		}
		if err := project.Configure(ctx, s.settings(c, project)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) settings(c *config.Config, project *service.Project) engine.Settings {
	settings := c.Settings(project.Name)
	if stored, configured := project.Settings(); configured && s.ConfigFile == "" {
		if stored.StarterRules != nil { // so that an upgrade improves them
			stored.StarterRules, stored.GateRules = settings.StarterRules, settings.GateRules
		}
		settings = stored
		settings.Public, settings.ExternalLabels = nil, nil
	}
	settings.Retention, settings.MaxSeries, settings.Alerting = s.RetentionTime, s.MaxSeries, c.Alerting.Enabled()
	c.SetMonitorsAndSources(&settings, project.Name)
	settings.Retired = !slices.Contains(c.Projects, project.Name)
	return settings
}

// updateAPI gives the API the new configuration, and logs its warnings.
func (s *Server) updateAPI() {
	c := s.config
	state := &api.State{Config: c, Keys: access.NewKeys(c.Tokens), Projects: map[string]*service.Project{}, Notifier: s.notifier, Backup: s.backup(c)}
	state.Replicated, state.Shared = s.redis != nil, s.shared
	for _, name := range s.served(c) {
		state.Projects[name] = s.projects[name]
	}
	advice := c.UpgradeAdvice()
	if s.ConfigFile == "" { // rules made through the API are checked against the slices in force
		settings, _ := s.projects[s.served(c)[0]].Settings()
		c.Slices, advice = settings.Slices, config.UpgradeAdvice(settings.Rules, settings.StarterRules != nil)
	}
	if advice != "" {
		s.Logger.Warn("Some rules are from an older version", "advice", advice)
	}
	s.api.Set(state)
	s.reloaded.Set(1)
	s.reloadedAt.SetToCurrentTime()
	for _, warning := range c.Warnings() {
		s.Logger.Warn("A rule needs attention", "reason", warning)
	}
	if !c.Alerting.Enabled() {
		s.Logger.Warn("No alerting is configured, so nobody is paged: incidents show only in the web UI, the API and the metrics. `qualm init` writes a configuration that pages")
	}
}

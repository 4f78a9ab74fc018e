package server

import (
	"context"

	"github.com/qualm/qualm/bridge/monitor/runner"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/bridge/source/poller"
	"github.com/qualm/qualm/bridge/worker"
	"github.com/qualm/qualm/rules/query"
)

// startWorkers has a project run its monitors, poll its sources and evaluate its query rules whenever it leads.
func (s *Server) startWorkers(p *service.Project) {
	w := worker.Worker{Project: p.Project}
	monitors := &runner.Runner{Worker: w, Config: func() runner.Config { return s.currentConfig.Load().RunnerConfig(p.Name) }}
	sources := &poller.Poller{Worker: w, Sources: func() map[string]poller.Source { return s.currentConfig.Load().SourcesOf(p.Name) }}
	ask := func(ctx context.Context, query query.Spec) ([]query.Row, error) {
		return s.currentConfig.Load().Ask(ctx, query)
	}
	p.RunAsLeader(monitors.Run)
	p.RunAsLeader(sources.Run)
	p.RunAsLeader(func(ctx context.Context) { p.Rules.RunQueries(ctx, ask) })
}

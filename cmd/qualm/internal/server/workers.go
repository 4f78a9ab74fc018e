package server

import (
	"context"

	"github.com/qualm/qualm/bridge"
	"github.com/qualm/qualm/bridge/monitor/runner"
	"github.com/qualm/qualm/bridge/source/poller"
	"github.com/qualm/qualm/bridge/worker"
	"github.com/qualm/qualm/rules"
)

// startWorkers has a project run its monitors, poll its sources and evaluate its query rules whenever it leads.
func (s *Server) startWorkers(p *bridge.Project) {
	w := worker.Worker{Project: p}
	monitors := &runner.Runner{Worker: w, Config: func() runner.Config { return s.inForce.Load().RunnerConfig(p.Name) }}
	sources := &poller.Poller{Worker: w, Sources: func() map[string]poller.Source { return s.inForce.Load().SourcesOf(p.Name) }}
	ask := func(ctx context.Context, query rules.QuerySpec) ([]rules.Row, error) {
		return s.inForce.Load().Ask(ctx, query)
	}
	p.Act(monitors.Run)
	p.Act(sources.Run)
	p.Act(func(ctx context.Context) { p.AskQueries(ctx, ask) })
}

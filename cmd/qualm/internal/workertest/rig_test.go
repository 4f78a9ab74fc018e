package workertest_test

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/prometheus/common/promslog"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/journal/disk"
	"github.com/qualm/qualm/bridge/monitor/runner"
	"github.com/qualm/qualm/bridge/project"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/bridge/source/poller"
	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/bridge/worker"
	"github.com/qualm/qualm/cmd/qualm/internal/config"
	"github.com/qualm/qualm/exporter/result"
)

// began is a Wednesday.
var began = time.Date(2027, 1, 6, 10, 30, 0, 0, time.UTC)

// rig is a project and its worker, on a clock that only the test moves.
type rig struct {
	*testing.T
	*service.Project
	dir       string
	clock     atomic.Int64
	config    atomic.Pointer[config.Config]
	disk      *disk.Store
	maxSeries int
}

func newRig(t *testing.T, text string) *rig {
	r := &rig{T: t, dir: t.TempDir()}
	r.clock.Store(began.UnixNano())
	var err error
	r.disk, err = disk.Open("data", disk.Options{FS: vfs.NewMem(), Now: r.now, Logger: promslog.NewNopLogger()})
	r.check(err)
	r.config.Store(r.load(text))
	r.start()
	t.Cleanup(func() {
		r.Close()
		r.check(r.disk.Close())
	})
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) now() time.Time       { return time.Unix(0, r.clock.Load()).UTC() }
func (r *rig) pass(d time.Duration) { r.clock.Add(int64(d)) }

func (r *rig) write(name, content string) { testenv.WriteFile(r.T, r.dir, name, content) }

func (r *rig) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(r.dir, name)) // it may be yet to come
	return string(content)
}

func (r *rig) load(text string) *config.Config {
	c, err := config.Load(testenv.WriteFile(r.T, r.dir, "qualm.yml", text))
	r.check(err)
	return c
}

func (r *rig) settings(c *config.Config) engine.Settings {
	s := c.Settings("default")
	c.SetMonitorsAndSources(&s, "default")
	s.MaxSeries = r.maxSeries
	return s
}

func (r *rig) reload(text string) {
	c := r.load(text)
	r.check(r.Configure(context.Background(), r.settings(c)))
	r.config.Store(c)
}

func (r *rig) start() {
	var err error
	r.Project, err = service.Open(context.Background(), project.Options{
		Name: "default", Journal: r.disk.Journal("default"), Archive: r.disk.Archive("default"), Logger: promslog.NewNopLogger(), Now: r.now,
	}, nil)
	r.check(err)
	r.Start(r.settings(r.config.Load()))
	w := worker.Worker{Project: r.Project.Project, CheckInterval: time.Millisecond}
	monitors := &runner.Runner{Worker: w, Config: func() runner.Config { return r.config.Load().RunnerConfig("default") }}
	sources := &poller.Poller{Worker: w, Sources: func() map[string]poller.Source { return r.config.Load().SourcesOf("default") }}
	r.RunAsLeader(monitors.Run)
	r.RunAsLeader(sources.Run)
}

func (r *rig) restartAfter(downtime time.Duration) {
	r.Close()
	r.pass(downtime)
	r.start()
}

func (r *rig) await(what string, condition func() bool) {
	r.Helper()
	testenv.WaitFor(r.T, what, condition)
}

func (r *rig) stats() (stats engine.Stats) {
	r.Read(func(e *engine.Engine) { stats = e.Stats() })
	return stats
}

func (r *rig) open(rule string) (open []incident.Incident) {
	r.Read(func(e *engine.Engine) {
		for _, in := range e.Incidents.All() {
			if in.Rule == rule {
				open = append(open, *in)
			}
		}
	})
	return open
}

func (r *rig) results() (all []result.Result) {
	for stored, err := range r.Results.All(0) {
		r.check(err)
		all = append(all, stored.Clone())
	}
	return all
}

func equal[T comparable](r *rig, what string, got, want T) {
	r.Helper()
	if got != want {
		r.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// Package server wires the store, the projects, delivery and the API into one running qualm.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	versioncollector "github.com/prometheus/client_golang/prometheus/collectors/version"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/common/promslog"

	"github.com/qualm/qualm/bridge/alertmanager"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/journal/disk"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/cmd/qualm/internal/api"
	"github.com/qualm/qualm/cmd/qualm/internal/config"
)

// Options are the flags of `qualm serve`.
type Options struct {
	// ConfigFile may be empty: a new store then gets the starter rules, and another keeps its own.
	ConfigFile string

	StoragePath   string
	RetentionTime time.Duration
	RetentionSize int64
	MaxSeries     int
	// With a URL in Redis, the server is one of several replicas.
	Redis redisjournal.Options
	// Projects are those of the configuration that are served here. None means all.
	Projects []string

	ListenAddress   string
	ExternalURL     string
	RoutePrefix     string
	WebConfigFile   string
	InsecureNoAuth  bool
	EnableLifecycle bool

	Logger *slog.Logger
	// FS and Now stand in for the disk and the clock, if they are set.
	FS  vfs.FS
	Now func() time.Time
}

// Server is a running qualm.
type Server struct {
	Options
	externalURL *url.URL
	registry    *prometheus.Registry
	api         *api.API
	web         *listener
	disk        *disk.Store
	redis       *redisjournal.Store   // nil on one machine
	shared      *redisjournal.Replica // the journal of silences and the notification log; nil on one machine
	notifier    *alertmanager.Notifier

	reloaded, reloadedAt prometheus.Gauge
	heartbeatFailures    prometheus.Counter

	// currentConfig is the configuration for the projects' background tasks, which must not wait for mu.
	currentConfig atomic.Pointer[config.Config]

	// mu is held throughout a reload, and guards what that changes.
	mu     sync.Mutex
	config *config.Config
	// projects also holds those that a reload has removed, which still deliver their last messages.
	projects map[string]*service.Project
	closed   bool

	stop    context.CancelFunc
	workers sync.WaitGroup
}

// Start returns once the server is ready. The probes answer before that.
func Start(ctx context.Context, o Options) (*Server, error) {
	o.RetentionTime, o.Logger = cmp.Or(o.RetentionTime, engine.DefaultRetention), cmp.Or(o.Logger, promslog.NewNopLogger())
	if o.Now == nil {
		o.Now = time.Now
	}
	s := &Server{Options: o, projects: map[string]*service.Project{}}
	s.registerMetrics()
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) start(ctx context.Context) error {
	c, err := s.loadConfig()
	if err != nil {
		return err
	}
	if err := s.openStore(ctx); err != nil {
		return err
	}
	if err := s.listen(); err != nil {
		return err
	}
	s.notifier, err = alertmanager.New(ctx, alertmanager.Options{
		Journal: s.sharedJournal(), ExternalURL: s.URL(), Logger: s.Logger, Registerer: s.registry,
	})
	if err != nil {
		return fmt.Errorf("opening the silences and the notification log: %w", err)
	}
	if err := s.apply(ctx, c); err != nil {
		return err
	}
	s.notifier.Start()
	background, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.workers.Go(func() { s.runMaintenance(background) })
	s.Logger.Info("Ready to take results", "url", s.URL())
	return nil
}

func (s *Server) registerMetrics() {
	s.registry = prometheus.NewRegistry()
	s.registry.MustRegister(versioncollector.NewCollector("qualm"), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	metrics := promauto.With(s.registry)
	s.reloaded = metrics.NewGauge(prometheus.GaugeOpts{
		Name: "qualm_config_last_reload_successful", Help: "Whether the last attempt to load the configuration succeeded.",
	})
	s.reloadedAt = metrics.NewGauge(prometheus.GaugeOpts{
		Name: "qualm_config_last_reload_success_timestamp_seconds", Help: "When the configuration was last loaded.",
	})
	s.heartbeatFailures = metrics.NewCounter(prometheus.CounterOpts{
		Name: "qualm_heartbeat_failures_total", Help: "Calls of the heartbeat URL that failed.",
	})
	metrics.NewGaugeFunc(prometheus.GaugeOpts{Name: "qualm_storage_bytes", Help: "Size of the store on disk."},
		func() float64 { return float64(s.disk.Size()) })
}

// URL returns where people reach the server.
func (s *Server) URL() string { return s.externalURL.String() }

// Project returns a project, or nil.
func (s *Server) Project(name string) *service.Project {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.projects[name]
}

// Failed delivers the error with which the listener stopped by itself, if it does.
func (s *Server) Failed() <-chan error { return s.web.failed }

// Close finishes the requests and messages that are under way, and then stops.
func (s *Server) Close() error {
	var errs []error
	if s.web != nil {
		s.api.Set(nil)
		errs = append(errs, s.web.close())
	}
	if s.stop != nil {
		s.stop()
		s.workers.Wait()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	if s.notifier != nil {
		errs = append(errs, s.notifier.Close())
	}
	for _, project := range s.projects {
		project.Close()
	}
	return errors.Join(append(errs, s.closeStore())...)
}

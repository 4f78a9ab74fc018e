// Package servertest runs a whole qualm inside a test, on a loopback port.
//
//	s := servertest.Start(t, "rules: [{alert: Low, when: score < 0.5}]")
//	s.Push(`{"subject":"bot","score":0.1}`)
//	list := servertest.JSON[api.Incidents](s.Get("/api/v1/incidents"))
package servertest

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/server"
)

const configFile = "qualm.yml"

// Server is a qualm that stops when its test ends. As a Client, it calls itself with no token.
type Server struct {
	Client
	// Dir holds the configuration, its files and the store.
	Dir string
	// Options are those of the next start.
	Options server.Options

	running *server.Server
	log     lockedText
}

// Option prepares a server before its first start.
type Option func(*Server)

// File puts a file beside the configuration.
func File(name, content string) Option {
	return func(s *Server) { s.WriteFile(name, content) }
}

// Flags changes what the flags of `qualm serve` set, and the clock or the disk.
func Flags(change func(*server.Options)) Option {
	return func(s *Server) { change(&s.Options) }
}

// Start runs a server with the text of its configuration. Its log is shown if the test fails.
func Start(t testing.TB, config string, options ...Option) *Server {
	t.Helper()
	s := &Server{Dir: t.TempDir(), Client: Client{t: t, HTTP: &http.Client{
		Transport:     &http.Transport{},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}}
	s.Options = server.Options{
		ConfigFile: s.WriteFile(configFile, config), StoragePath: filepath.Join(s.Dir, "data"),
		ListenAddress: testenv.FreeAddress(t), EnableLifecycle: true,
		Logger: slog.New(slog.NewTextHandler(&s.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	for _, option := range options {
		option(s)
	}
	s.URL = "http://" + s.Options.ListenAddress
	t.Cleanup(func() {
		s.Stop()
		if t.Failed() {
			t.Logf("qualm logged:\n%s", s.Log())
		}
	})
	s.Restart()
	return s
}

// Restart stops the server if it runs, and starts it on the same store and port.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	running, err := server.Start(context.Background(), s.Options)
	if err != nil {
		s.t.Fatalf("starting qualm: %v", err)
	}
	s.running = running
}

// Stop stops the server as SIGTERM does.
func (s *Server) Stop() {
	s.t.Helper()
	if s.running == nil {
		return
	}
	s.HTTP.CloseIdleConnections()
	if err := s.running.Close(); err != nil {
		s.t.Errorf("stopping qualm: %v", err)
	}
	s.running = nil
}

// Reload replaces the configuration, and reloads it as SIGHUP does.
func (s *Server) Reload(config string) error {
	s.WriteFile(configFile, config)
	return s.running.Reload(context.Background())
}

// WriteFile writes a file beside the configuration and returns its path.
func (s *Server) WriteFile(name, content string) string {
	s.t.Helper()
	if err := os.MkdirAll(filepath.Dir(filepath.Join(s.Dir, name)), 0o700); err != nil {
		s.t.Fatal(err)
	}
	return testenv.WriteFile(s.t, s.Dir, name, content)
}

// Project returns a running project, for what the API cannot do, such as a tick.
func (s *Server) Project(name string) *service.Project { return s.running.Project(name) }

// Log returns all that the server has logged, at every level and over every restart.
func (s *Server) Log() string {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	return s.log.text.String()
}

type lockedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

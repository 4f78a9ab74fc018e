package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v3"

	"github.com/qualm/qualm/cmd/qualm/internal/api"
)

const (
	headerTimeout   = 10 * time.Second
	requestTimeout  = 5 * time.Minute
	shutdownTimeout = 20 * time.Second
)

// listener is the HTTP server.
type listener struct {
	server *http.Server
	failed chan error
}

// exposed reports whether other machines can reach the address.
func (s *Server) exposed() bool {
	host, _, err := net.SplitHostPort(s.ListenAddress)
	return err == nil && !api.IsLoopback(host) // listen reports a malformed address
}

func (s *Server) listen() error {
	if err := web.Validate(s.WebConfigFile); err != nil {
		return fmt.Errorf("--web.config.file: %w", err)
	}
	socket, err := (&net.ListenConfig{Control: limitUnsent}).Listen(context.Background(), "tcp", s.ListenAddress)
	if err != nil {
		return fmt.Errorf("%w; choose another --web.listen-address", err)
	}
	if s.externalURL, err = s.findExternalURL(socket.Addr().(*net.TCPAddr)); err != nil {
		return errors.Join(err, socket.Close())
	}
	options := api.Options{Logger: s.Logger, Registry: s.registry, ExternalURL: s.externalURL, AnyHost: s.InsecureNoAuth}
	if s.EnableLifecycle {
		options.Reload = s.Reload
	}
	s.api = api.New(options)
	l := &listener{
		server: &http.Server{Handler: dropStalled(s.underPrefix(s.api), stallTimeout), ReadHeaderTimeout: headerTimeout, ReadTimeout: requestTimeout},
		failed: make(chan error, 1),
	}
	s.web = l
	go func() {
		// The toolkit logs the address and TLS at the info level, which the ready line already covers.
		quiet := slog.New(warningsOnly{s.Logger.Handler()})
		if err := web.Serve(socket, l.server, &web.FlagConfig{WebConfigFile: &s.WebConfigFile}, quiet); !errors.Is(err, http.ErrServerClosed) {
			l.failed <- err
		}
	}()
	return nil
}

type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

func (s *Server) findExternalURL(bound *net.TCPAddr) (*url.URL, error) {
	if s.ExternalURL != "" {
		external, err := url.Parse(strings.TrimRight(s.ExternalURL, "/"))
		if err != nil || external.Host == "" || external.Scheme != "http" && external.Scheme != "https" {
			return nil, errors.New("--web.external-url is not an HTTP address; write it like https://qualm.example.org")
		}
		return external, nil
	}
	external := &url.URL{Scheme: "http", Host: bound.String(), Path: s.routePrefix()}
	if name, err := os.Hostname(); bound.IP.IsUnspecified() && err == nil {
		external.Host = net.JoinHostPort(name, fmt.Sprint(bound.Port))
	}
	var webConfig web.Config
	if data, err := os.ReadFile(s.WebConfigFile); err == nil && yaml.Unmarshal(data, &webConfig) == nil && webConfig.TLSConfig.IsEnabled() {
		external.Scheme = "https"
	}
	return external, nil
}

// routePrefix is the path that requests arrive under: by default the external URL's, as in Prometheus.
func (s *Server) routePrefix() string {
	prefix := s.RoutePrefix
	if s.externalURL != nil {
		prefix = cmp.Or(prefix, s.externalURL.Path)
	}
	return strings.TrimSuffix("/"+strings.Trim(prefix, "/"), "/")
}

func (s *Server) underPrefix(handler http.Handler) http.Handler {
	prefix := s.routePrefix()
	if prefix == "" {
		return handler
	}
	stripped := http.StripPrefix(prefix, handler)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" || r.URL.Path == prefix {
			http.Redirect(w, r, s.externalURL.Path+"/", http.StatusFound)
			return
		}
		stripped.ServeHTTP(w, r)
	})
}

func (l *listener) close() error {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	if l.server.Shutdown(ctx) != nil {
		return l.server.Close()
	}
	return nil
}

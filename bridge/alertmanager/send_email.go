package alertmanager

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"

	"github.com/prometheus/alertmanager/alert"
	"github.com/prometheus/alertmanager/notify"
	"github.com/prometheus/alertmanager/notify/email"
	"github.com/prometheus/alertmanager/template"
	commoncfg "github.com/prometheus/common/config"
)

// mailer sends e-mail with a timeout. Alertmanager's notifier dials by itself and sets no
// deadline, so it is pointed at a loopback proxy that qualm can close. Otherwise it could hang
// forever, or deliver a page long after the recovery.
type mailer struct {
	config    *email.EmailConfig
	templates *template.Template
	logger    *slog.Logger
}

func (m mailer) Notify(ctx context.Context, alerts ...*alert.Alert) notify.NotifyVerdict {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	port, err := startProxy(ctx, m.config.Smarthost.String())
	if err != nil {
		return notify.Retry(0, err, notify.DefaultReason)
	}
	config := m.viaProxy(port)
	verdict := email.New(config, m.templates, m.logger).Notify(ctx, alerts...)
	// An error should name the real server, not the proxy.
	proxy, server := `"`+config.Smarthost.String(), `"`+m.config.Smarthost.String()
	if err := verdict.Err(); err != nil && strings.Contains(err.Error(), proxy) {
		return notify.Retry(0, errors.New(strings.Replace(err.Error(), proxy, server, 1)), verdict.Reason())
	}
	return verdict
}

// viaProxy returns the configuration for the proxy's port. It fixes the settings that default from
// the real server's address.
func (m mailer) viaProxy(port string) *email.EmailConfig {
	c, server := *m.config, m.config.Smarthost
	c.ForceImplicitTLS = cmp.Or(c.ForceImplicitTLS, new(server.Port == "465"))
	c.TLSConfig = new(*cmp.Or(c.TLSConfig, &commoncfg.TLSConfig{}))
	c.TLSConfig.ServerName = cmp.Or(c.TLSConfig.ServerName, server.Host)
	// net/smtp sends a password unencrypted only to these hosts. To keep that check, a remote
	// server's proxy gets a loopback address that net/smtp does not recognize.
	c.Smarthost.Host, c.Smarthost.Port = "::ffff:127.0.0.1", port
	if slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, server.Host) {
		c.Smarthost.Host = "127.0.0.1"
	}
	return &c
}

// startProxy connects to a server and listens on a loopback port. It forwards one connection until
// the context ends.
func startProxy(ctx context.Context, address string) (port string, err error) {
	server, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		httpClient, err := listener.Accept()
		_ = listener.Close()
		if err != nil {
			return
		}
		defer httpClient.Close()
		// The client learns of a failure when its connection closes.
		go func() { _, _ = io.Copy(server, httpClient) }()
		_, _ = io.Copy(httpClient, server)
	}()
	_, port, err = net.SplitHostPort(listener.Addr().String())
	return port, err
}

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

// mailer can hang up on a mail server. Alertmanager's notifier dials by itself and
// sets no deadline, so it is sent by way of a port on loopback whose other end is ours.
// Otherwise it would wait for good, or deliver a page long after the recovery.
type mailer struct {
	config    *email.EmailConfig
	templates *template.Template
	logger    *slog.Logger
}

func (m mailer) Notify(ctx context.Context, alerts ...*alert.Alert) notify.NotifyVerdict {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	port, err := forward(ctx, m.config.Smarthost.String())
	if err != nil {
		return notify.Retry(0, err, notify.DefaultReason)
	}
	config := m.through(port)
	verdict := email.New(config, m.templates, m.logger).Notify(ctx, alerts...)
	if err, ours := verdict.Err(), `"`+config.Smarthost.String(); err != nil && strings.Contains(err.Error(), ours) {
		return notify.Retry(0, errors.New(strings.Replace(err.Error(), ours, `"`+m.config.Smarthost.String(), 1)), verdict.Reason())
	}
	return verdict
}

// through returns the settings for a port on loopback, with all that depended on the server's own address.
func (m mailer) through(port string) *email.EmailConfig {
	c, server := *m.config, m.config.Smarthost
	c.ForceImplicitTLS = cmp.Or(c.ForceImplicitTLS, new(server.Port == "465"))
	c.TLSConfig = new(*cmp.Or(c.TLSConfig, &commoncfg.TLSConfig{}))
	c.TLSConfig.ServerName = cmp.Or(c.TLSConfig.ServerName, server.Host)
	// net/smtp sends a password unencrypted only to these names, so for any other server loopback goes by another.
	if c.Smarthost.Host, c.Smarthost.Port = "::ffff:127.0.0.1", port; slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, server.Host) {
		c.Smarthost.Host = "127.0.0.1"
	}
	return &c
}

// forward connects to a server, and passes one connection to a port on loopback on to it until the context ends.
func forward(ctx context.Context, address string) (port string, err error) {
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
		client, err := listener.Accept()
		if _ = listener.Close(); err != nil {
			return
		}
		defer client.Close()
		// The client learns of a failure when its connection closes.
		go func() { _, _ = io.Copy(server, client) }()
		_, _ = io.Copy(client, server)
	}()
	_, port, err = net.SplitHostPort(listener.Addr().String())
	return port, err
}

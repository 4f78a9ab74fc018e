package redisjournal

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	commoncfg "github.com/prometheus/common/config"
	"github.com/redis/go-redis/v9"
)

// The defaults of Options.
const (
	DefaultLease = 6 * time.Second
	defaultTail  = 32 << 20
)

// Wait says when a write waits for Redis's own replicas to have it.
type Wait string

// The values of Wait.
const (
	WaitAuto   Wait = "auto" // unless Redis is seen never to have had a replica
	WaitAlways Wait = "always"
	WaitNever  Wait = "never"
)

// Options say how to reach Redis, and how to use it.
type Options struct {
	// URL is a secret, as it may hold a password. With master_name it names
	// Sentinels, and otherwise a server or any node of a Cluster.
	URL          string
	PasswordFile string // read for each new connection
	TLS          commoncfg.TLSConfig
	Wait         Wait          // empty for WaitAuto
	Lease        time.Duration // zero for DefaultLease
	// Tail is how many bytes of records are kept before a snapshot, for replicas that lag. Zero
	// picks a size from Redis's memory.
	Tail   int
	Logger *slog.Logger // nil to discard
	// Dial, if set, replaces the default dialer and its TLS.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// clientOptions builds go-redis's options. Its errors contain no part of the URL.
func (o Options) clientOptions() (*redis.UniversalOptions, error) {
	parsed, err := redis.ParseFailoverURL(o.URL)
	if err != nil || !onlyParameters(o.URL, "addr", "master_name") {
		return nil, errors.New("the URL is not like redis://[USER:PASSWORD@]HOST:PORT[/DB][?addr=HOST:PORT&master_name=NAME], or rediss:// for TLS; " +
			"percent-encode a password, or put it in --redis.password-file")
	}
	credentials := func(context.Context) (user, password string, err error) {
		if o.PasswordFile == "" {
			return parsed.SentinelUsername, parsed.SentinelPassword, nil
		}
		data, err := os.ReadFile(o.PasswordFile)
		return parsed.SentinelUsername, strings.TrimSpace(string(data)), err
	}
	if o.PasswordFile != "" && parsed.SentinelPassword != "" {
		return nil, errors.New("there is a password in the URL and a password file; give only one")
	}
	client := &redis.UniversalOptions{
		Addrs: parsed.SentinelAddrs, MasterName: parsed.MasterName, DB: parsed.DB, CredentialsProviderContext: credentials,
		Protocol: 2, DisableIdentity: true, Dialer: o.Dial,
		// Each call sets its own deadline, and slot.call does the retries.
		MaxRetries: -1, DialerRetries: 1, DialTimeout: attemptTimeout, ReadTimeout: time.Minute, ContextTimeoutEnabled: true,
	}
	if client.SentinelUsername, client.SentinelPassword, err = credentials(context.Background()); err != nil {
		return nil, err
	}
	client.TLSConfig, err = o.tlsConfig(parsed.TLSConfig != nil)
	return client, err
}

func onlyParameters(address string, names ...string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	query := u.Query()
	for _, name := range names {
		query.Del(name)
	}
	return len(query) == 0 && u.Host != ""
}

func (o Options) tlsConfig(secure bool) (*tls.Config, error) {
	if secure {
		return commoncfg.NewTLSConfig(&o.TLS)
	}
	if o.TLS != (commoncfg.TLSConfig{}) {
		return nil, errors.New("TLS is configured, but the URL starts with redis://; write rediss://")
	}
	return nil, nil
}

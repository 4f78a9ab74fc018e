package redisjournal

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	commoncfg "github.com/prometheus/common/config"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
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
	// Tail is how many bytes of records are kept behind a snapshot, for replicas
	// that are late. Zero picks what suits Redis's memory.
	Tail   int
	Logger *slog.Logger // nil to discard
	// Dial stands in for the network and TLS, if it is set.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Store keeps the journals that several replicas share. It is safe for concurrent use.
type Store struct {
	options  Options
	client   redis.UniversalClient
	sentinel bool
	replicas mostReplicas
}

// silenceClient is because go-redis logs to standard error what it also returns.
var silenceClient = sync.OnceFunc(logging.Disable)

// Connect reaches Redis, and refuses one that would lose data.
func Connect(ctx context.Context, o Options) (*Store, error) {
	silenceClient()
	o.Lease, o.Wait, o.Logger = cmp.Or(o.Lease, DefaultLease), cmp.Or(o.Wait, WaitAuto), cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	r := &Store{options: o}
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	err := r.dial(ctx)
	if err == nil {
		err = r.inspect(ctx)
	}
	if err != nil {
		if r.client != nil {
			_ = r.Close()
		}
		return nil, fmt.Errorf("connect to Redis: %w", err)
	}
	return r, nil
}

// Close ends the connections.
func (r *Store) Close() error { return r.client.Close() }

func (r *Store) dial(ctx context.Context) error {
	o, err := r.options.client()
	if err != nil {
		return err
	}
	if r.sentinel = o.MasterName != ""; r.sentinel {
		r.client = redis.NewFailoverClient(o.Failover())
		return r.countWatched(ctx, *o)
	}
	r.client = redis.NewClient(o.Simple())
	info, err := describe(ctx, r.client)
	if err != nil {
		return err
	}
	if info.mode == "cluster" {
		_ = r.client.Close()
		r.client = redis.NewClusterClient(o.Cluster())
	}
	return nil
}

func (r *Store) countWatched(ctx context.Context, o redis.UniversalOptions) (err error) {
	for _, address := range o.Addrs {
		options := o.Simple()
		options.Addr, options.DB = address, 0
		sentinel := redis.NewSentinelClient(options)
		ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
		replicas := sentinel.Replicas(ctx, o.MasterName)
		cancel()
		_ = sentinel.Close()
		if err = replicas.Err(); err == nil {
			r.replicas.observe(len(replicas.Val()))
			break
		}
	}
	return err
}

// client never puts a part of the URL into an error.
func (o Options) client() (*redis.UniversalOptions, error) {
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
		// Each call sets its own deadline, and is repeated only by us.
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

// node returns the server that has a key. WAIT names no key, so a Cluster's
// own client could not send it where the write went.
func (r *Store) node(ctx context.Context, key string) (*redis.Client, error) {
	if cluster, ok := r.client.(*redis.ClusterClient); ok {
		return cluster.MasterForKey(ctx, key)
	}
	return r.client.(*redis.Client), nil
}

// eachMaster calls visit for one server at a time.
func (r *Store) eachMaster(ctx context.Context, visit func(*redis.Client) error) error {
	cluster, ok := r.client.(*redis.ClusterClient)
	if !ok {
		return visit(r.client.(*redis.Client))
	}
	var mu sync.Mutex
	return cluster.ForEachMaster(ctx, func(_ context.Context, node *redis.Client) error {
		mu.Lock()
		defer mu.Unlock()
		return visit(node)
	})
}

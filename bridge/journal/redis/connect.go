package redisjournal

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
)

// Store keeps the journals that several replicas share. It is safe for concurrent use.
type Store struct {
	options  Options
	client   redis.UniversalClient
	sentinel bool
	replicas mostReplicas
}

// silenceClient stops go-redis from logging the errors that it also returns.
var silenceClient = sync.OnceFunc(logging.Disable)

// Connect reaches Redis, and refuses one that would lose data.
func Connect(ctx context.Context, o Options) (*Store, error) {
	silenceClient()
	o.Lease = cmp.Or(o.Lease, DefaultLease)
	o.Wait = cmp.Or(o.Wait, WaitAuto)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	s := &Store{options: o}
	ctx, cancel := context.WithTimeout(ctx, 2*retryTimeout)
	defer cancel()
	err := s.dial(ctx)
	if err == nil {
		err = s.checkServers(ctx)
	}
	if err != nil {
		if s.client != nil {
			_ = s.Close()
		}
		return nil, fmt.Errorf("connect to Redis: %w", err)
	}
	return s, nil
}

// Close ends the connections.
func (s *Store) Close() error { return s.client.Close() }

func (s *Store) dial(ctx context.Context) error {
	o, err := s.options.clientOptions()
	if err != nil {
		return err
	}
	s.sentinel = o.MasterName != ""
	if s.sentinel {
		s.client = redis.NewFailoverClient(o.Failover())
		return s.countSentinelReplicas(ctx, *o)
	}
	s.client = redis.NewClient(o.Simple())
	info, err := fetchServerInfo(ctx, s.client)
	if err != nil {
		return err
	}
	if info.mode == "cluster" {
		_ = s.client.Close()
		s.client = redis.NewClusterClient(o.Cluster())
	}
	return nil
}

func (s *Store) countSentinelReplicas(ctx context.Context, o redis.UniversalOptions) (err error) {
	for _, address := range o.Addrs {
		options := o.Simple()
		options.Addr, options.DB = address, 0
		sentinel := redis.NewSentinelClient(options)
		ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
		replicas := sentinel.Replicas(ctx, o.MasterName)
		cancel()
		_ = sentinel.Close()
		if err = replicas.Err(); err == nil {
			s.replicas.observe(len(replicas.Val()))
			break
		}
	}
	return err
}

// node returns the server that has a key. WAIT takes no key, so a Cluster client would not send it
// to the server that got the write.
func (s *Store) node(ctx context.Context, key string) (*redis.Client, error) {
	if cluster, ok := s.client.(*redis.ClusterClient); ok {
		return cluster.MasterForKey(ctx, key)
	}
	return s.client.(*redis.Client), nil
}

// eachMaster calls visit for one server at a time.
func (s *Store) eachMaster(ctx context.Context, visit func(*redis.Client) error) error {
	cluster, ok := s.client.(*redis.ClusterClient)
	if !ok {
		return visit(s.client.(*redis.Client))
	}
	var mu sync.Mutex
	return cluster.ForEachMaster(ctx, func(_ context.Context, node *redis.Client) error {
		mu.Lock()
		defer mu.Unlock()
		return visit(node)
	})
}

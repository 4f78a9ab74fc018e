package redisjournal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/redis/go-redis/v9"

	"github.com/qualm/qualm/bridge/journal"
)

const (
	// retryTimeout is how long a call is retried. It covers a restart or a quick failover.
	retryTimeout   = 5 * time.Second
	attemptTimeout = 2 * time.Second
	attemptPause   = 50 * time.Millisecond
	// minBytesPerSecond extends the timeout of a large call.
	minBytesPerSecond = 20 << 20
)

// The errors of the scripts.
const (
	replyNotHolder = "NOTHOLDER"
	replyRefused   = "REFUSED"
)

// checkLease begins every script that may run for a holder. KEYS[1] is the
// lease, and ARGV[1] its token or nothing.
const checkLease = `
local function deposed() return ARGV[1] ~= '' and redis.call('GET', KEYS[1]) ~= ARGV[1] end
local notHolder = redis.error_reply('` + replyNotHolder + ` the lease has passed')
local function refused(why) return redis.error_reply('` + replyRefused + ` ' .. why) end
`

// The first lines of scripts. With either, a Redis at maxmemory refuses a script before it starts
// or runs it to the end.
const (
	unlessFull = "#!lua" + checkLease
	evenIfFull = "#!lua flags=allow-oom" + checkLease
)

// slot is the keys of one journal. They share a hash slot, and so a server.
type slot struct {
	store       *Store
	name        string
	replication *replication
}

func (s *Store) slot(name string) *slot {
	return &slot{store: s, name: name, replication: newReplication(s.options.Logger.With("journal", name), &s.replicas, s.sentinel)}
}

const keyPrefix = "qualm:{"

func (s *slot) key(suffix string) string { return keyPrefix + s.name + "}:" + suffix }

type request func(context.Context, *redis.Client) error

// attempt sends a request once. size is roughly how many bytes it transfers.
func (s *slot) attempt(ctx context.Context, size int, do request) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout+time.Duration(size)*time.Second/minBytesPerSecond)
	defer cancel()
	node, err := s.store.node(ctx, s.key(""))
	if err == nil {
		err = do(ctx, node)
	}
	switch {
	case err == nil:
		return nil
	case redis.HasErrorPrefix(err, replyNotHolder):
		return journal.ErrNotHolder
	}
	if cluster, ok := s.store.client.(*redis.ClusterClient); ok {
		cluster.ReloadState(ctx)
	}
	return fmt.Errorf("%w: calling Redis: %w", journal.ErrUnavailable, err)
}

// call retries a request until Redis answers. The request may therefore run more than once.
func (s *slot) call(ctx context.Context, size int, do request) error {
	// Retry's own error may be the context's, which is no ErrUnavailable.
	var err error
	_, _ = backoff.Retry(ctx, func() (struct{}, error) {
		err = s.attempt(ctx, size, do)
		if err != nil && isPermanent(err) {
			return struct{}{}, backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(attemptPause)), backoff.WithMaxElapsedTime(retryTimeout+attemptPause))
	return err
}

// isPermanent reports whether repeating a request would give the same error.
func isPermanent(err error) bool {
	return errors.Is(err, journal.ErrNotHolder) || errors.Is(err, redis.ErrClosed) ||
		redis.HasErrorPrefix(err, replyRefused) || redis.IsOOMError(err)
}

// script is a Lua script with its key suffixes and arguments. The lease is always KEYS[1] and ARGV[1].
type script struct {
	source string
	lease  *Lease
	keys   []string
	args   []any
}

// eval returns a request that runs a script as a confirmed write, and stores its reply.
func (s *slot) eval(script script, reply *[]int64) request {
	keys := []string{s.key("lease")}
	for _, suffix := range script.keys {
		keys = append(keys, s.key(suffix))
	}
	args := append([]any{script.lease.id()}, script.args...)
	return func(ctx context.Context, node *redis.Client) error {
		var command *redis.Cmd
		err := s.confirmedWrite(func(ctx context.Context, pipe redis.Pipeliner) {
			command = pipe.Eval(ctx, script.source, keys, args...)
		})(ctx, node)
		if redis.HasErrorPrefix(err, replyNotHolder) {
			script.lease.End()
		}
		if err == nil && reply != nil {
			*reply, err = command.Int64Slice()
		}
		return err
	}
}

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
	// patience is how long a call is repeated, which sees it through a restart or a quick failover.
	patience       = 5 * time.Second
	attemptTimeout = 2 * time.Second
	attemptPause   = 50 * time.Millisecond
	// slowestLink, in bytes a second, gives a large call more time.
	slowestLink = 20 << 20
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

// The first lines of scripts. Either makes a full Redis refuse a script before it starts, or not at all.
const (
	unlessFull = "#!lua" + checkLease
	evenIfFull = "#!lua flags=allow-oom" + checkLease
)

// slot is the keys of one journal, which lie on one server.
type slot struct {
	redis  *Store
	name   string
	copies *copies
}

func (r *Store) slot(name string) *slot {
	return &slot{redis: r, name: name, copies: newCopies(r.options.Logger.With("journal", name), &r.replicas, r.sentinel)}
}

const keyPrefix = "qualm:{"

func (s *slot) key(kind string) string { return keyPrefix + s.name + "}:" + kind }

type request func(context.Context, *redis.Client) error

// attempt makes a request that moves about size bytes, once.
func (s *slot) attempt(ctx context.Context, size int, do request) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout+time.Duration(size)*time.Second/slowestLink)
	defer cancel()
	node, err := s.redis.node(ctx, s.key(""))
	if err == nil {
		err = do(ctx, node)
	}
	switch {
	case err == nil:
		return nil
	case redis.HasErrorPrefix(err, replyNotHolder):
		return journal.ErrNotHolder
	}
	if cluster, ok := s.redis.client.(*redis.ClusterClient); ok {
		cluster.ReloadState(ctx)
	}
	return fmt.Errorf("%w: calling Redis: %w", journal.ErrUnavailable, err)
}

// call repeats a request until Redis answers. It may have run each time.
func (s *slot) call(ctx context.Context, size int, do request) error {
	// Retry's own error may be the context's, which is no ErrUnavailable.
	var err error
	_, _ = backoff.Retry(ctx, func() (struct{}, error) {
		err = s.attempt(ctx, size, do)
		if err != nil && isPermanent(err) {
			return struct{}{}, backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(attemptPause)), backoff.WithMaxElapsedTime(patience+attemptPause))
	return err
}

// isPermanent reports whether repeating a request would give the same error.
func isPermanent(err error) bool {
	return errors.Is(err, journal.ErrNotHolder) || errors.Is(err, redis.ErrClosed) ||
		redis.HasErrorPrefix(err, replyRefused) || redis.IsOOMError(err)
}

// script is a Lua script with its keys, by their kinds, and its arguments. The lease comes before both.
type script struct {
	source string
	lease  *Lease
	keys   []string
	args   []any
}

// running returns the request that runs a script durably, and leaves its reply.
func (s *slot) running(script script, reply *[]int64) request {
	keys := []string{s.key("lease")}
	for _, kind := range script.keys {
		keys = append(keys, s.key(kind))
	}
	args := append([]any{script.lease.id()}, script.args...)
	return func(ctx context.Context, node *redis.Client) error {
		var command *redis.Cmd
		err := s.durably(func(ctx context.Context, pipe redis.Pipeliner) {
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

package redisjournal

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	waitTimeout = 500 * time.Millisecond
	// replicaGrace is how long writes fail after one of Redis's replicas stops confirming them. It
	// may have been promoted, and Sentinel takes a moment to report that.
	replicaGrace = 3 * time.Second
	// A replica that keeps losing its connection must not stall writes for ever. After
	// maxFlaps departures, more are ignored until there has been none for calmFor.
	maxFlaps = 3
	calmFor  = time.Minute
)

var (
	errUnconfirmed = errors.New("its replicas have not confirmed the write, so a failover could lose it; bring one back, or pass --redis.wait=never")
	errDemoted     = errors.New("it has become a replica of another Redis, which would lose the write; give the master's address")
)

// unknownReplicas is errUnconfirmed for a server that does not say which replicas it has.
func unknownReplicas(cause error) error {
	return fmt.Errorf("qualm cannot tell which replicas it has, so a failover could lose writes (%w); "+
		"let qualm's user run INFO and WAIT (+info +wait), or pass --redis.wait=never if it has none", cause)
}

// replication decides how many of Redis's own replicas must confirm a write. Any of them may be
// promoted, so all that keep up must confirm. Once Redis has had a replica, at least one must.
type replication struct {
	logger *slog.Logger
	most   *mostReplicas

	mu sync.Mutex
	// replicated is never cleared, because a master that was replaced in a failover also has no replicas.
	replicated bool
	// promotedAlone is set while the server is a promoted replica that no other has joined.
	promotedAlone bool
	// unknown is set while INFO does not list the replicas.
	unknown bool
	masters map[string]*quorum // by replication id
	asked   int                // confirmations wanted by the last master that answered
}

func newReplication(logger *slog.Logger, most *mostReplicas, replicated bool) *replication {
	return &replication{logger: logger, most: most, replicated: replicated, masters: map[string]*quorum{}, asked: most.observe(0)}
}

// mostReplicas is the most that Redis is known to have had at once. All journals
// share it, since an idle one does not see a replica come and go.
type mostReplicas struct {
	mu    sync.Mutex
	count int
}

// observe records a number of replicas, and returns the highest so far.
func (m *mostReplicas) observe(count int) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.count = max(m.count, count)
	return m.count
}

// quorum is how many replicas must confirm the writes to one master.
type quorum struct {
	wanted     int
	shortSince time.Time

	departures int // as INFO last gave them
	departedAt time.Time
	flaps      int // consecutive departures less than calmFor apart
}

// recordDepartures requires all replicas again if one has left. It may have been promoted, and if
// another has joined, the number of confirmations would not show that.
func (q *quorum) recordDepartures(departures, all int) {
	if departures == q.departures {
		return
	}
	if time.Since(q.departedAt) > calmFor {
		q.flaps = 0
	}
	q.departures, q.departedAt = departures, time.Now()
	q.flaps++
	if q.flaps <= maxFlaps {
		q.wanted, q.shortSince = max(q.wanted, all), time.Time{}
	}
}

// check returns nil if a write that count replicas confirmed is safe. info is the server's INFO
// from after the write. replicaGrace is measured up to when the write was sent, because the reply
// may be old.
func (r *replication) check(mode Wait, sent time.Time, count int, info serverInfo) error {
	if info.isReplica {
		return errDemoted
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if info.replicasErr != nil && !r.unknown {
		r.logger.Error("Cannot tell which replicas Redis has; no write is acknowledged until a replica confirms it", "err", info.replicasErr)
	}
	r.unknown = info.replicasErr != nil
	r.replicated = r.replicated || info.online > 0 || count > 0
	r.promotedAlone = info.neverJoined && (info.promoted || r.promotedAlone)

	least := 0
	if mode == WaitAlways || r.unknown || (r.replicated && !r.promotedAlone) {
		least = 1
	}
	all := r.most.observe(max(info.keepingUp, count))
	q := r.quorumOf(info, all)
	q.recordDepartures(info.departures, all)
	if count >= all {
		q.flaps = 0
	}
	q.wanted = max(q.wanted, info.keepingUp+info.unknown, count, least)
	switch {
	case count >= q.wanted || count < least:
		q.shortSince = time.Time{}
	case q.shortSince.IsZero():
		q.shortSince = time.Now()
	case sent.Sub(q.shortSince) > replicaGrace:
		q.wanted, q.shortSince = count, time.Time{}
	}
	r.asked = q.wanted

	switch {
	case count >= q.wanted:
		return nil
	case r.unknown:
		return unknownReplicas(info.replicasErr)
	}
	return errUnconfirmed
}

// quorumOf returns a master's quorum. A new master starts by wanting all replicas: even one that
// has only restarted may be replaced by a replica that has not rejoined it yet.
func (r *replication) quorumOf(info serverInfo, all int) *quorum {
	q := r.masters[info.replicationID]
	if q == nil {
		q = &quorum{wanted: all}
		if info.promoted { // it was one of them
			q.wanted--
		}
		r.masters[info.replicationID] = q
	}
	return q
}

func (r *replication) toAsk() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.asked
}

// confirmedWrite returns a request that succeeds only if a failover would keep its writes and all
// earlier ones.
func (s *slot) confirmedWrite(write func(context.Context, redis.Pipeliner)) request {
	return func(ctx context.Context, node *redis.Client) error {
		mode, pipe := s.store.options.Wait, node.Pipeline()
		if mode == WaitNever {
			return read(write)(ctx, node)
		}
		write(ctx, pipe)
		asked := s.replication.toAsk()
		count := redis.NewIntCmd(ctx, "wait", asked, waitTimeout.Milliseconds())
		if asked > 0 {
			_ = pipe.Process(ctx, count) // it only queues
		}
		reply := pipe.Info(ctx, "replication", "stats")
		sent := time.Now()
		commands, _ := pipe.Exec(ctx)
		for _, command := range commands {
			if err := command.Err(); err != nil && command != reply {
				return err
			}
		}
		info, err := readInfo(reply)
		if err != nil {
			return err
		}
		return s.replication.check(mode, sent, int(count.Val()), info)
	}
}

// read returns a request that runs commands without waiting for Redis's replicas.
func read(commands func(context.Context, redis.Pipeliner)) request {
	return func(ctx context.Context, node *redis.Client) error {
		pipe := node.Pipeline()
		commands(ctx, pipe)
		_, err := pipe.Exec(ctx)
		return err
	}
}

const touchScript = evenIfFull + `
return redis.call('SET', KEYS[2], 1, 'PX', 60000)`

// confirmedRead is read for a reply that must not come from a master that was just replaced. It
// adds a small write, which such a master cannot get confirmed.
func (s *slot) confirmedRead(commands func(context.Context, redis.Pipeliner)) request {
	return s.confirmedWrite(func(ctx context.Context, pipe redis.Pipeliner) {
		commands(ctx, pipe)
		pipe.Eval(ctx, touchScript, []string{s.key("lease"), s.key("writer:")})
	})
}

// readMode is read or confirmedRead.
type readMode func(func(context.Context, redis.Pipeliner)) request

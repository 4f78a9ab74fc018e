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
	// missedFor is how long writes stall when one of Redis's replicas stops
	// confirming them. It may have been promoted, and Sentinel needs a moment to say so.
	missedFor = 3 * time.Second
	// A replica that keeps losing its connection must not stall writes for ever. After
	// maxFlaps departures, more are ignored until there has been none for calmFor.
	maxFlaps = 3
	calmFor  = time.Minute
)

var (
	errNoCopy  = errors.New("its replicas have not confirmed the write, so a failover could lose it; bring one back, or pass --redis.wait=never")
	errDemoted = errors.New("it has become a replica of another Redis, which would lose the write; give the master's address")
)

// unknownReplicas is errNoCopy for a server that does not say which replicas it has.
func unknownReplicas(doubt error) error {
	return fmt.Errorf("qualm cannot tell which replicas it has, so a failover could lose writes (%w); "+
		"let qualm's user run INFO and WAIT (+info +wait), or pass --redis.wait=never if it has none", doubt)
}

// copies decides how many of Redis's own replicas must confirm a write. Any of
// them may be promoted, so that is all which keep up, and never none once it has had one.
type copies struct {
	logger *slog.Logger
	most   *mostReplicas

	mu sync.Mutex
	// replicated stays set, as a master that has been failed over from has no replicas either.
	replicated bool
	// survivor is set while the server is a promoted one that no replica has joined.
	survivor bool
	// doubtful is set while INFO does not say which replicas there are.
	doubtful bool
	masters  map[string]*quorum // by replication id
	asked    int                // of the last master to answer
}

func newCopies(logger *slog.Logger, most *mostReplicas, replicated bool) *copies {
	return &copies{logger: logger, most: most, replicated: replicated, masters: map[string]*quorum{}, asked: most.observe(0)}
}

// mostReplicas is the most that Redis is known to have had at once. All journals
// share it, since an idle one does not see a replica come and go.
type mostReplicas struct {
	mu    sync.Mutex
	count int
}

// observe notes a number of replicas, and returns the most so far.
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
	flaps      int // departures in a row, with no calm between them
}

// noteDepartures wants all replicas again if one has left. It may have been
// promoted, and counting confirmations would not show that if another has joined.
func (q *quorum) noteDepartures(departures, all int) {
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

// check returns nil if a write is safe with so many copies, on the server that then gave the INFO.
// The stall is measured to when the write was sent, since the answer may be old.
func (c *copies) check(mode Wait, sent time.Time, count int, info serverInfo) error {
	if info.isReplica {
		return errDemoted
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if info.doubt != nil && !c.doubtful {
		c.logger.Error("Cannot tell which replicas Redis has; no write is acknowledged until a replica confirms it", "err", info.doubt)
	}
	c.doubtful = info.doubt != nil
	c.replicated = c.replicated || info.online > 0 || count > 0
	c.survivor = info.neverJoined && (info.promoted || c.survivor)

	least := 0
	if mode == WaitAlways || c.doubtful || c.replicated && !c.survivor {
		least = 1
	}
	all := c.most.observe(max(info.keepingUp, count))
	q := c.quorumOf(info, all)
	q.noteDepartures(info.departures, all)
	if count >= all {
		q.flaps = 0
	}
	q.wanted = max(q.wanted, info.keepingUp+info.unknown, count, least)
	switch {
	case count >= q.wanted || count < least:
		q.shortSince = time.Time{}
	case q.shortSince.IsZero():
		q.shortSince = time.Now()
	case sent.Sub(q.shortSince) > missedFor:
		q.wanted, q.shortSince = count, time.Time{}
	}
	c.asked = q.wanted

	switch {
	case count >= q.wanted:
		return nil
	case c.doubtful:
		return unknownReplicas(info.doubt)
	}
	return errNoCopy
}

// quorumOf starts a new master with all replicas. Even one that has
// only restarted may be replaced, by a replica that has not joined it yet.
func (c *copies) quorumOf(info serverInfo, all int) *quorum {
	q := c.masters[info.replicationID]
	if q == nil {
		q = &quorum{wanted: all}
		if info.promoted { // it was one of them
			q.wanted--
		}
		c.masters[info.replicationID] = q
	}
	return q
}

func (c *copies) toAsk() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.asked
}

// durably makes a request of writes, which succeeds only if a failover would
// keep them and all before them.
func (s *slot) durably(write func(context.Context, redis.Pipeliner)) request {
	return func(ctx context.Context, node *redis.Client) error {
		mode, pipe := s.redis.options.Wait, node.Pipeline()
		if mode == WaitNever {
			return plainly(write)(ctx, node)
		}
		write(ctx, pipe)
		asked := s.copies.toAsk()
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
		return s.copies.check(mode, sent, int(count.Val()), info)
	}
}

// plainly makes a request of commands.
func plainly(read func(context.Context, redis.Pipeliner)) request {
	return func(ctx context.Context, node *redis.Client) error {
		pipe := node.Pipeline()
		read(ctx, pipe)
		_, err := pipe.Exec(ctx)
		return err
	}
}

const touchScript = evenIfFull + `
return redis.call('SET', KEYS[2], 1, 'PX', 60000)`

// surely is plainly for an answer that must not come from a master which has just
// been replaced. For a moment there are connections to both.
func (s *slot) surely(read func(context.Context, redis.Pipeliner)) request {
	return s.durably(func(ctx context.Context, pipe redis.Pipeliner) {
		read(ctx, pipe)
		pipe.Eval(ctx, touchScript, []string{s.key("lease"), s.key("writer:")})
	})
}

// reading is plainly or surely.
type reading func(func(context.Context, redis.Pipeliner)) request

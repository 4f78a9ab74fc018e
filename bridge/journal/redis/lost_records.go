package redisjournal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
	"github.com/qualm/qualm/exporter/result"
)

// errRewound means that a read found a record missing in Redis. Replica.checkAhead decides what to
// do about it.
var errRewound = fmt.Errorf("%w, as Redis has lost records that it had confirmed", journal.ErrBehind)

const aheadAdvice = "This replica keeps its copy and has stopped. If --redis.url is right, stop all replicas, " +
	"run `qualm restore-redis --storage.path DIR --redis.url URL` for each one's directory, and start them again. " +
	"To accept the loss instead, move this replica's directory aside and start it with an empty one"

// Ahead returns ErrAhead, with advice, while this replica has records that Redis lacks.
func (r *Replica) Ahead() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ahead
}

// checkAhead returns nil if Redis has, or has trimmed, every record that this replica has.
// Otherwise it returns ErrAhead, or errRewound for a loss that the options accept.
//
// A replica takes only records that Redis's own replicas have confirmed. So a
// failover that loses an unacknowledged write leaves no replica ahead.
func (r *Replica) checkAhead(ctx context.Context) error {
	onDisk, _, err := r.mirror.extent()
	if err != nil {
		return err
	}
	if r.returned.Seq > onDisk.Seq && r.returned.Time != 0 { // the disk failed before it had written them
		onDisk = r.returned
	}
	h, err := r.fetchHead(ctx, r.slot.confirmedRead, r.slot.call)
	if err != nil {
		return err
	}
	has, err := r.slot.has(ctx, h, onDisk)
	if err != nil {
		return err
	}
	if has {
		r.setAhead(nil)
		return nil
	}
	if h.Origin == onDisk.origin && r.slot.store.options.Wait == WaitNever {
		promoted, err := r.slot.promotedSince(ctx, r.Now().Sub(time.Unix(0, int64(onDisk.Time))))
		if err != nil {
			return err
		}
		if promoted {
			r.setAhead(nil)
			return errRewound
		}
	}
	if h.Origin == onDisk.origin && r.Ahead() == nil {
		r.slot.noteLoss(ctx, onDisk.Time)
	}
	ahead := fmt.Errorf("%w: it has journal %q up to %s, and %s. %s", journal.ErrAhead, r.slot.name, describePosition(onDisk.Position), h.describe(onDisk), aheadAdvice)
	r.setAhead(ahead)
	return ahead
}

// noteLoss marks the journal as set back, so that counters begin again at zero if the loss is
// accepted. Refill removes the mark. A failure is ignored, since the replica must stop either way.
func (s *slot) noteLoss(ctx context.Context, upTo result.Time) {
	_ = s.attempt(ctx, 0, func(ctx context.Context, node *redis.Client) error {
		return node.HSet(ctx, s.key("head"), "loss", int64(upTo)).Err()
	})
}

func (r *Replica) setAhead(ahead error) {
	r.mu.Lock()
	before := r.ahead
	r.ahead = ahead
	r.mu.Unlock()
	logger := r.slot.store.options.Logger.With("journal", r.slot.name)
	switch {
	case ahead != nil && before == nil:
		// This may now be the only copy, so it must survive a crash.
		logger.Error("This replica has stopped", "err", errors.Join(ahead, r.disk.Sync()))
	case ahead == nil && before != nil:
		logger.Info("Redis has this replica's records again")
	}
}

func describePosition(p wire.Position) string {
	return fmt.Sprintf("record %d of %s", p.Seq, time.Unix(0, int64(p.Time)).UTC().Format(time.RFC3339))
}

// describe says what Redis has instead of a replica's records.
func (h head) describe(onDisk readerPosition) string {
	switch {
	case h.Origin == 0:
		return "Redis has none of it"
	case h.Origin != onDisk.origin:
		return "Redis has another journal of that name, up to " + describePosition(h.last())
	case h.Seq < onDisk.Seq && result.Time(h.Time) <= onDisk.Time:
		return "Redis only up to " + describePosition(h.last())
	}
	return "Redis has gone on from an earlier record, up to " + describePosition(h.last())
}

// has reports whether a record is part of the journal in Redis, even if it has been trimmed.
func (s *slot) has(ctx context.Context, h head, at readerPosition) (bool, error) {
	switch err := h.checkFormat(s.name); {
	case err != nil || at.Seq == 0:
		return true, err
	case h.Origin != at.origin || at.Seq > h.Seq || at.Time > result.Time(h.Time):
		return false, nil
	case at.Seq < h.Trimmed:
		paused, err := s.pausedAt(ctx, at.Time)
		return !paused, err
	}
	stored, err := s.timeOf(ctx, h, at.Seq)
	return stored == at.Time, err
}

// pausedAt reports whether the journal is known to have no commit of that time.
//
// When Redis is restored from a dump, the lost commits lie between the dump's last commit and the
// next one written. The writer of that one has just started or just failed to reach Redis, and so
// records the pause between the two.
func (s *slot) pausedAt(ctx context.Context, t result.Time) (bool, error) {
	var pauses *redis.StringSliceCmd
	err := s.call(ctx, 0, s.confirmedRead(func(ctx context.Context, pipe redis.Pipeliner) {
		pauses = pipe.LRange(ctx, s.key("pauses"), 0, -1)
	}))
	if err != nil {
		return false, err
	}
	for _, pause := range pauses.Val() {
		var from, to int64
		if _, err := fmt.Sscan(pause, &from, &to); err != nil {
			return false, journal.Damagedf("%s in Redis has %q, which is not two times", s.key("pauses"), pause)
		}
		if from < int64(t) && int64(t) < to {
			return true, nil
		}
	}
	return false, nil
}

// promotedSince reports whether the master was promoted from a replica and has been running for at
// least ago. If so, the missing records were lost in a failover, not by loading a dump.
func (s *slot) promotedSince(ctx context.Context, ago time.Duration) (bool, error) {
	var info serverInfo
	err := s.call(ctx, 0, func(ctx context.Context, node *redis.Client) (err error) {
		info, err = readInfo(node.Info(ctx))
		return err
	})
	return info.promoted && info.uptime-time.Second >= ago, err // uptime is in whole seconds
}

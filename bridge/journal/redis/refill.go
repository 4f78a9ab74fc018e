package redisjournal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
)

// Refill restores to Redis the records that it has lost, from a stopped replica's disk. It returns
// the names of the journals that it restored, and skips those that Redis already has in full. The
// journals keep their origins, so the other replicas can keep their directories.
//
// Unless overwrite is set, it changes nothing if Redis has records that would be lost.
func (s *Store) Refill(ctx context.Context, local *disk.Store, overwrite bool) (refilled []string, err error) {
	names, err := local.Copies()
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, errors.New("the store is not a replica's; to move it into Redis, use `qualm backup` and `qualm restore --redis.url`")
	}
	for _, name := range names {
		needed, err := s.Replica(name, local).needsRefill(ctx, overwrite)
		if err != nil {
			return nil, err
		}
		if needed {
			refilled = append(refilled, name)
		}
	}
	return refilled, s.whileRestoring(ctx, func() error {
		for _, name := range refilled {
			if err := s.Replica(name, local).refill(ctx, overwrite); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *Replica) needsRefill(ctx context.Context, overwrite bool) (bool, error) {
	onDisk, _, err := r.mirror.extent()
	if err != nil {
		return false, err
	}
	h, err := r.fetchHead(ctx, r.slot.confirmedRead, r.slot.call)
	if err != nil {
		return false, err
	}
	has, err := r.slot.has(ctx, h, onDisk)
	if unfinished := h.Snapshot < h.Trimmed; err != nil || has && !unfinished {
		return false, err
	}
	if overwrite || h.Origin == 0 {
		return true, nil
	}
	older, err := r.mirror.covers(h.last())
	if err == nil && (!older || h.Origin != onDisk.origin) {
		err = fmt.Errorf("this replica has journal %q up to %s, and %s: %w", r.slot.name, describePosition(onDisk.Position), h.describe(onDisk), journal.ErrForked)
	}
	return true, err
}

func (r *Replica) refill(ctx context.Context, overwrite bool) error {
	onDisk, _, err := r.mirror.extent()
	if err != nil {
		return err
	}
	restore, _, err := r.slot.setbacks(ctx)
	if err != nil {
		return err
	}
	if overwrite { // counters may be lower than another replica has exported
		restore = rand.Text()
	}
	keys := []string{r.slot.key("head"), r.slot.key("lease"), r.slot.key("log"), r.slot.key("parts"), r.slot.key("kept"), r.slot.key("pauses")}
	if err := r.slot.store.client.Del(ctx, keys...).Err(); err != nil {
		return err
	}
	return r.publish(ctx, onDisk.origin, restore)
}

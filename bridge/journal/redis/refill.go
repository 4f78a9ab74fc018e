package redisjournal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
)

// Refill gives Redis back what it has lost of the journals on a stopped replica's
// disk, and returns their names. It leaves alone any of which Redis has as much.
// The journals keep their origins, so the other replicas go on with their directories.
//
// Unless overwrite is set, it changes nothing if Redis has records that would be lost.
func (r *Store) Refill(ctx context.Context, local *disk.Store, overwrite bool) (refilled []string, err error) {
	names, err := local.Copies()
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, errors.New("the store is not a replica's; to move it into Redis, use `qualm backup` and `qualm restore --redis.url`")
	}
	for _, name := range names {
		needed, err := r.Replica(name, local).needsRefill(ctx, overwrite)
		if err != nil {
			return nil, err
		}
		if needed {
			refilled = append(refilled, name)
		}
	}
	return refilled, r.restoring(ctx, func() error {
		for _, name := range refilled {
			if err := r.Replica(name, local).refill(ctx, overwrite); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *Replica) needsRefill(ctx context.Context, overwrite bool) (bool, error) {
	held, _, err := r.mirror.find()
	if err != nil {
		return false, err
	}
	h, err := r.look(ctx, r.slot.surely, r.slot.call)
	if err != nil {
		return false, err
	}
	has, err := r.slot.has(ctx, h, held)
	if unfinished := h.Snapshot < h.Trimmed; err != nil || has && !unfinished {
		return false, err
	}
	if overwrite || h.Origin == 0 {
		return true, nil
	}
	older, err := r.mirror.covers(h.last())
	if err == nil && (!older || h.Origin != held.origin) {
		err = fmt.Errorf("this replica has journal %q up to %s, and %s: %w", r.slot.name, describePosition(held.Position), h.describe(held), journal.ErrForked)
	}
	return true, err
}

func (r *Replica) refill(ctx context.Context, overwrite bool) error {
	held, _, err := r.mirror.find()
	if err != nil {
		return err
	}
	restore, err := r.LastRestore(ctx)
	if err != nil {
		return err
	}
	if overwrite { // counters may step back from what another replica has exported
		restore = rand.Text()
	}
	keys := []string{r.slot.key("head"), r.slot.key("lease"), r.slot.key("log"), r.slot.key("parts"), r.slot.key("kept"), r.slot.key("pauses")}
	if err := r.slot.redis.client.Del(ctx, keys...).Err(); err != nil {
		return err
	}
	return r.publish(ctx, held.origin, restore)
}

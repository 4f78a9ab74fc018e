package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/qualm/qualm/exporter/result"
)

// ErrForked refuses to refill a Redis that has records of its own.
var ErrForked = errors.New("each has records that the other lacks")

// Refill gives Redis back what it has lost of the journals on a stopped replica's
// disk, and returns their names. It leaves alone any of which Redis has as much.
// The journals keep their origins, so the other replicas go on with their directories.
//
// Unless overwrite is set, it changes nothing if Redis has records that would be lost.
func (r *Redis) Refill(ctx context.Context, disk *Disk, overwrite bool) (refilled []string, err error) {
	var names []string
	if err := disk.read(func(v view) error { names = v.names(originTag); return v.err() }); err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, errors.New("the store is not a replica's; to move it into Redis, use `qualm backup` and `qualm restore --redis.url`")
	}
	for _, name := range names {
		needed, err := r.Replica(name, disk).needsRefill(ctx, overwrite)
		if err != nil {
			return nil, err
		}
		if needed {
			refilled = append(refilled, name)
		}
	}
	return refilled, r.restoring(ctx, func() error {
		for _, name := range refilled {
			if err := r.Replica(name, disk).refill(ctx, overwrite); err != nil {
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
		err = fmt.Errorf("this replica has journal %q up to %s, and %s: %w", r.slot.name, held.describe(), h.describe(held), ErrForked)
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

// covers reports whether a record is in the copy, or is older than all that the copy still has.
func (m *mirror) covers(at position) (bool, error) {
	since, err := m.since()
	if err != nil {
		return false, err
	}
	oldest, err := m.latestTimeOf(1)
	if err != nil {
		return false, err
	}
	stored, err := m.latestTimeOf(at.Seq)
	return stored == at.Time || stored != 0 && at.Time < max(since, oldest), err
}

// latestTimeOf returns a record's time, or if the record has been removed, the nearest
// time that it cannot be after. It returns 0 for a record beyond the copy's end.
func (m *mirror) latestTimeOf(seq uint64) (t result.Time, err error) {
	err = m.disk.read(func(v view) error {
		saved, err := v.manifest(m.name)
		if err != nil {
			return err
		}
		if seq <= saved.Seq {
			t = saved.Time
		}
		if err := v.seekAfter(m.name, max(seq, 1)-1); err != nil || !v.Valid() {
			return err
		}
		if next := keyPosition(v.Key()).Time; t == 0 || next < t {
			t = next
		}
		return nil
	})
	return t, err
}

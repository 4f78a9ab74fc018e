package redisjournal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/qualm/qualm/bridge/journal/disk"
)

// restoringKey exists while Restore runs, and after it was interrupted.
const restoringKey = "qualm:restoring"

// CheckWhole refuses a Redis into which a restore has not finished.
func (s *Store) CheckWhole(ctx context.Context) error {
	found, err := s.client.Exists(ctx, restoringKey).Result()
	if found > 0 {
		return errors.New("a restore into this Redis has not finished; wait for it, or run `qualm restore` or `qualm restore-redis` again")
	}
	return err
}

// keys lists the keys of all journals with a suffix, which may be "*".
func (s *Store) keys(ctx context.Context, suffix string) (keys []string, err error) {
	err = s.eachMaster(ctx, func(node *redis.Client) error {
		scan := node.Scan(ctx, 0, keyPrefix+"*}:"+suffix, 1000).Iterator()
		keys = slices.AppendSeq(keys, scan.Vals(ctx))
		return scan.Err()
	})
	slices.Sort(keys)
	return slices.Compact(keys), err
}

// checkEmpty refuses a Redis that has a store, other than from a restore that did not finish.
func (s *Store) checkEmpty(ctx context.Context) error {
	heads, err := s.keys(ctx, "head")
	if err != nil || len(heads) == 0 {
		return err
	}
	unfinished, err := s.client.Exists(ctx, restoringKey).Result()
	if err == nil && unfinished == 0 {
		return fmt.Errorf("this Redis already has a store (it has %s); stop its replicas and delete the keys qualm:*, or choose another Redis", heads[0])
	}
	return err
}

// Restore restores a backup into dir, and then uploads it to an empty Redis. The directory becomes
// that of the first replica.
func (s *Store) Restore(ctx context.Context, dir string, backup io.Reader) error {
	if err := s.checkEmpty(ctx); err != nil {
		return err
	}
	if err := disk.Restore(dir, backup); err != nil {
		return err
	}
	local, err := disk.Open(dir, disk.Options{})
	if err == nil {
		err = errors.Join(s.whileRestoring(ctx, func() error { return s.upload(ctx, local) }), local.Close())
	}
	if err != nil {
		return fmt.Errorf("%w; remove %s and restore again", err, dir)
	}
	return nil
}

// whileRestoring runs restore, and keeps replicas from starting until it has succeeded.
func (s *Store) whileRestoring(ctx context.Context, restore func() error) error {
	if err := s.client.Set(ctx, restoringKey, 1, 0).Err(); err != nil {
		return err
	}
	if err := restore(); err != nil {
		return err
	}
	return s.client.Del(ctx, restoringKey).Err()
}

func (s *Store) upload(ctx context.Context, local *disk.Store) error {
	leftovers, err := s.keys(ctx, "*")
	if err != nil {
		return err
	}
	for _, key := range leftovers {
		if err := s.client.Del(ctx, key).Err(); err != nil {
			return err
		}
	}
	names, err := local.Journals()
	if err != nil {
		return err
	}
	restore, err := local.LastRestore(ctx)
	if err != nil {
		return err
	}
	now, err := s.client.Time(ctx).Result()
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := s.Replica(name, local).publish(ctx, now.UnixNano(), restore); err != nil {
			return err
		}
	}
	return nil
}

// LastRestore names what has last set the journal in Redis back: a restore, or a loss that a
// replica has noticed. It returns "" if nothing has.
func (r *Replica) LastRestore(ctx context.Context) (string, error) {
	restore, loss, err := r.slot.setbacks(ctx)
	return restore + loss, err
}

func (s *slot) setbacks(ctx context.Context) (restore, loss string, err error) {
	var names *redis.SliceCmd
	err = s.call(ctx, 0, s.confirmedWrite(func(ctx context.Context, pipe redis.Pipeliner) {
		names = pipe.HMGet(ctx, s.key("head"), "restore", "loss")
	}))
	if err != nil {
		return "", "", err
	}
	restore, _ = names.Val()[0].(string) // nil if there is none
	loss, _ = names.Val()[1].(string)
	return restore, loss, nil
}

package redisjournal

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
)

// Backup writes every journal in Redis in the format of a disk backup. It may run concurrently
// with writes.
func (s *Store) Backup(ctx context.Context, w io.Writer) error {
	heads, err := s.keys(ctx, "head")
	if err = errors.Join(err, s.CheckWhole(ctx)); err != nil {
		return err
	}
	if len(heads) == 0 {
		return errors.New("this Redis has no journal of qualm's; check --redis.url")
	}
	dir, err := os.MkdirTemp("", "qualm-backup-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	local, err := disk.Open(dir, disk.Options{})
	if err != nil {
		return err
	}
	defer local.Close()
	for _, key := range heads {
		if err := s.Replica(strings.TrimSuffix(key[len(keyPrefix):], "}:head"), local).copyAll(ctx); err != nil {
			return err
		}
	}
	return local.Backup(w)
}

func (r *Replica) copyAll(ctx context.Context) error {
	for n := 0; ; n++ {
		snapshot, err := r.LoadShared(ctx)
		if err == nil {
			for _, err = range r.Replay(ctx, snapshot.Seq) {
			}
		}
		if !errors.Is(err, journal.ErrBehind) || n == Reloads {
			return err
		}
	}
}

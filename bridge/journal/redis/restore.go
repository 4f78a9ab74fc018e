package redisjournal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
)

// restoringKey exists while Restore runs, and after it was interrupted.
const restoringKey = "qualm:restoring"

// CheckWhole refuses a Redis into which a restore has not finished.
func (r *Store) CheckWhole(ctx context.Context) error {
	found, err := r.client.Exists(ctx, restoringKey).Result()
	if found > 0 {
		return errors.New("a restore into this Redis has not finished; wait for it, or run `qualm restore` or `qualm restore-redis` again")
	}
	return err
}

// keys lists the keys of all journals that are of a kind, or with "*" of any.
func (r *Store) keys(ctx context.Context, kind string) (keys []string, err error) {
	err = r.eachMaster(ctx, func(node *redis.Client) error {
		scan := node.Scan(ctx, 0, keyPrefix+"*}:"+kind, 1000).Iterator()
		keys = slices.AppendSeq(keys, scan.Vals(ctx))
		return scan.Err()
	})
	slices.Sort(keys)
	return slices.Compact(keys), err
}

// Backup writes what Redis has of every journal, as Disk.Backup would, beside any writer.
func (r *Store) Backup(ctx context.Context, w io.Writer) error {
	heads, err := r.keys(ctx, "head")
	if err = errors.Join(err, r.CheckWhole(ctx)); err != nil {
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
		if err := r.Replica(strings.TrimSuffix(key[len(keyPrefix):], "}:head"), local).copyAll(ctx); err != nil {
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

// checkEmpty refuses a Redis that has a store, other than from a restore that did not finish.
func (r *Store) checkEmpty(ctx context.Context) error {
	heads, err := r.keys(ctx, "head")
	if err != nil || len(heads) == 0 {
		return err
	}
	unfinished, err := r.client.Exists(ctx, restoringKey).Result()
	if err == nil && unfinished == 0 {
		return fmt.Errorf("this Redis already has a store (it has %s); stop its replicas and delete the keys qualm:*, or choose another Redis", heads[0])
	}
	return err
}

// Restore is the package's Restore, and then puts the store into an empty Redis.
// The directory becomes that of its first replica.
func (r *Store) Restore(ctx context.Context, dir string, backup io.Reader) error {
	if err := r.checkEmpty(ctx); err != nil {
		return err
	}
	if err := disk.Restore(dir, backup); err != nil {
		return err
	}
	local, err := disk.Open(dir, disk.Options{})
	if err == nil {
		err = errors.Join(r.restoring(ctx, func() error { return r.fill(ctx, local) }), local.Close())
	}
	if err != nil {
		return fmt.Errorf("%w; remove %s and restore again", err, dir)
	}
	return nil
}

// restoring keeps replicas from starting until restore has succeeded.
func (r *Store) restoring(ctx context.Context, restore func() error) error {
	if err := r.client.Set(ctx, restoringKey, 1, 0).Err(); err != nil {
		return err
	}
	if err := restore(); err != nil {
		return err
	}
	return r.client.Del(ctx, restoringKey).Err()
}

func (r *Store) fill(ctx context.Context, local *disk.Store) error {
	leftovers, err := r.keys(ctx, "*")
	for i := 0; err == nil && i < len(leftovers); i++ {
		err = r.client.Del(ctx, leftovers[i]).Err()
	}
	var names []string
	if err == nil {
		names, err = local.Journals()
	}
	if err != nil {
		return err
	}
	restore, err := local.LastRestore(ctx)
	if err != nil {
		return err
	}
	now, err := r.client.Time(ctx).Result()
	for i := 0; err == nil && i < len(names); i++ {
		err = r.Replica(names[i], local).publish(ctx, now.UnixNano(), restore)
	}
	return err
}

// publish copies the disk's snapshot, the records after it, and what the archive keeps Forever.
func (r *Replica) publish(ctx context.Context, origin int64, restore string) error {
	snapshot, err := r.mirror.LoadSnapshot(ctx)
	if err != nil {
		return err
	}
	last, err := r.publishRecords(ctx, snapshot.Seq)
	for table := 0; err == nil && table <= math.MaxUint8; table++ {
		if journal.Table(table) != unsharedTable {
			err = r.publishTable(ctx, journal.Table(table))
		}
	}
	if err != nil {
		return err
	}
	h := head{Format: wire.FormatVersion, Origin: origin, Seq: last.Seq, Time: int64(last.Time), Trimmed: snapshot.Seq}
	err = r.slot.call(ctx, 0, r.slot.durably(func(ctx context.Context, pipe redis.Pipeliner) {
		pipe.HSet(ctx, r.slot.key("head"), h)
		pipe.HSet(ctx, r.slot.key("head"), "mark", snapshot.Seq, "restore", restore)
	}))
	if err == nil && snapshot.Seq > 0 {
		err = r.Share(ctx, nil, snapshot, 0)
	}
	if err != nil {
		return err
	}
	return r.mirror.SetOrigin(h.Origin)
}

const publishScript = unlessFull + `
if #redis.call('XRANGE', KEYS[2], ARGV[2], ARGV[2]) == 0 then
  redis.call('XADD', KEYS[2], ARGV[2], 'time', ARGV[3], 'previous', ARGV[4], 'data', ARGV[5])
end
return 1`

// publishRecords returns the position of the last. Records of one time make one commit, as they did on disk.
func (r *Replica) publishRecords(ctx context.Context, after uint64) (wire.Position, error) {
	previous, err := r.mirror.LatestTimeOf(after)
	if err != nil {
		return wire.Position{}, err
	}
	c := wire.Commit{Previous: previous}
	send := func() error {
		data := wire.SealEntries(nil, c.Entries)
		args := []any{fmt.Sprintf("%d-0", c.Seq), int64(c.Time), int64(c.Previous), data}
		return r.slot.call(ctx, len(data), r.slot.running(script{source: publishScript, keys: []string{"log"}, args: args}, nil))
	}
	for record, err := range r.disk.Journal(r.slot.name).Replay(ctx, after) {
		if err == nil && c.Seq > 0 && record.Time != c.Time {
			err, c = send(), wire.Commit{Previous: c.Time}
		}
		if err != nil {
			return wire.Position{}, err
		}
		c.Position, c.Entries = wire.Position{Seq: record.Seq, Time: record.Time}, append(c.Entries, slices.Clone(record.Data))
	}
	if c.Seq > 0 {
		return c.Position, send()
	}
	last, _, err := r.mirror.find()
	return last.Position, err
}

func (r *Replica) publishTable(ctx context.Context, table journal.Table) error {
	var items []journal.Item
	for item, err := range r.Archive().Scan(journal.Query{Table: table}) {
		if err != nil {
			return err
		}
		item.Value = slices.Clone(item.Value)
		items = append(items, item)
	}
	return r.slot.keep(ctx, nil, items)
}

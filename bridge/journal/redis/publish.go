package redisjournal

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
)

// publish uploads the disk's snapshot, the records after it, and the archive items kept Forever.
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
	err = r.slot.call(ctx, 0, r.slot.confirmedWrite(func(ctx context.Context, pipe redis.Pipeliner) {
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

// publishRecords uploads records and returns the last position. Records with the same time form
// one commit, as they did on disk.
func (r *Replica) publishRecords(ctx context.Context, after uint64) (wire.Position, error) {
	previous, err := r.mirror.LatestTimeOf(after)
	if err != nil {
		return wire.Position{}, err
	}
	c := wire.Commit{Previous: previous}
	send := func() error {
		data := wire.SealEntries(nil, c.Entries)
		args := []any{fmt.Sprintf("%d-0", c.Seq), int64(c.Time), int64(c.Previous), data}
		return r.slot.call(ctx, len(data), r.slot.eval(script{source: publishScript, keys: []string{"log"}, args: args}, nil))
	}
	for record, err := range r.disk.Journal(r.slot.name).Replay(ctx, after) {
		if err == nil && c.Seq > 0 && record.Time != c.Time {
			err = send()
			c = wire.Commit{Previous: c.Time}
		}
		if err != nil {
			return wire.Position{}, err
		}
		c.Position = wire.Position{Seq: record.Seq, Time: record.Time}
		c.Entries = append(c.Entries, slices.Clone(record.Data))
	}
	if c.Seq > 0 {
		return c.Position, send()
	}
	last, _, err := r.mirror.extent()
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
	return r.slot.uploadItems(ctx, nil, items)
}

package redisjournal

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
)

// keptAtOnce is how many of the archive's items go to or from Redis in one call.
const keptAtOnce = 256

// unsharedTable has one item: the list of unshared, as of the disk's snapshot.
const unsharedTable journal.Table = '~'

// unshared lists the items kept Forever that are later than the snapshot in Redis.
// Only the holder stores them there, but any replica may be the next holder.
type unshared struct {
	archive journal.Archive

	mu sync.Mutex
	// seqs has, by an item's field in Redis, a record at or after the one that gave it.
	seqs map[string]uint64
}

func fieldOf(item journal.Item) string { return string([]byte{byte(item.Table)}) + item.Key }

func itemOf(field string, value []byte) journal.Item {
	return journal.Item{Table: journal.Table(field[0]), Key: field[1:], Value: value}
}

func (u *unshared) add(items []journal.Item, seq uint64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, item := range items {
		if item.Day == journal.Forever {
			u.seqs[fieldOf(item)] = seq
		}
	}
}

// after forgets the items that a shared snapshot covers, and returns the rest.
func (u *unshared) after(shared uint64) map[string]uint64 {
	u.mu.Lock()
	defer u.mu.Unlock()
	maps.DeleteFunc(u.seqs, func(_ string, seq uint64) bool { return seq <= shared })
	return maps.Clone(u.seqs)
}

func (u *unshared) clear() {
	u.mu.Lock()
	defer u.mu.Unlock()
	clear(u.seqs)
}

// save must precede the disk's snapshot, since the records before that are not applied again.
func (u *unshared) save(shared uint64) error {
	list := []byte{}
	for field, seq := range u.after(shared) {
		list = wire.AppendField(list, append(binary.BigEndian.AppendUint64(nil, seq), field...))
	}
	return u.archive.Put([]journal.Item{{Table: unsharedTable, Value: list}})
}

func (u *unshared) load() error {
	list, err := u.archive.Get(unsharedTable, journal.Forever, "")
	for len(list) > 0 {
		entry, rest, ok := wire.CutField(list)
		if !ok || len(entry) <= 8 {
			return journal.Damagedf("the list of items that Redis lacks is malformed")
		}
		u.add([]journal.Item{itemOf(string(entry[8:]), nil)}, binary.BigEndian.Uint64(entry))
		list = rest
	}
	return err
}

func (u *unshared) items(shared uint64) (items []journal.Item, err error) {
	for field := range u.after(shared) {
		item := itemOf(field, nil)
		if item.Value, err = u.archive.Get(item.Table, journal.Forever, item.Key); err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

const keepScript = evenIfFull + `
if deposed() then return notHolder end
return redis.call('HSET', KEYS[2], unpack(ARGV, 2))`

// keep stores items that are kept Forever, for the replicas that never see the records which gave them.
func (s *slot) keep(ctx context.Context, lease *Lease, items []journal.Item) error {
	for some := range slices.Chunk(items, keptAtOnce) {
		var pairs []any
		for _, item := range some {
			pairs = append(pairs, fieldOf(item), wire.Seal(item.Value))
		}
		if err := s.call(ctx, pageBytes, s.running(script{keepScript, lease, []string{"kept"}, pairs}, nil)); err != nil {
			return err
		}
	}
	return nil
}

// fetchKept puts all that keep has stored into an archive.
func (s *slot) fetchKept(ctx context.Context, archive journal.Archive) error {
	for cursor := uint64(0); ; {
		var pairs []string
		var next uint64
		err := s.call(ctx, pageBytes, func(ctx context.Context, node *redis.Client) (err error) {
			pairs, next, err = node.HScan(ctx, s.key("kept"), cursor, "", keptAtOnce).Result()
			return err
		})
		if err != nil {
			return err
		}
		var items []journal.Item
		for pair := range slices.Chunk(pairs, 2) {
			value, ok := wire.Unseal([]byte(pair[1]))
			if !ok || pair[0] == "" {
				return journal.Damagedf("the field %q of %s in Redis fails its checksum", pair[0], s.key("kept"))
			}
			items = append(items, itemOf(pair[0], value))
		}
		if err := archive.Put(items); err != nil || next == 0 {
			return err
		}
		cursor = next
	}
}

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

// itemsPerCall is how many archive items go to or from Redis in one call.
const itemsPerCall = 256

// unsharedTable has one item: the list of unshared items, as of the disk's snapshot.
const unsharedTable journal.Table = '~'

// unsharedItems lists the items kept Forever that are newer than the snapshot in Redis. Only the
// lease holder uploads them, but any replica may be the next holder.
type unsharedItems struct {
	archive journal.Archive

	mu sync.Mutex
	// seqs maps an item's field in Redis to a record at or after the one that produced it.
	seqs map[string]uint64
}

func fieldOf(item journal.Item) string { return string([]byte{byte(item.Table)}) + item.Key }

func itemOf(field string, value []byte) journal.Item {
	return journal.Item{Table: journal.Table(field[0]), Key: field[1:], Value: value}
}

func (u *unsharedItems) add(items []journal.Item, seq uint64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, item := range items {
		if item.Day == journal.Forever {
			u.seqs[fieldOf(item)] = seq
		}
	}
}

// after forgets the items that a shared snapshot covers, and returns the rest.
func (u *unsharedItems) after(shared uint64) map[string]uint64 {
	u.mu.Lock()
	defer u.mu.Unlock()
	maps.DeleteFunc(u.seqs, func(_ string, seq uint64) bool { return seq <= shared })
	return maps.Clone(u.seqs)
}

func (u *unsharedItems) clear() {
	u.mu.Lock()
	defer u.mu.Unlock()
	clear(u.seqs)
}

// save must precede the disk's snapshot, since the records before that are not applied again.
func (u *unsharedItems) save(shared uint64) error {
	list := []byte{}
	for field, seq := range u.after(shared) {
		list = wire.AppendField(list, append(binary.BigEndian.AppendUint64(nil, seq), field...))
	}
	return u.archive.Put([]journal.Item{{Table: unsharedTable, Value: list}})
}

func (u *unsharedItems) load() error {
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

func (u *unsharedItems) items(shared uint64) (items []journal.Item, err error) {
	for field := range u.after(shared) {
		item := itemOf(field, nil)
		if item.Value, err = u.archive.Get(item.Table, journal.Forever, item.Key); err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

const uploadItemsScript = evenIfFull + `
if deposed() then return notHolder end
return redis.call('HSET', KEYS[2], unpack(ARGV, 2))`

// uploadItems stores items that are kept Forever, for replicas that never see the records that
// produced them.
func (s *slot) uploadItems(ctx context.Context, lease *Lease, items []journal.Item) error {
	for some := range slices.Chunk(items, itemsPerCall) {
		var pairs []any
		for _, item := range some {
			pairs = append(pairs, fieldOf(item), wire.Seal(item.Value))
		}
		if err := s.call(ctx, pageBytes, s.eval(script{uploadItemsScript, lease, []string{"kept"}, pairs}, nil)); err != nil {
			return err
		}
	}
	return nil
}

// downloadItems puts all uploaded items into an archive.
func (s *slot) downloadItems(ctx context.Context, archive journal.Archive) error {
	for cursor := uint64(0); ; {
		var pairs []string
		var next uint64
		err := s.call(ctx, pageBytes, func(ctx context.Context, node *redis.Client) (err error) {
			pairs, next, err = node.HScan(ctx, s.key("kept"), cursor, "", itemsPerCall).Result()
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

// Archive returns the archive on this replica's disk. Only the goroutine that commits may call its Put.
func (r *Replica) Archive() journal.Archive { return replicaArchive{r.disk.Archive(r.slot.name), r} }

type replicaArchive struct {
	journal.Archive
	replica *Replica
}

func (a replicaArchive) Put(items []journal.Item) error {
	if err := a.Archive.Put(items); err != nil {
		return err
	}
	a.replica.unshared.add(items, a.replica.returned.Seq)
	return nil
}

package redisjournal

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
	"github.com/qualm/qualm/exporter/result"
)

// Reloads is how many times to reload after ErrBehind before giving up. Redis may trim the records
// after a snapshot while that snapshot is being loaded.
const Reloads = 3

// Replica is one replica's handle on a journal in Redis. It copies each record that it returns to
// its own disk, which also has its snapshots and archive. A Commit with no entries reads what
// other replicas have written.
type Replica struct {
	slot     *slot
	disk     *disk.Store
	mirror   mirror
	unshared unsharedItems

	// These belong to the goroutine that commits.
	writer   writer
	returned readerPosition
	// failed is set after a failure. The next write is then sent only if Redis answers a read, so
	// that it fails quickly and is certainly not stored.
	failed bool

	mu     sync.Mutex
	head   head
	clock  time.Time // Redis's time at readAt
	readAt time.Time
	ahead  error
}

// Replica returns the journal of a project, or Shared.
func (s *Store) Replica(name string, local *disk.Store) *Replica {
	now := time.Now()
	return &Replica{
		slot:     s.slot(name),
		disk:     local,
		mirror:   mirror{Copy: local.Copy(name)},
		unshared: unsharedItems{archive: local.Archive(name), seqs: map[string]uint64{}},
		writer:   writer{key: "writer:" + rand.Text()},
		clock:    now,
		readAt:   now,
	}
}

// Now is Redis's clock, or a little behind it.
func (r *Replica) Now() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.clock.Add(time.Since(r.readAt))
}

// Shared returns the record number and digest of the snapshot last seen in Redis.
func (r *Replica) Shared() (seq, digest uint64) {
	h := r.cachedHead()
	return h.Snapshot, h.Digest
}

// cachedHead returns the head from the last fetchHead.
func (r *Replica) cachedHead() head {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.head
}

// Tail is how many bytes of records should make a snapshot due, to bound Redis's memory.
func (r *Replica) Tail() int { return r.slot.store.options.Tail }

// Since returns the time from which this replica's disk has every record. Zero is the journal's beginning.
func (r *Replica) Since() (result.Time, error) { return r.mirror.Since() }

// fetchHead reads and caches the head. send is slot.attempt or slot.call.
func (r *Replica) fetchHead(ctx context.Context, mode readMode, send func(context.Context, int, request) error) (h head, err error) {
	var clock time.Time
	if err := send(ctx, 0, r.slot.readHead(mode, &h, &clock)); err != nil {
		return h, err
	}
	if last := time.Unix(0, h.Time); last.After(clock) {
		clock = last
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.head, r.clock, r.readAt = h, clock, time.Now()
	return h, nil
}

// LoadSnapshot returns this replica's own snapshot if Redis still has the records after it, and otherwise LoadShared.
func (r *Replica) LoadSnapshot(ctx context.Context) (journal.Snapshot, error) {
	last, saved, err := r.mirror.extent()
	if err != nil {
		return journal.Snapshot{}, err
	}
	if last.Seq > 0 {
		r.returned.origin = last.origin
	}
	err = r.checkAhead(ctx)
	h := r.cachedHead()
	// A new replica replays a short history from the start, but skips a long one.
	longHistory := last.Seq == 0 && h.Bytes > r.Tail()
	if errors.Is(err, journal.ErrBehind) || (err == nil && (saved < h.Trimmed || longHistory)) {
		return r.LoadShared(ctx)
	}
	if err == nil {
		err = r.unshared.load()
	}
	if err != nil {
		return journal.Snapshot{}, err
	}
	return r.mirror.LoadSnapshot(ctx)
}

// LoadShared returns the snapshot in Redis, and stores it on this replica's disk together with the
// archive items that are kept Forever. Call Replay next. It returns ErrAhead rather than discard
// records that Redis lacks.
func (r *Replica) LoadShared(ctx context.Context) (journal.Snapshot, error) {
	if err := r.checkAhead(ctx); errors.Is(err, errRewound) {
		r.slot.store.options.Logger.Error("Redis has lost records in a failover, as --redis.wait=never allows; this replica goes on without them", "journal", r.slot.name)
	} else if err != nil {
		return journal.Snapshot{}, err
	}
	snapshot, err := r.slot.loadSnapshot(ctx)
	if err != nil {
		return journal.Snapshot{}, err
	}
	if err := r.adopt(ctx, snapshot); err != nil {
		return journal.Snapshot{}, err
	}
	return snapshot, nil
}

// adopt stores Redis's snapshot and archive items on this replica's disk.
func (r *Replica) adopt(ctx context.Context, snapshot journal.Snapshot) error {
	h, err := r.fetchHead(ctx, r.slot.confirmedRead, r.slot.call)
	if err != nil {
		return err
	}
	at := readerPosition{Position: wire.Position{Seq: snapshot.Seq}, origin: r.returned.origin}
	if err := h.checkReader(r.slot.name, at); err != nil {
		return err
	}
	at.origin = h.Origin
	if at.Time, err = r.slot.timeOf(ctx, h, at.Seq); err != nil {
		return err
	}
	if err := r.slot.downloadItems(ctx, r.disk.Archive(r.slot.name)); err != nil {
		return err
	}
	r.unshared.clear()
	if err := r.unshared.save(at.Seq); err != nil {
		return err
	}
	return r.mirror.adopt(ctx, at, snapshot)
}

// SaveSnapshot saves a snapshot on this replica's disk only.
func (r *Replica) SaveSnapshot(ctx context.Context, snapshot journal.Snapshot) error {
	if err := r.unshared.save(r.cachedHead().Snapshot); err != nil {
		return err
	}
	return r.mirror.SaveSnapshot(ctx, snapshot)
}

// Share uploads a saved snapshot to Redis, with the archive items kept Forever since the last one,
// and lets Redis trim old records. With a lease, Redis refuses it unless the lease is still held.
// Other replicas compare their own states with the digest.
func (r *Replica) Share(ctx context.Context, lease *Lease, snapshot journal.Snapshot, digest uint64) error {
	if err := r.Ahead(); err != nil {
		return err
	}
	items, err := r.unshared.items(r.cachedHead().Snapshot)
	if err == nil {
		err = r.slot.uploadItems(ctx, lease, items)
	}
	if err != nil {
		return err
	}
	return r.slot.saveSnapshot(ctx, lease, snapshot, digest)
}

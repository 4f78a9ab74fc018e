package redisjournal

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
	"github.com/qualm/qualm/exporter/result"
)

// Reloads is how often to start again at once, since Redis may trim the records
// after a snapshot while that is being loaded.
const Reloads = 3

// Replica is a journal in Redis as one replica uses it. It copies each record
// that it hands out to its own disk, which also has its snapshots and archive.
// Commit with no entries follows the others.
type Replica struct {
	slot     *slot
	disk     *disk.Store
	mirror   mirror
	unshared unshared

	// These belong to the goroutine that commits.
	writer writer
	given  place
	// shaky is set after a failure. The next write is sent only if Redis answers,
	// so that it is refused quickly and is surely not stored.
	shaky bool

	mu     sync.Mutex
	head   head
	clock  time.Time // Redis's, when ours showed readAt
	readAt time.Time
	ahead  error
}

// Replica returns the journal of a project, or Shared.
func (r *Store) Replica(name string, local *disk.Store) *Replica {
	now := time.Now()
	return &Replica{
		slot: r.slot(name), disk: local, mirror: mirror{Copy: local.Copy(name)}, unshared: unshared{archive: local.Archive(name), seqs: map[string]uint64{}},
		writer: writer{key: "writer:" + rand.Text()}, clock: now, readAt: now,
	}
}

// Now is Redis's clock, or a little behind it.
func (r *Replica) Now() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.clock.Add(time.Since(r.readAt))
}

// Shared returns the place and the digest of the snapshot that Redis was last seen to have.
func (r *Replica) Shared() (seq, digest uint64) {
	h := r.seen()
	return h.Snapshot, h.Digest
}

// seen returns the head as of the last look.
func (r *Replica) seen() head {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.head
}

// Tail is how many bytes of records should make a snapshot due, to bound Redis's memory.
func (r *Replica) Tail() int { return r.slot.redis.options.Tail }

// Since returns from when this replica's disk has every record. Zero is the journal's beginning.
func (r *Replica) Since() (result.Time, error) { return r.mirror.Since() }

// look reads the head, by way of attempt or call.
func (r *Replica) look(ctx context.Context, how reading, send func(context.Context, int, request) error) (h head, err error) {
	var clock time.Time
	if err := send(ctx, 0, r.slot.readHead(how, &h, &clock)); err != nil {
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
	last, saved, err := r.mirror.find()
	if err != nil {
		return journal.Snapshot{}, err
	}
	if last.Seq > 0 {
		r.given.origin = last.origin
	}
	err = r.compare(ctx)
	h := r.seen()
	// A new replica gets all of a short history, but is not kept waiting for a long one.
	if errors.Is(err, journal.ErrBehind) || err == nil && (saved < h.Trimmed || last.Seq == 0 && h.Bytes > r.Tail()) {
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

// LoadShared returns the snapshot in Redis, and makes it this replica's own, with
// all that the archive keeps Forever. Replay must come next. It returns ErrAhead
// rather than give up records that Redis lacks.
func (r *Replica) LoadShared(ctx context.Context) (journal.Snapshot, error) {
	if err := r.compare(ctx); errors.Is(err, errRewound) {
		r.slot.redis.options.Logger.Error("Redis has lost records in a failover, as --redis.wait=never allows; this replica goes on without them", "journal", r.slot.name)
	} else if err != nil {
		return journal.Snapshot{}, err
	}
	snapshot, err := r.slot.loadSnapshot(ctx)
	if err != nil {
		return journal.Snapshot{}, err
	}
	at := place{wire.Position{Seq: snapshot.Seq}, r.given.origin}
	h, err := r.look(ctx, r.slot.surely, r.slot.call)
	if err == nil {
		err = h.admits(r.slot.name, at)
	}
	if at.origin = h.Origin; err == nil {
		at.Time, err = r.slot.timeOf(ctx, h, at.Seq)
	}
	if err == nil {
		err = r.slot.fetchKept(ctx, r.disk.Archive(r.slot.name))
	}
	if err == nil {
		r.unshared.clear()
		err = r.unshared.save(at.Seq)
	}
	if err == nil {
		err = r.mirror.adopt(ctx, at, snapshot)
	}
	if err != nil {
		return journal.Snapshot{}, err
	}
	return snapshot, nil
}

// Replay is Journal's.
func (r *Replica) Replay(ctx context.Context, after uint64) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		r.given.Position = wire.Position{Seq: after}
		last, origin, err := r.slot.append(ctx, &r.writer, nil, r.given, nil)
		if err != nil {
			yield(journal.Record{}, err)
			return
		}
		if r.given.origin = origin; last.Seq == after {
			r.given.Time = last.Time
		}
		for commits, err := range r.slot.read(ctx, r.given, last.Position) {
			if err == nil {
				r.mirror.queue(origin, commits)
				err = r.mirror.flush()
			}
			if err != nil {
				yield(journal.Record{}, err)
				return
			}
			for _, record := range recordsOf(commits, r.given.Seq) {
				if r.given.Position = (wire.Position{Seq: record.Seq, Time: record.Time}); !yield(record, nil) {
					return
				}
			}
		}
	}
}

func recordsOf(commits []wire.Commit, after uint64) (records []journal.Record) {
	for _, c := range commits {
		records = slices.Grow(records, len(c.Entries))
		for i, entry := range c.Entries {
			if seq := c.Before().Seq + 1 + uint64(i); seq > after {
				records = append(records, journal.Record{Seq: seq, Time: c.Time, Data: entry})
			}
		}
	}
	return records
}

// Commit is Journal's.
func (r *Replica) Commit(ctx context.Context, entries [][]byte) ([]journal.Record, error) {
	return r.CommitAs(ctx, nil, entries)
}

// CommitAs is Commit, which with a lease Redis refuses unless that is still held.
func (r *Replica) CommitAs(ctx context.Context, lease *Lease, entries [][]byte) ([]journal.Record, error) {
	if err := r.mirror.flush(); err != nil {
		return nil, err
	}
	if r.Ahead() != nil {
		if err := r.compare(ctx); err != nil {
			return nil, err
		}
	}
	commits, err := r.advance(ctx, lease, entries)
	if errors.Is(err, journal.ErrBehind) {
		err = cmp.Or(r.compare(ctx), err)
	}
	r.shaky = err != nil && !errors.Is(err, journal.ErrNotHolder)
	r.writer.steady = r.writer.steady && !r.shaky
	if err != nil || len(commits) == 0 {
		return nil, err
	}
	records := recordsOf(commits, r.given.Seq)
	r.given.Position = commits[len(commits)-1].Position
	r.mirror.queue(r.given.origin, commits)
	_ = r.mirror.flush() // Redis has them, so it is the next call that fails
	return records, nil
}

// advance returns the commits that the caller has not had, which end with that of the entries.
func (r *Replica) advance(ctx context.Context, lease *Lease, entries [][]byte) (commits []wire.Commit, err error) {
	if r.shaky || len(entries) == 0 {
		h, err := r.look(ctx, plainly, r.slot.attempt)
		if err == nil && h.admits(r.slot.name, r.given) != nil {
			err = r.slot.explain(ctx, r.given, nil)
		}
		if err != nil || len(entries) == 0 && h.Seq == r.given.Seq {
			return nil, err
		}
	}
	own, origin, err := r.slot.append(ctx, &r.writer, lease, r.given, entries)
	if err != nil {
		return nil, err
	}
	r.given.origin = origin
	for missed, err := range r.slot.read(ctx, r.given, own.Before()) {
		if err != nil {
			return nil, err
		}
		commits = append(commits, missed...)
	}
	if len(entries) > 0 {
		commits = append(commits, own)
	}
	return commits, nil
}

// SaveSnapshot saves one for this replica alone.
func (r *Replica) SaveSnapshot(ctx context.Context, snapshot journal.Snapshot) error {
	if err := r.unshared.save(r.seen().Snapshot); err != nil {
		return err
	}
	return r.mirror.SaveSnapshot(ctx, snapshot)
}

// Share replaces the snapshot in Redis with one that has been saved, adds what the
// archive has kept Forever since the last, and lets Redis drop records. With a
// lease, Redis refuses all of that unless it is still held.
// The digest is for the other replicas to compare their own states with.
func (r *Replica) Share(ctx context.Context, lease *Lease, snapshot journal.Snapshot, digest uint64) error {
	if err := r.Ahead(); err != nil {
		return err
	}
	items, err := r.unshared.items(r.seen().Snapshot)
	if err == nil {
		err = r.slot.keep(ctx, lease, items)
	}
	if err != nil {
		return err
	}
	return r.slot.saveSnapshot(ctx, lease, snapshot, digest)
}

// Archive returns the archive on this replica's disk. Its Put belongs to the goroutine that commits.
func (r *Replica) Archive() journal.Archive { return replicaArchive{r.disk.Archive(r.slot.name), r} }

type replicaArchive struct {
	journal.Archive
	replica *Replica
}

func (a replicaArchive) Put(items []journal.Item) error {
	if err := a.Archive.Put(items); err != nil {
		return err
	}
	a.replica.unshared.add(items, a.replica.given.Seq)
	return nil
}

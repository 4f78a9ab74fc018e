package replica

import (
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/qualm/qualm/bridge/journal"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/exporter/result"
)

const (
	// FollowInterval is how often a replica reads the others' entries.
	FollowInterval = 100 * time.Millisecond
	// SyncTimeout is how long a read waits for the journal before it accepts stale state.
	SyncTimeout = 2 * time.Second
)

// Follower tracks how well a replica keeps up with the shared journal, and whether
// its state can be trusted. Lag, Failing and Stats are safe for concurrent use.
// The other methods are for the commit loop.
type Follower struct {
	journal *redisjournal.Replica
	logger  *slog.Logger

	// caughtUp is when the last read began that left no entry unread.
	caughtUp atomic.Pointer[time.Time]
	failing  atomic.Bool

	reloads, digestChecks, digestMismatches atomic.Uint64

	needsReload bool
	// The state's digest at the last checkpoint, until it has been compared with the leader's.
	digestSeq, digest uint64
}

// NewFollower returns a follower that counts as up to date.
func NewFollower(shared *redisjournal.Replica, logger *slog.Logger) *Follower {
	f := &Follower{journal: shared, logger: logger}
	f.caughtUp.Store(new(time.Now()))
	return f
}

// Lag returns how long ago the replica last had all of the journal.
func (f *Follower) Lag() time.Duration { return time.Since(*f.caughtUp.Load()) }

// Failing reports whether the last attempt to read the journal failed.
func (f *Follower) Failing() bool { return f.failing.Load() }

// NeedsReload reports whether the state must be replaced by the shared snapshot.
func (f *Follower) NeedsReload() bool { return f.needsReload }

// Reloaded notes that the state has been replaced by the shared snapshot.
func (f *Follower) Reloaded() {
	f.needsReload = false
	f.reloads.Add(1)
}

// RecordCommit takes the outcome of a commit, which may have had no writes and
// only read. It reports whether to try the commit again at once.
func (f *Follower) RecordCommit(began time.Time, hadWrites bool, err error) (retry bool) {
	if errors.Is(err, journal.ErrNotHolder) { // nothing was stored
		return true
	}
	if errors.Is(err, journal.ErrBehind) && !f.needsReload {
		f.logger.Warn("This replica cannot follow the journal, and loads the shared snapshot", "err", err)
		f.needsReload = true
		if !hadWrites {
			return true
		}
	}
	if err == nil {
		f.caughtUp.Store(&began)
		f.compareDigest()
	}
	if err == nil || !hadWrites { // a Redis that is full refuses only writes
		f.setFailing(err)
	}
	return false
}

func (f *Follower) setFailing(err error) {
	wasFailing := f.failing.Swap(err != nil)
	switch {
	case err != nil && !wasFailing:
		f.logger.Error("This replica has lost the journal: writes are refused, and reads are stale", "err", err)
	case err == nil && wasFailing:
		f.logger.Info("This replica follows the journal again")
	}
}

// WantsCheckpoint reports whether to take a snapshot at a checkpoint entry. There
// is no use in one that is older than the shared snapshot.
func (f *Follower) WantsCheckpoint(seq uint64) bool {
	shared, _ := f.journal.Shared()
	return seq >= shared
}

// RecordDigest notes the state's digest at a checkpoint, to compare with the leader's once that is known.
func (f *Follower) RecordDigest(seq, digest uint64) { f.digestSeq, f.digest = seq, digest }

func (f *Follower) compareDigest() {
	seq, digest := f.journal.Shared()
	if seq == 0 || seq != f.digestSeq {
		return
	}
	f.digestChecks.Add(1)
	f.digestSeq = 0
	if digest != f.digest {
		f.digestMismatches.Add(1)
		f.needsReload = true
		f.logger.Error("This replica's state differs from the lease holder's, so it loads the shared snapshot. Unless they run different versions, please report this", "entry", seq)
	}
}

// Stats says how a replica keeps up with the journal.
type Stats struct {
	Lag                            time.Duration
	Stale, Leader                  bool
	Terms, Reloads                 uint64
	DigestChecks, DigestMismatches uint64
	// HistorySince is from when the replica has every raw result: 0 for the beginning, nil if that is unknown.
	HistorySince *result.Time
}

// Stats fills in all but Leader and Terms.
func (f *Follower) Stats() *Stats {
	lag := f.Lag()
	stats := &Stats{
		Lag:              lag,
		Stale:            f.Failing() || lag > SyncTimeout,
		Reloads:          f.reloads.Load(),
		DigestChecks:     f.digestChecks.Load(),
		DigestMismatches: f.digestMismatches.Load(),
	}
	if since, err := f.journal.Since(); err == nil {
		stats.HistorySince = &since
	}
	return stats
}

package bridge

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/journal"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/exporter/result"
)

const (
	followInterval = 100 * time.Millisecond
	// SyncTimeout is how long a read waits for the journal before it makes do with what there is.
	SyncTimeout = 2 * time.Second
)

// following is how a replica keeps up with the others.
type following struct {
	// current is when the replica last asked the journal and then had all of it.
	current atomic.Pointer[time.Time]
	failing atomic.Bool

	terms, reloads, digests, mismatches atomic.Uint64

	wanted chan []engine.RunRef

	// The rest belongs to the goroutine that commits.
	outdated     bool // the state must be reloaded
	atCheckpoint bool
	// The state's digest at the last checkpoint, until it has been compared.
	digestSeq, digest uint64
}

func (p *Project) lag() time.Duration { return time.Since(*p.following.current.Load()) }

// Sync makes later reads see every write that any replica has acknowledged. If
// the journal cannot be reached in time, it returns how old they may be instead.
func (p *Project) Sync(ctx context.Context) (staleness time.Duration) {
	if p.Replica == nil {
		return 0
	}
	if p.following.failing.Load() {
		return p.lag()
	}
	s := &submission{done: make(chan struct{}, 1)} // of no entry
	select {
	case p.queue <- s:
	default:
		return p.lag()
	}
	select {
	case <-s.done:
		if s.err == nil {
			return 0
		}
	case <-ctx.Done():
	case <-p.stopped:
	}
	return p.lag()
}

// storeShared is store for a replica. With no entries it folds those of the others.
func (p *Project) storeShared(ctx context.Context, group []*submission) error {
	for {
		asked := time.Now()
		writes, lease := admit(group)
		err := p.reloadIfOutdated(ctx)
		if err == nil {
			var records []journal.Record
			records, err = p.Replica.CommitAs(ctx, lease, entriesOf(writes))
			err = p.fold(writes, records, err)
		}
		again := errors.Is(err, journal.ErrNotHolder) // nothing was stored
		if errors.Is(err, journal.ErrBehind) && !p.following.outdated {
			p.Logger.Warn("This replica cannot follow the journal, and loads the shared snapshot", "err", err)
			p.following.outdated, again = true, len(writes) == 0
		}
		if again {
			continue
		}
		if err == nil {
			p.following.current.Store(&asked)
			p.compareDigest()
		}
		if err == nil || len(writes) == 0 { // a Redis that is full refuses only writes
			p.noteFollowing(err)
		}
		return err
	}
}

// admit returns the submissions to store, and the lease that any of them needs.
func admit(group []*submission) (writes []*submission, lease *redisjournal.Lease) {
	writes = make([]*submission, 0, len(group))
	for _, s := range group {
		switch {
		case s.data.Len() == 0:
		case s.lease == nil:
			writes = append(writes, s)
		case s.lease.Held() && (lease == nil || lease == s.lease):
			writes, lease = append(writes, s), s.lease
		default:
			s.err = journal.ErrNotHolder
		}
	}
	return writes, lease
}

func (p *Project) noteFollowing(err error) {
	switch failed := p.following.failing.Swap(err != nil); {
	case err != nil && !failed:
		p.Logger.Error("This replica has lost the journal: writes are refused, and reads are stale", "err", err)
	case err == nil && failed:
		p.Logger.Info("This replica follows the journal again")
	}
}

// observe notes what an entry asks of every replica.
func (p *Project) observe(record journal.Record, entry *engine.Entry) {
	shared := uint64(0)
	if entry.Checkpoint {
		shared, _ = p.Replica.Shared()
	}
	p.following.atCheckpoint = entry.Checkpoint && record.Seq >= shared
	if len(entry.Receipts) > 0 {
		p.announcer.note(&engine.Output{})
	}
	if len(entry.Wanted) > 0 {
		select {
		case p.following.wanted <- entry.Wanted:
		default:
		}
	}
}

// compareDigest checks the state at a checkpoint against the holder's, once that is known.
func (p *Project) compareDigest() {
	f := &p.following
	seq, digest := p.Replica.Shared()
	if seq == 0 || seq != f.digestSeq {
		return
	}
	f.digests.Add(1)
	if f.digestSeq = 0; digest != f.digest {
		f.mismatches.Add(1)
		f.outdated = true
		p.Logger.Error("This replica's state differs from the lease holder's, so it loads the shared snapshot. Unless they run different versions, please report this", "entry", seq)
	}
}

func (p *Project) reloadIfOutdated(ctx context.Context) error {
	if !p.following.outdated {
		return nil
	}
	if t := p.acting.term.Load(); t != nil {
		t.lease.End()
	}
	p.snapshots.wait()
	if err := p.restore(ctx, p.Replica.LoadShared); err != nil {
		return err
	}
	p.following.outdated = false
	p.following.reloads.Add(1)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dispatch(&engine.Output{Announced: true, Reconfigured: true})
	return nil
}

// HistorySince returns from when this process has the raw results, steps, run
// summaries and deliveries that retention would keep. Zero is from the beginning.
func (p *Project) HistorySince() (result.Time, error) {
	if p.Replica == nil {
		return 0, nil
	}
	return p.Replica.Since()
}

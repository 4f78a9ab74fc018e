package project

import (
	"context"
	"sync"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/journal"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/bridge/replica"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/result"
)

// shared is the part of the commit loop that differs when replicas share the journal.
type shared struct {
	project  *Project
	journal  *redisjournal.Replica
	follower *replica.Follower
	election *replica.Election
	runs     *replica.RunExchange
}

func newShared(p *Project, log *redisjournal.Replica) *shared {
	s := &shared{project: p, journal: log, follower: replica.NewFollower(log, p.Logger), runs: replica.NewRunExchange(p, p.Archive)}
	s.election = &replica.Election{Project: p, Follower: s.follower, OnElected: p.takeOver, OnDeposed: p.endTerm, OnFollowing: p.Publisher.Watch}
	return s
}

// start returns once the replica leads, or has found that it cannot.
func (s *shared) start() {
	p := s.project
	if !p.engine.Configured() { // no result may come before the first rules
		p.first = newSubmission(p.settingsEntry(nil))
	}
	p.commit(p.life, nil)
	go p.run(p.life)
	decided := make(chan struct{})
	p.Go(func(ctx context.Context) { s.election.Run(ctx, sync.OnceFunc(func() { close(decided) })) })
	p.Go(s.runs.ServeArchivedRuns)
	<-decided
}

// commit stores a batch, and applies it after the other replicas' entries. The batch may be empty.
func (s *shared) commit(ctx context.Context, batch []*submission) error {
	for {
		began := time.Now()
		writes, lease := selectWrites(batch)
		err := s.reloadIfNeeded(ctx)
		if err == nil {
			var records []journal.Record
			records, err = s.journal.CommitAs(ctx, lease, entriesOf(writes))
			err = s.project.applyCommitted(writes, records, err)
		}
		if retry := s.follower.RecordCommit(began, len(writes) > 0, err); !retry {
			return err
		}
	}
}

// selectWrites returns the submissions to store, and the lease that any of them
// needs. It fails those whose lease has been lost.
func selectWrites(batch []*submission) (writes []*submission, lease *redisjournal.Lease) {
	writes = make([]*submission, 0, len(batch))
	for _, s := range batch {
		switch {
		case s.data.Len() == 0: // from Sync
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

// observe does what an applied entry asks of every replica.
func (s *shared) observe(record journal.Record, entry *engine.Entry) {
	s.project.snapshots.atCheckpoint = entry.Checkpoint && s.follower.WantsCheckpoint(record.Seq)
	if entry.Checkpoint && s.project.engine.Format < engine.Format { // an older replica trims the journal here
		s.project.snapshots.replayBytes = 0
	}
	if len(entry.Receipts) > 0 { // a follower shows only the alerts that have none
		s.project.Publisher.MarkChanged(nil, false)
	}
	if len(entry.Wanted) > 0 {
		s.runs.Requested(entry.Wanted)
	}
}

// restore replaces the state with the shared snapshot and the entries after it.
func (s *shared) restore(ctx context.Context) error {
	s.project.snapshots.wait()
	s.follower.RecordDigest(0, 0)
	return s.project.restore(ctx, s.journal.LoadShared)
}

func (s *shared) reloadIfNeeded(ctx context.Context) error {
	if !s.follower.NeedsReload() {
		return nil
	}
	p := s.project
	if term := p.term.Load(); term != nil {
		term.Lease.End()
	}
	if err := s.restore(ctx); err != nil {
		return err
	}
	s.follower.Reloaded()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dispatch(&engine.Output{Changes: incident.Changes{Announced: true}, Reconfigured: true})
	return nil
}

// Sync makes later reads see every write that any replica has acknowledged. If
// the journal cannot be reached in time, it returns how old they may be instead.
func (p *Project) Sync(ctx context.Context) (staleness time.Duration) {
	if p.shared == nil {
		return 0
	}
	follower := p.shared.follower
	if follower.Failing() {
		return follower.Lag()
	}
	empty := &submission{done: make(chan struct{}, 1)}
	select {
	case p.queue <- empty:
	default:
		return follower.Lag()
	}
	select {
	case <-empty.done:
		if empty.err == nil {
			return 0
		}
	case <-ctx.Done():
	case <-p.stopped:
	}
	return follower.Lag()
}

// HistorySince returns from when this process has the raw results, steps, run
// summaries and deliveries that retention would keep. Zero is from the beginning.
func (p *Project) HistorySince() (result.Time, error) {
	if p.shared == nil {
		return 0, nil
	}
	return p.shared.journal.Since()
}

// FetchRuns asks the other replicas for runs that were archived before this one
// joined. It reports whether any is back in the engine's memory.
func (p *Project) FetchRuns(ctx context.Context, refs []runs.Ref) (bool, error) {
	if since, err := p.HistorySince(); since == 0 {
		return false, err
	}
	return p.shared.runs.Fetch(ctx, refs)
}

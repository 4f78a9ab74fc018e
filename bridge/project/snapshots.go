package project

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/replica"
	"github.com/qualm/qualm/bridge/stored"
)

const (
	// A snapshot is due when replaying the entries since the last would take this long.
	maxReplay = 5 * time.Second
	// Retention removes only what lies before a snapshot, so there is one at least this often.
	maxReplayBytes   = 512 << 20
	snapshotInterval = time.Hour
	// Replicas compare their states at each checkpoint.
	checkpointInterval = 5 * time.Minute
)

// snapshots decides when to take one. It belongs to the goroutine that commits.
type snapshots struct {
	replayCost  time.Duration
	replayBytes int
	taken       time.Time
	size        int           // of the last one's state
	saving      chan struct{} // closed once the last is written
	// atCheckpoint says that the entry just applied calls for a replica's snapshot.
	atCheckpoint bool
}

// restore replaces the state with a snapshot's, and applies the records after it.
func (p *Project) restore(ctx context.Context, load func(context.Context) (journal.Snapshot, error)) error {
	snapshot, err := load(ctx)
	if err != nil {
		return err
	}
	restored := engine.New()
	if snapshot.Seq > 0 {
		segments := map[uint64][]byte{}
		for _, segment := range snapshot.Segments {
			segments[segment.Number] = segment.Data
		}
		if restored, err = engine.Restore(snapshot.State, segments); err != nil {
			return err
		}
	}
	p.mu.Lock()
	p.engine = restored
	p.mu.Unlock()
	p.snapshots = snapshots{size: len(snapshot.State)}
	if p.shared == nil { // a replica's snapshot may be newer than the shared one
		p.snapshots.taken = p.Now()
	}
	return p.replay(ctx, snapshot.Seq)
}

// replayBatch is how many items of the archive are put at once during a replay.
const replayBatch = 256

func (p *Project) replay(ctx context.Context, after uint64) error {
	began := time.Now()
	for record, err := range p.journal.Replay(ctx, after) {
		if err != nil {
			return err
		}
		p.mu.Lock()
		applied := p.apply(record, nil) != nil
		if applied && p.snapshots.atCheckpoint {
			p.checkpoint()
		} else if p.Archive.Pending() >= replayBatch {
			p.flushArchive()
		}
		p.mu.Unlock()
		if !applied {
			break
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.flushArchive()
	p.snapshots.replayCost = time.Since(began)
	return nil
}

func (p *Project) snapshotIfDue(ctx context.Context) {
	s := &p.snapshots
	maxBytes, interval := maxReplayBytes, snapshotInterval
	if p.shared != nil { // the entries since the shared snapshot take up Redis's memory
		maxBytes, interval = max(p.shared.journal.Tail(), 4*s.size), checkpointInterval
	}
	if p.engine.Format < engine.Format {
		// Only a replica of the older version can write a snapshot that all can read.
		if p.shared != nil && s.replayBytes >= maxBytes && p.IsLeader() {
			p.shared.election.StepDown(p.term.Load())
			s.replayBytes = 0
		}
		return
	}
	due := s.replayCost >= maxReplay || s.replayBytes >= maxBytes || p.Now().Sub(s.taken) >= interval
	if !due || s.busy() {
		return
	}
	if p.shared == nil {
		p.snapshot(nil)
	} else if p.IsLeader() && !p.Archive.Failing() && !p.shared.follower.Failing() {
		p.commit(ctx, p.leaderBatch(&engine.Entry{Checkpoint: true}))
	}
}

func (s *snapshots) busy() bool {
	select {
	case <-s.saving:
		return false
	default:
		return s.saving != nil
	}
}

func (s *snapshots) wait() {
	if s.saving != nil {
		<-s.saving
	}
}

// checkpoint takes a replica's snapshot between two entries of a commit, and lets reads in meanwhile.
func (p *Project) checkpoint() {
	if p.snapshots.busy() {
		return
	}
	p.flushArchive()
	p.mu.Unlock()
	defer p.mu.Lock()
	if snapshot := p.snapshot(p.term.Load()); snapshot.Seq > 0 {
		p.shared.follower.RecordDigest(snapshot.Seq, stored.Digest(snapshot.State))
	}
}

// snapshot encodes the state, which holds up the next commit, and saves it in the
// background. A leader shares it with the other replicas too.
func (p *Project) snapshot(term *replica.Term) journal.Snapshot {
	s := &p.snapshots
	untrusted := p.shared != nil && p.shared.follower.NeedsReload()
	olderFormat := p.engine.Format < engine.Format // an older version may still have to read the store
	if p.Broken() != nil || p.Archive.Failing() || untrusted || olderFormat || s.replayBytes == 0 {
		return journal.Snapshot{}
	}
	seq, _ := p.engine.Position()
	state, segments := p.engine.Snapshot()
	saving := make(chan struct{})
	*s = snapshots{taken: p.Now(), size: len(state), saving: saving}
	snapshot := journal.Snapshot{Seq: seq, State: state}
	for _, number := range slices.Sorted(maps.Keys(segments)) {
		snapshot.Segments = append(snapshot.Segments, journal.Segment{Number: number, Data: segments[number]})
	}
	go func() {
		defer close(saving)
		err := p.journal.SaveSnapshot(context.Background(), snapshot)
		if err == nil && term.Active() {
			err = p.shared.journal.Share(context.Background(), term.Lease, snapshot, stored.Digest(state))
		}
		if err != nil && !errors.Is(err, journal.ErrNotHolder) {
			p.counters.snapshotFailures.Add(1)
			p.Logger.Warn("Saving a snapshot failed; nothing is lost, but the next start will be slower", "err", err)
			return
		}
		p.counters.snapshots.Add(1)
	}()
	return snapshot
}

func (p *Project) lastSnapshot() {
	for range 2 { // the one under way, then one of the final state
		p.snapshots.wait()
		p.snapshot(nil)
	}
}

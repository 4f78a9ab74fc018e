package bridge

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/journal"
)

const (
	// A snapshot is due when replaying the entries since the last would take so long.
	mostReplay = 5 * time.Second
	// Retention removes only what lies before a snapshot, so there is one at least this often.
	mostReplayBytes  = 512 << 20
	snapshotInterval = time.Hour
	// Replicas compare their states at each.
	checkpointInterval = 5 * time.Minute
)

// snapshots decides when to take one. It belongs to the goroutine that commits.
type snapshots struct {
	replayCost  time.Duration
	replayBytes int
	taken       time.Time
	size        int           // of the last one's state
	saving      chan struct{} // closed once the last is written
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
	p.snapshots, p.following.digestSeq = snapshots{size: len(snapshot.State)}, 0
	if p.Replica == nil { // what a replica has loaded may be later than what Redis has
		p.snapshots.taken = p.Now()
	}
	return p.replay(ctx, snapshot.Seq)
}

// replayBatch is how many items of the archive are put at once during a replay.
const replayBatch = 256

func (p *Project) replay(ctx context.Context, after uint64) error {
	began := time.Now()
	for record, err := range p.Journal.Replay(ctx, after) {
		if err != nil {
			return err
		}
		p.mu.Lock()
		applied := p.apply(record, nil) != nil
		if applied && p.following.atCheckpoint {
			p.checkpoint()
		} else if len(p.archive.pending) >= replayBatch {
			p.flushArchive()
		}
		if p.mu.Unlock(); !applied {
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
	mostBytes, interval := mostReplayBytes, snapshotInterval
	if p.Replica != nil { // whose records take Redis's memory
		mostBytes, interval = max(p.Replica.Tail(), 4*s.size), checkpointInterval
	}
	if s.replayCost < mostReplay && s.replayBytes < mostBytes && p.Now().Sub(s.taken) < interval || s.busy() {
		return
	}
	if p.Replica == nil {
		p.snapshot(nil)
	} else if p.Holds() && !p.archive.failing && !p.following.failing.Load() {
		p.commit(ctx, p.asHolder(&engine.Entry{Checkpoint: true}))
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

// checkpoint takes a replica's snapshot in the middle of a fold, and lets reads in meanwhile.
func (p *Project) checkpoint() {
	if p.snapshots.busy() {
		return
	}
	p.flushArchive()
	p.mu.Unlock()
	defer p.mu.Lock()
	if snapshot := p.snapshot(p.acting.term.Load()); snapshot.Seq > 0 {
		p.following.digestSeq, p.following.digest = snapshot.Seq, engine.Digest(snapshot.State)
	}
}

// snapshot encodes the state, which holds up the next commit, and writes it beside
// the later ones. During a replica's term it is shared as well.
func (p *Project) snapshot(t *term) journal.Snapshot {
	s := &p.snapshots
	if p.Broken() != nil || p.archive.failing || p.following.outdated || s.replayBytes == 0 {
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
		err := p.Journal.SaveSnapshot(context.Background(), snapshot)
		if err == nil && t.held() {
			err = p.Replica.Share(context.Background(), t.lease, snapshot, engine.Digest(state))
		}
		if err != nil && !errors.Is(err, journal.ErrNotHolder) {
			p.health.snapshotFailures.Add(1)
			p.Logger.Warn("Saving a snapshot failed; nothing is lost, but the next start will be slower", "err", err)
			return
		}
		p.health.snapshots.Add(1)
	}()
	return snapshot
}

func (p *Project) lastSnapshot() {
	for range 2 { // the one under way, then one of the final state
		p.snapshots.wait()
		p.snapshot(nil)
	}
}

package project

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/replica"
	"github.com/qualm/qualm/exporter/result"
)

const (
	// A commit takes no more entries once it holds this much, so that a tick never waits long.
	maxBatchBytes = 8 << 20
	// A batch smaller than lingerBytes waits up to lingerFor for the senders of the last commit.
	lingerBytes = 16 << 10
	lingerFor   = time.Millisecond
	tickRetry   = time.Second
)

// run is the one goroutine that writes the journal and changes the engine. All
// that arrives during one commit goes into the next, and shares its sync.
func (p *Project) run(ctx context.Context) {
	defer close(p.stopped)
	timer := time.NewTimer(0)
	defer timer.Stop()
	var follow <-chan time.Time
	if p.shared != nil {
		follow = time.Tick(replica.FollowInterval)
	}
	var batch []*submission
	var due result.Time
	for {
		select {
		case <-ctx.Done():
			p.lastSnapshot()
			return
		case s := <-p.queue:
			batch = p.gather(append(batch[:0], s))
		case <-follow:
			batch = batch[:0]
		case <-timer.C:
			batch, due = batch[:0], 0
			if p.Time() >= p.engine.NextTick() {
				batch = append(batch, p.leaderBatch(&engine.Entry{Tick: true})...)
			}
		}
		began := time.Now()
		stored := p.commit(ctx, batch)
		clear(batch)
		if time.Since(began) >= maxReplay {
			runtime.GC() // a huge request leaves much garbage, and the snapshot that it makes due needs the room
		}
		p.snapshotIfDue(ctx)
		if next := p.engine.NextTick(); next != due {
			// Wake at least once a minute, so that ticks stay on time when the wall clock is changed.
			wait := min(next.Sub(p.Time()), time.Minute)
			due = next
			if !stored || wait <= 0 && !p.IsLeader() {
				wait = tickRetry
			}
			timer.Reset(wait)
		}
	}
}

// gather adds queued submissions to a batch. When several senders are making small
// requests, it waits briefly for most of them, since the sync is most of such a request's
// cost. A lone sender never waits.
func (p *Project) gather(batch []*submission) []*submission {
	var linger <-chan time.Time
	for size := batch[0].data.Len(); size < maxBatchBytes; {
		var s *submission
		select {
		case s = <-p.queue:
		default:
			if size > lingerBytes || len(batch) >= p.senders-p.senders/8 {
				return batch
			}
			if linger == nil {
				linger = time.After(lingerFor)
			}
			select {
			case s = <-p.queue:
			case <-linger:
				return batch
			}
		}
		batch, size = append(batch, s), size+s.data.Len()
	}
	return batch
}

// commit stores a batch of entries, applies them, and answers those who wait.
func (p *Project) commit(ctx context.Context, batch []*submission) (stored bool) {
	first := p.first
	if first != nil {
		batch = append([]*submission{first}, batch...)
	}
	ctx = context.WithoutCancel(ctx)
	err := p.Broken()
	if err == nil && p.shared != nil {
		err = p.shared.commit(ctx, batch)
	} else if err == nil && len(batch) > 0 {
		err = p.commitAlone(ctx, batch)
	}
	p.senders = len(batch) + len(p.queue)
	for _, s := range batch {
		if s.out == nil {
			s.err = cmp.Or(s.err, err)
		} else if s.out.Err != nil {
			s.err = s.out.Err
		}
		if s != first {
			s.done <- struct{}{}
		} else if s.out != nil {
			p.first = nil
			p.logWarnings(s.out)
		}
	}
	return err == nil
}

// commitAlone commits a batch on one machine. Its urgent entries go first and
// apart, since a full disk takes those and refuses the rest.
func (p *Project) commitAlone(ctx context.Context, batch []*submission) error {
	var urgent, rest []*submission
	for _, s := range batch {
		if s.urgent {
			urgent = append(urgent, s)
		} else {
			rest = append(rest, s)
		}
	}
	err := p.commitLocally(journal.Urgent(ctx), urgent)
	if len(rest) == 0 {
		return err
	}
	if err == nil {
		err = p.commitLocally(ctx, rest)
	}
	p.refusing = err != nil
	return err
}

func (p *Project) commitLocally(ctx context.Context, batch []*submission) error {
	if len(batch) == 0 {
		return nil
	}
	// Any period in which results were refused is downtime, even if acknowledgements and
	// receipts were stored during it.
	if p.refusing {
		batch = append([]*submission{newSubmission(&engine.Entry{Started: true})}, batch...)
	}
	records, err := p.journal.Commit(ctx, entriesOf(batch))
	return p.applyCommitted(batch, records, err)
}

func entriesOf(batch []*submission) [][]byte {
	entries := make([][]byte, len(batch))
	for i, s := range batch {
		entries[i] = s.data.Bytes()
	}
	return entries
}

// applyCommitted applies the records that a commit returned. The batch's entries are the last of them.
func (p *Project) applyCommitted(batch []*submission, records []journal.Record, err error) error {
	if len(batch) > 0 && err != nil {
		p.counters.commitFailures.Add(1)
	} else if len(batch) > 0 {
		p.counters.commits.Add(1)
	}
	if len(records) == 0 {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	began, others := time.Now(), len(records)-len(batch)
	for i, record := range records {
		var decoded *engine.Entry
		if i >= others {
			decoded = batch[i-others].decoded
		}
		out := p.apply(record, decoded)
		if out == nil {
			break
		}
		p.dispatch(out)
		if i >= others {
			batch[i-others].out = out
		}
		if p.snapshots.atCheckpoint {
			p.checkpoint()
			began = time.Now()
		}
	}
	p.flushArchive()
	p.snapshots.replayCost += time.Since(began)
	return p.Broken()
}

// apply applies one record, and decodes its entry unless that is given. One that
// cannot be applied stops this project, and no other.
func (p *Project) apply(record journal.Record, entry *engine.Entry) (out *engine.Output) {
	defer func() {
		if problem := recover(); problem != nil {
			p.halt(record, fmt.Errorf("%v\n%s", problem, debug.Stack()))
			out = nil
		}
	}()
	if entry == nil {
		var err error
		if entry, err = engine.DecodeEntry(record.Data); err != nil {
			p.halt(record, err)
			return nil
		}
	}
	out = p.engine.Apply(record.Seq, record.Time, entry)
	p.Archive.Add(record, entry, out)
	p.snapshots.replayBytes += len(record.Data)
	if p.shared != nil {
		p.shared.observe(record, entry)
	}
	return out
}

func (p *Project) halt(record journal.Record, err error) {
	stopped := fmt.Errorf("%w: the project %s has stopped at entry %d, which this version cannot apply; see the log", journal.ErrUnavailable, p.Name, record.Seq)
	p.broken.Store(&stopped)
	p.Logger.Error("The project has stopped: it takes no results and judges no rules. Its journal is intact; please report this", "entry", record.Seq, "err", err)
}

// dispatch tells the publisher and the watchers of Reconfigured what an entry has changed.
func (p *Project) dispatch(out *engine.Output) {
	if len(out.Changed) > 0 || out.Announced {
		p.Publisher.MarkChanged(out.Changed, out.Announced)
	}
	if out.Reconfigured {
		close(p.reconfigured)
		p.reconfigured = make(chan struct{})
	}
	for i := range out.Events[:min(len(out.Events), maxLoggedEvents)] {
		e := &out.Events[i]
		p.Logger.Debug("An alert changed", "event", e.Event, "rule", e.Rule, "incident", e.Incident, "summary", e.Summary)
	}
}

const maxLoggedEvents = 20

func (p *Project) flushArchive() {
	failing := p.Archive.Failing()
	if err := p.Archive.Flush(); err != nil && !failing {
		p.Logger.Warn("Writing the archive failed; it is tried again with each entry", "err", err)
	}
}

func (p *Project) logWarnings(out *engine.Output) {
	for _, warning := range out.Warnings {
		p.Logger.Warn("A rule needs attention", "reason", warning)
	}
}

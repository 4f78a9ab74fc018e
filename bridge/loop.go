package bridge

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/exporter/result"
)

const (
	// A commit takes no more entries once it holds this much, so that a tick never waits long.
	groupBytes = 8 << 20
	// A commit that holds less than this waits so long for the senders who were in the last.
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
	if p.Replica != nil {
		follow = time.Tick(followInterval)
	}
	var group []*submission
	var due result.Time
	for {
		select {
		case <-ctx.Done():
			p.lastSnapshot()
			return
		case s := <-p.queue:
			group = p.gather(append(group[:0], s))
		case <-follow:
			group = group[:0]
		case <-timer.C:
			group, due = group[:0], 0
			if p.now() >= p.engine.NextTick() {
				group = append(group, p.asHolder(&engine.Entry{Tick: true})...)
			}
		}
		stored := p.commit(ctx, group)
		clear(group)
		p.snapshotIfDue(ctx)
		if next := p.engine.NextTick(); next != due {
			// Waking each minute at least keeps ticks on time when the wall clock is set.
			wait := min(next.Sub(p.now()), time.Minute)
			if due = next; !stored || wait <= 0 && !p.Holds() {
				wait = tickRetry
			}
			timer.Reset(wait)
		}
	}
}

// gather adds what is waiting to a group. While several senders are busy with
// small requests it waits a moment for most of them, since a sync costs more
// than all else that such a request does. A sender who is alone never waits.
func (p *Project) gather(group []*submission) []*submission {
	var linger <-chan time.Time
	for size := group[0].data.Len(); size < groupBytes; {
		var s *submission
		select {
		case s = <-p.queue:
		default:
			if size > lingerBytes || len(group) >= p.senders-p.senders/8 {
				return group
			}
			if linger == nil {
				linger = time.After(lingerFor)
			}
			select {
			case s = <-p.queue:
			case <-linger:
				return group
			}
		}
		group, size = append(group, s), size+s.data.Len()
	}
	return group
}

// commit stores a group of entries, applies them, and answers those who wait.
func (p *Project) commit(ctx context.Context, group []*submission) (stored bool) {
	opening := p.opening
	if opening != nil {
		group = append([]*submission{opening}, group...)
	}
	err := p.Broken()
	if ctx := context.WithoutCancel(ctx); err == nil && p.Replica != nil {
		err = p.storeShared(ctx, group)
	} else if err == nil && len(group) > 0 {
		err = p.storeAlone(ctx, group)
	}
	p.senders = len(group) + len(p.queue)
	for _, s := range group {
		if s.out == nil {
			s.err = cmp.Or(s.err, err)
		} else if s.out.Err != nil {
			s.err = s.out.Err
		}
		if s != opening {
			s.done <- struct{}{}
		} else if s.out != nil {
			p.opening = nil
			p.logWarnings(s.out)
		}
	}
	return err == nil
}

// storeAlone commits a group on one machine. Its urgent entries go first and
// apart, since a full disk takes those and refuses the rest.
func (p *Project) storeAlone(ctx context.Context, group []*submission) error {
	var urgent, rest []*submission
	for _, s := range group {
		if s.urgent {
			urgent = append(urgent, s)
		} else {
			rest = append(rest, s)
		}
	}
	err := p.storeLocally(journal.Urgent(ctx), urgent)
	if len(rest) == 0 {
		return err
	}
	if err == nil {
		err = p.storeLocally(ctx, rest)
	}
	p.refusing = err != nil
	return err
}

func (p *Project) storeLocally(ctx context.Context, group []*submission) error {
	if len(group) == 0 {
		return nil
	}
	// The time in which results were refused is downtime, however short it is, and
	// however many acknowledgements and receipts are stored during it.
	if p.refusing {
		group = append([]*submission{newSubmission(&engine.Entry{Started: true})}, group...)
	}
	records, err := p.Journal.Commit(ctx, entriesOf(group))
	return p.fold(group, records, err)
}

// isUrgent reports whether an entry is needed to deal with a page, or to start.
func isUrgent(e *engine.Entry) bool {
	return e.Action != nil || e.Open != nil || e.Settings != nil || len(e.Receipts) > 0 || len(e.Deliveries) > 0
}

func entriesOf(group []*submission) [][]byte {
	entries := make([][]byte, len(group))
	for i, s := range group {
		entries[i] = s.data.Bytes()
	}
	return entries
}

// fold takes the outcome of committing a group, whose entries are the last of the records.
func (p *Project) fold(group []*submission, records []journal.Record, err error) error {
	if len(group) > 0 && err != nil {
		p.health.commitFailures.Add(1)
	} else if len(group) > 0 {
		p.health.commits.Add(1)
	}
	if len(records) == 0 {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	began, others := time.Now(), len(records)-len(group)
	for i, record := range records {
		var own *engine.Entry
		if i >= others {
			own = group[i-others].own
		}
		out := p.apply(record, own)
		if out == nil {
			break
		}
		if p.dispatch(out); i >= others {
			group[i-others].out = out
		}
		if p.following.atCheckpoint {
			p.checkpoint()
			began = time.Now()
		}
	}
	p.flushArchive()
	p.snapshots.replayCost += time.Since(began)
	return p.Broken()
}

// apply folds one record, whose entry it decodes unless it is given. One that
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
		if entry, err = engine.Decode[engine.Entry](record.Data); err != nil {
			p.halt(record, err)
			return nil
		}
	}
	out = p.engine.Apply(record.Seq, record.Time, entry)
	p.archive.keep(record, entry, out)
	p.snapshots.replayBytes += len(record.Data)
	if p.Replica != nil {
		p.observe(record, entry)
	}
	return out
}

func (p *Project) halt(record journal.Record, err error) {
	stopped := fmt.Errorf("%w: the project %s has stopped at entry %d, which this version cannot apply; see the log", journal.ErrUnavailable, p.Name, record.Seq)
	p.broken.Store(&stopped)
	p.Logger.Error("The project has stopped: it takes no results and judges no rules. Its journal is intact; please report this", "entry", record.Seq, "err", err)
}

// dispatch passes on what an entry calls for.
func (p *Project) dispatch(out *engine.Output) {
	if len(out.Changed) > 0 || out.Announced {
		p.announcer.note(out)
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
	failing := p.archive.failing
	if err := p.archive.flush(); err != nil && !failing {
		p.Logger.Warn("Writing the archive failed; it is tried again with each entry", "err", err)
	}
}

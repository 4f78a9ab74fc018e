package project

import (
	"bytes"
	"context"
	"fmt"
	"sync"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/journal"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/bridge/replica"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/bridge/stored"
	"github.com/qualm/qualm/internal/codec"
)

// Limits on what may wait for the journal. Beyond them a write is refused at once.
const (
	maxQueued      = 4096
	maxQueuedBytes = 256 << 20
)

// Temporary errors, after which a later attempt may succeed. Each wraps journal.ErrUnavailable.
var (
	ErrQueueFull = fmt.Errorf("%w: the write queue is full (%d requests or %d MiB); slow down or batch results", journal.ErrUnavailable, maxQueued, maxQueuedBytes>>20)
	ErrClosed    = fmt.Errorf("%w: qualm is stopping", journal.ErrUnavailable)
)

// submission is an entry on its way through the journal.
type submission struct {
	data bytes.Buffer
	// decoded is the entry that data holds, if the engine can use it without decoding data.
	decoded *engine.Entry
	lease   *redisjournal.Lease // if it is stored only while that is held
	urgent  bool
	done    chan struct{}
	out     *engine.Output
	err     error
}

var submissions = sync.Pool{New: func() any { return &submission{done: make(chan struct{}, 1)} }}

// maxPooled keeps one huge request from holding on to its memory.
const maxPooled = 4 << 20

func newSubmission(entry *engine.Entry) *submission {
	s := submissions.Get().(*submission)
	s.data.Reset()
	s.decoded, s.lease, s.out, s.err = nil, nil, nil, nil
	s.urgent = isUrgent(entry)
	size := 0
	if entry.OnlyUploads() {
		s.decoded, size = entry, entry.Upload.StoredSize()
	}
	for _, run := range entry.Runs {
		size += run.Size()
	}
	s.data.Grow(size) // or the encoder would make a copy of its own
	codec.Append(&s.data, entry)
	return s
}

// isUrgent reports whether an entry is needed to deal with a page, or to start.
func isUrgent(e *engine.Entry) bool {
	return e.Action != nil || e.Open != nil || e.Settings != nil || len(e.Receipts) > 0 || len(e.Deliveries) > 0
}

// Submit stores an entry and applies it. When it returns nil the entry is
// durable, and every later read sees it. An entry that the engine refuses gives
// a *refusal.Error. The output's pointers are the engine's, so follow them only in Read.
func (p *Project) Submit(ctx context.Context, entry *engine.Entry) (*engine.Output, error) {
	for {
		out, err := p.submitOnce(replica.LeaseOf(ctx), entry)
		entry.Runs = nil // the engine may have taken them over, and asks again for any that it lacks
		if err == nil && len(out.LeftOut) > 0 {
			p.leftOutLog.Do(func() {
				p.Logger.Warn("Results were left out", "results", len(out.LeftOut), "reason", out.LeftOutWarning())
			})
		}
		if out == nil || out.NeededRuns == nil {
			return out, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := p.attachRuns(ctx, entry, out.NeededRuns); err != nil {
			return nil, err
		}
	}
}

func (p *Project) submitOnce(lease *redisjournal.Lease, entry *engine.Entry) (*engine.Output, error) {
	s := newSubmission(entry)
	s.lease = lease
	size := int64(s.data.Len())
	defer p.queuedBytes.Add(-size)
	if queued := p.queuedBytes.Add(size); queued > maxQueuedBytes && queued > size {
		return nil, ErrQueueFull
	}
	select {
	case p.queue <- s:
	default:
		return nil, ErrQueueFull
	}
	select {
	case <-s.done:
	case <-p.stopped:
		select {
		case <-s.done:
		default:
			return nil, ErrClosed
		}
	}
	out, err := s.out, s.err
	s.decoded, s.out = nil, nil
	if s.data.Cap() <= maxPooled {
		submissions.Put(s)
	}
	return out, err
}

// attachRuns adds to an entry the archived runs that the engine has asked for. A
// run that nobody has is attached with no name, which makes the engine forget it.
func (p *Project) attachRuns(ctx context.Context, entry *engine.Entry, refs []runs.Ref) error {
	found, missing, err := p.Archive.Runs(refs)
	if err != nil {
		return err
	}
	entry.Runs = found
	if len(missing) == 0 {
		return nil
	}
	fetched, err := p.FetchRuns(ctx, missing)
	if fetched || err != nil {
		return err
	}
	if since, _ := p.HistorySince(); since != 0 && entry.Pin != nil { // the replica that has it may be restarting
		return &refusal.Error{Problem: refusal.NotFound, Message: "no replica that is running has this run's results; start one that was there when the run was, or pin a later run"}
	}
	for _, ref := range missing {
		entry.Runs = append(entry.Runs, &stored.Run{Ref: ref})
	}
	return nil
}

// Package bridge runs a project: entries go into its journal, the engine is
// applied to them, and the alerts that follow go out to Alertmanager.
package bridge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/exporter/result"
)

// Limits on what may wait for the journal. Beyond them a write is refused at once.
const (
	maxQueued      = 4096
	maxQueuedBytes = 256 << 20
)

// Errors that pass, so that a later attempt may succeed. Each wraps journal.ErrUnavailable.
var (
	ErrQueueFull = fmt.Errorf("%w: the write queue is full (%d requests or %d MiB); slow down or batch results", journal.ErrUnavailable, maxQueued, maxQueuedBytes>>20)
	ErrClosed    = fmt.Errorf("%w: qualm is stopping", journal.ErrUnavailable)
)

// Options are what a project needs for its whole life.
type Options struct {
	Name    string
	Journal journal.Journal
	Archive journal.Archive
	// Store may be nil if no older version ever opens the store.
	Store Store
	// ConfigModified is when the configuration's files were last changed, as of the start.
	ConfigModified time.Time
	// Replica stands in for Journal, Archive, Store and Now, if the project is one of several replicas.
	Replica *redisjournal.Replica
	// Disk is where the journal or its copy is, for the metrics. It may be nil.
	Disk *disk.Store
	// Sender may be nil if the settings never say that there is alerting.
	Sender Sender
	Logger *slog.Logger
	// Now must be the journal's clock. Nil means the real one.
	Now func() time.Time
}

// Project is one tenant's state at work. It is safe for concurrent use.
type Project struct {
	Options
	archive archive

	mu     sync.RWMutex
	engine *engine.Engine
	// broken is why the fold has stopped for good. Probes read it without waiting for mu.
	broken    atomic.Pointer[error]
	presenter atomic.Pointer[incident.Presenter]

	queue       chan *submission
	queuedBytes atomic.Int64
	// senders is how many had an entry under way at the end of the last commit.
	senders int
	// opening goes ahead of every other entry, until it is stored.
	opening *submission
	// refusing says that the last commit of results or a tick failed, on one machine.
	refusing bool

	announcer announcer
	snapshots snapshots
	// reconfigured is closed and replaced whenever the rules may have changed. mu guards it.
	reconfigured chan struct{}
	health       health
	acting       acting
	following    following
	leftOutLog   rate.Sometimes

	life    context.Context
	stop    context.CancelFunc
	stopped chan struct{}
	workers sync.WaitGroup
}

// health is what the collector shows of the journal.
type health struct {
	commits, commitFailures, snapshots, snapshotFailures atomic.Uint64
}

// Open restores a project from its snapshot and the entries after it. Nothing
// is written or sent before Start.
func Open(ctx context.Context, o Options) (*Project, error) {
	if o.Replica != nil {
		o.Journal, o.Archive, o.Store, o.Now = o.Replica, o.Replica.Archive(), o.Replica, o.Replica.Now
	} else if o.Now == nil {
		o.Now = time.Now
	}
	o.Logger = o.Logger.With("project", o.Name)
	p := &Project{
		Options: o, archive: archive{Archive: o.Archive}, queue: make(chan *submission, maxQueued),
		reconfigured: make(chan struct{}), announcer: announcer{wake: make(chan struct{}, 1)}, stopped: make(chan struct{}),
	}
	p.leftOutLog.Interval = time.Minute
	p.presenter.Store(&incident.Presenter{Project: o.Name})
	p.following.current.Store(new(time.Now()))
	p.following.wanted = make(chan []engine.RunRef, 64)
	err := p.restore(ctx, p.Journal.LoadSnapshot)
	for n := 0; errors.Is(err, journal.ErrBehind) && n < redisjournal.Reloads; n++ {
		p.snapshots.wait()
		err = p.restore(ctx, p.Replica.LoadShared)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the project %s: %w", o.Name, err)
	}
	return p, nil
}

// Start sets the project going, and tells the sender of all that is still owed.
// If the store takes no writes yet, the settings go in as soon as it does.
func (p *Project) Start(settings engine.Settings) {
	p.life, p.stop = context.WithCancel(context.Background())
	p.acting.settings, p.acting.age = settings, p.ageAtStart()
	if p.Replica != nil {
		p.startReplica()
	} else {
		p.startAlone()
	}
	p.Act(p.announce)
	p.workers.Go(func() { p.fillWindows(p.life) })
}

func (p *Project) startAlone() {
	var term *engine.Term
	if p.Broken() == nil { // a store that this version cannot apply stays open to the one before
		var err error
		if term, err = p.newTermEntry(p.life); err != nil {
			p.Logger.Error("The store could not be upgraded, so it keeps the older format and its behaviour until the next start", "err", err)
		}
	}
	p.acting.upgraded = term != nil
	entry := p.settingsEntry(term)
	entry.Started = true
	p.opening = newSubmission(entry)
	p.acting.term.Store(newTerm(p.life, nil))
	p.commit(p.life, nil)
	p.announceAll()
	go p.run(p.life)
}

// Reconfigured returns a channel that is closed when the rules or settings next change.
func (p *Project) Reconfigured() <-chan struct{} {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.reconfigured
}

// Close stops the project, and leaves a snapshot so that the next start is quick.
func (p *Project) Close() {
	if p.stop != nil {
		p.stop()
		<-p.stopped
		p.workers.Wait()
		p.endTerm()
	}
}

// Present says how incidents are put into words from now on.
func (p *Project) Present(presenter incident.Presenter) {
	presenter.Project = p.Name
	p.presenter.Store(&presenter)
}

// Read calls read with the engine, which stands still meanwhile. Writes wait, so it must be quick.
func (p *Project) Read(read func(*engine.Engine)) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	read(p.engine)
}

// Broken returns why the project has stopped for good, or nil.
func (p *Project) Broken() error {
	if err := p.broken.Load(); err != nil {
		return *err
	}
	return nil
}

// Halted returns why the project takes no results and judges no rules, or nil.
// That is Broken, or journal.ErrAhead. Merely losing Redis does not count.
func (p *Project) Halted() error {
	if err := p.Broken(); err != nil || p.Replica == nil {
		return err
	}
	return p.Replica.Ahead()
}

func (p *Project) now() result.Time { return result.At(p.Now()) }

// submission is an entry on its way through the journal.
type submission struct {
	data bytes.Buffer
	// own is the entry that data holds, if the fold can have that as it is.
	own    *engine.Entry
	lease  *redisjournal.Lease // if it is stored only while that is held
	urgent bool
	done   chan struct{}
	out    *engine.Output
	err    error
}

var submissions = sync.Pool{New: func() any { return &submission{done: make(chan struct{}, 1)} }}

// maxPooled keeps one huge request from pinning its memory.
const maxPooled = 4 << 20

func newSubmission(entry *engine.Entry) *submission {
	s := submissions.Get().(*submission)
	s.data.Reset()
	s.own, s.lease, s.out, s.err = nil, nil, nil, nil
	s.urgent = isUrgent(entry)
	if entry.OnlyUploads() {
		s.own = entry
	}
	engine.Encode(&s.data, entry)
	return s
}

// Submit stores an entry and applies it. When it returns nil the entry is
// durable, and every later read sees it. An entry that the engine refuses gives
// an *engine.Refusal. The output's pointers are the engine's, so follow them only in Read.
func (p *Project) Submit(ctx context.Context, entry *engine.Entry) (*engine.Output, error) {
	for {
		out, err := p.submit(leaseOf(ctx), entry)
		refusal, refused := errors.AsType[*engine.Refusal](err)
		if err == nil && len(out.LeftOut) > 0 {
			p.leftOutLog.Do(func() {
				p.Logger.Warn("Results were left out", "results", len(out.LeftOut), "reason", out.LeftOutWarning())
			})
		}
		if !refused || refusal.Problem != engine.NeedsRuns {
			return out, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := p.attachRuns(ctx, entry, refusal.Runs); err != nil {
			return nil, err
		}
	}
}

func (p *Project) submit(lease *redisjournal.Lease, entry *engine.Entry) (*engine.Output, error) {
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
	if s.own, s.out = nil, nil; s.data.Cap() <= maxPooled {
		submissions.Put(s)
	}
	return out, err
}

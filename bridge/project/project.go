// Package project is a project's commit loop. It stores entries in the journal,
// applies them to the engine, and passes on what they call for. Package service
// has what callers may ask of a project.
package project

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/qualm/qualm/bridge/archive"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/bridge/publish"
	"github.com/qualm/qualm/bridge/replica"
	"github.com/qualm/qualm/exporter/result"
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
	// Sender may be nil if the settings never enable alerting.
	Sender publish.Sender
	Logger *slog.Logger
	// Now must be the journal's clock. Nil means the real one.
	Now func() time.Time
}

// Project is one tenant's running state. It is safe for concurrent use.
type Project struct {
	Name   string
	Logger *slog.Logger
	// Now is the journal's clock.
	Now       func() time.Time
	Archive   *archive.Archive
	Publisher *publish.Publisher
	*leader

	journal journal.Journal
	disk    *disk.Store
	// shared is nil unless the project is one of several replicas.
	shared *shared

	mu     sync.RWMutex
	engine *engine.Engine
	// reconfigured is closed and replaced whenever the rules may have changed. mu guards it.
	reconfigured chan struct{}
	// broken is why no more entries are applied. Probes read it without waiting for mu.
	broken atomic.Pointer[error]

	queue       chan *submission
	queuedBytes atomic.Int64
	leftOutLog  rate.Sometimes
	counters    counters

	// These belong to the commit loop.
	snapshots snapshots
	// senders is how many had an entry under way at the end of the last commit.
	senders int
	// first goes ahead of every other entry, until it is stored.
	first *submission
	// refusing says that the last commit of results or a tick failed, on one machine.
	refusing bool

	life    context.Context
	stop    context.CancelFunc
	stopped chan struct{}
	workers sync.WaitGroup
}

type counters struct {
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
	p := &Project{
		Name:         o.Name,
		Logger:       o.Logger.With("project", o.Name),
		Now:          o.Now,
		Archive:      archive.New(o.Archive),
		journal:      o.Journal,
		disk:         o.Disk,
		reconfigured: make(chan struct{}),
		queue:        make(chan *submission, maxQueued),
		leftOutLog:   rate.Sometimes{Interval: time.Minute},
		stopped:      make(chan struct{}),
	}
	p.Publisher = publish.New(o.Name, o.Sender, p.Read)
	p.leader = &leader{project: p, store: o.Store, configModified: o.ConfigModified}
	if o.Replica != nil {
		p.shared = newShared(p, o.Replica)
	}
	err := p.restore(ctx, p.journal.LoadSnapshot)
	for n := 0; errors.Is(err, journal.ErrBehind) && n < redisjournal.Reloads; n++ {
		err = p.shared.restore(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the project %s: %w", o.Name, err)
	}
	return p, nil
}

// Start starts the commit loop, and sends the alerts that have no receipt yet.
// If the store takes no writes, the settings are stored as soon as it does.
func (p *Project) Start(settings engine.Settings) {
	p.life, p.stop = context.WithCancel(context.Background())
	p.setStartSettings(settings)
	if p.shared != nil {
		p.shared.start()
	} else {
		p.first = newSubmission(p.leadAlone(p.life))
		p.commit(p.life, nil)
		p.Publisher.SendAll()
		go p.run(p.life)
	}
	p.RunAsLeader(p.Publisher.Run)
}

// Go runs a task until the project is closed, whether or not this process leads. Call it after Start.
func (p *Project) Go(task func(context.Context)) { p.workers.Go(func() { task(p.life) }) }

// Close stops the project, and leaves a snapshot so that the next start is quick.
func (p *Project) Close() {
	if p.stop != nil {
		p.stop()
		<-p.stopped
		p.workers.Wait()
		p.endTerm()
	}
}

// Read calls read with the engine. Writes wait meanwhile, so it must be quick.
func (p *Project) Read(read func(*engine.Engine)) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	read(p.engine)
}

// Reconfigured returns a channel that is closed when the rules or settings next change.
func (p *Project) Reconfigured() <-chan struct{} {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.reconfigured
}

// Time returns the time by the journal's clock.
func (p *Project) Time() result.Time { return result.At(p.Now()) }

// Broken returns why the project has stopped for good, or nil.
func (p *Project) Broken() error {
	if err := p.broken.Load(); err != nil {
		return *err
	}
	return nil
}

// Halted returns why the project takes no results and judges no rules, or nil.
// That is Broken, or that Redis has lost entries. An unreachable Redis does not count.
func (p *Project) Halted() error {
	if err := p.Broken(); err != nil || p.shared == nil {
		return err
	}
	return p.shared.journal.Ahead()
}

// Health is the state of the commit loop and its store.
type Health struct {
	Stopped, StorageFull, StorageDamaged bool
	Commits, CommitFailures              uint64
	Snapshots, SnapshotFailures          uint64
	// QueueUsage is how full the write queue is, from 0 to 1.
	QueueUsage float64
	// Replica is nil unless the project is one of several replicas.
	Replica *replica.Stats
}

// Health returns the project's health.
func (p *Project) Health() Health {
	h := Health{
		Stopped:          p.Halted() != nil,
		Commits:          p.counters.commits.Load(),
		CommitFailures:   p.counters.commitFailures.Load(),
		Snapshots:        p.counters.snapshots.Load(),
		SnapshotFailures: p.counters.snapshotFailures.Load(),
		QueueUsage:       max(float64(len(p.queue))/maxQueued, float64(p.queuedBytes.Load())/maxQueuedBytes),
	}
	if p.disk != nil {
		h.StorageFull, h.StorageDamaged = p.disk.Full(), p.disk.Damaged()
	}
	if p.shared != nil {
		h.Replica = p.shared.follower.Stats()
		h.Replica.Leader, h.Replica.Terms = p.IsLeader(), p.shared.election.Terms()
	}
	return h
}

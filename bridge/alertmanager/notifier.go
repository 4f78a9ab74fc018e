// Package alertmanager delivers alerts, through an embedded Alertmanager or
// through external ones.
//
// Delivery is level-triggered. Projects say which alerts they want, and get a
// receipt when an alert's page or recovery is out. Until then they want it
// again after each restart, so nothing here is a queue that a crash could lose.
//
// Embedded, Alertmanager's packages do the routing, timers, silences,
// inhibition, templates and sending. Its notification log is replaced by one
// that records, for each alert and integration, what was last said. Only that
// can give a late receiver the page and then the recovery while the others go
// on. The log and the silences are kept in a journal as CBOR records.
package alertmanager

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/prometheus/client_golang/prometheus"
	commoncfg "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"
	"github.com/prometheus/common/promslog"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/journal"
)

// Project is the owner of alerts. Its methods may call the Notifier.
type Project interface {
	// Report stores receipts and attempts. They are durable when it returns
	// nil; after an error it gets them again.
	Report(ctx context.Context, receipts []incident.Receipt, deliveries []incident.Delivery) error
	// Describe returns a stored incident as an element of the signed webhook's `incidents`.
	Describe(incidentID string) (json.RawMessage, bool)
	// Alert returns the alert of a stored incident, open or resolved. It serves
	// Retry and Relay once the alert is no longer wanted.
	Alert(incidentID string) (incident.Alert, bool)
	// Origin returns the origin of the alerts that it opens now, which may be zero.
	Origin() incident.Origin
}

// Options are what a Notifier needs for its whole life.
type Options struct {
	// Journal keeps the silences and the notification log, and nothing else.
	Journal journal.Journal
	// ExternalURL is where people reach qualm.
	ExternalURL string
	Logger      *slog.Logger
	Registerer  prometheus.Registerer

	httpOptions    []commoncfg.HTTPClientOption // Tests with fake time dial in memory.
	abandonedAfter time.Duration                // Tests in real time shorten it.
}

// Notifier keeps Alertmanager equal to what the projects want.
type Notifier struct {
	options Options
	store   *store
	metrics *metrics

	ctx      context.Context // ends at Close
	cancel   context.CancelFunc
	loops    sync.WaitGroup
	attempts sync.WaitGroup

	// switching orders Configure, Start and Close, which must wait without mu.
	switching sync.Mutex

	mu              sync.Mutex // guards the rest, every entry, and the backends' state
	setup           *setup
	backend         backend
	started, closed bool
	projects        map[string]*project
	entries         map[model.Fingerprint]*entry
	sending         map[slot]chan struct{} // closed when the attempt is over
	removed         map[string]*removed    // by address
}

// backend is one way to deliver. All but start and stop run under Notifier.mu.
type backend interface {
	start()
	// stop is told who takes over; nil at Close.
	stop(next backend)
	// update learns of a new or changed alert. Annotations alone are not urgent.
	update(e *entry, urgent bool)
	forget(e *entry)
	status(e *entry) Status
}

// New reads the journal. Nothing is sent before Start.
func New(ctx context.Context, options Options) (*Notifier, error) {
	if options.Logger == nil {
		options.Logger = promslog.NewNopLogger()
	}
	store, err := openStore(ctx, options.Journal)
	if err != nil {
		return nil, err
	}
	n := &Notifier{
		options: options, store: store, setup: &setup{}, backend: idle{},
		projects: map[string]*project{}, entries: map[model.Fingerprint]*entry{}, sending: map[slot]chan struct{}{},
		removed: map[string]*removed{},
	}
	n.metrics = newMetrics(options.Registerer, n.countPending)
	n.ctx, n.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return n, nil
}

// Configure loads or reloads the configuration. After an error the old one stays.
func (n *Notifier) Configure(c Config) error {
	s, err := load(c, n.options)
	if err != nil {
		return err
	}
	n.metrics.expect(s)
	n.switching.Lock()
	defer n.switching.Unlock()
	n.mu.Lock()
	n.setup = s
	n.mu.Unlock()
	if n.started && !n.closed {
		n.activate()
	}
	return nil
}

// Start begins to deliver. Call it once, when every alert still owed is wanted.
func (n *Notifier) Start() {
	n.switching.Lock()
	defer n.switching.Unlock()
	n.started = true
	n.loops.Go(func() { n.keepTrying(n.store.dirty, "Cannot store silences and the notification log", n.save) })
	if n.store.replica != nil {
		n.loops.Go(n.followOthers)
	}
	n.activate()
}

// activate replaces the backend with one for the present setup.
func (n *Notifier) activate() {
	n.mu.Lock()
	old := n.backend
	n.noteRemoved(old)
	switch {
	case n.setup.file != nil:
		n.backend = newEmbedded(n, old)
	case len(n.setup.endpoints) > 0:
		n.backend = newExternal(n, old)
	default:
		n.backend = nowhere{}
	}
	for _, e := range n.entries {
		e.unheard = false
		n.backend.update(e, true)
	}
	n.mu.Unlock()
	old.stop(n.backend)
	n.backend.start()
}

// grace is how long Close waits for sends under way, and then for the journals.
const grace = 3 * time.Second

// Close lets sends finish and stores their outcome, so call it while the
// projects still take reports.
func (n *Notifier) Close() error {
	n.switching.Lock()
	defer n.switching.Unlock()
	n.mu.Lock()
	old := n.backend
	n.closed, n.backend = true, idle{}
	n.mu.Unlock()

	impatient := time.AfterFunc(grace, n.cancel)
	defer impatient.Stop()
	old.stop(nil)
	n.attempts.Wait()
	n.cancel()
	n.loops.Wait()

	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	for _, p := range n.projects {
		if err := p.report(ctx); err != nil {
			n.options.Logger.Warn("Cannot store the last deliveries", "project", p.name, "err", err)
		}
	}
	return n.store.commit(ctx)
}

// save commits the store, and takes a snapshot when one is due.
func (n *Notifier) save(ctx context.Context) error {
	if err := n.store.commit(ctx); err != nil {
		return err
	}
	return n.store.snapshotIfDue(ctx, func(id model.Fingerprint) bool {
		n.mu.Lock()
		defer n.mu.Unlock()
		return n.entries[id] != nil
	})
}

// keepTrying runs work after each signal, and again after each failure, until Close.
func (n *Notifier) keepTrying(wake signal, complaint string, work func(context.Context) error) {
	pauses := newBackoff(5 * time.Second)
	for await(n.ctx, wake) {
		pauses.Reset()
		for attempt := 1; ; attempt++ {
			err := work(n.ctx)
			if err == nil || n.ctx.Err() != nil {
				break
			}
			n.metrics.storeFailures.Inc()
			if attempt == 1 {
				n.options.Logger.Error(complaint, "err", err)
			}
			if !await(n.ctx, time.After(pauses.NextBackOff())) {
				return
			}
		}
	}
}

// newBackoff returns pauses that double from 250 ms up to a limit.
func newBackoff(limit time.Duration) *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: 250 * time.Millisecond, Multiplier: 2, MaxInterval: limit}
}

// signal wakes a loop. Signals that arrive while it works count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// idle is the backend before Start and after Close.
type idle struct{}

func (idle) start()               {}
func (idle) stop(backend)         {}
func (idle) update(*entry, bool)  {}
func (idle) forget(*entry)        {}
func (idle) status(*entry) Status { return Status{Mode: ModeNone} }

// nowhere is the backend when no alerting is configured.
type nowhere struct{ idle }

func (nowhere) update(e *entry, _ bool) { e.tellNobody() }

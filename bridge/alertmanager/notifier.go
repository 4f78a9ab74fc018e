package alertmanager

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	commoncfg "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"
	"github.com/prometheus/common/promslog"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/journal"
)

// Project owns alerts. Its methods may call the Notifier.
type Project interface {
	// Report stores receipts and delivery attempts. They are durable when it returns nil. After an
	// error, it is called with them again.
	Report(ctx context.Context, receipts []incident.Receipt, deliveries []incident.Delivery) error
	// Describe returns a stored incident as an element of the signed webhook's `incidents`.
	Describe(incidentID string) (json.RawMessage, bool)
	// Alert returns the alert of a stored incident, open or resolved. Retry and Relay use it for
	// alerts that are no longer wanted.
	Alert(incidentID string) (incident.Alert, bool)
	// Origin returns the origin of newly opened alerts. It may be zero.
	Origin() incident.Origin
}

// Options are the settings that a reload does not change.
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

// Notifier keeps Alertmanager's alerts in sync with those that the projects want.
type Notifier struct {
	options Options
	store   *store
	metrics *metrics

	ctx      context.Context // ends at Close
	cancel   context.CancelFunc
	loops    sync.WaitGroup
	attempts sync.WaitGroup

	// lifecycleMu serializes Configure, Start and Close, which must not hold mu while they wait.
	lifecycleMu sync.Mutex

	mu              sync.Mutex // guards the fields below, every wantedAlert, and the backends' state
	loaded          *loadedConfig
	backend         backend
	started, closed bool
	projects        map[string]*project
	alerts          map[model.Fingerprint]*wantedAlert
	inFlight        map[inFlightKey]chan struct{} // closed when the attempt is over
	removed         map[string]context.CancelFunc // stops draining the Alertmanager at an address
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
		options: options, store: store, loaded: &loadedConfig{}, backend: idle{},
		projects: map[string]*project{}, alerts: map[model.Fingerprint]*wantedAlert{}, inFlight: map[inFlightKey]chan struct{}{},
		removed: map[string]context.CancelFunc{},
	}
	n.metrics = newMetrics(options.Registerer, n.countPending)
	n.ctx, n.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return n, nil
}

// Configure loads or reloads the configuration. After an error the old one stays.
func (n *Notifier) Configure(c Config) error {
	loaded, err := loadConfig(c, n.options)
	if err != nil {
		return err
	}
	n.metrics.initSeries(loaded)
	n.lifecycleMu.Lock()
	defer n.lifecycleMu.Unlock()
	n.mu.Lock()
	n.loaded = loaded
	n.mu.Unlock()
	if n.started && !n.closed {
		n.restartBackend()
	}
	return nil
}

// Start begins delivery. Call it once, after Want has been given every alert that lacks a receipt.
func (n *Notifier) Start() {
	n.lifecycleMu.Lock()
	defer n.lifecycleMu.Unlock()
	n.started = true
	n.loops.Go(func() { n.runOnSignal(n.store.dirty, "Cannot store silences and the notification log", n.save) })
	if n.store.replica != nil {
		n.loops.Go(n.followOthers)
	}
	n.restartBackend()
}

// restartBackend replaces the backend with one for the current configuration.
func (n *Notifier) restartBackend() {
	n.mu.Lock()
	old := n.backend
	n.trackRemoved(old)
	switch {
	case n.loaded.file != nil:
		n.backend = newEmbedded(n, old)
	case len(n.loaded.clients) > 0:
		n.backend = newExternal(n, old)
	default:
		n.backend = nowhere{}
	}
	for _, w := range n.alerts {
		w.unrouted = false
		n.backend.update(w, true)
	}
	n.mu.Unlock()
	old.stop(n.backend)
	n.backend.start()
}

// closeTimeout is how long Close waits for sends in flight, and then for the journals.
const closeTimeout = 3 * time.Second

// Close waits for sends in flight and stores their outcomes. Call it while the projects still
// accept reports.
func (n *Notifier) Close() error {
	n.lifecycleMu.Lock()
	defer n.lifecycleMu.Unlock()
	n.mu.Lock()
	old := n.backend
	n.closed, n.backend = true, idle{}
	n.mu.Unlock()

	timeout := time.AfterFunc(closeTimeout, n.cancel)
	defer timeout.Stop()
	old.stop(nil)
	n.attempts.Wait()
	n.cancel()
	n.loops.Wait()

	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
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
		return n.alerts[id] != nil
	})
}

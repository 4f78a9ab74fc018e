// Package publish turns a project's incidents into alerts, and hands them to the
// sender as they change. It has no queue: what is to be sent is always read from
// the engine's state.
package publish

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/internal/pause"
)

// Sender keeps Alertmanager equal to the alerts that projects want.
type Sender interface {
	Want(project string, alerts []incident.Alert)
	// Among replicas, these replace all of a project's alerts: to show them, and to send them.
	Watch(project string, alerts []incident.Alert)
	Take(ctx context.Context, project string, alerts []incident.Alert, held func() bool) error
}

// minInterval batches changes, so that a busy incident is not put into words for each result.
const minInterval = 20 * time.Millisecond

// Publisher publishes one project's alerts. It is safe for concurrent use.
type Publisher struct {
	project   string
	sender    Sender
	read      func(func(*engine.Engine))
	presenter atomic.Pointer[incident.Presenter]
	wake      chan struct{}

	mu             sync.Mutex
	changed        map[incident.ID]struct{}
	noticesChanged bool
}

// New returns a publisher for the engine that read locks. The sender may be nil
// if the settings never enable alerting.
func New(project string, sender Sender, read func(func(*engine.Engine))) *Publisher {
	p := &Publisher{project: project, sender: sender, read: read, wake: make(chan struct{}, 1)}
	p.SetPresenter(incident.Presenter{})
	return p
}

// SetPresenter says how incidents are put into words from now on.
func (p *Publisher) SetPresenter(presenter incident.Presenter) {
	presenter.Project = p.project
	p.presenter.Store(&presenter)
}

// Presenter returns the presenter in force.
func (p *Publisher) Presenter() *incident.Presenter { return p.presenter.Load() }

// MarkChanged notes that some incidents, and perhaps the notices, have changed.
func (p *Publisher) MarkChanged(ids []incident.ID, notices bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.changed == nil {
		p.changed = map[incident.ID]struct{}{}
	}
	for _, id := range ids {
		p.changed[id] = struct{}{}
	}
	p.noticesChanged = p.noticesChanged || notices
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *Publisher) takeChanged() (ids []incident.ID, notices bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	ids, notices = slices.Sorted(maps.Keys(p.changed)), p.noticesChanged
	p.changed, p.noticesChanged = nil, false
	return ids, notices
}

// Run sends the alerts that change, until the context ends. Only the leader runs it.
func (p *Publisher) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.wake:
		}
		p.read(func(e *engine.Engine) {
			ids, notices := p.takeChanged()
			p.send(p.alerts(e.Incidents, ids, notices))
		})
		pause.For(ctx, minInterval)
	}
}

// SendAll sends every alert, changed or not.
func (p *Publisher) SendAll() { p.read(func(e *engine.Engine) { p.send(p.allAlerts(e)) }) }

// send must be called under the read lock. Otherwise an alert's receipt could be
// applied between reading the alert and sending it, and it would be sent twice.
func (p *Publisher) send(alerts []incident.Alert) {
	if len(alerts) > 0 {
		p.sender.Want(p.project, alerts)
	}
}

// Watch has a follower's sender show the alerts without sending them. Unless
// force is set, it does nothing if none has changed.
func (p *Publisher) Watch(force bool) {
	select {
	case <-p.wake:
		force = true
	default:
	}
	if force && p.sender != nil {
		p.sender.Watch(p.project, p.takeAll())
	}
}

// TakeOver has a new leader's sender go on where the last leader's stopped, for as long as isLeader says.
func (p *Publisher) TakeOver(ctx context.Context, isLeader func() bool) error {
	if p.sender == nil {
		return nil
	}
	return p.sender.Take(ctx, p.project, p.takeAll(), isLeader)
}

// takeAll returns every alert, and forgets which had changed.
func (p *Publisher) takeAll() (alerts []incident.Alert) {
	p.read(func(e *engine.Engine) {
		p.takeChanged()
		alerts = p.allAlerts(e)
	})
	return alerts
}

func (p *Publisher) allAlerts(e *engine.Engine) []incident.Alert {
	if settings := e.Settings; !settings.Alerting {
		return nil
	}
	return p.alerts(e.Incidents, slices.Sorted(maps.Keys(e.Incidents.ByID)), true)
}

func (p *Publisher) alerts(store *incident.Store, ids []incident.ID, notices bool) []incident.Alert {
	presenter := p.Presenter()
	var alerts []incident.Alert
	for _, id := range ids {
		if in := store.ByID[id]; in != nil {
			alerts = append(alerts, presenter.Alerts(in)...)
		}
	}
	if notices {
		for i := range store.Messages {
			alerts = append(alerts, presenter.MessageAlert(&store.Messages[i]))
		}
	}
	return alerts
}

package alertmanager

import (
	"cmp"
	"context"
	"time"

	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
)

// followInterval is how soon a silence made on another replica is in force on this one.
const followInterval = 200 * time.Millisecond

// Watch replaces a project's alerts while another replica sends them. Here they
// only show in the API and in Status, and inhibit others.
func (n *Notifier) Watch(project string, alerts []incident.Alert) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.replace(project, alerts, func() bool { return false })
}

// Take replaces a project's alerts, and sends them while holdsLease returns true. It first reads
// the last leader's notification log, so that nothing is sent twice.
func (n *Notifier) Take(ctx context.Context, project string, alerts []incident.Alert, holdsLease func() bool) error {
	if err := n.store.follow(ctx); err != nil {
		return err
	}
	n.lifecycleMu.Lock()
	defer n.lifecycleMu.Unlock()
	n.mu.Lock()
	n.replace(project, alerts, holdsLease)
	n.mu.Unlock()
	if n.started && !n.closed {
		n.restartBackend() // Otherwise each group would wait for group_interval after a flush that sent nothing.
	}
	return nil
}

// replace swaps in a project's alerts and drops its unreported receipts. It runs under Notifier.mu.
func (n *Notifier) replace(name string, alerts []incident.Alert, holdsLease func() bool) {
	if n.closed {
		return
	}
	p := n.projects[name]
	old := p.alerts
	p.alerts = map[string]*wantedAlert{}
	p.holdsLease = holdsLease
	p.receipts = nil
	p.term++
	for _, w := range old {
		n.backend.forget(w)
		delete(n.alerts, w.id)
	}
	n.want(p, alerts)
	if b, ok := n.backend.(*embedded); ok {
		for id, w := range old {
			delete(b.provider.changed, w)
			if p.alerts[id] == nil {
				w.EndedAt, w.Paged = cmp.Or(w.EndedAt, result.At(time.Now())), true
				b.provider.queue(w, true)
			}
		}
	}
}

// maySend reports whether this process may send the alert and issue its receipts.
func (w *wantedAlert) maySend() bool { return w.project.holdsLease == nil || w.project.holdsLease() }

// isProjectAlert reports whether labels are those of a project's alert. Such an alert is not sent
// once it is no longer wanted, whatever the log says. It runs under Notifier.mu.
func (n *Notifier) isProjectAlert(labels model.LabelSet) bool {
	p, installation := n.projects[string(labels[labelProject])], installationOf(labels)
	if p == nil || (installation != "" && installation != p.installation) {
		return false
	}
	return (labels[labelNotice] != "" && labels[labelIncident] != "") || labels[labelOccurrence] != ""
}

// followOthers reads what other replicas write until Close.
func (n *Notifier) followOthers() {
	for await(n.ctx, time.After(followInterval)) {
		if n.store.follow(n.ctx) == nil { // The projects already report an unreachable journal.
			n.store.dirty.raise() // A snapshot may be due.
		}
	}
}

// Sync reads the silences of other replicas, and reports whether it finished before ctx ended.
func (n *Notifier) Sync(ctx context.Context) bool {
	if n.store.replica == nil {
		return true
	}
	done := make(chan error, 1)
	go func() { done <- n.store.follow(ctx) }()
	select {
	case err := <-done:
		return err == nil
	case <-ctx.Done():
		return false
	}
}

// isLeader reports whether this process sends the project's alerts. A replica does only while it
// holds the lease. It runs under Notifier.mu.
func (p *project) isLeader() bool {
	if p.holdsLease == nil {
		return p.n.store.replica == nil
	}
	return p.holdsLease()
}

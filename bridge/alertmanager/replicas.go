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

// Take replaces a project's alerts, and sends them for as long as held says so.
// It first learns what the last holder has said, so as to repeat none of that.
func (n *Notifier) Take(ctx context.Context, project string, alerts []incident.Alert, held func() bool) error {
	if err := n.store.follow(ctx); err != nil {
		return err
	}
	n.switching.Lock()
	defer n.switching.Unlock()
	n.mu.Lock()
	n.replace(project, alerts, held)
	n.mu.Unlock()
	if n.started && !n.closed {
		n.activate() // or each group would wait out the interval since a flush that sent nothing
	}
	return nil
}

// replace forgets all that was known of a project's progress, under Notifier.mu.
func (n *Notifier) replace(name string, alerts []incident.Alert, held func() bool) {
	if n.closed {
		return
	}
	p, old := n.projects[name], map[string]*entry{}
	p.entries, old = old, p.entries
	p.held, p.receipts, p.term = held, nil, p.term+1
	for _, e := range old {
		n.backend.forget(e)
		delete(n.entries, e.id)
	}
	n.want(p, alerts)
	if b, ok := n.backend.(*embedded); ok {
		for id, e := range old {
			if delete(b.host.changed, e); p.entries[id] == nil {
				e.EndedAt, e.Paged = cmp.Or(e.EndedAt, result.At(time.Now())), true
				b.host.queue(e, true)
			}
		}
	}
}

// sends reports whether this process may send the alert, or give its receipts.
func (e *entry) sends() bool { return e.project.held == nil || e.project.held() }

// owns reports whether labels are those of a project's alert, under Notifier.mu.
// One that is no longer wanted is for nobody to send, whatever the log says yet.
func (n *Notifier) owns(labels model.LabelSet) bool {
	p, installation := n.projects[string(labels[labelProject])], installationOf(labels)
	if p == nil || (installation != "" && installation != p.installation) {
		return false
	}
	return labels[labelNotice] != "" && labels[labelIncident] != "" || labels[labelOccurrence] != ""
}

// followOthers reads what other replicas write until Close.
func (n *Notifier) followOthers() {
	for await(n.ctx, time.After(followInterval)) {
		if n.store.follow(n.ctx) == nil { // The projects report a journal that is out of reach.
			n.store.dirty.raise() // A snapshot may be due.
		}
	}
}

// Sync brings in the silences of other replicas, and reports whether it could in time.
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

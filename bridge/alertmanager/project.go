package alertmanager

import (
	"cmp"
	"slices"

	"github.com/qualm/qualm/bridge/incident"
)

// project holds a Project's wanted alerts, and the receipts and deliveries not yet reported to it.
type project struct {
	n      *Notifier
	name   string
	owner  Project
	alerts map[string]*wantedAlert
	// holdsLease is nil unless there are replicas. term counts how often it was replaced.
	holdsLease func() bool
	term       int
	// installation comes from the origin label of its alerts, if any had one.
	installation string
	// origin is the owner's, as of the last sweep of an external Alertmanager.
	origin incident.Origin
	// numbersClash is set when an external Alertmanager groups its incidents with another store's.
	numbersClash bool

	unreported signal
	receipts   []incident.Receipt
	deliveries []incident.Delivery
}

// Attach registers a project, once and before its first Want.
func (n *Notifier) Attach(name string, owner Project) {
	p := &project{n: n, name: name, owner: owner, alerts: map[string]*wantedAlert{}, unreported: newSignal()}
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.closed {
		n.projects[name] = p
		n.loops.Go(func() { n.runOnSignal(p.unreported, "Cannot store deliveries", p.report) })
	}
}

// Want adds alerts or updates them by ID, without waiting for disk or network. The alerts of one
// call are announced together. An alert is forgotten when its last receipt is durable, and must
// not be wanted after that.
func (n *Notifier) Want(project string, alerts []incident.Alert) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.closed {
		n.want(n.projects[project], alerts)
	}
}

func (n *Notifier) want(p *project, alerts []incident.Alert) {
	for _, a := range alerts {
		a.Annotations = slices.Clone(a.Annotations)
		w := p.alerts[a.ID]
		urgent := w == nil || w.EndedAt != a.EndedAt
		if w == nil && a.Short && a.Paged {
			continue
		}
		if w == nil {
			w = p.newAlert(a)
			if a.Short {
				w.repeatOf = p.alerts[cmp.Or(a.RepeatOf, a.Incident)]
			}
			p.alerts[a.ID], n.alerts[w.id] = w, w
			p.installation = cmp.Or(installationOf(w.labels), p.installation)
		} else if !urgent && w.Acknowledged == a.Acknowledged && slices.Equal(w.Annotations, a.Annotations) {
			continue
		}
		w.Annotations, w.EndedAt, w.Acknowledged = a.Annotations, a.EndedAt, a.Acknowledged
		n.backend.update(w, urgent)
	}
}

// lookUp returns a copy of a wanted alert, else the alert of a stored incident,
// else nil. It takes Notifier.mu.
func (p *project) lookUp(id string) (w *wantedAlert, wanted bool) {
	p.n.mu.Lock()
	if found := p.alerts[id]; found != nil {
		w = new(*found)
	}
	p.n.mu.Unlock()
	if w != nil {
		return w, true
	}
	if stored, ok := p.owner.Alert(id); ok {
		return p.newAlert(stored), false
	}
	return nil, false
}

func (n *Notifier) project(name string) *project {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.projects[name]
}

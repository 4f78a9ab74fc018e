package alertmanager

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/prometheus/alertmanager/alert"
	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
)

// The labels that delivery reads or adds.
const (
	labelProject  = "project"
	labelIncident = "incident"
	labelNotice   = "notice"
	labelKind     = "kind"
	labelOrigin   = incident.OriginLabel
	labelReceiver = "receiver"
	// labelOccurrence holds a short alert's id. Without it, two repeats of one
	// incident would be the same alert to Alertmanager.
	labelOccurrence = "occurrence"

	kindTest   = "test"
	kindDigest = "digest"
)

// lease is how long Alertmanager takes an alert to fire without hearing of it.
// It is long so that qualm's downtime is never announced as a recovery.
const lease = 365 * 24 * time.Hour

// project holds what one Project wants and has not yet been told.
type project struct {
	n       *Notifier
	name    string
	owner   Project
	entries map[string]*entry
	// held is set among replicas, and term counts its changes.
	held func() bool
	term int
	// installation is that of the alerts that it has wanted, if any had an origin.
	installation string
	// origin is the owner's, as of the last sweep of an external Alertmanager.
	origin incident.Origin
	// numbersClash says that an external Alertmanager groups its incidents with another store's.
	numbersClash bool

	unreported signal
	receipts   []incident.Receipt
	deliveries []incident.Delivery
}

// entry is a wanted alert.
type entry struct {
	incident.Alert
	project *project
	labels  model.LabelSet
	id      model.Fingerprint
	repeats *entry         // the incident that it is a repeat of
	reached incident.Stage // the last receipt given, durable or not
	failed  *incident.Delivery
	unheard bool // It has nowhere to go.
}

// Attach registers a project, once and before its first Want.
func (n *Notifier) Attach(name string, owner Project) {
	p := &project{n: n, name: name, owner: owner, entries: map[string]*entry{}, unreported: newSignal()}
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.closed {
		n.projects[name] = p
		n.loops.Go(func() { n.keepTrying(p.unreported, "Cannot store deliveries", p.report) })
	}
}

// Want adds alerts or updates them by ID, and waits for no disk or network.
// Alerts of one call are announced together. One is forgotten when its last
// receipt is durable, and must not be wanted after that.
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
		e := p.entries[a.ID]
		urgent := e == nil || e.EndedAt != a.EndedAt
		if e == nil && a.Short && a.Paged {
			continue
		} else if e == nil {
			e = p.newEntry(a)
			if a.Short {
				e.repeats = p.entries[a.Incident]
			}
			p.entries[a.ID], n.entries[e.id] = e, e
			p.installation = cmp.Or(installationOf(e.labels), p.installation)
		} else if !urgent && e.Acknowledged == a.Acknowledged && slices.Equal(e.Annotations, a.Annotations) {
			continue
		}
		e.Annotations, e.EndedAt, e.Acknowledged = a.Annotations, a.EndedAt, a.Acknowledged
		n.backend.update(e, urgent)
	}
}

func (p *project) newEntry(a incident.Alert) *entry {
	e := &entry{Alert: a, project: p, labels: labelSet(a.Labels)}
	e.labels[labelProject] = model.LabelValue(p.name)
	if a.Short {
		e.labels[labelOccurrence] = model.LabelValue(a.ID)
	}
	if a.Paged {
		e.reached = incident.Paged
	}
	e.id = e.labels.Fingerprint()
	return e
}

// lookUp returns a copy of a wanted alert, else the alert of a stored incident,
// else nil. It takes Notifier.mu.
func (p *project) lookUp(id string) (e *entry, wanted bool) {
	p.n.mu.Lock()
	if found := p.entries[id]; found != nil {
		e = new(*found)
	}
	p.n.mu.Unlock()
	if e != nil {
		return e, true
	}
	if stored, ok := p.owner.Alert(id); ok {
		return p.newEntry(stored), false
	}
	return nil, false
}

func (n *Notifier) project(name string) *project {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.projects[name]
}

func labelSet(labels result.Labels) model.LabelSet {
	set := make(model.LabelSet, len(labels)+1)
	for _, l := range labels {
		set[model.LabelName(l.Name)] = model.LabelValue(l.Value)
	}
	return set
}

// installationOf returns "" for an alert with no origin.
func installationOf(labels model.LabelSet) string {
	return incident.ParseOrigin(string(labels[labelOrigin])).Installation
}

func (e *entry) ended() bool { return e.EndedAt != 0 && !e.Short }

// pointless reports whether it repeats an incident that has since been acknowledged or resolved.
func (e *entry) pointless() bool {
	return e.repeats != nil && (e.repeats.Acknowledged || e.repeats.ended())
}

// over reports whether the embedded Alertmanager should hold the alert as resolved.
func (e *entry) over() bool { return e.ended() || (e.Short && e.Paged) }

// render makes the alert for Alertmanager. Its times lie at or before now even
// if the store's clock is ahead, since an end in the future ends nothing.
func (e *entry) render(resolved bool, now time.Time) *alert.Alert {
	a := model.Alert{Labels: e.labels, Annotations: labelSet(e.Annotations), GeneratorURL: e.Annotations.Get("url"), EndsAt: now.Add(lease)}
	latest := now
	if resolved {
		a.EndsAt = notAfter(e.EndedAt, now)
		latest = a.EndsAt
	} else {
		delete(a.Annotations, "resolution") // A late page does not tell how it ended.
	}
	a.StartsAt = notAfter(e.StartsAt, latest)
	return alert.New(a, now, false)
}

func notAfter(t result.Time, limit time.Time) time.Time {
	if t == 0 || t > result.At(limit) {
		return limit.UTC()
	}
	return t.Std()
}

// lastStage is the receipt after which the alert is no longer wanted.
func (e *entry) lastStage() incident.Stage {
	if e.Short {
		return incident.Paged
	}
	return incident.Closed
}

// reach gives the receipts up to a stage, each once.
func (e *entry) reach(stage incident.Stage) {
	for e.reached < min(stage, e.lastStage()) && e.sends() {
		e.reached++
		e.project.receipts = append(e.project.receipts, incident.Receipt{Alert: e.ID, Stage: e.reached})
		e.project.unreported.raise()
	}
}

// tellNobody settles an alert that has nowhere to go. An open incident stays
// owed, so that it is announced once there is a receiver.
func (e *entry) tellNobody() {
	e.unheard = true
	if e.Short || e.ended() {
		e.reach(incident.Closed)
	}
}

// report hands the project its receipts and deliveries.
func (p *project) report(ctx context.Context) error {
	n := p.n
	n.mu.Lock()
	receipts, deliveries, term := slices.Clone(p.receipts), slices.Clone(p.deliveries), p.term
	n.mu.Unlock()
	if len(receipts)+len(deliveries) == 0 {
		return nil
	}
	// After a crash, a receipt without its record would turn a muted page into a sent one.
	if err := n.store.commit(ctx); err != nil {
		return err
	}
	if err := p.owner.Report(ctx, receipts, deliveries); err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if p.term != term {
		receipts = nil
	}
	p.receipts, p.deliveries = slices.Delete(p.receipts, 0, len(receipts)), slices.Delete(p.deliveries, 0, len(deliveries))
	var done []model.Fingerprint
	for _, receipt := range receipts {
		e := p.entries[receipt.Alert]
		if e == nil {
			continue
		}
		e.Paged = true
		if receipt.Stage < e.lastStage() {
			n.backend.update(e, e.ended())
			continue
		}
		n.backend.forget(e)
		delete(p.entries, e.ID)
		delete(n.entries, e.id)
		done = append(done, e.id)
	}
	n.store.forget(done)
	return nil
}

// countPending counts the alerts whose page or recovery is not yet out.
func (n *Notifier) countPending() (count float64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, e := range n.entries {
		if !e.unheard && e.sends() && (e.reached < incident.Paged || (e.ended() && e.reached < incident.Closed)) {
			count++
		}
	}
	return count
}

package alertmanager

import (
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
	labelSeverity = "severity"
	labelKind     = "kind"
	labelOrigin   = incident.OriginLabel
	labelReceiver = "receiver"
	// labelOccurrence holds a short alert's id. Without it, two repeats of one
	// incident would be the same alert to Alertmanager.
	labelOccurrence = "occurrence"

	kindTest   = "test"
	kindDigest = "digest"
	kindNote   = "note"
)

// alertLifetime is how long Alertmanager keeps an alert firing after it was last posted. It is
// long so that qualm's downtime is never announced as a recovery.
const alertLifetime = 365 * 24 * time.Hour

// wantedAlert is an alert that a project wants delivered.
type wantedAlert struct {
	incident.Alert
	project     *project
	labels      model.LabelSet
	id          model.Fingerprint
	repeatOf    *wantedAlert   // the incident that it is a repeat of
	lastReceipt incident.Stage // the last receipt issued, durable or not
	lastFailure *incident.Delivery
	unrouted    bool // No integration would get it.
}

func (p *project) newAlert(a incident.Alert) *wantedAlert {
	w := &wantedAlert{Alert: a, project: p, labels: labelSet(a.Labels)}
	w.labels[labelProject] = model.LabelValue(p.name)
	if a.Short {
		w.labels[labelOccurrence] = model.LabelValue(a.ID)
	}
	if a.Paged {
		w.lastReceipt = incident.Paged
	}
	w.id = w.labels.Fingerprint()
	return w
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

func (w *wantedAlert) ended() bool { return w.EndedAt != 0 && !w.Short }

// isObsoleteRepeat reports whether it repeats an incident that has since been acknowledged or resolved.
func (w *wantedAlert) isObsoleteRepeat() bool {
	return w.repeatOf != nil && (w.repeatOf.Acknowledged && !w.Worse || w.repeatOf.ended())
}

// isResolved reports whether the embedded Alertmanager should hold the alert as resolved.
func (w *wantedAlert) isResolved() bool { return w.ended() || (w.Short && w.Paged) }

// render converts the alert for Alertmanager. Its start and any end are at or before now, even if
// the store's clock is ahead: Alertmanager treats an alert that ends in the future as firing.
func (w *wantedAlert) render(resolved bool, now time.Time) *alert.Alert {
	a := model.Alert{Labels: w.labels, Annotations: labelSet(w.Annotations), GeneratorURL: w.Annotations.Get("url"), EndsAt: now.Add(alertLifetime)}
	latest := now
	if resolved {
		a.EndsAt = notAfter(w.EndedAt, now)
		latest = a.EndsAt
	} else {
		delete(a.Annotations, "resolution") // A late page must not show the resolution.
	}
	a.StartsAt = notAfter(w.StartsAt, latest)
	return alert.New(a, now, false)
}

func notAfter(t result.Time, limit time.Time) time.Time {
	if t == 0 || t > result.At(limit) {
		return limit.UTC()
	}
	return t.Std()
}

package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/qualm/qualm/bridge/alertmanager"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/project"
	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

// DeliveryFilter selects attempts to deliver. What it leaves empty may be anything.
type DeliveryFilter struct {
	ID, Incident, Receiver, Channel string
	Statuses                        []incident.DeliveryStatus
	// Until is not included.
	Since, Until result.Time
	Limit        int
}

func (f *DeliveryFilter) accepts(d *incident.Delivery) bool {
	return within(d.Time, f.Since, f.Until) && anyOrOneOf(f.Statuses, d.Status) &&
		anyOrEqual(f.ID, d.ID) && anyOrEqual(f.Receiver, d.Receiver) && anyOrEqual(f.Channel, d.Channel) &&
		(f.Incident == "" || slices.Contains(d.Incidents, f.Incident))
}

// Deliveries lists attempts, the latest first.
func (s Incidents) Deliveries(f DeliveryFilter) ([]incident.Delivery, error) {
	deliveries := []incident.Delivery{}
	_, now := position(s.project)
	for d, err := range s.project.Archive.Deliveries(f.Since, now) {
		if err != nil || len(deliveries) == f.Limit {
			return deliveries, err
		}
		if f.accepts(d) {
			deliveries = append(deliveries, *d)
		}
	}
	return deliveries, nil
}

// AllDelivered reports whether every page and every recovery has a receipt.
func (s Incidents) AllDelivered() bool {
	return read(s.project, func(e *engine.Engine) bool {
		for _, in := range e.Incidents.ByID {
			if !in.Paged || in.State == incident.Resolved {
				return false
			}
		}
		return true
	})
}

// RetryDelivery sends a logged delivery once more, and returns the new attempt.
func (s Incidents) RetryDelivery(ctx context.Context, id string) (incident.Delivery, error) {
	logged, err := s.Deliveries(DeliveryFilter{ID: id, Limit: 1})
	if err != nil {
		return incident.Delivery{}, err
	}
	if len(logged) == 0 {
		return incident.Delivery{}, refuse(refusal.NotFound, "there is no delivery %s in this project", usertext.Quote(id))
	}
	attempt, err := s.notifier.Retry(ctx, s.project.Name, logged[0])
	if errors.Is(err, alertmanager.ErrCannotRetry) {
		err = refuse(refusal.Conflict, "%v", err)
	}
	return attempt, err
}

// Report stores what the notifier has delivered or tried to. Every receipt goes through here.
func (s Incidents) Report(ctx context.Context, receipts []incident.Receipt, deliveries []incident.Delivery) error {
	receipts = slices.Clone(receipts)
	s.project.Read(func(e *engine.Engine) {
		for i := range receipts {
			receipts[i].Fingerprint = e.Incidents.ReferenceOfAlert(receipts[i].Alert)
		}
	})
	entry := &engine.Entry{Receipts: receipts, Deliveries: deliveries}
	if len(receipts) == 0 { // any replica may relay a webhook, or retry a delivery by hand
		return submit(ctx, s.project, entry)
	}
	_, err := s.project.SubmitAsLeader(ctx, entry)
	return err
}

// Describe returns a stored incident as the signed webhook sends it.
func (s Incidents) Describe(id string) (json.RawMessage, bool) {
	view, err := withIncident(s.project, incident.ParseID(id), s.project.Publisher.Presenter().Outbound)
	if err != nil {
		return nil, false
	}
	document, err := json.Marshal(view)
	return document, err == nil
}

// Alert returns an alert of a stored incident, open or resolved.
func (s Incidents) Alert(id string) (alert incident.Alert, found bool) {
	found, _ = withIncident(s.project, incident.OfAlert(id), func(in *incident.Incident) (ok bool) { // false after any error
		alert, ok = s.project.Publisher.Presenter().Alert(in, id)
		return ok
	})
	return alert, found
}

// SendTest sends a message along the route that a rule's alerts take.
func (s Incidents) SendTest(ctx context.Context, name, author string) error {
	var rule engine.RuleStatus
	var settings engine.Settings
	var err error
	s.project.Read(func(e *engine.Engine) {
		rule, err = e.Rules.Get(name)
		settings = e.Settings
	})
	if err != nil {
		return err
	}
	if !settings.Alerting {
		return refuse(refusal.Conflict, "there is nobody to send a test to; add `alerting` to the configuration, as `qualm init` does")
	}
	test := &incident.Announcement{Labels: slices.Clone(rule.Labels), Annotations: slices.Clone(rule.Annotations)}
	test.Labels.Set("alertname", name)
	test.Labels.Set("severity", rule.Severity)
	test.Labels.Set("kind", "test")
	test.Annotations.Set("summary", "A test of "+name+": nothing is wrong")
	test.Annotations.Set("description", fmt.Sprintf("Sent by %s. %s", author, rule.Sentence()))
	test.Annotations.Set("url", s.project.Publisher.Presenter().Home())
	return submit(ctx, s.project, &engine.Entry{Notice: test})
}

// Origin returns what tells the project's new alerts from any others. It is zero while the store is of format 1.
func (s Incidents) Origin() incident.Origin { return origin(s.project) }

func origin(p *project.Project) incident.Origin {
	return read(p, func(e *engine.Engine) incident.Origin { return e.Incidents.Origin })
}

package alertmanager

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/alertmanager/notify"

	"github.com/qualm/qualm/bridge/incident"
)

// ErrCannotRetry wraps the reasons for which a delivery is not tried again.
var ErrCannotRetry = errors.New("cannot retry this delivery")

// Retry sends a logged delivery's incidents to the same integration again, even if they are
// silenced. It logs and returns the new attempt. The message shows the incidents as they are now,
// so it is never a stale page.
func (n *Notifier) Retry(ctx context.Context, project string, d incident.Delivery) (incident.Delivery, error) {
	p := n.project(project)
	if p == nil || d.Channel == channelAlertmanager {
		return d, fmt.Errorf("%w: qualm posts to an external Alertmanager by itself until it is accepted", ErrCannotRetry)
	}
	var wanted []*wantedAlert
	for _, id := range d.Incidents {
		if w, _ := p.lookUp(p.alertIn(d, id)); w != nil && d.Event != incident.DeliveryOfTest {
			wanted = append(wanted, w)
		}
	}
	if len(wanted) == 0 {
		return d, fmt.Errorf("%w: it lists no stored incident; for a test, send a new one", ErrCannotRetry)
	}
	in, retry, err := n.prepareRetry(d, wanted)
	if err != nil {
		return d, err
	}
	timeout := notify.MinTimeout
	if deadline, ok := ctx.Deadline(); ok {
		timeout = min(timeout, time.Until(deadline))
	}
	o := n.send(in, retry.message, timeout)

	n.mu.Lock()
	defer n.mu.Unlock()
	defer retry.release()
	n.logAttempt(in, retry.message, o, &failureStreak{failures: d.Attempt})
	if o.status == incident.DeliverySent {
		n.logSent(in, o.thread, retry.alerts)
	}
	return p.deliveries[len(p.deliveries)-1], nil
}

// alertIn returns the id of an incident's alert in a delivery: the critical one if that failed there, else the first.
func (p *project) alertIn(d incident.Delivery, id string) string {
	critical, wanted := p.lookUp(incident.CriticalAlertID(id))
	if wanted && critical.lastFailure != nil && critical.lastFailure.ID == d.ID {
		return critical.ID
	}
	return id
}

func (n *Notifier) prepareRetry(d incident.Delivery, wanted []*wantedAlert) (*integration, *draft, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	integrations := n.loaded.integrations[d.Receiver]
	at := slices.IndexFunc(integrations, func(in *integration) bool { return in.name == d.Integration })
	if at < 0 || n.closed {
		return nil, nil, fmt.Errorf("%w: receiver %q no longer has the integration %s", ErrCannotRetry, d.Receiver, d.Integration)
	}
	in := integrations[at]
	retry := &draft{message: message{id: d.ID, reason: notify.ReasonUnknown, groupKey: d.ID}}
	b, embedded := n.backend.(*embedded)
	for _, w := range wanted {
		if n.inFlight[inFlightKey{in.key(), w.id}] != nil {
			return nil, nil, fmt.Errorf("%w: an attempt is under way", ErrCannotRetry)
		}
		logged, _ := n.store.get(w.id, in)
		pageDue := embedded && logged.State == notSent && slices.Contains(b.integrationsOf(n.alerts[w.id]), in)
		resolved := w.ended() && !pageDue
		retry.alerts = append(retry.alerts, messageAlert{alert: w.render(resolved, time.Now()), resolved: resolved, wanted: w})
		retry.thread = logged.Thread
	}
	if eventOf(retry.alerts) != d.Event {
		retry.id = messageID(in.key(), retry.alerts) // The message has changed, so it needs a new id.
	}
	if embedded {
		for _, g := range b.routing.match(wanted[0].labels) {
			if g.receiver == d.Receiver {
				retry.groupKey, retry.groupLabels = g.key, g.labels
			}
		}
	}
	if embedded && in.opensTickets() {
		if err := b.retryOnTicket(in, retry); err != nil {
			return nil, nil, err
		}
	}
	retry.release = n.markInFlight(in, retry.alerts)
	return in, retry, nil
}

// retryOnTicket addresses a retry to its incidents' ticket.
func (b *embedded) retryOnTicket(in *integration, retry *draft) error {
	retry.groupKey = b.incidentTicket(retry.alerts[0].wanted, in)
	if eventOf(retry.alerts) == incident.DeliveryOfResolved {
		if open := b.openIncidentsOn(in, retry.groupKey); len(open) > 0 {
			return fmt.Errorf("%w: it would close what %s has open for incident %s", ErrCannotRetry, in.channel, open[0].ID)
		}
	}
	retry.thread = thread{}
	if slices.ContainsFunc(retry.alerts, func(it messageAlert) bool { return b.closesTicket(b.n.alerts[it.wanted.id], in) }) {
		retry.thread.Channel = retry.groupKey
	}
	return nil
}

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

// Retry sends a logged delivery's incidents to the same integration once more,
// whatever silences say, and returns the new attempt, which it also logs. The
// message shows the incidents as they are now, so it is never a stale page.
func (n *Notifier) Retry(ctx context.Context, project string, d incident.Delivery) (incident.Delivery, error) {
	p := n.project(project)
	if p == nil || d.Channel == channelAlertmanager {
		return d, fmt.Errorf("%w: qualm posts to an external Alertmanager by itself until it is accepted", ErrCannotRetry)
	}
	var entries []*entry
	for _, id := range d.Incidents {
		if e, _ := p.lookUp(id); e != nil && d.Event != incident.DeliveryOfTest {
			entries = append(entries, e)
		}
	}
	if len(entries) == 0 {
		return d, fmt.Errorf("%w: it lists no stored incident; for a test, send a new one", ErrCannotRetry)
	}
	l, again, err := n.prepareRetry(d, entries)
	if err != nil {
		return d, err
	}
	timeout := notify.MinTimeout
	if deadline, ok := ctx.Deadline(); ok {
		timeout = min(timeout, time.Until(deadline))
	}
	o := n.attempt(l, again.message, timeout)

	n.mu.Lock()
	defer n.mu.Unlock()
	defer again.release()
	n.logAttempt(l, again.message, o, &streak{failures: d.Attempt})
	if o.status == incident.DeliverySent {
		n.noteSent(l, o.thread, again.items)
	}
	return p.deliveries[len(p.deliveries)-1], nil
}

func (n *Notifier) prepareRetry(d incident.Delivery, entries []*entry) (*lane, *draft, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	lanes := n.setup.lanes[d.Receiver]
	at := slices.IndexFunc(lanes, func(l *lane) bool { return l.name == d.Integration })
	if at < 0 || n.closed {
		return nil, nil, fmt.Errorf("%w: receiver %q no longer has the integration %s", ErrCannotRetry, d.Receiver, d.Integration)
	}
	l, again := lanes[at], &draft{message: message{id: d.ID, reason: notify.ReasonUnknown, groupKey: d.ID}}
	b, embedded := n.backend.(*embedded)
	for _, e := range entries {
		if n.sending[slot{l.key(), e.id}] != nil {
			return nil, nil, fmt.Errorf("%w: an attempt is under way", ErrCannotRetry)
		}
		note, _ := n.store.get(e.id, l)
		pageOwed := embedded && note.State == untold && slices.Contains(b.lanesOf(n.entries[e.id]), l)
		resolved := e.ended() && !pageOwed
		again.items, again.thread = append(again.items, item{alert: e.render(resolved, time.Now()), resolved: resolved, entry: e}), note.Thread
	}
	if eventOf(again.items) != d.Event {
		again.id = messageID(l.key(), again.items) // It is other news now.
	}
	if embedded {
		for _, g := range b.routing.match(entries[0].labels) {
			if g.receiver == d.Receiver {
				again.groupKey, again.groupLabels = g.key, g.labels
			}
		}
	}
	if embedded && l.opensTickets() {
		if err := b.retryOnTicket(l, again); err != nil {
			return nil, nil, err
		}
	}
	again.release = n.claim(l, again.items)
	return l, again, nil
}

// retryOnTicket addresses a retry to its incidents' ticket.
func (b *embedded) retryOnTicket(l *lane, again *draft) error {
	again.groupKey = b.incidentTicket(again.items[0].entry, l)
	if eventOf(again.items) == incident.DeliveryOfResolved {
		if open := b.openIncidentsOn(l, again.groupKey); len(open) > 0 {
			return fmt.Errorf("%w: it would close what %s has open for incident %s", ErrCannotRetry, l.channel, open[0].ID)
		}
	}
	again.thread = thread{}
	if slices.ContainsFunc(again.items, func(it item) bool { return b.closesTicket(b.n.entries[it.entry.id], l) }) {
		again.thread.Channel = again.groupKey
	}
	return nil
}

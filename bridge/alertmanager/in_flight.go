package alertmanager

import "github.com/prometheus/common/model"

// inFlightKey is an alert at an integration. At most one attempt is in flight for each key.
type inFlightKey struct {
	integration string
	alert       model.Fingerprint
}

// inFlightID returns the alert that an attempt locks. On a ticket, a repeat locks its incident's
// alert. Otherwise it could arrive after the recovery and reopen the ticket.
func (in *integration) inFlightID(w *wantedAlert, id model.Fingerprint) model.Fingerprint {
	if w != nil && w.repeatOf != nil && in.opensTickets() {
		return w.repeatOf.id
	}
	return id
}

// markInFlight locks alerts for one attempt at an integration. It and release run under Notifier.mu.
func (n *Notifier) markInFlight(in *integration, items []messageAlert) (release func()) {
	key, over := in.key(), make(chan struct{})
	for _, it := range items {
		n.inFlight[inFlightKey{key, in.inFlightID(it.wanted, it.alert.Fingerprint())}] = over
	}
	n.attempts.Add(1)
	return func() {
		for _, it := range items {
			delete(n.inFlight, inFlightKey{key, in.inFlightID(it.wanted, it.alert.Fingerprint())})
		}
		close(over)
		n.attempts.Done()
	}
}

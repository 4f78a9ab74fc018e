package alertmanager

import (
	"maps"
	"slices"
	"time"

	"github.com/prometheus/alertmanager/alert"
	"github.com/prometheus/alertmanager/notify"
	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/exporter/result"
)

// Some integrations open a ticket, such as a PagerDuty incident, under a
// message's group key, and close it on a message with that key in which every
// alert is resolved. For them qualm chooses the key, and the notification log
// keeps it as the alert's thread, so that:
//
//   - a repeat goes to its incident's ticket, whichever route it takes;
//   - a test or a digest gets a ticket of its own, which is closed shortly after;
//   - a ticket is closed under the key that opened it, though the routes change;
//   - no ticket is closed while one of its incidents is open.
//
// Everything here that reads alerts or groups runs under Notifier.mu.

// ticketChannels are the integrations that open tickets.
var ticketChannels = []string{"incidentio", "jira", "opsgenie", "pagerduty", "victorops"}

// shortTicketLife is how long the ticket of a test or a digest stays open, so that it has time to
// page someone.
const shortTicketLife = time.Minute

func (in *integration) opensTickets() bool { return slices.Contains(ticketChannels, in.channel) }

// openTicket returns the key of the ticket that qualm has opened for an alert and must close, or "".
func (entry logEntry) openTicket(in *integration) string {
	if entry.State != sentFiring || !in.opensTickets() {
		return ""
	}
	return entry.Thread.Channel
}

// wantsResolved reports whether an integration that got an alert's page should get its recovery.
func (entry logEntry) wantsResolved(in *integration) bool {
	return in.sendResolved || entry.openTicket(in) != ""
}

func (b *embedded) openTicket(w *wantedAlert, in *integration) string {
	logged, _ := b.n.store.get(w.id, in)
	return logged.openTicket(in)
}

// ticketOf returns the key of an alert's ticket at an integration that its group is routed to.
func (b *embedded) ticketOf(w *wantedAlert, g *group, in *integration) string {
	if w.repeatOf != nil {
		return b.incidentTicket(w.repeatOf, in)
	}
	if key := b.openTicket(w, in); key != "" {
		return key
	}
	if w.Short {
		return g.key + ":" + w.id.String()
	}
	if origin := w.labels[labelOrigin]; origin != g.labels[labelOrigin] {
		return g.key + ":" + string(origin) // Another installation may have the same routes and the same service.
	}
	return g.key
}

// incidentTicket returns the key of an incident's ticket at any integration. If the incident is
// not routed there, it uses the key from an integration of the same channel, which is usually the
// same service under another receiver.
func (b *embedded) incidentTicket(w *wantedAlert, in *integration) string {
	if key := b.openTicket(w, in); key != "" {
		return key
	}
	borrowed := ""
	for _, g := range b.routing.match(w.labels) {
		for _, own := range b.integrations[g.receiver] {
			if own == in {
				return b.ticketOf(w, g, own)
			}
			if own.channel == in.channel && borrowed == "" {
				borrowed = b.ticketOf(w, g, own)
			}
		}
	}
	if borrowed != "" {
		return borrowed
	}
	return "incident:" + w.id.String()
}

// unroutedTickets lists the integrations at which an alert has an open ticket but to which it is
// not routed.
func (b *embedded) unroutedTickets(w *wantedAlert) (integrations []*integration) {
	for _, in := range b.ticketIntegrations {
		if b.hasUnroutedTicket(w, in) {
			integrations = append(integrations, in)
		}
	}
	return integrations
}

func (b *embedded) hasUnroutedTicket(w *wantedAlert, in *integration) bool {
	return w.repeatOf == nil && b.openTicket(w, in) != "" && !slices.Contains(b.integrationsOf(w), in)
}

// adoptTicket records that an incident's recovery must close a ticket that its page did not open.
func (b *embedded) adoptTicket(w *wantedAlert, in *integration, key string) {
	logged, _ := b.n.store.get(w.id, in)
	if logged.State == sentFiring || (logged.State == notSent && slices.Contains(b.integrationsOf(w), in)) {
		return // Its page has logged the ticket, or will.
	}
	if b.closesTicket(w, in) {
		b.n.logStates(in, thread{Channel: key}, map[logState][]model.Fingerprint{sentFiring: {w.id}})
	}
}

// closesTicket reports whether an incident's recovery closes its ticket at an integration.
// send_resolved on the incident's own routes decides that, not on the routes of its repeats.
func (b *embedded) closesTicket(w *wantedAlert, in *integration) bool {
	own := b.integrationsOf(w)
	if slices.Contains(own, in) {
		return in.sendResolved
	}
	alike := slices.DeleteFunc(own, func(other *integration) bool { return other.channel != in.channel })
	return len(alike) == 0 || slices.ContainsFunc(alike, func(other *integration) bool { return other.sendResolved })
}

// openIncidentsOn lists the open incidents that share a ticket.
func (b *embedded) openIncidentsOn(in *integration, key string) (open []*wantedAlert) {
	for w := range b.groupsOf {
		if !w.Short && !w.ended() && b.isOnTicket(w, in, key) {
			open = append(open, w)
		}
	}
	return open
}

func (b *embedded) isOnTicket(w *wantedAlert, in *integration, key string) bool {
	if b.openTicket(w, in) == key {
		return true
	}
	for _, g := range b.groupsOf[w] {
		for _, own := range b.integrations[g.receiver] {
			if own.channel != in.channel || b.ticketOf(w, g, own) != key {
				continue
			}
			// A page to another integration may be in flight. An unsent page to this one would
			// reopen the ticket.
			if logged, _ := b.n.store.get(w.id, own); logged.State == sentFiring || (logged.State == notSent && own != in) {
				return true
			}
		}
	}
	return false
}

// ticketOf returns the key of a member's ticket, or "" if the integration opens no tickets.
func (f groupFlush) ticketOf(m member, in *integration) string {
	switch {
	case !in.opensTickets():
		return ""
	case m.wanted == nil:
		return f.key
	}
	return f.embedded.ticketOf(m.wanted, f.group, in)
}

// tickets lists the keys of the group's tickets at an integration. Each ticket gets its own messages.
func (f groupFlush) tickets(in *integration) []string {
	if !in.opensTickets() {
		return []string{""}
	}
	f.n.mu.Lock()
	defer f.n.mu.Unlock()
	keys := map[string]bool{}
	for _, m := range f.members(in) {
		keys[f.ticketOf(m, in)] = true
	}
	return slices.Sorted(maps.Keys(keys))
}

// addressToTicket addresses a draft to the current ticket. It drops the message if that would
// close a ticket that still has open incidents.
func (f groupFlush) addressToTicket(in *integration, d *draft) {
	d.groupKey, d.thread = f.ticket, thread{}
	var ids []model.Fingerprint
	for _, it := range d.alerts {
		ids = append(ids, it.alert.Fingerprint())
		switch w := it.wanted; {
		case w != nil && w.repeatOf != nil:
			f.adoptTicket(w.repeatOf, in, f.ticket) // before the attempt, which may open the ticket and then time out
		case w != nil && (w.Short || in.sendResolved):
			d.thread.Channel = f.ticket
		}
	}
	if d.reason != notify.ReasonAllAlertsResolved {
		return
	}
	open := f.openIncidentsOn(in, f.ticket)
	for _, w := range open {
		f.adoptTicket(w, in, f.ticket)
	}
	if len(open) > 0 {
		d.reason = notify.ReasonDoNotNotify
		f.n.logStates(in, thread{}, map[logState][]model.Fingerprint{sentResolved: ids})
	}
}

// shortTicketIsDue reports whether the ticket of a test or a digest is to be closed now.
func (m member) shortTicketIsDue(in *integration) bool {
	return m.wanted.repeatOf == nil && m.logged.openTicket(in) != "" && result.At(time.Now()).Sub(m.logged.Time) >= shortTicketLife
}

// repeatsAsIncidents shows each repeat as its incident's alert, since a service
// may tell tickets apart by an alert's labels rather than by the group key.
func repeatsAsIncidents(items []messageAlert) (shown []messageAlert) {
	seen := map[model.Fingerprint]bool{}
	for _, it := range items {
		if it.wanted != nil && it.wanted.repeatOf != nil {
			a := it.alert.Alert
			a.Labels = it.wanted.repeatOf.labels
			it.alert = alert.New(a, it.alert.UpdatedAt, false)
		}
		if id := it.alert.Fingerprint(); !seen[id] {
			seen[id] = true
			shown = append(shown, it)
		}
	}
	return shown
}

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
// All that reads entries or groups here runs under Notifier.mu.

// ticketChannels are the integrations that open tickets.
var ticketChannels = []string{"incidentio", "jira", "opsgenie", "pagerduty", "victorops"}

// shortTicketLife is how long the ticket of a test or a digest stays open, so that a phone has time to ring.
const shortTicketLife = time.Minute

func (l *lane) opensTickets() bool { return slices.Contains(ticketChannels, l.channel) }

// openTicket returns the key of the ticket that qualm has opened for an alert
// and is to close, or "".
func (n note) openTicket(l *lane) string {
	if n.State != toldFiring || !l.opensTickets() {
		return ""
	}
	return n.Thread.Channel
}

// wantsEnd reports whether a lane that has heard of an alert is to hear of its end.
func (n note) wantsEnd(l *lane) bool { return l.sendResolved || n.openTicket(l) != "" }

func (b *embedded) openTicket(e *entry, l *lane) string {
	note, _ := b.n.store.get(e.id, l)
	return note.openTicket(l)
}

// ticketOf returns the key of an alert's ticket in a lane that its group leads to.
func (b *embedded) ticketOf(e *entry, g *group, l *lane) string {
	if e.repeats != nil {
		return b.incidentTicket(e.repeats, l)
	}
	if key := b.openTicket(e, l); key != "" {
		return key
	}
	if e.Short {
		return g.key + ":" + e.id.String()
	}
	if origin := e.labels[labelOrigin]; origin != g.labels[labelOrigin] {
		return g.key + ":" + string(origin) // Another installation may have the same routes and the same service.
	}
	return g.key
}

// incidentTicket returns the key of an incident's ticket in any lane. If its
// routes do not lead there, it borrows the key from a lane of the same kind,
// which is most often the same service under another receiver's name.
func (b *embedded) incidentTicket(e *entry, l *lane) string {
	if key := b.openTicket(e, l); key != "" {
		return key
	}
	borrowed := ""
	for _, g := range b.routing.match(e.labels) {
		for _, own := range b.lanes[g.receiver] {
			if own == l {
				return b.ticketOf(e, g, own)
			}
			if own.channel == l.channel && borrowed == "" {
				borrowed = b.ticketOf(e, g, own)
			}
		}
	}
	if borrowed != "" {
		return borrowed
	}
	return "incident:" + e.id.String()
}

// strayTickets lists the lanes in which an alert has an open ticket though its routes do not lead there.
func (b *embedded) strayTickets(e *entry) (lanes []*lane) {
	for _, l := range b.ticketLanes {
		if b.hasStrayTicket(e, l) {
			lanes = append(lanes, l)
		}
	}
	return lanes
}

func (b *embedded) hasStrayTicket(e *entry, l *lane) bool {
	return e.repeats == nil && b.openTicket(e, l) != "" && !slices.Contains(b.lanesOf(e), l)
}

// adoptTicket notes that an incident's end is to close a ticket which was not opened by its page.
func (b *embedded) adoptTicket(e *entry, l *lane, key string) {
	note, _ := b.n.store.get(e.id, l)
	if note.State == toldFiring || (note.State == untold && slices.Contains(b.lanesOf(e), l)) {
		return // Its page has noted the ticket, or will.
	}
	if b.closesTicket(e, l) {
		b.n.note(l, thread{Channel: key}, map[state][]model.Fingerprint{toldFiring: {e.id}})
	}
}

// closesTicket reports whether an incident's end is to close its ticket in a lane.
// That is for send_resolved on the incident's own routes to say, not on its repeats'.
func (b *embedded) closesTicket(e *entry, l *lane) bool {
	own := b.lanesOf(e)
	if slices.Contains(own, l) {
		return l.sendResolved
	}
	alike := slices.DeleteFunc(own, func(other *lane) bool { return other.channel != l.channel })
	return len(alike) == 0 || slices.ContainsFunc(alike, func(other *lane) bool { return other.sendResolved })
}

// openIncidentsOn lists the open incidents that share a ticket.
func (b *embedded) openIncidentsOn(l *lane, key string) (open []*entry) {
	for e := range b.groupsOf {
		if !e.Short && !e.ended() && b.isOnTicket(e, l, key) {
			open = append(open, e)
		}
	}
	return open
}

func (b *embedded) isOnTicket(e *entry, l *lane, key string) bool {
	if b.openTicket(e, l) == key {
		return true
	}
	for _, g := range b.groupsOf[e] {
		for _, own := range b.lanes[g.receiver] {
			if own.channel != l.channel || b.ticketOf(e, g, own) != key {
				continue
			}
			// Another lane's page may be on its way. One in this lane would open the ticket anew.
			if note, _ := b.n.store.get(e.id, own); note.State == toldFiring || (note.State == untold && own != l) {
				return true
			}
		}
	}
	return false
}

// ticketOf returns the key of the ticket that a member belongs on, or "" if the lane opens none.
func (t turn) ticketOf(m member, l *lane) string {
	switch {
	case !l.opensTickets():
		return ""
	case m.entry == nil:
		return t.key
	}
	return t.embedded.ticketOf(m.entry, t.group, l)
}

// tickets lists the keys of the group's tickets in a lane. Each gets messages of its own.
func (t turn) tickets(l *lane) []string {
	if !l.opensTickets() {
		return []string{""}
	}
	t.n.mu.Lock()
	defer t.n.mu.Unlock()
	keys := map[string]bool{}
	for _, m := range t.members(l) {
		keys[t.ticketOf(m, l)] = true
	}
	return slices.Sorted(maps.Keys(keys))
}

// addressToTicket makes a draft a message about the turn's ticket, or no message
// if it would close the ticket too early.
func (t turn) addressToTicket(l *lane, d *draft) {
	d.groupKey, d.thread = t.ticket, thread{}
	var ids []model.Fingerprint
	for _, it := range d.items {
		ids = append(ids, it.alert.Fingerprint())
		switch e := it.entry; {
		case e != nil && e.repeats != nil:
			t.adoptTicket(e.repeats, l, t.ticket) // before the attempt, which may open it and get no answer
		case e != nil && (e.Short || l.sendResolved):
			d.thread.Channel = t.ticket
		}
	}
	if d.reason != notify.ReasonAllAlertsResolved {
		return
	}
	open := t.openIncidentsOn(l, t.ticket)
	for _, e := range open {
		t.adoptTicket(e, l, t.ticket)
	}
	if len(open) > 0 {
		d.reason = notify.ReasonDoNotNotify
		t.n.note(l, thread{}, map[state][]model.Fingerprint{toldEnded: ids})
	}
}

// shortTicketIsDue reports whether the ticket of a test or a digest is to be closed now.
func (m member) shortTicketIsDue(l *lane) bool {
	return m.entry.repeats == nil && m.note.openTicket(l) != "" && result.At(time.Now()).Sub(m.note.Time) >= shortTicketLife
}

// repeatsAsIncidents shows each repeat as its incident's alert, since a service
// may tell tickets apart by an alert's labels rather than by the group key.
func repeatsAsIncidents(items []item) (shown []item) {
	seen := map[model.Fingerprint]bool{}
	for _, it := range items {
		if it.entry != nil && it.entry.repeats != nil {
			a := it.alert.Alert
			a.Labels = it.entry.repeats.labels
			it.alert = alert.New(a, it.alert.UpdatedAt, false)
		}
		if id := it.alert.Fingerprint(); !seen[id] {
			seen[id] = true
			shown = append(shown, it)
		}
	}
	return shown
}

package alertmanager

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/alertmanager/alert"
	"github.com/prometheus/alertmanager/notify"
	"github.com/prometheus/common/model"
)

// errOwed makes the dispatcher keep a group's resolved alerts, and flush it again.
var errOwed = errors.New("a message is still owed")

// turn is one flush of a group. Its context ends when the next one is due, or
// at a reload.
type turn struct {
	*embedded
	*group
	routeLabels model.LabelSet
	foreign     []*alert.Alert // posted to the API
	ticket      string         // the one that it is at, in a lane that opens tickets
}

// flush is the dispatcher's only stage.
func (b *embedded) flush(ctx context.Context, _ *slog.Logger, alerts ...*alert.Alert) (context.Context, []*alert.Alert, error) {
	t := turn{embedded: b, group: newGroup(b.routing.flushing(ctx), alerts[0].Labels), foreign: b.sortOut(alerts)}
	t.routeLabels, _ = notify.RouteLabels(ctx)

	b.n.mu.Lock()
	lanes := t.lanesToTell()
	b.n.mu.Unlock()
	done := make(chan bool, len(lanes))
	for _, l := range lanes {
		go func() { done <- t.deliver(ctx, l) }()
	}
	var err error
	for range lanes {
		select {
		case finished := <-done:
			if !finished {
				err = errOwed
			}
		case <-ctx.Done(): // A lane that hangs must not hold up the others' next flush.
			return ctx, nil, errOwed
		}
	}
	return ctx, nil, err
}

// lanesToTell lists the receiver's lanes, and those in which a member has a stray ticket, under Notifier.mu.
func (t turn) lanesToTell() []*lane {
	lanes := slices.Clone(t.lanes[t.receiver])
	for e := range t.wanted() {
		for _, l := range t.strayTickets(e) {
			if !slices.Contains(lanes, l) {
				lanes = append(lanes, l)
			}
		}
	}
	return lanes
}

// wanted returns the group's wanted alerts, under Notifier.mu.
func (t turn) wanted() map[*entry]struct{} {
	if g := t.groups[t.groupID]; g != nil {
		return g.members
	}
	return nil
}

// sortOut returns the alerts of a flush that came through the API. It also
// corrects the dispatcher, whose workers may apply two updates in the wrong order.
func (b *embedded) sortOut(alerts []*alert.Alert) (foreign []*alert.Alert) {
	var unwanted []*alert.Alert
	b.n.mu.Lock()
	for _, a := range alerts {
		if e := b.n.entries[a.Fingerprint()]; e == nil {
			unwanted = append(unwanted, a)
		} else if e.over() != a.Resolved() {
			b.host.queue(e, false)
		}
	}
	b.n.mu.Unlock()
	b.host.post() // Now every alert that was forgotten is held as resolved.
	for _, a := range unwanted {
		latest, err := b.host.alerts.Get(a.Fingerprint())
		if err != nil { // It ended long ago, and was collected.
			latest = new(*a)
			if !a.Resolved() {
				latest.EndsAt = time.Now()
			}
		}
		if latest.Resolved() != a.Resolved() {
			_ = b.host.alerts.Put(b.n.ctx, latest)
		}
		foreign = append(foreign, latest)
	}
	return foreign
}

// sendRecoveries makes one attempt at each recovery that awaits its flush. An
// external Alertmanager that takes over would not send it, having sent no page.
func (b *embedded) sendRecoveries() {
	once, cancel := context.WithTimeout(b.n.ctx, 0)
	defer cancel()
	var wg sync.WaitGroup
	b.n.mu.Lock()
	for _, g := range b.groups {
		for e := range g.members {
			if e.ended() && e.Paged {
				t := turn{embedded: b, group: g}
				for _, l := range t.lanesToTell() {
					wg.Go(func() { t.deliver(once, l) })
				}
				break
			}
		}
	}
	b.n.mu.Unlock()
	wg.Wait()
}

// deliver brings a lane up to date, and reports whether nothing is left owed.
func (t turn) deliver(ctx context.Context, l *lane) bool {
	done := true
	for _, t.ticket = range t.tickets(l) {
		done = t.converse(ctx, l) && done
	}
	return done
}

// converse is deliver for one conversation: the group's, or that of one of its tickets.
func (t turn) converse(ctx context.Context, l *lane) bool {
	for {
		d, wait := t.prepare(ctx, l)
		switch {
		case d == nil && wait == nil:
			return false
		case d == nil:
			if !wait(ctx) {
				return false
			}
			continue
		case d.reason == notify.ReasonDoNotNotify:
			return !d.heldBack
		}
		o := t.n.attempt(l, d.message, min(max(t.route.GroupInterval, notify.MinTimeout), longestAttempt))
		over := t.finish(l, d, o)
		switch {
		case !o.status.Settled() && (!o.retry || ctx.Err() != nil):
			return false
		case o.status.Settled() && !over:
			return !d.heldBack && !d.late
		}
		// Either try again, or follow a late page with its recovery at once.
	}
}

// prepare drafts a lane's message and claims its alerts. If the lane is busy or
// backing off it returns a way to wait instead, and when stopped neither.
func (t turn) prepare(ctx context.Context, l *lane) (d *draft, wait func(context.Context) bool) {
	n := t.n
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed || errors.Is(ctx.Err(), context.Canceled) {
		return nil, nil
	}
	members := slices.DeleteFunc(t.members(l), func(m member) bool { return t.ticketOf(m, l) != t.ticket })
	key := l.key()
	for _, m := range members {
		if busy := n.sending[slot{key, l.slotOf(m.entry, m.id)}]; busy != nil {
			return nil, func(ctx context.Context) bool { return await(ctx, busy) }
		}
	}
	id := streakID{t.groupID, l, t.ticket}
	if s := t.streaks[id]; s != nil && time.Now().Before(s.notBefore) {
		pause := time.After(time.Until(s.notBefore))
		return nil, func(ctx context.Context) bool { return await(ctx, pause) }
	}

	d = compose(l, members, t.route.RepeatInterval)
	n.note(l, thread{}, d.unsaid)
	d.groupKey, d.groupLabels, d.routeLabels = t.key, t.labels, t.routeLabels
	if l.opensTickets() {
		t.addressToTicket(l, d)
	}
	if d.reason == notify.ReasonDoNotNotify {
		delete(t.streaks, id)
		return d, nil
	}
	d.release = n.claim(l, d.items)
	return d, nil
}

func await[T any](ctx context.Context, event <-chan T) bool {
	select {
	case <-event:
		return true
	case <-ctx.Done():
		return false
	}
}

// members lists the group's alerts as they stand for a lane, under Notifier.mu.
func (t turn) members(l *lane) (members []member) {
	routed := l.receiver == t.receiver
	for e := range t.wanted() {
		if e.sends() && (routed || ((e.ended() || e.Short) && t.hasStrayTicket(e, l))) {
			members = append(members, member{id: e.id, labels: e.labels, entry: e, ended: e.ended()})
		}
	}
	for _, a := range t.foreign {
		if routed && !l.signed && t.n.entries[a.Fingerprint()] == nil && !t.n.owns(a.Labels) { // Only incidents are signed.
			members = append(members, member{id: a.Fingerprint(), labels: a.Labels, foreign: a, ended: a.Resolved()})
		}
	}
	offHours := len(t.mutingIntervals(t.route)) > 0
	for i := range members {
		m := &members[i]
		m.note, _ = t.n.store.get(m.id, l)
		silenced := t.mutes(t.n.ctx, m.labelSet())
		m.muted = offHours || silenced
		m.otherRoute = offHours && !silenced && t.inHours(m.entry, l.receiver)
	}
	return members
}

// finish records an attempt, and reports whether all that it listed has ended.
func (t turn) finish(l *lane, d *draft, o outcome) (over bool) {
	n := t.n
	n.mu.Lock()
	defer n.mu.Unlock()
	defer d.release()
	id := streakID{t.groupID, l, t.ticket}
	if t.streaks[id] == nil {
		longest := min(max(t.route.GroupInterval, 5*time.Second), 30*time.Second)
		t.streaks[id] = &retryState{pauses: newBackoff(longest)}
	}
	s := t.streaks[id]
	n.logAttempt(l, d.message, o, &s.streak)
	if !o.status.Settled() {
		s.notBefore = time.Now().Add(max(s.pauses.NextBackOff(), min(o.delay, time.Hour)))
		return false
	}
	delete(t.streaks, id)
	n.noteSent(l, o.thread, d.items)
	return !slices.ContainsFunc(d.items, func(it item) bool { return !it.resolved && (it.entry == nil || !it.entry.ended()) })
}

// claim marks alerts as being sent in a lane. It and release run under Notifier.mu.
func (n *Notifier) claim(l *lane, items []item) (release func()) {
	key, over := l.key(), make(chan struct{})
	for _, it := range items {
		n.sending[slot{key, l.slotOf(it.entry, it.alert.Fingerprint())}] = over
	}
	n.attempts.Add(1)
	return func() {
		for _, it := range items {
			delete(n.sending, slot{key, l.slotOf(it.entry, it.alert.Fingerprint())})
		}
		close(over)
		n.attempts.Done()
	}
}

// noteSent writes a message to the notification log, under Notifier.mu.
func (n *Notifier) noteSent(l *lane, t thread, items []item) {
	states := map[state][]model.Fingerprint{}
	for _, it := range items {
		told := toldFiring
		if it.resolved {
			told = toldEnded
		}
		if id := it.alert.Fingerprint(); it.entry == nil || n.entries[id] != nil {
			states[told] = append(states[told], id)
		}
	}
	n.note(l, t, states)
}

// note writes to the notification log and gives the receipts that follow from it.
func (n *Notifier) note(l *lane, t thread, states map[state][]model.Fingerprint) {
	n.store.set(l, t, states)
	// A reload may have changed the routes since the attempt began.
	if b, ok := n.backend.(*embedded); ok {
		for _, ids := range states {
			for _, id := range ids {
				if e := n.entries[id]; e != nil {
					b.settle(e)
				}
			}
		}
	}
}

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

// errUnsent makes the dispatcher keep a group's resolved alerts and flush it again.
var errUnsent = errors.New("a message is still unsent")

// groupFlush is one flush of a group. Its context ends when the next flush is due, or at a reload.
type groupFlush struct {
	*embedded
	*group
	routeLabels model.LabelSet
	foreign     []*alert.Alert // posted to the API
	ticket      string         // the ticket being updated, if the integration opens tickets
}

// flush is the dispatcher's only stage.
func (b *embedded) flush(ctx context.Context, _ *slog.Logger, alerts ...*alert.Alert) (context.Context, []*alert.Alert, error) {
	f := groupFlush{embedded: b, group: newGroup(b.routing.routeOfFlush(ctx), alerts[0].Labels), foreign: b.reconcile(alerts)}
	f.routeLabels, _ = notify.RouteLabels(ctx)

	b.n.mu.Lock()
	integrations := f.integrationsToNotify()
	b.n.mu.Unlock()
	done := make(chan bool, len(integrations))
	for _, in := range integrations {
		go func() { done <- f.deliver(ctx, in) }()
	}
	var err error
	for range integrations {
		select {
		case finished := <-done:
			if !finished {
				err = errUnsent
			}
		case <-ctx.Done(): // An integration that hangs must not delay the others' next flush.
			return ctx, nil, errUnsent
		}
	}
	return ctx, nil, err
}

// integrationsToNotify lists the receiver's integrations, and any others in which a member has an
// unrouted ticket. It runs under Notifier.mu.
func (f groupFlush) integrationsToNotify() []*integration {
	integrations := slices.Clone(f.integrations[f.receiver])
	for w := range f.wanted() {
		for _, in := range f.unroutedTickets(w) {
			if !slices.Contains(integrations, in) {
				integrations = append(integrations, in)
			}
		}
	}
	return integrations
}

// wanted returns the group's wanted alerts, under Notifier.mu.
func (f groupFlush) wanted() map[*wantedAlert]struct{} {
	if g := f.groups[f.groupID]; g != nil {
		return g.members
	}
	return nil
}

// reconcile returns the alerts of a flush that were posted to the API. It also corrects the
// dispatcher's copies, because its workers may apply two updates in the wrong order.
func (b *embedded) reconcile(alerts []*alert.Alert) (foreign []*alert.Alert) {
	var unwanted []*alert.Alert
	b.n.mu.Lock()
	for _, a := range alerts {
		if w := b.n.alerts[a.Fingerprint()]; w == nil {
			unwanted = append(unwanted, a)
		} else if w.isResolved() != a.Resolved() {
			b.provider.queue(w, false)
		}
	}
	b.n.mu.Unlock()
	b.provider.publish() // After this, the provider has every forgotten alert as resolved.
	for _, a := range unwanted {
		latest, err := b.provider.alerts.Get(a.Fingerprint())
		if err != nil { // It ended long ago and was garbage-collected.
			latest = new(*a)
			if !a.Resolved() {
				latest.EndsAt = time.Now()
			}
		}
		if latest.Resolved() != a.Resolved() {
			_ = b.provider.alerts.Put(b.n.ctx, latest)
		}
		foreign = append(foreign, latest)
	}
	return foreign
}

// sendRecoveries makes one attempt at each recovery that is waiting for its flush. An external
// Alertmanager that takes over did not send the page, so it would not send the recovery.
func (b *embedded) sendRecoveries() {
	once, cancel := context.WithTimeout(b.n.ctx, 0)
	defer cancel()
	var wg sync.WaitGroup
	b.n.mu.Lock()
	for _, g := range b.groups {
		for w := range g.members {
			if w.ended() && w.Paged {
				f := groupFlush{embedded: b, group: g}
				for _, in := range f.integrationsToNotify() {
					wg.Go(func() { f.deliver(once, in) })
				}
				break
			}
		}
	}
	b.n.mu.Unlock()
	wg.Wait()
}

// deliver sends an integration all that is due, and reports whether nothing is left to send.
func (f groupFlush) deliver(ctx context.Context, in *integration) bool {
	done := true
	for _, ticket := range f.tickets(in) {
		f.ticket = ticket
		done = f.deliverThread(ctx, in) && done
	}
	return done
}

// deliverThread is deliver for one thread of messages: the group's, or one ticket's.
func (f groupFlush) deliverThread(ctx context.Context, in *integration) bool {
	for {
		d, wait := f.prepare(ctx, in)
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
		o := f.n.send(in, d.message, min(max(f.route.GroupInterval, notify.MinTimeout), maxSendTimeout))
		allEnded := f.finish(in, d, o)
		switch {
		case !o.status.Settled() && (!o.retry || ctx.Err() != nil):
			return false
		case o.status.Settled() && !allEnded:
			return !d.heldBack && !d.late
		}
		// Retry, or send the recovery right after a late page.
	}
}

// prepare drafts an integration's message and marks its alerts as in flight. If another attempt is
// in flight or a retry is not due yet, it returns a function that waits instead. After a stop it
// returns neither.
func (f groupFlush) prepare(ctx context.Context, in *integration) (d *draft, wait func(context.Context) bool) {
	n := f.n
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed || errors.Is(ctx.Err(), context.Canceled) {
		return nil, nil
	}
	members := slices.DeleteFunc(f.members(in), func(m member) bool { return f.ticketOf(m, in) != f.ticket })
	key := in.key()
	for _, m := range members {
		if busy := n.inFlight[inFlightKey{key, in.inFlightID(m.wanted, m.id)}]; busy != nil {
			return nil, func(ctx context.Context) bool { return await(ctx, busy) }
		}
	}
	id := retryID{f.groupID, in, f.ticket}
	if s := f.retries[id]; s != nil && time.Now().Before(s.notBefore) {
		pause := time.After(time.Until(s.notBefore))
		return nil, func(ctx context.Context) bool { return await(ctx, pause) }
	}

	d = compose(in, members, f.route.RepeatInterval)
	n.logStates(in, thread{}, d.logOnly)
	d.groupKey, d.groupLabels, d.routeLabels = f.key, f.labels, f.routeLabels
	if in.opensTickets() {
		f.addressToTicket(in, d)
	}
	if d.reason == notify.ReasonDoNotNotify {
		delete(f.retries, id)
		return d, nil
	}
	d.release = n.markInFlight(in, d.alerts)
	return d, nil
}

// members lists the group's alerts with their state at an integration. It runs under Notifier.mu.
func (f groupFlush) members(in *integration) (members []member) {
	routed := in.receiver == f.receiver
	for w := range f.wanted() {
		if w.maySend() && (routed || ((w.ended() || w.Short) && f.hasUnroutedTicket(w, in))) {
			members = append(members, member{id: w.id, labels: w.labels, wanted: w, ended: w.ended()})
		}
	}
	for _, a := range f.foreign {
		if routed && !in.signed && f.n.alerts[a.Fingerprint()] == nil && !f.n.isProjectAlert(a.Labels) { // Only incidents are signed.
			members = append(members, member{id: a.Fingerprint(), labels: a.Labels, foreign: a, ended: a.Resolved()})
		}
	}
	routeMuted := len(f.mutingIntervals(f.route)) > 0
	for i := range members {
		m := &members[i]
		m.logged, _ = f.n.store.get(m.id, in)
		silenced := f.mutes(f.n.ctx, m.labelSet())
		m.muted = routeMuted || silenced
		m.otherRoute = routeMuted && !silenced && f.hasActiveRoute(m.wanted, in.receiver)
	}
	return members
}

// finish records an attempt, and reports whether all alerts in the message have ended.
func (f groupFlush) finish(in *integration, d *draft, o outcome) (allEnded bool) {
	n := f.n
	n.mu.Lock()
	defer n.mu.Unlock()
	defer d.release()
	id := retryID{f.groupID, in, f.ticket}
	if f.retries[id] == nil {
		longest := min(max(f.route.GroupInterval, 5*time.Second), 30*time.Second)
		f.retries[id] = &retryState{pauses: newBackoff(longest)}
	}
	s := f.retries[id]
	n.logAttempt(in, d.message, o, &s.failureStreak)
	if !o.status.Settled() {
		s.notBefore = time.Now().Add(max(s.pauses.NextBackOff(), min(o.delay, time.Hour)))
		return false
	}
	delete(f.retries, id)
	n.logSent(in, o.thread, d.alerts)
	return !slices.ContainsFunc(d.alerts, func(it messageAlert) bool { return !it.resolved && (it.wanted == nil || !it.wanted.ended()) })
}

package alertmanager

import (
	"context"
	"time"

	"github.com/prometheus/alertmanager/alert"
	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/incident"
)

const (
	batchSize      = 256
	resendInterval = time.Minute
	// lookInterval is how often the API is read, and new annotations are posted.
	lookInterval = 5 * time.Second
	// updateGap lies between two posts of an alert, since Alertmanager may
	// apply close ones in the wrong order.
	updateGap = 250 * time.Millisecond
	// flushMargin is the time that Alertmanager gets beyond its timers.
	flushMargin = time.Second
)

// sender keeps one external Alertmanager equal to what is wanted. Its state is
// under Notifier.mu.
type sender struct {
	endpoint
	backend *external
	wake    signal // for run
	peek    signal // for watch

	view   view
	looked bool // It has tried to get a view.
	posted map[*entry]*posted
	streak streak
	jitter time.Duration // added to the resendInterval of inherited alerts
}

// posted is what an Alertmanager has accepted of an alert.
type posted struct {
	fired, resolved time.Time // when it first took each
	last            time.Time
	notBefore       time.Time // after it was refused
	lifted          time.Time // the end of the last silence after which it was resolved again
	stale           bool      // the alert has changed since
	resolves        int       // posts since resolved
	logged          incident.Stage
	done            bool // it has had time to send the recovery

	// These are for an inherited alert.
	sender model.LabelValue // the annotation that it was posted with
	signed time.Time        // since when
	shared bool             // Another qualm posts it too.
}

// inherit carries what an Alertmanager has accepted across a reload.
func (s *sender) inherit(previous []*sender) {
	for _, old := range previous {
		if old.base.String() == s.base.String() {
			s.view, s.lag = old.view, old.lag
			for e, p := range old.posted {
				s.posted[e] = new(*p)
			}
		}
	}
}

// watch reads the API apart from run, so that a slow answer delays no alert.
func (s *sender) watch(ctx context.Context) {
	n := s.backend.n
	for {
		n.mu.Lock()
		busy := len(s.posted) > 0
		n.mu.Unlock()
		v, err := s.look(ctx, busy)
		n.mu.Lock()
		if err == nil {
			s.adopt(v)
		}
		if err == nil || !s.looked {
			s.wake.raise()
		}
		s.looked = true
		n.mu.Unlock()
		select {
		case <-ctx.Done():
			return
		case <-s.peek:
		case <-time.After(lookInterval):
		}
	}
}

func (s *sender) adopt(v view) {
	if s.view.started != "" && s.view.started != v.started {
		for e, p := range s.posted { // It has restarted, and lost its alerts.
			s.posted[e] = &posted{logged: p.logged}
		}
	}
	s.view = v
}

func (s *sender) run(ctx context.Context) {
	pauses := newBackoff(lookInterval)
	for ctx.Err() == nil {
		items, next := s.due()
		if len(items) == 0 {
			select {
			case <-ctx.Done():
			case <-s.wake:
			case <-time.After(time.Until(next)):
			}
		} else if s.postAll(ctx, items, batchSize) {
			pauses.Reset()
		} else {
			await(ctx, time.After(pauses.NextBackOff()))
		}
	}
}

// due returns what to post now, and when to look again. Firing alerts come
// first, or an Alertmanager that has lost them might announce that all is well.
func (s *sender) due() (items []item, next time.Time) {
	s.backend.n.mu.Lock()
	defer s.backend.n.mu.Unlock()
	now := time.Now()
	past, fresh := s.clock()
	next = now.Add(resendInterval)
	var ends []item
	for e, p := range s.posted {
		if !e.sends() {
			continue
		}
		// A short episode fires on until its page is out, and its receipt durable.
		resolved := e.ended() && e.Paged
		var at time.Time
		if resolved {
			at = s.planEnd(e, p, now)
		} else {
			at = s.planFiring(e, p, now)
		}
		if at.Before(p.notBefore) {
			at = p.notBefore
		}
		switch {
		case at.After(now):
			if at.Before(next) {
				next = at
			}
		case resolved:
			p.stale = false
			ends = append(ends, item{alert: e.render(true, past), resolved: true, entry: e})
		default:
			p.stale = false
			items = append(items, s.firing(e, fresh))
		}
	}
	return append(items, ends...), next
}

func (s *sender) firing(e *entry, now time.Time) item {
	a := e.render(false, now).Alert
	// An older start would skip group_wait, and split a notice. Alertmanager keeps the first that it got.
	a.StartsAt = now
	if e.Short {
		a.Labels = s.view.labelsFor(e)
		a.EndsAt = now.Add(s.view.timing(e).page + 2*flushMargin)
		if e.repeats == nil && s.view.opensTicket(a.Labels) {
			a.EndsAt = a.EndsAt.Add(shortTicketLife)
		}
	}
	if e.repeats != nil && a.Labels[labelKind] == "" { // Its end will be listed, and must not read as the incident's.
		a.Annotations["summary"] = model.LabelValue("Reminder that incident " + e.Incident + " is still open")
		delete(a.Annotations, "description")
	}
	if e.inherited() {
		a.Annotations[annotationSender] = model.LabelValue(e.project.origin.String())
	}
	return item{alert: alert.New(a, now, false), entry: e}
}

// planFiring gives the receipt for a page that has had its time, and returns
// when the alert next needs attention.
func (s *sender) planFiring(e *entry, p *posted, now time.Time) time.Time {
	if e.pointless() && p.fired.IsZero() {
		e.reach(incident.Paged)
		return now.Add(resendInterval)
	} else if e.Short && !s.looked {
		return now.Add(lookInterval) // How long it must last depends on the route.
	} else if p.fired.IsZero() {
		return now
	}
	at := p.last.Add(resendInterval)
	switch {
	case e.Short:
		at = now.Add(resendInterval) // It ends by itself.
	case p.stale || (e.inherited() && p.sender == ""):
		at = p.last.Add(lookInterval)
	case e.inherited():
		at = at.Add(s.jitter)
	}
	if e.reached < incident.Paged {
		paged := p.fired.Add(s.view.timing(e).page + flushMargin)
		if s.ranUntil(paged, now) || p.last.After(paged.Add(lookInterval)) { // The latter is for an API that cannot be read.
			e.reach(incident.Paged)
		} else if paged.After(now) && paged.Before(at) {
			return paged
		}
	}
	return at
}

// ranUntil reports whether Alertmanager was seen at or after t, without a
// restart. If t has come, it has watch find out.
func (s *sender) ranUntil(t, now time.Time) bool {
	seen := !s.view.at.Before(t)
	if !seen && !t.After(now) {
		s.peek.raise()
	}
	return seen
}

// planEnd is planFiring for an alert's end.
func (s *sender) planEnd(e *entry, p *posted, now time.Time) time.Time {
	if p.shared {
		return now.Add(sweepInterval) // For another qualm it is still open.
	}
	silences, lifted := s.view.silencedBy(e)
	if !p.resolved.IsZero() && lifted.Add(time.Duration(s.lag.Load())).After(p.resolved) && !lifted.Equal(p.lifted) {
		// A silence may have swallowed the recovery, which Alertmanager sends if it gets it again.
		p.resolved, p.resolves, p.lifted = time.Time{}, 0, lifted
	}
	if p.resolves < 2 {
		return p.last.Add(updateGap)
	}
	// It stays wanted until then, to be posted again if Alertmanager restarts.
	sent := p.resolved.Add(s.view.timing(e).recovery + flushMargin)
	if p.done = len(silences) == 0 && s.ranUntil(sent, now); p.done {
		s.backend.settle(e)
	}
	if sent.After(now) {
		return sent
	}
	return now.Add(resendInterval)
}

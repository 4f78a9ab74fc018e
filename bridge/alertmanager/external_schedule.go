package alertmanager

import (
	"time"

	"github.com/prometheus/alertmanager/alert"
	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/incident"
)

// due returns what to post now, and when to check again. Firing alerts come first. Otherwise an
// Alertmanager that has lost them might announce that the whole group has resolved.
func (s *sender) due() (items []messageAlert, next time.Time) {
	s.backend.n.mu.Lock()
	defer s.backend.n.mu.Unlock()
	now := time.Now()
	past, fresh := s.clock()
	next = now.Add(resendInterval)
	var ends []messageAlert
	for w, p := range s.posted {
		if !w.maySend() {
			continue
		}
		// An incident that has already ended is posted as firing until its page has a durable receipt.
		resolved := w.ended() && w.Paged
		var at time.Time
		if resolved {
			at = s.scheduleResolved(w, p, now)
		} else {
			at = s.scheduleFiring(w, p, now)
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
			ends = append(ends, messageAlert{alert: w.render(true, past), resolved: true, wanted: w})
		default:
			p.stale = false
			items = append(items, s.firing(w, fresh))
		}
	}
	return append(items, ends...), next
}

func (s *sender) firing(w *wantedAlert, now time.Time) messageAlert {
	a := w.render(false, now).Alert
	// An older start would skip group_wait and split one notice into several messages.
	// Alertmanager keeps the first start that it received.
	a.StartsAt = now
	if w.Short {
		a.Labels = s.remote.labelsFor(w)
		a.EndsAt = now.Add(s.remote.timing(w).page + 2*flushMargin)
		if w.repeatOf == nil && s.remote.opensTicket(a.Labels) {
			a.EndsAt = a.EndsAt.Add(shortTicketLife)
		}
	}
	if w.repeatOf != nil && a.Labels[labelKind] == "" { // Its end will be listed, and must not look like the incident's recovery.
		a.Annotations["summary"] = model.LabelValue("Reminder that incident " + w.Incident + " is still open")
		if w.Worse {
			a.Annotations["summary"] += ", and has got worse"
		}
		delete(a.Annotations, "description")
	}
	if w.inherited() {
		a.Annotations[annotationSender] = model.LabelValue(w.project.origin.String())
	}
	return messageAlert{alert: alert.New(a, now, false), wanted: w}
}

// scheduleFiring issues the receipt once Alertmanager has had time to send the page. It returns
// when the alert is next due.
func (s *sender) scheduleFiring(w *wantedAlert, p *postState, now time.Time) time.Time {
	switch {
	case w.isObsoleteRepeat() && p.fired.IsZero():
		w.issueReceiptsTo(incident.Paged)
		return now.Add(resendInterval)
	case w.Short && !s.polled:
		return now.Add(pollInterval) // How long it must last depends on the route.
	case p.fired.IsZero():
		return now
	}
	at := p.last.Add(resendInterval)
	switch {
	case w.Short:
		at = now.Add(resendInterval) // It ends by itself.
	case p.stale || (w.inherited() && p.sender == ""):
		at = p.last.Add(pollInterval)
	case w.inherited():
		at = at.Add(s.jitter)
	}
	if w.lastReceipt < incident.Paged {
		paged := p.fired.Add(s.remote.timing(w).page + flushMargin)
		if s.ranUntil(paged, now) || p.last.After(paged.Add(pollInterval)) { // The second test is for an API that cannot be read.
			w.issueReceiptsTo(incident.Paged)
		} else if paged.After(now) && paged.Before(at) {
			return paged
		}
	}
	return at
}

// ranUntil reports whether Alertmanager was seen running at or after t, without a restart. If t
// has passed and that is not known yet, it triggers a poll.
func (s *sender) ranUntil(t, now time.Time) bool {
	seen := !s.remote.at.Before(t)
	if !seen && !t.After(now) {
		s.pollNow.raise()
	}
	return seen
}

// scheduleResolved is scheduleFiring for an alert that has ended.
func (s *sender) scheduleResolved(w *wantedAlert, p *postState, now time.Time) time.Time {
	if p.shared {
		return now.Add(sweepInterval) // Another qualm still has it open.
	}
	silences, silenceEnded := s.remote.silencedBy(w)
	if !p.resolved.IsZero() && silenceEnded.Add(time.Duration(s.clockLag.Load())).After(p.resolved) && !silenceEnded.Equal(p.silenceEnded) {
		// A silence may have muted the recovery. Alertmanager sends it if it is posted again.
		p.resolved, p.resolves, p.silenceEnded = time.Time{}, 0, silenceEnded
	}
	if p.resolves < 2 {
		return p.last.Add(updateGap)
	}
	// It stays wanted until then, so that it is posted again if Alertmanager restarts.
	sent := p.resolved.Add(s.remote.timing(w).recovery + flushMargin)
	p.done = len(silences) == 0 && s.ranUntil(sent, now)
	if p.done {
		s.backend.issueReceipts(w)
	}
	if sent.After(now) {
		return sent
	}
	return now.Add(resendInterval)
}

package alertmanager

import (
	"slices"
	"time"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
)

// A receiver that is down for days must not fill the journal. After the first few failures, only
// one per interval is logged.
const (
	failuresLoggedInFull = 10
	failureLogInterval   = 10 * time.Minute
)

// failureStreak counts the consecutive failed attempts at one destination.
type failureStreak struct {
	failures int
	logged   time.Time
}

// count adds an attempt, and says whether it belongs in the delivery log.
func (s *failureStreak) count(status incident.DeliveryStatus) (attempt int, log bool) {
	attempt = s.failures + 1
	if status.Settled() {
		*s = failureStreak{}
		return attempt, true
	}
	s.failures++
	if attempt > failuresLoggedInFull && time.Since(s.logged) < failureLogInterval {
		return attempt, false
	}
	s.logged = time.Now()
	return attempt, true
}

// logAttempt counts and logs an attempt at an integration. It runs under Notifier.mu.
func (n *Notifier) logAttempt(in *integration, m message, o outcome, s *failureStreak) {
	attempt, log := s.count(o.status)
	n.metrics.attempts.WithLabelValues(in.channel, string(o.status)).Inc()
	if !log {
		return
	}
	if !o.status.Settled() {
		n.options.Logger.Warn("Notification failed", "receiver", in.receiver, "integration", in.name, "attempt", attempt, "err", o.err)
	}
	logDelivery(incident.Delivery{
		ID: m.id, Attempt: attempt, Receiver: in.receiver, Channel: in.channel, Integration: in.name, Status: o.status, Error: o.err,
	}, m.alerts)
}

// logDelivery gives each project the part of an attempt that concerns it,
// under Notifier.mu.
func logDelivery(attempt incident.Delivery, items []messageAlert) {
	attempt.Time = result.At(time.Now())
	for p, items := range byProject(items) {
		d := attempt
		d.Event, d.Incidents = eventOf(items), []string{}
		for _, it := range items {
			if it.wanted.Incident != "" {
				d.Incidents = append(d.Incidents, it.wanted.Incident)
			}
			if w := p.alerts[it.wanted.ID]; w != nil {
				w.recordOutcome(&d)
			}
		}
		slices.Sort(d.Incidents)
		d.Incidents = slices.Compact(d.Incidents)
		p.deliveries = append(p.deliveries, d)
		p.unreported.raise()
	}
}

func (w *wantedAlert) recordOutcome(d *incident.Delivery) {
	if !d.Status.Settled() {
		w.lastFailure = d
		return
	}
	failed := w.lastFailure
	if failed != nil && failed.Integration == d.Integration && (failed.Receiver == d.Receiver || d.Channel == channelAlertmanager) {
		w.lastFailure = nil
	}
}

func byProject(items []messageAlert) map[*project][]messageAlert {
	projects := map[*project][]messageAlert{}
	for _, it := range items {
		if it.wanted != nil {
			projects[it.wanted.project] = append(projects[it.wanted.project], it)
		}
	}
	return projects
}

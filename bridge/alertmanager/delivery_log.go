package alertmanager

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

// A receiver that is down for days must not fill the journal, so after its
// first failures only one is logged now and then.
const (
	failuresLoggedInFull = 10
	failureLogInterval   = 10 * time.Minute
)

// streak is the failed attempts in a row at one destination.
type streak struct {
	failures int
	logged   time.Time
}

// count adds an attempt, and says whether it belongs in the delivery log.
func (s *streak) count(status incident.DeliveryStatus) (attempt int, log bool) {
	attempt = s.failures + 1
	if status.Settled() {
		*s = streak{}
		return attempt, true
	}
	s.failures++
	if attempt > failuresLoggedInFull && time.Since(s.logged) < failureLogInterval {
		return attempt, false
	}
	s.logged = time.Now()
	return attempt, true
}

// logAttempt counts and logs an attempt in a lane, under Notifier.mu.
func (n *Notifier) logAttempt(l *lane, m message, o outcome, s *streak) {
	attempt, log := s.count(o.status)
	n.metrics.attempts.WithLabelValues(l.channel, string(o.status)).Inc()
	if !log {
		return
	}
	if !o.status.Settled() {
		n.options.Logger.Warn("Notification failed", "receiver", l.receiver, "integration", l.name, "attempt", attempt, "err", o.err)
	}
	logDelivery(incident.Delivery{
		ID: m.id, Attempt: attempt, Receiver: l.receiver, Channel: l.channel, Integration: l.name, Status: o.status, Error: o.err,
	}, m.items)
}

// logDelivery gives each project the part of an attempt that concerns it,
// under Notifier.mu.
func logDelivery(attempt incident.Delivery, items []item) {
	attempt.Time = result.At(time.Now())
	for p, items := range byProject(items) {
		d := attempt
		d.Event, d.Incidents = eventOf(items), []string{}
		for _, it := range items {
			if it.entry.Incident != "" {
				d.Incidents = append(d.Incidents, it.entry.Incident)
			}
			if e := p.entries[it.entry.ID]; e != nil {
				e.noteOutcome(&d)
			}
		}
		slices.Sort(d.Incidents)
		d.Incidents = slices.Compact(d.Incidents)
		p.deliveries = append(p.deliveries, d)
		p.unreported.raise()
	}
}

func (e *entry) noteOutcome(d *incident.Delivery) {
	if !d.Status.Settled() {
		e.failed = d
	} else if e.failed != nil && e.failed.Integration == d.Integration && (e.failed.Receiver == d.Receiver || d.Channel == channelAlertmanager) {
		e.failed = nil
	}
}

func byProject(items []item) map[*project][]item {
	projects := map[*project][]item{}
	for _, it := range items {
		if it.entry != nil {
			projects[it.entry.project] = append(projects[it.entry.project], it)
		}
	}
	return projects
}

var (
	// Slack explains a refusal with a word such as invalid_payload. Any other
	// body is dropped, since many servers echo the request's path.
	httpRefusal = regexp.MustCompile(`(?s)unexpected status code (\d+)(: [a-z]+(?:_[a-z]+)+$)?`)
	pathLike    = regexp.MustCompile(`\S*/\S*`)
)

// describeFailure says why an attempt failed, without any part of the URL. It reads
// the error's text, which is all that Alertmanager's notifiers give, so its result
// is for people only: nothing may be decided by it.
func describeFailure(err error) string {
	if found := httpRefusal.FindStringSubmatch(err.Error()); found != nil {
		return "HTTP " + found[1] + found[2]
	}
	if missing, ok := errors.AsType[*fs.PathError](err); ok {
		return missing.Error()
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "no answer in time"
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return "looking up the host: " + lookup.Err
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		err = network.Err
	} else if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	return usertext.Cut(pathLike.ReplaceAllString(strings.ToValidUTF8(err.Error(), "?"), "<redacted>"), 300)
}

package alertmanager

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/alertmanager/alert"
	"github.com/prometheus/alertmanager/labelset"
	"github.com/prometheus/alertmanager/notify"
	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/exporter/result"
)

// member is an alert of a group, with its log entry at one integration.
type member struct {
	id           model.Fingerprint
	labels       model.LabelSet
	wanted       *wantedAlert // if a project wants it
	foreign      *alert.Alert // otherwise
	ended, muted bool
	otherRoute   bool // This route is muted, but another to the same receiver is not.
	logged       logEntry
}

// action is what a flush does about a member.
type action int

const (
	skip              action = iota
	sendFiring               // send it as firing, even if it has ended since
	listFiring               // list it as still firing, if there is a message
	sendResolved             // send it as resolved
	mutePage                 // its page is muted, and is dropped if the alert ends first
	deferToOtherRoute        // another route will send its page
	delayRecovery            // its recovery waits until it is no longer muted
	dropRecovery             // the integration has send_resolved off
)

func (m member) labelSet() labelset.LabelSet { return labelset.New(m.labels, m.id) }

func (m member) acknowledged() bool { return m.wanted != nil && m.wanted.Acknowledged }

func (m member) next(in *integration) action {
	known := m.logged.State
	switch {
	case m.wanted != nil && m.wanted.Short && m.shortTicketIsDue(in):
		return sendResolved
	case m.wanted != nil && m.wanted.Short && known != notSent:
		return skip
	case m.wanted != nil && m.wanted.isObsoleteRepeat():
		return mutePage
	case m.wanted != nil && known == notSent && m.otherRoute:
		return deferToOtherRoute
	case m.wanted != nil && known == notSent && m.muted:
		return mutePage
	case m.wanted != nil && known == notSent:
		return sendFiring
	case m.ended && known != sentFiring:
		return skip
	case m.ended && !m.logged.wantsResolved(in):
		return dropRecovery
	case m.ended && m.muted:
		return delayRecovery
	case m.ended:
		return sendResolved
	case m.muted:
		return skip
	case known == sentFiring:
		return listFiring
	}
	return sendFiring
}

func (m member) item(resolved bool, now time.Time) messageAlert {
	if m.wanted != nil {
		return messageAlert{alert: m.wanted.render(resolved, now), resolved: resolved, wanted: m.wanted}
	}
	a := *m.foreign
	if !resolved {
		a.EndsAt = time.Time{} // It must not end while the message is being written.
	}
	return messageAlert{alert: &a, resolved: resolved}
}

// draft is what is due to an integration. If its reason is ReasonDoNotNotify, nothing is sent.
type draft struct {
	message
	logOnly  map[logState][]model.Fingerprint // log changes that need no message
	late     bool                             // it pages an alert that has ended
	heldBack bool                             // a page or recovery is due, but this route must not send it now
	release  func()
}

// compose decides what to send an integration about a group.
func compose(in *integration, members []member, repeat time.Duration) *draft {
	d := &draft{logOnly: map[logState][]model.Fingerprint{}}
	actions := map[action][]member{}
	var last logEntry // of the latest message that listed any of them as firing
	for _, m := range members {
		next := m.next(in)
		actions[next] = append(actions[next], m)
		switch {
		case next == mutePage:
			d.logOnly[mutedPage] = append(d.logOnly[mutedPage], m.id)
		case next == dropRecovery:
			d.logOnly[sentResolved] = append(d.logOnly[sentResolved], m.id)
		case next == sendFiring && m.logged.State == mutedPage:
			d.logOnly[notSent] = append(d.logOnly[notSent], m.id) // It is no longer muted, so its page is due.
		case (next == listFiring || next == sendResolved) && m.logged.Time > last.Time:
			last = m.logged
		}
		d.late = d.late || (next == sendFiring && m.ended)
	}
	d.heldBack = len(actions[delayRecovery])+len(actions[deferToOtherRoute]) > 0
	d.thread = last.Thread
	now := time.Now()
	d.reason = reasonFor(actions, result.At(now).Sub(last.Time) >= repeat)
	if d.reason == notify.ReasonRepeatIntervalElapsed {
		actions[listFiring] = slices.DeleteFunc(actions[listFiring], member.acknowledged)
		d.reason = reasonFor(actions, true)
	}
	if d.reason == notify.ReasonDoNotNotify {
		return d
	}

	// Changed alerts come first, because a template may show only the first few.
	for _, shown := range []action{sendFiring, sendResolved, listFiring} {
		slices.SortFunc(actions[shown], member.compare)
		for _, m := range actions[shown] {
			d.alerts = append(d.alerts, m.item(shown == sendResolved, now))
		}
	}
	if d.reason == notify.ReasonRepeatIntervalElapsed {
		d.id = messageID(fmt.Sprint(in.key(), int64(last.Time)), d.alerts)
	} else {
		d.id = messageID(in.key(), d.alerts[:len(d.alerts)-len(actions[listFiring])])
	}
	return d
}

func reasonFor(actions map[action][]member, reminderDue bool) notify.NotifyReason {
	pages, ends, mentions := len(actions[sendFiring]) > 0, len(actions[sendResolved]) > 0, len(actions[listFiring]) > 0
	switch {
	case pages && (mentions || ends):
		return notify.ReasonNewAlertsInGroup
	case pages:
		return notify.ReasonFirstNotification
	case ends && mentions:
		return notify.ReasonNewResolvedAlerts
	case ends:
		return notify.ReasonAllAlertsResolved
	case mentions && reminderDue:
		return notify.ReasonRepeatIntervalElapsed
	}
	return notify.ReasonDoNotNotify
}

var severityRank = map[model.LabelValue]int{"critical": 2, "warning": 1}

// compare orders alerts for display. It is much cheaper than comparing all labels.
func (m member) compare(other member) int {
	if order := cmp.Compare(severityRank[other.labels["severity"]], severityRank[m.labels["severity"]]); order != 0 {
		return order
	}
	for _, name := range [...]model.LabelName{model.AlertNameLabel, "subject", "suite", "check"} {
		if order := cmp.Compare(m.labels[name], other.labels[name]); order != 0 {
			return order
		}
	}
	return cmp.Compare(m.id, other.id)
}

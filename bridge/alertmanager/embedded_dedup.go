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

// member is an alert of a group, with what one lane knows of it.
type member struct {
	id           model.Fingerprint
	labels       model.LabelSet
	entry        *entry       // if a project wants it
	foreign      *alert.Alert // otherwise
	ended, muted bool
	otherRoute   bool // This route is muted, but another to the same receiver is not.
	note         note
}

// step is what a flush does about a member.
type step int

const (
	skip         step = iota
	page              // say that it fires, even if it has ended since
	mention           // list it as still firing, if there is a message
	announceEnd       // say that it ended
	withhold          // its page is muted, and is not owed after its end
	leavePage         // its page is for another route to send
	holdRecovery      // its recovery waits until it is no longer muted
	endQuietly        // the lane wants no recoveries
)

func (m member) labelSet() labelset.LabelSet { return labelset.New(m.labels, m.id) }

func (m member) acknowledged() bool { return m.entry != nil && m.entry.Acknowledged }

func (m member) next(l *lane) step {
	known := m.note.State
	switch {
	case m.entry != nil && m.entry.Short && m.shortTicketIsDue(l):
		return announceEnd
	case m.entry != nil && m.entry.Short && known != untold:
		return skip
	case m.entry != nil && m.entry.pointless():
		return withhold
	case m.entry != nil && known == untold && m.otherRoute:
		return leavePage
	case m.entry != nil && known == untold && m.muted:
		return withhold
	case m.entry != nil && known == untold:
		return page
	case m.ended && known != toldFiring:
		return skip
	case m.ended && !m.note.wantsEnd(l):
		return endQuietly
	case m.ended && m.muted:
		return holdRecovery
	case m.ended:
		return announceEnd
	case m.muted:
		return skip
	case known == toldFiring:
		return mention
	}
	return page
}

func (m member) item(resolved bool, now time.Time) item {
	if m.entry != nil {
		return item{alert: m.entry.render(resolved, now), resolved: resolved, entry: m.entry}
	}
	a := *m.foreign
	if !resolved {
		a.EndsAt = time.Time{} // It must not end while the message is being written.
	}
	return item{alert: &a, resolved: resolved}
}

// draft is what a lane is due. There is a message unless its reason says otherwise.
type draft struct {
	message
	unsaid   map[state][]model.Fingerprint // notes that need no message
	late     bool                          // it pages an alert that has ended
	heldBack bool                          // something is owed that this route must not send now
	release  func()
}

// compose decides what to tell a lane about a group.
func compose(l *lane, members []member, repeat time.Duration) *draft {
	d := &draft{unsaid: map[state][]model.Fingerprint{}}
	steps := map[step][]member{}
	var last note // of the latest message that listed any of them as firing
	for _, m := range members {
		next := m.next(l)
		steps[next] = append(steps[next], m)
		switch {
		case next == withhold:
			d.unsaid[withheld] = append(d.unsaid[withheld], m.id)
		case next == endQuietly:
			d.unsaid[toldEnded] = append(d.unsaid[toldEnded], m.id)
		case next == page && m.note.State == withheld:
			d.unsaid[untold] = append(d.unsaid[untold], m.id) // It is owed from now on.
		case (next == mention || next == announceEnd) && m.note.Time > last.Time:
			last = m.note
		}
		d.late = d.late || (next == page && m.ended)
	}
	d.heldBack, d.thread = len(steps[holdRecovery])+len(steps[leavePage]) > 0, last.Thread
	now := time.Now()
	d.reason = reasonFor(steps, result.At(now).Sub(last.Time) >= repeat)
	if d.reason == notify.ReasonRepeatIntervalElapsed {
		steps[mention] = slices.DeleteFunc(steps[mention], member.acknowledged)
		d.reason = reasonFor(steps, true)
	}
	if d.reason == notify.ReasonDoNotNotify {
		return d
	}

	// News comes first, since a template may show only the first few alerts.
	for _, shown := range []step{page, announceEnd, mention} {
		slices.SortFunc(steps[shown], member.compare)
		for _, m := range steps[shown] {
			d.items = append(d.items, m.item(shown == announceEnd, now))
		}
	}
	if d.reason == notify.ReasonRepeatIntervalElapsed {
		d.id = messageID(fmt.Sprint(l.key(), int64(last.Time)), d.items)
	} else {
		d.id = messageID(l.key(), d.items[:len(d.items)-len(steps[mention])])
	}
	return d
}

func reasonFor(steps map[step][]member, reminderDue bool) notify.NotifyReason {
	pages, ends, mentions := len(steps[page]) > 0, len(steps[announceEnd]) > 0, len(steps[mention]) > 0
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

// compare orders alerts for a reader, and is much cheaper than comparing all labels.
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

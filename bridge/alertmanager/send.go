package alertmanager

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptrace"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/alertmanager/alert"
	"github.com/prometheus/alertmanager/nflog"
	"github.com/prometheus/alertmanager/notify"
	"github.com/prometheus/common/model"
	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/bridge/incident"
)

const (
	channelSlack        = "slack"
	channelEmail        = "email"
	channelWebhook      = "webhook"
	channelAlertmanager = "alertmanager"
)

const longestAttempt = time.Minute

// lane is one integration of one receiver. Each goes at its own pace.
type lane struct {
	receiver, channel string
	name              string // within the receiver: slack[0]
	signed            bool
	sendResolved      bool
	disabled          bool
	send              func(context.Context, *message) notify.NotifyVerdict
	relayed           streak // under Notifier.mu
	hung              hungSends
}

// key names a lane across reloads and restarts.
func (l *lane) key() string { return l.receiver + "/" + l.name }

func signedOf(lanes []*lane) []*lane {
	return slices.DeleteFunc(slices.Clone(lanes), func(l *lane) bool { return !l.signed })
}

// slot is an alert in a lane, for which one attempt at a time is under way.
type slot struct {
	lane  string
	alert model.Fingerprint
}

// slotOf returns the alert whose slot an attempt takes. On a ticket, a repeat takes
// its incident's, or it could overtake the recovery and open the ticket again.
func (l *lane) slotOf(e *entry, id model.Fingerprint) model.Fingerprint {
	if e != nil && e.repeats != nil && l.opensTickets() {
		return e.repeats.id
	}
	return id
}

// message is what one attempt sends.
type message struct {
	id          string
	items       []item
	reason      notify.NotifyReason
	groupKey    string
	groupLabels model.LabelSet
	routeLabels model.LabelSet
	thread      thread
}

// item is an alert as a message shows it.
type item struct {
	alert    *alert.Alert
	resolved bool
	// entry is nil for an alert that came through the API. Without Notifier.mu,
	// only the fields that never change may be read.
	entry *entry
}

// thread is what later messages update or answer: a Slack message, or a ticket,
// whose key is then in Channel.
type thread struct {
	Channel   string `cbor:"Channel"`
	Timestamp string `cbor:"Timestamp"`
}

// messageID is the same whenever a lane gets the same news, also after a restart.
func messageID(laneKey string, news []item) string {
	var sum uint64 // The order of the items does not count.
	for _, it := range news {
		sum += xxh3.HashString(fmt.Sprint(it.alert.Fingerprint(), it.resolved))
	}
	return fmt.Sprintf("%016x", xxh3.HashStringSeed(laneKey, sum))
}

// eventOf sums up a message. Firing outweighs all else, since it asks for action.
func eventOf(items []item) incident.DeliveryEvent {
	event := incident.DeliveryOfResolved
	for _, it := range items {
		switch kind := it.alert.Labels[labelKind]; {
		case it.resolved:
		case it.entry != nil && it.entry.Short && kind == kindTest:
			event = incident.DeliveryOfTest
		case it.entry != nil && it.entry.Short && kind == kindDigest:
			event = incident.DeliveryOfDigest
		default:
			return incident.DeliveryOfFiring
		}
	}
	return event
}

// sendThrough sends messages with one of Alertmanager's notifiers.
func sendThrough(notifier notify.Notifier, channel string) func(context.Context, *message) notify.NotifyVerdict {
	return func(ctx context.Context, m *message) notify.NotifyVerdict {
		items := m.items
		if slices.Contains(ticketChannels, channel) {
			items = repeatsAsIncidents(items)
		}
		alerts := make([]*alert.Alert, len(items))
		for i, it := range items {
			if alerts[i] = it.alert; it.entry != nil {
				alerts[i] = defuseAlert(channel, it.alert)
			}
		}
		// The keys are those under which Alertmanager's Slack notifier remembers a message.
		memory := nflog.NewStore(nil)
		memory.SetStr("channelId", m.thread.Channel)
		memory.SetStr("threadTs", m.thread.Timestamp)
		ctx = notify.WithNflogStore(ctx, memory)
		ctx = notify.WithGroupKey(ctx, m.groupKey)
		ctx = notify.WithGroupLabels(ctx, defuseSet(channel, m.groupLabels))
		ctx = notify.WithRouteLabels(ctx, m.routeLabels)
		ctx = notify.WithNotificationReason(ctx, m.reason)
		verdict := notifier.Notify(ctx, alerts...)
		m.thread.Channel, _ = memory.GetStr("channelId")
		m.thread.Timestamp, _ = memory.GetStr("threadTs")
		return verdict
	}
}

// outcome is how an attempt ended.
type outcome struct {
	status incident.DeliveryStatus
	err    string
	retry  bool          // Another attempt may help before the group's next flush.
	delay  time.Duration // from Retry-After
	thread thread
}

// attempt sends a message once. A reload does not cut it short, since nobody
// would then know whether it arrived.
func (n *Notifier) attempt(l *lane, m message, timeout time.Duration) outcome {
	if l.disabled {
		return outcome{status: incident.DeliverySkipped, thread: m.thread}
	}
	if !l.hung.allowAnother() {
		return outcome{status: incident.DeliveryFailed, err: "the server holds earlier attempts open without answering; restart it", retry: true}
	}
	defer n.metrics.time(l.channel)()
	ctx, cancel := context.WithTimeout(notify.WithReceiverName(n.ctx, l.receiver), timeout)
	defer cancel()
	var overHTTP, wrote, answered atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn:              func(string) { overHTTP.Store(true); wrote.Store(false); answered.Store(false) },
		WroteRequest:         func(info httptrace.WroteRequestInfo) { wrote.Store(info.Err == nil) },
		GotFirstResponseByte: func() { answered.Store(true) },
	})

	done := make(chan notify.NotifyVerdict, 1)
	go func() { done <- l.send(ctx, &m) }()
	verdict, ended := awaitVerdict(ctx, done)
	if !ended && !overHTTP.Load() {
		l.hung.add(done)
	}
	err := verdict.Err()
	if err == nil {
		l.hung.forget()
		return outcome{status: incident.DeliverySent, thread: m.thread}
	}
	o := outcome{status: incident.DeliveryFailed, err: describeFailure(err), retry: verdict.ShouldRetry(), delay: verdict.Delay()}
	if (wrote.Load() && !answered.Load()) || (!overHTTP.Load() && errors.Is(err, ctx.Err())) {
		o.status = incident.DeliveryUnknown
	}
	return o
}

// windUp is how long a send has to end after its context. It may have worked all
// the same, as when a mail server took the message and then said no goodbye.
const windUp = 500 * time.Millisecond

func awaitVerdict(ctx context.Context, done <-chan notify.NotifyVerdict) (verdict notify.NotifyVerdict, ended bool) {
	select {
	case verdict = <-done:
		ended = true
	case <-ctx.Done():
		select {
		case verdict = <-done:
			ended = true
		case <-time.After(windUp):
		}
	}
	if !ended || verdict.Err() != nil && ctx.Err() != nil {
		verdict = notify.Retry(0, ctx.Err(), notify.DefaultReason)
	}
	return verdict, ended
}

package alertmanager

import (
	"context"
	"errors"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/prometheus/alertmanager/notify"

	"github.com/qualm/qualm/bridge/incident"
)

const maxSendTimeout = time.Minute

// outcome is how an attempt ended.
type outcome struct {
	status incident.DeliveryStatus
	err    string
	retry  bool          // Try again before the group's next flush.
	delay  time.Duration // from Retry-After
	thread thread
}

// send makes one attempt to send a message. A reload does not cancel it, because it would then be
// unknown whether the message arrived.
func (n *Notifier) send(in *integration, m message, timeout time.Duration) outcome {
	if in.disabled {
		return outcome{status: incident.DeliverySkipped, thread: m.thread}
	}
	if !in.hung.allowAnother() {
		return outcome{status: incident.DeliveryFailed, err: "the server holds earlier attempts open without answering; restart it", retry: true}
	}
	defer n.metrics.startTimer(in.channel)()
	ctx, cancel := context.WithTimeout(notify.WithReceiverName(n.ctx, in.receiver), timeout)
	defer cancel()
	var overHTTP, wrote, answered atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) {
			overHTTP.Store(true)
			wrote.Store(false)
			answered.Store(false)
		},
		WroteRequest:         func(info httptrace.WroteRequestInfo) { wrote.Store(info.Err == nil) },
		GotFirstResponseByte: func() { answered.Store(true) },
	})

	done := make(chan notify.NotifyVerdict, 1)
	go func() { done <- in.send(ctx, &m) }()
	verdict, ended := awaitVerdict(ctx, done)
	if !ended && !overHTTP.Load() {
		in.hung.add(done)
	}
	err := verdict.Err()
	if err == nil {
		in.hung.reset()
		return outcome{status: incident.DeliverySent, thread: m.thread}
	}
	o := outcome{status: incident.DeliveryFailed, err: describeFailure(err), retry: verdict.ShouldRetry(), delay: verdict.Delay()}
	if (wrote.Load() && !answered.Load()) || (!overHTTP.Load() && errors.Is(err, ctx.Err())) {
		o.status = incident.DeliveryUnknown
	}
	return o
}

// cancelGrace is how long a send may take to return after its context ends. It may still have
// succeeded, for example if a mail server accepted the message and then did not answer QUIT.
const cancelGrace = 500 * time.Millisecond

func awaitVerdict(ctx context.Context, done <-chan notify.NotifyVerdict) (verdict notify.NotifyVerdict, ended bool) {
	select {
	case verdict = <-done:
		ended = true
	case <-ctx.Done():
		select {
		case verdict = <-done:
			ended = true
		case <-time.After(cancelGrace):
		}
	}
	if !ended || verdict.Err() != nil && ctx.Err() != nil {
		verdict = notify.Retry(0, ctx.Err(), notify.DefaultReason)
	}
	return verdict, ended
}

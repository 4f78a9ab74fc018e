package alertmanager

import (
	"context"
	"sync"
	"time"

	"github.com/qualm/qualm/bridge/incident"
)

// giveUpAfter is how long a recovery is retried at an Alertmanager that does not accept it.
// Without the recovery, that one shows the alert as firing for alertLifetime.
const giveUpAfter = 24 * time.Hour

// external posts every alert to each of several Alertmanagers.
type external struct {
	n       *Notifier
	senders []*sender
	cancel  context.CancelFunc
	loops   sync.WaitGroup
}

func newExternal(n *Notifier, previous backend) *external {
	b := &external{n: n}
	for _, c := range n.loaded.clients {
		s := &sender{client: c, backend: b, wake: newSignal(), pollNow: newSignal(), posted: map[*wantedAlert]*postState{}}
		if old, ok := previous.(*external); ok {
			s.inherit(old.senders)
		}
		b.senders = append(b.senders, s)
	}
	return b
}

func (b *external) start() {
	var ctx context.Context
	ctx, b.cancel = context.WithCancel(b.n.ctx)
	for _, s := range b.senders {
		b.loops.Go(func() { s.run(ctx) })
		b.loops.Go(func() { s.poll(ctx) })
		b.loops.Go(func() { s.sweepLoop(ctx) })
	}
}

// stop may cut a post short, since posting an alert again is harmless.
func (b *external) stop(backend) {
	b.cancel()
	b.loops.Wait()
}

func (b *external) update(w *wantedAlert, urgent bool) {
	for _, s := range b.senders {
		if s.posted[w] == nil {
			s.posted[w] = &postState{}
		}
		s.posted[w].stale = true
		if urgent {
			s.wake.raise()
		}
	}
}

func (b *external) forget(w *wantedAlert) {
	for _, s := range b.senders {
		delete(s.posted, w)
	}
}

// issueReceipts issues the last receipt when every Alertmanager has had time to send the recovery.
func (b *external) issueReceipts(w *wantedAlert) {
	for _, s := range b.senders {
		if !s.posted[w].done && time.Since(w.EndedAt.Std()) < giveUpAfter {
			return
		}
	}
	w.issueReceiptsTo(incident.Closed)
}

func (b *external) status(w *wantedAlert) Status {
	status := Status{Mode: ModeExternal}
	for _, s := range b.senders {
		silences, _ := s.remote.silencedBy(w)
		status.SilencedBy = append(status.SilencedBy, silences...)
		status.Receivers = append(status.Receivers, s.remote.timing(w).receivers...)
		for _, route := range s.remote.routes(w.labels) {
			status.addRepeatInterval(route.RouteOpts.RepeatInterval)
		}
		status.InhibitedBy = append(status.InhibitedBy, w.alertNames(s.remote.inhibitedBy[w.id.String()])...)
	}
	return status
}

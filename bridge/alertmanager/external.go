package alertmanager

import (
	"context"
	"sync"
	"time"

	"github.com/qualm/qualm/bridge/incident"
)

// giveUpAfter is how long a recovery that one Alertmanager has taken is still
// offered to another, which would otherwise show the alert until its lease ends.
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
	for _, e := range n.setup.endpoints {
		s := &sender{endpoint: e, backend: b, wake: newSignal(), peek: newSignal(), posted: map[*entry]*posted{}}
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
		b.loops.Go(func() { s.watch(ctx) })
		b.loops.Go(func() { s.keepSweeping(ctx) })
	}
}

// stop may cut a post short, since posting an alert again is harmless.
func (b *external) stop(backend) {
	b.cancel()
	b.loops.Wait()
}

func (b *external) update(e *entry, urgent bool) {
	for _, s := range b.senders {
		if s.posted[e] == nil {
			s.posted[e] = &posted{}
		}
		s.posted[e].stale = true
		if urgent {
			s.wake.raise()
		}
	}
}

func (b *external) forget(e *entry) {
	for _, s := range b.senders {
		delete(s.posted, e)
	}
}

// settle gives the last receipt when every Alertmanager has had time to send the recovery.
func (b *external) settle(e *entry) {
	for _, s := range b.senders {
		if !s.posted[e].done && time.Since(e.EndedAt.Std()) < giveUpAfter {
			return
		}
	}
	e.reach(incident.Closed)
}

func (b *external) status(e *entry) Status {
	status := Status{Mode: ModeExternal}
	for _, s := range b.senders {
		silences, _ := s.view.silencedBy(e)
		status.SilencedBy = append(status.SilencedBy, silences...)
		status.Receivers = append(status.Receivers, s.view.timing(e).receivers...)
		for _, route := range s.view.routes(e.labels) {
			status.noteRepeatInterval(route.RouteOpts.RepeatInterval)
		}
		status.InhibitedBy = append(status.InhibitedBy, e.nameAlerts(s.view.inhibitedBy[e.id.String()])...)
	}
	return status
}

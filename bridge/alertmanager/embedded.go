package alertmanager

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/prometheus/alertmanager/dispatch"
	"github.com/prometheus/alertmanager/eventrecorder"
	"github.com/prometheus/alertmanager/inhibit"
	"github.com/prometheus/alertmanager/labelset"
	"github.com/prometheus/alertmanager/marker"
	"github.com/prometheus/alertmanager/notify"
	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/incident"
)

// embedded is Alertmanager running one version of its configuration.
type embedded struct {
	n *Notifier
	*setup
	host       *host
	inhibitor  *inhibit.Inhibitor
	dispatcher *dispatch.Dispatcher
	loaded     chan struct{} // closed once the inhibitor knows every alert

	// The dispatcher takes alerts one by one and may flush a group in between.
	// So it only gives the time, and a flush finds the whole group here.
	groups   map[groupID]*group
	groupsOf map[*entry][]*group
	streaks  map[streakID]*retryState
}

type streakID struct {
	group  groupID
	lane   *lane
	ticket string
}

// retryState holds back the next attempt at a message that has failed.
type retryState struct {
	streak
	pauses    *backoff.ExponentialBackOff
	notBefore time.Time
}

func newEmbedded(n *Notifier, previous backend) *embedded {
	b := &embedded{
		n: n, setup: n.setup, loaded: make(chan struct{}),
		groups: map[groupID]*group{}, groupsOf: map[*entry][]*group{}, streaks: map[streakID]*retryState{},
	}
	if old, ok := previous.(*embedded); ok {
		b.host = old.host
	} else {
		b.host = newHost(n)
	}
	b.inhibitor = inhibit.NewInhibitor(b.host.alerts, b.file.InhibitRules, n.options.Logger, eventrecorder.NopRecorder())
	// The dispatcher would log each flush that leaves something owed as an error.
	quiet := slog.New(slog.DiscardHandler)
	b.dispatcher = dispatch.NewDispatcher(b.host.alerts, b.routing.timers, notify.StageFunc(b.flush), b.intervals,
		nil, 30*time.Second, nil, quiet, eventrecorder.NopRecorder(), nil, b.templates)
	return b
}

func (b *embedded) start() {
	b.host.post()
	go b.inhibitor.Run()
	b.inhibitor.WaitForLoading()
	close(b.loaded)
	go b.dispatcher.Run(time.Now())
	b.dispatcher.WaitForLoading()
}

func (b *embedded) stop(next backend) {
	b.dispatcher.Stop()
	if _, ok := next.(*external); ok {
		b.sendRecoveries()
	}
	b.inhibitor.Stop()
	if _, reload := next.(*embedded); !reload {
		b.host.close()
	}
}

func (b *embedded) update(e *entry, urgent bool) {
	if b.groupsOf[e] == nil {
		b.join(e)
	}
	b.host.queue(e, urgent)
	b.settle(e)
}

func (b *embedded) join(e *entry) {
	for _, g := range b.routing.match(e.labels) {
		if b.groups[g.groupID] == nil {
			g.members = map[*entry]struct{}{}
			b.groups[g.groupID] = g
		}
		g = b.groups[g.groupID]
		g.members[e] = struct{}{}
		b.groupsOf[e] = append(b.groupsOf[e], g)
	}
	// A page that has its receipt but is not in the log went out another way.
	if lanes := b.lanesOf(e); e.Paged && len(lanes) > 0 && e.sends() {
		if _, known := b.n.store.get(e.id, lanes[0]); !known {
			for _, l := range lanes {
				b.n.store.set(l, thread{}, map[state][]model.Fingerprint{toldFiring: {e.id}})
			}
		}
	}
}

func (b *embedded) forget(e *entry) {
	for _, g := range b.groupsOf[e] {
		if delete(g.members, e); len(g.members) == 0 {
			delete(b.groups, g.groupID)
		}
	}
	delete(b.groupsOf, e)
	if e.Short {
		b.host.queue(e, true)
	}
}

func (b *embedded) lanesOf(e *entry) (lanes []*lane) {
	for _, g := range b.groupsOf[e] {
		lanes = append(lanes, b.lanes[g.receiver]...)
	}
	return lanes
}

// settle gives the receipts that the notification log now warrants.
func (b *embedded) settle(e *entry) {
	lanes := append(b.lanesOf(e), b.strayTickets(e)...)
	if len(lanes) == 0 {
		e.tellNobody()
		return
	}
	stage := incident.Closed
	for _, l := range lanes {
		switch note, _ := b.n.store.get(e.id, l); {
		case note.State == untold:
			return
		case e.Short && e.repeats == nil && note.openTicket(l) != "":
			return // It must stay wanted until its ticket is closed.
		case !e.ended() || (note.State == toldFiring && note.wantsEnd(l)):
			stage = incident.Paged
		}
	}
	e.reach(stage)
}

// mutes asks both the inhibitor and the silencer, so that a marker in ctx hears from both.
func (b *embedded) mutes(ctx context.Context, labels labelset.LabelSet) bool {
	inhibited := b.inhibitor.Mutes(ctx, labels)
	return b.host.silencer.Mutes(ctx, labels) || inhibited
}

// mutingIntervals names the time intervals that mute a route now.
func (b *embedded) mutingIntervals(route *dispatch.RouteOpts) []string {
	// It fails only for a name that loading the file has already refused.
	inactive, muted, _ := notify.MutedByTimeIntervals(b.intervals, route.ActiveTimeIntervals, route.MuteTimeIntervals, time.Now())
	return append(muted, inactive...)
}

// inHours reports whether any route that is not muted now leads an alert to a receiver.
func (b *embedded) inHours(e *entry, receiver string) bool {
	return slices.ContainsFunc(b.groupsOf[e], func(g *group) bool {
		return g.receiver == receiver && len(b.mutingIntervals(g.route)) == 0
	})
}

func (b *embedded) status(e *entry) Status {
	marks := marker.NewAlertMarker()
	b.mutes(marker.WithContext(b.n.ctx, marks), labelset.New(e.labels, e.id))
	muted := marks.Status(e.id)
	s := Status{Mode: ModeEmbedded, SilencedBy: muted.SilencedBy, InhibitedBy: e.nameAlerts(muted.InhibitedBy), NoIntegration: true}
	for _, g := range b.groupsOf[e] {
		s.Receivers = append(s.Receivers, g.receiver)
		if !b.inHours(e, g.receiver) {
			s.MutedBy = append(s.MutedBy, b.mutingIntervals(g.route)...)
		}
		if !e.Acknowledged && len(b.lanes[g.receiver]) > 0 {
			s.noteRepeatInterval(g.route.RepeatInterval)
		}
	}
	for _, l := range b.lanesOf(e) {
		s.NoIntegration = false
		if l.disabled {
			s.DisabledChannels = append(s.DisabledChannels, l.channel)
		}
	}
	return s
}

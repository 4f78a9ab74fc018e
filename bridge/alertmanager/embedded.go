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
	*loadedConfig
	provider       *alertProvider
	inhibitor      *inhibit.Inhibitor
	dispatcher     *dispatch.Dispatcher
	inhibitorReady chan struct{} // closed once the inhibitor knows every alert

	// The dispatcher receives alerts one by one, and may flush a group before it has all of them.
	// So it is used only as a timer, and a flush reads the whole group from here.
	groups   map[groupID]*group
	groupsOf map[*wantedAlert][]*group
	retries  map[retryID]*retryState
}

type retryID struct {
	group       groupID
	integration *integration
	ticket      string
}

// retryState delays the next attempt at a message that has failed.
type retryState struct {
	failureStreak
	pauses    *backoff.ExponentialBackOff
	notBefore time.Time
}

func newEmbedded(n *Notifier, previous backend) *embedded {
	b := &embedded{
		n: n, loadedConfig: n.loaded, inhibitorReady: make(chan struct{}),
		groups: map[groupID]*group{}, groupsOf: map[*wantedAlert][]*group{}, retries: map[retryID]*retryState{},
	}
	if old, ok := previous.(*embedded); ok {
		b.provider = old.provider
	} else {
		b.provider = newAlertProvider(n)
	}
	b.inhibitor = inhibit.NewInhibitor(b.provider.alerts, b.file.InhibitRules, n.options.Logger, eventrecorder.NopRecorder())
	// The dispatcher would log an error for each flush that returns errUnsent.
	quiet := slog.New(slog.DiscardHandler)
	b.dispatcher = dispatch.NewDispatcher(b.provider.alerts, b.routing.timers, notify.StageFunc(b.flush), b.intervals,
		nil, 30*time.Second, nil, quiet, eventrecorder.NopRecorder(), nil, b.templates)
	return b
}

func (b *embedded) start() {
	b.provider.publish()
	go b.inhibitor.Run()
	b.inhibitor.WaitForLoading()
	close(b.inhibitorReady)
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
		b.provider.close()
	}
}

func (b *embedded) update(w *wantedAlert, urgent bool) {
	if b.groupsOf[w] == nil {
		b.join(w)
	}
	b.provider.queue(w, urgent)
	b.issueReceipts(w)
}

func (b *embedded) join(w *wantedAlert) {
	for _, g := range b.routing.match(w.labels) {
		if b.groups[g.groupID] == nil {
			g.members = map[*wantedAlert]struct{}{}
			b.groups[g.groupID] = g
		}
		g = b.groups[g.groupID]
		g.members[w] = struct{}{}
		b.groupsOf[w] = append(b.groupsOf[w], g)
	}
	// An alert with a receipt but no log entry was paged by another backend. Do not page it again.
	if integrations := b.integrationsOf(w); w.Paged && len(integrations) > 0 && w.maySend() {
		if _, known := b.n.store.get(w.id, integrations[0]); !known {
			for _, in := range integrations {
				b.n.store.set(in, thread{}, map[logState][]model.Fingerprint{sentFiring: {w.id}})
			}
		}
	}
}

func (b *embedded) forget(w *wantedAlert) {
	for _, g := range b.groupsOf[w] {
		delete(g.members, w)
		if len(g.members) == 0 {
			delete(b.groups, g.groupID)
		}
	}
	delete(b.groupsOf, w)
	if w.Short {
		b.provider.queue(w, true)
	}
}

func (b *embedded) integrationsOf(w *wantedAlert) (integrations []*integration) {
	for _, g := range b.groupsOf[w] {
		integrations = append(integrations, b.integrations[g.receiver]...)
	}
	return integrations
}

// issueReceipts issues the receipts that the notification log supports.
func (b *embedded) issueReceipts(w *wantedAlert) {
	integrations := append(b.integrationsOf(w), b.unroutedTickets(w)...)
	if len(integrations) == 0 {
		w.markUnrouted()
		return
	}
	stage := incident.Closed
	for _, in := range integrations {
		switch logged, _ := b.n.store.get(w.id, in); {
		case logged.State == notSent:
			return
		case w.Short && w.repeatOf == nil && logged.openTicket(in) != "":
			return // It must stay wanted until its ticket is closed.
		case !w.ended() || (logged.State == sentFiring && logged.wantsResolved(in)):
			stage = incident.Paged
		}
	}
	w.issueReceiptsTo(stage)
}

// mutes calls both the inhibitor and the silencer, so that a marker in ctx records both results.
func (b *embedded) mutes(ctx context.Context, labels labelset.LabelSet) bool {
	inhibited := b.inhibitor.Mutes(ctx, labels)
	return b.provider.silencer.Mutes(ctx, labels) || inhibited
}

// mutingIntervals names the time intervals that mute a route now.
func (b *embedded) mutingIntervals(route *dispatch.RouteOpts) []string {
	// It fails only for an unknown name, which loading the file has already rejected.
	inactive, muted, _ := notify.MutedByTimeIntervals(b.intervals, route.ActiveTimeIntervals, route.MuteTimeIntervals, time.Now())
	return append(muted, inactive...)
}

// hasActiveRoute reports whether a route that is not muted now sends an alert to a receiver.
func (b *embedded) hasActiveRoute(w *wantedAlert, receiver string) bool {
	return slices.ContainsFunc(b.groupsOf[w], func(g *group) bool {
		return g.receiver == receiver && len(b.mutingIntervals(g.route)) == 0
	})
}

func (b *embedded) status(w *wantedAlert) Status {
	marks := marker.NewAlertMarker()
	b.mutes(marker.WithContext(b.n.ctx, marks), labelset.New(w.labels, w.id))
	muted := marks.Status(w.id)
	s := Status{Mode: ModeEmbedded, SilencedBy: muted.SilencedBy, InhibitedBy: w.alertNames(muted.InhibitedBy), NoIntegration: true}
	for _, g := range b.groupsOf[w] {
		s.Receivers = append(s.Receivers, g.receiver)
		if !b.hasActiveRoute(w, g.receiver) {
			s.MutedBy = append(s.MutedBy, b.mutingIntervals(g.route)...)
		}
		if !w.Acknowledged && len(b.integrations[g.receiver]) > 0 {
			s.addRepeatInterval(g.route.RepeatInterval)
		}
	}
	for _, in := range b.integrationsOf(w) {
		s.NoIntegration = false
		if in.disabled {
			s.DisabledChannels = append(s.DisabledChannels, in.channel)
		}
	}
	return s
}

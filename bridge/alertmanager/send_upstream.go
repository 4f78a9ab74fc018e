package alertmanager

import (
	"context"
	"slices"

	"github.com/prometheus/alertmanager/alert"
	"github.com/prometheus/alertmanager/nflog"
	"github.com/prometheus/alertmanager/notify"
)

// sendWith returns a function that sends messages with one of Alertmanager's notifiers.
func sendWith(notifier notify.Notifier, channel string) func(context.Context, *message) notify.NotifyVerdict {
	return func(ctx context.Context, m *message) notify.NotifyVerdict {
		items := m.alerts
		if slices.Contains(ticketChannels, channel) {
			items = repeatsAsIncidents(items)
		}
		alerts := make([]*alert.Alert, len(items))
		for i, it := range items {
			alerts[i] = it.alert
			if it.wanted != nil {
				alerts[i] = escapeAlert(channel, it.alert)
			}
		}
		// Alertmanager's Slack notifier keeps a message's thread under these keys.
		threadStore := nflog.NewStore(nil)
		threadStore.SetStr("channelId", m.thread.Channel)
		threadStore.SetStr("threadTs", m.thread.Timestamp)
		ctx = notify.WithNflogStore(ctx, threadStore)
		ctx = notify.WithGroupKey(ctx, m.groupKey)
		ctx = notify.WithGroupLabels(ctx, escapeLabels(channel, m.groupLabels))
		ctx = notify.WithRouteLabels(ctx, m.routeLabels)
		ctx = notify.WithNotificationReason(ctx, m.reason)
		verdict := notifier.Notify(ctx, alerts...)
		m.thread.Channel, _ = threadStore.GetStr("channelId")
		m.thread.Timestamp, _ = threadStore.GetStr("threadTs")
		return verdict
	}
}

package alertmanager

import (
	"context"
	"slices"

	"github.com/prometheus/alertmanager/notify"
)

const (
	channelSlack        = "slack"
	channelEmail        = "email"
	channelWebhook      = "webhook"
	channelAlertmanager = "alertmanager"
)

// integration is one destination of a receiver, such as its first Slack channel. Each is retried
// independently of the others.
type integration struct {
	receiver, channel string
	name              string // within the receiver: slack[0]
	signed            bool
	sendResolved      bool
	disabled          bool
	send              func(context.Context, *message) notify.NotifyVerdict
	relayFailures     failureStreak // under Notifier.mu
	hung              hungSends
}

// key identifies an integration across reloads and restarts. The notification log stores it.
func (in *integration) key() string { return in.receiver + "/" + in.name }

func signedOnly(integrations []*integration) []*integration {
	return slices.DeleteFunc(slices.Clone(integrations), func(in *integration) bool { return !in.signed })
}

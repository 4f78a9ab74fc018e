package alertmanager

import (
	"fmt"

	"github.com/prometheus/alertmanager/alert"
	"github.com/prometheus/alertmanager/notify"
	"github.com/prometheus/common/model"
	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/bridge/incident"
)

// message is what one attempt sends.
type message struct {
	id          string
	alerts      []messageAlert
	reason      notify.NotifyReason
	groupKey    string
	groupLabels model.LabelSet
	routeLabels model.LabelSet
	thread      thread
}

// messageAlert is an alert as a message shows it.
type messageAlert struct {
	alert    *alert.Alert
	resolved bool
	// wanted is nil for an alert that was posted to the API. Without Notifier.mu, read only its
	// fields that never change.
	wanted *wantedAlert
}

// messageID depends only on the integration and on the alerts that changed, so it is the same for
// a retry and after a restart.
func messageID(integrationKey string, changed []messageAlert) string {
	var sum uint64 // A sum does not depend on the order of the alerts.
	for _, it := range changed {
		sum += xxh3.HashString(fmt.Sprint(it.alert.Fingerprint(), it.resolved))
	}
	return fmt.Sprintf("%016x", xxh3.HashStringSeed(integrationKey, sum))
}

// eventOf classifies a message. It is firing if any incident in it is, because that needs action.
func eventOf(items []messageAlert) incident.DeliveryEvent {
	event := incident.DeliveryOfResolved
	for _, it := range items {
		switch kind := it.alert.Labels[labelKind]; {
		case it.resolved:
		case it.wanted != nil && it.wanted.Short && kind == kindTest:
			event = incident.DeliveryOfTest
		case it.wanted != nil && it.wanted.Short && kind == kindDigest:
			event = incident.DeliveryOfDigest
		case it.wanted != nil && it.wanted.Short && kind == kindNote:
			event = incident.DeliveryOfNote
		default:
			return incident.DeliveryOfFiring
		}
	}
	return event
}

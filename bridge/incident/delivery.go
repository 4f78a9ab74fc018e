package incident

import "github.com/qualm/qualm/exporter/result"

// Delivery is one attempt to hand a message to a receiver, or alerts to an
// external Alertmanager.
type Delivery struct {
	// ID names the message, so every attempt at it has the same one. It is the
	// signed webhook's delivery_id.
	ID string `json:"id"`
	// Attempt counts from 1. In a long outage only some failures are logged,
	// and the numbers show how many lie between.
	Attempt  int    `json:"attempt"`
	Receiver string `json:"receiver"`
	// Channel is the kind of integration, such as slack, or alertmanager.
	Channel string `json:"channel"`
	// Integration tells a receiver's integrations apart: slack[0], signed[0].
	Integration string         `json:"integration"`
	Event       DeliveryEvent  `json:"event"`
	Status      DeliveryStatus `json:"status"`
	Time        result.Time    `json:"time"`
	// Incidents are the ids of the project's incidents that the message lists.
	Incidents []string `json:"incidents"`
	// Error says why it failed, without the receiver's address.
	Error string `json:"error,omitempty"`
	// Detail is what an external Alertmanager's API tells about accepted alerts.
	Detail string `json:"detail,omitempty"`
}

// DeliveryStatus is how an attempt ended.
type DeliveryStatus string

// The ways in which an attempt ends.
const (
	DeliverySent     DeliveryStatus = "sent"
	DeliveryFailed   DeliveryStatus = "failed"
	DeliveryUnknown  DeliveryStatus = "outcome_unknown"  // the message left and no answer came
	DeliverySkipped  DeliveryStatus = "skipped_disabled" // its channel is switched off
	DeliveryAccepted DeliveryStatus = "accepted"         // by an external Alertmanager
)

// Settled reports whether no further attempt follows one that ended so.
func (s DeliveryStatus) Settled() bool { return s != DeliveryFailed && s != DeliveryUnknown }

// DeliveryEvent is what a message announces.
type DeliveryEvent string

// The events. A message that lists any firing incident is DeliveryOfFiring.
const (
	DeliveryOfFiring   DeliveryEvent = "alert.firing"
	DeliveryOfResolved DeliveryEvent = "alert.resolved"
	DeliveryOfTest     DeliveryEvent = "alert.test"
	DeliveryOfDigest   DeliveryEvent = "alert.digest"
	DeliveryOfNote     DeliveryEvent = "alert.note"
)

// Package alertmanager delivers alerts, through an embedded Alertmanager or
// through external ones.
//
// Delivery is level-triggered. A project says which alerts it wants delivered,
// and gets a receipt when an alert's page or recovery has been sent. After a
// restart it wants again every alert that lacks a receipt, so there is no queue
// for a crash to lose.
//
// When embedded, Alertmanager's packages do the routing, timers, silences,
// inhibition, templates and sending. qualm replaces the notification log with
// one that has an entry per alert and integration. With that, a receiver that was
// down gets the page and then the recovery, without delaying the other receivers.
//
// The files, in the order in which a page passes through them:
//
//	project.go, alert.go  the alerts that a project wants
//	embedded*.go          grouping, and deciding what each integration is sent
//	send*.go              sending one message to one integration
//	external*.go          posting alerts to external Alertmanagers, instead of the two above
//	notification_log.go   what each integration was sent
//	store*.go             writing that log and the silences to the journal
//	receipts.go           reporting back to the project
//
// A short alert is a test, a digest or a repeat of an incident. It is sent once
// and has no recovery. An integration is one entry of a receiver, such as
// slack[0], and its channel is its kind, such as slack.
package alertmanager

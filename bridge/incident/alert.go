package incident

import "github.com/qualm/qualm/exporter/result"

// Alert is what Alertmanager should hold for an incident, or for a short
// notice such as a repeat or a note. It is wanted until its last receipt is in: Paged for
// a short one, Closed for an incident's.
type Alert struct {
	// ID is unique in the project. An incident's first alert has the incident's id.
	ID string
	// Incident is the id of the incident that the alert is about, if any.
	Incident string
	// RepeatOf is the ID of the alert that a repeat repeats. If it is empty, that is the incident's first.
	RepeatOf string
	// Labels never change. They hold alertname, project, severity, incident and
	// notice, and for a short alert also kind.
	Labels      result.Labels
	Annotations result.Labels
	StartsAt    result.Time
	// EndedAt is when the incident was resolved; zero while it is open.
	EndedAt result.Time
	// Short marks an alert that is announced once and whose end is not announced.
	Short bool
	// Paged says that the receipt for the firing message is in.
	Paged bool
	// Acknowledged says that a person has taken the incident on, so nobody is reminded of it.
	Acknowledged bool
	// Worse marks a repeat that is sent even then, since the incident has got worse.
	Worse bool
}

// Stage is how far the delivery of an alert has come.
type Stage uint8

// The stages, in order.
const (
	// Paged: every receiver has been told that the alert fires, or is muted.
	Paged Stage = iota + 1
	// Closed: every receiver that wants it has been told that the alert ended.
	Closed
)

// Receipt records that an alert's delivery has reached a stage. It is stored in the journal.
type Receipt struct {
	Alert string `cbor:"Alert"`
	Stage Stage  `cbor:"Stage"`
	// Fingerprint is that of the alert's incident; see Store.Reference.
	Fingerprint Fingerprint `cbor:"Fingerprint,omitempty"`
}

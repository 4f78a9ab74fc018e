package incident

import (
	"strconv"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// Message is an alert that is about no incident: a test or a digest.
type Message struct {
	ID                  string
	At                  result.Time
	Labels, Annotations result.Labels
}

// Announcement asks for a Message. It is stored in the journal.
type Announcement struct {
	Labels      result.Labels `cbor:"Labels"`
	Annotations result.Labels `cbor:"Annotations"`
	// Digest is the day that a digest is for. One with no labels only marks that day as done.
	Digest series.Day `cbor:"Digest"`
}

// maxMessages bounds what piles up while nothing can be delivered. The latest stay.
const maxMessages = 100

// Announce adds a message, unless it is a digest for a day that has had one.
func (s *Store) Announce(a *Announcement) {
	if a.Digest != 0 && a.Digest <= s.LastDigest {
		return
	}
	s.LastDigest = max(s.LastDigest, a.Digest)
	if !s.alerting || len(a.Labels) == 0 {
		return
	}
	s.Messages = rules.AppendLatest(s.Messages, Message{
		ID: a.Labels.Get("kind") + "-" + strconv.FormatUint(s.entry, 10), At: s.now,
		Labels: WithOrigin(a.Labels, s.Origin, s.externalLabels), Annotations: a.Annotations,
	}, maxMessages)
	s.Changes.Announced = true
}

package incident

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/exporter/result"
)

// Fingerprint tells an incident from others without its number. Numbers are a counter, so a
// release that opens one incident more while it replays the journal shifts all later ones. An
// entry therefore refers to an incident by its number and its fingerprint. Format 1 has none.
type Fingerprint uint64

// noIncident is the fingerprint of a number that stood for no incident in the store.
// A real fingerprint always has bit 1 set, so it is neither this nor 0.
const noIncident Fingerprint = 1

func (in *Incident) fingerprint() Fingerprint {
	parts := []string{cmp.Or(in.AlertName, in.Rule), in.Group.Key(), in.Title, strconv.FormatInt(int64(in.OpenedAt), 10)}
	return Fingerprint(xxh3.HashString(strings.Join(parts, result.Separator)) | 2)
}

// Reference returns the fingerprint that an action on an incident must carry.
func (s *Store) Reference(id ID) Fingerprint {
	if in := s.ByID[id]; in != nil {
		return in.fingerprint()
	}
	return noIncident
}

// ReferenceOfAlert is Reference for a receipt.
func (s *Store) ReferenceOfAlert(alert string) Fingerprint { return s.Reference(OfAlert(alert)) }

// OfAlert returns the incident that the alert with this id is about, or 0.
func OfAlert(alert string) ID {
	id, _, _ := strings.Cut(alert, "-")
	return ParseID(id)
}

// find returns the incident that a reference was made to, under whichever number it has now, or nil.
func (s *Store) find(id ID, fingerprint Fingerprint) (found *Incident) {
	if in := s.ByID[id]; fingerprint == 0 || in != nil && in.fingerprint() == fingerprint {
		return in
	}
	if fingerprint == noIncident {
		return nil
	}
	for _, in := range s.ByID {
		if in.fingerprint() == fingerprint && (found == nil || in.ID < found.ID) {
			found = in
		}
	}
	return found
}

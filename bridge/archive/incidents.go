package archive

import (
	"encoding/binary"
	"iter"
	"strings"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/stored"
	"github.com/qualm/qualm/exporter/result"
)

func (a *Archive) addIncident(in *incident.Incident) {
	add(a, incidentsTable, journal.Forever, number(in.ID), stored.FromIncident(in))
	heading := Heading{in.ID, in.OpenedAt, in.ResolvedAt, in.Severity, in.Rule, in.Assignee, in.AllLabels().Key()}
	a.pending = append(a.pending,
		journal.Item{Table: headingsTable, Key: number(in.ID), Value: heading.encode()},
		journal.Item{Table: signaturesTable, Key: in.Signature() + number(in.ID), Value: []byte{}})
}

// Incident returns a resolved incident, or nil if there is none with that id.
func (a *Archive) Incident(id incident.ID) (*incident.Incident, error) {
	in, err := get[stored.Incident](a, incidentsTable, journal.Forever, number(id))
	if in == nil {
		return nil, err
	}
	return in.Load(), nil
}

// WithSignature yields the ids, below before, of the resolved incidents with a signature, the latest first.
func (a *Archive) WithSignature(signature string, before incident.ID) iter.Seq2[incident.ID, error] {
	query := journal.Query{Table: signaturesTable, Prefix: signature, Before: signature + number(before), Reverse: true}
	return scan(a, query, func(item journal.Item) (incident.ID, error) { return idOf(item.Key[len(signature):]), nil })
}

// Headings yields those of the resolved incidents with ids below before, the latest first.
func (a *Archive) Headings(before incident.ID) iter.Seq2[Heading, error] {
	return scan(a, journal.Query{Table: headingsTable, Before: number(before), Reverse: true}, decodeHeading)
}

func idOf(key string) incident.ID { return incident.ID(binary.BigEndian.Uint64([]byte(key))) }

// Heading is what lists of incidents are filtered by. It is stored apart, and
// not as CBOR, so that looking through 100,000 takes milliseconds.
type Heading struct {
	ID                       incident.ID
	OpenedAt, ResolvedAt     result.Time
	Severity, Rule, Assignee string
	labels                   string // result.Labels.Key
}

// HasLabels reports whether the incident has all of these labels.
func (h *Heading) HasLabels(wanted result.Labels) bool {
	for rest := h.labels; rest != "" && len(wanted) > 0; { // both are sorted by name
		var l result.Label
		l.Name, rest, _ = strings.Cut(rest, result.Separator)
		l.Value, rest, _ = strings.Cut(rest, result.Separator)
		if l == wanted[0] {
			wanted = wanted[1:]
		}
	}
	return len(wanted) == 0
}

func (h *Heading) encode() []byte {
	texts := strings.Join([]string{h.Severity, h.Rule, h.Assignee, h.labels}, result.Separator)
	return []byte(number(h.OpenedAt) + number(h.ResolvedAt) + texts)
}

func decodeHeading(item journal.Item) (Heading, error) {
	h := Heading{
		ID:         idOf(item.Key),
		OpenedAt:   result.Time(binary.BigEndian.Uint64(item.Value)),
		ResolvedAt: result.Time(binary.BigEndian.Uint64(item.Value[8:])),
	}
	rest := string(item.Value[16:])
	h.Severity, rest, _ = strings.Cut(rest, result.Separator)
	h.Rule, rest, _ = strings.Cut(rest, result.Separator)
	h.Assignee, h.labels, _ = strings.Cut(rest, result.Separator)
	return h, nil
}

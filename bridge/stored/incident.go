package stored

import (
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// Incident is an incident.Incident, in a snapshot or in the archive.
type Incident struct {
	ID             incident.ID         `cbor:"ID"`
	Rule           string              `cbor:"Rule"`
	Kind           rules.Kind          `cbor:"Kind"`
	Severity       string              `cbor:"Severity"`
	Group          result.Labels       `cbor:"Group"`
	Labels         result.Labels       `cbor:"Labels"`
	Annotations    result.Labels       `cbor:"Annotations"`
	Notice         incident.ID         `cbor:"Notice"`
	NoticeBegan    result.Time         `cbor:"NoticeBegan"`
	Origin         incident.Origin     `cbor:"Origin,omitzero"`
	ExternalLabels result.Labels       `cbor:"ExternalLabels,omitempty"`
	AlertName      string              `cbor:"AlertName,omitempty"`
	State          incident.State      `cbor:"State"`
	OpenedAt       result.Time         `cbor:"OpenedAt"`
	ClearedAt      result.Time         `cbor:"ClearedAt"`
	ResolvedAt     result.Time         `cbor:"ResolvedAt"`
	FireCount      int                 `cbor:"FireCount"`
	Evidence       evidence            `cbor:"Evidence"`
	Title          string              `cbor:"Title"`
	Detail         string              `cbor:"Detail"`
	Resolution     incident.Resolution `cbor:"Resolution"`
	Note           string              `cbor:"Note"`
	Assignee       string              `cbor:"Assignee"`
	AcknowledgedBy []string            `cbor:"AcknowledgedBy"`
	Subscribers    []string            `cbor:"Subscribers"`
	Timeline       []timelineEntry     `cbor:"Timeline"`
	Paged          bool                `cbor:"Paged"`
	NoticedAt      result.Time         `cbor:"NoticedAt"`
	Repeats        []repeat            `cbor:"Repeats"`
	Topic          string              `cbor:"Topic,omitempty"`
	WorsenedAt     result.Time         `cbor:"WorsenedAt,omitempty"`
	Escalation     escalation          `cbor:"Escalation,omitzero"`
}

type escalation struct {
	At          result.Time `cbor:"At"`
	From        string      `cbor:"From"`
	Paged       bool        `cbor:"Paged"`
	Closed      bool        `cbor:"Closed"`
	FirstClosed bool        `cbor:"FirstClosed"`
}

type timelineEntry struct {
	Time   result.Time `cbor:"time"`
	Author string      `cbor:"author"`
	Action string      `cbor:"action"`
	Text   string      `cbor:"text,omitzero"`
}

type repeat struct {
	Entry uint64      `cbor:"Entry"`
	At    result.Time `cbor:"At"`
	Worse bool        `cbor:"Worse,omitempty"`
}

// FromIncident returns an incident's stored form.
func FromIncident(in *incident.Incident) *Incident {
	return &Incident{
		ID: in.ID, Rule: in.Rule, Kind: in.Kind, Severity: in.Severity,
		Group: in.Group, Labels: in.Labels, Annotations: in.Annotations,
		Notice: in.Notice, NoticeBegan: in.NoticeBegan, Origin: in.Origin, ExternalLabels: in.ExternalLabels, AlertName: in.AlertName,
		State: in.State, OpenedAt: in.OpenedAt, ClearedAt: in.ClearedAt, ResolvedAt: in.ResolvedAt, FireCount: in.FireCount,
		Evidence: fromEvidence(&in.Evidence), Title: in.Title, Detail: in.Detail, Resolution: in.Resolution, Note: in.Note,
		Assignee: in.Assignee, AcknowledgedBy: in.AcknowledgedBy, Subscribers: in.Subscribers,
		Timeline: ConvertList(in.Timeline, func(c *incident.Change) timelineEntry { return timelineEntry(*c) }),
		Paged:    in.Paged, NoticedAt: in.NoticedAt,
		Repeats: ConvertList(in.Repeats, func(r *incident.Repeat) repeat { return repeat(*r) }),
		Topic:   in.Topic, WorsenedAt: in.WorsenedAt, Escalation: escalation(in.Escalation),
	}
}

// Load returns the incident that was stored.
func (in *Incident) Load() *incident.Incident {
	return &incident.Incident{
		ID: in.ID, Rule: in.Rule, Kind: in.Kind, Severity: in.Severity,
		Group: in.Group, Labels: in.Labels, Annotations: in.Annotations,
		Notice: in.Notice, NoticeBegan: in.NoticeBegan, Origin: in.Origin, ExternalLabels: in.ExternalLabels, AlertName: in.AlertName,
		State: in.State, OpenedAt: in.OpenedAt, ClearedAt: in.ClearedAt, ResolvedAt: in.ResolvedAt, FireCount: in.FireCount,
		Evidence: in.Evidence.load(), Title: in.Title, Detail: in.Detail, Resolution: in.Resolution, Note: in.Note,
		Assignee: in.Assignee, AcknowledgedBy: in.AcknowledgedBy, Subscribers: in.Subscribers,
		Timeline: ConvertList(in.Timeline, func(c *timelineEntry) incident.Change { return incident.Change(*c) }),
		Paged:    in.Paged, NoticedAt: in.NoticedAt,
		Repeats: ConvertList(in.Repeats, func(r *repeat) incident.Repeat { return incident.Repeat(*r) }),
		Topic:   in.Topic, WorsenedAt: in.WorsenedAt, Escalation: incident.Escalation(in.Escalation),
	}
}

// IncidentStore is an incident.Store but for its incidents.
type IncidentStore struct {
	Last          incident.ID       `cbor:"1,keyasint"`
	Messages      []message         `cbor:"2,keyasint,omitempty"`
	LastDigest    series.Day        `cbor:"3,keyasint,omitempty"`
	Resolved      map[string]uint64 `cbor:"4,keyasint,omitempty"`
	Origin        incident.Origin   `cbor:"5,keyasint,omitzero"`
	ClosedNotices incident.ID       `cbor:"6,keyasint,omitempty"`
}

type message struct {
	ID          string        `cbor:"1,keyasint"`
	At          result.Time   `cbor:"2,keyasint"`
	Labels      result.Labels `cbor:"3,keyasint"`
	Annotations result.Labels `cbor:"4,keyasint"`
}

// FromIncidentStore returns a store's stored form.
func FromIncidentStore(s *incident.Store) IncidentStore {
	return IncidentStore{
		Last: s.Last, LastDigest: s.LastDigest, Resolved: s.Resolved, Origin: s.Origin, ClosedNotices: s.ClosedNotices,
		Messages: ConvertList(s.Messages, func(m *incident.Message) message { return message(*m) }),
	}
}

// Load returns the store that was stored, with its incidents.
func (s *IncidentStore) Load(incidents []*Incident) *incident.Store {
	store := &incident.Store{
		Last: s.Last, LastDigest: s.LastDigest, Resolved: s.Resolved, Origin: s.Origin, ClosedNotices: s.ClosedNotices,
		Messages: ConvertList(s.Messages, func(m *message) incident.Message { return incident.Message(*m) }),
		ByID:     make(map[incident.ID]*incident.Incident, len(incidents)),
	}
	for _, in := range incidents {
		store.ByID[in.ID] = in.Load()
	}
	return store
}

package service

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/qualm/qualm/bridge/alertmanager"
	"github.com/qualm/qualm/bridge/archive"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/project"
	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Incidents lists and triages incidents, and deals with their deliveries.
type Incidents struct {
	project  *project.Project
	notifier *alertmanager.Notifier
}

// withIncident returns what get makes of an incident, whether that is in memory or in the archive.
func withIncident[T any](p *project.Project, id incident.ID, get func(*incident.Incident) T) (value T, err error) {
	found := false
	p.Read(func(e *engine.Engine) {
		if in := e.Incidents.ByID[id]; in != nil {
			value, found = get(in), true
		}
	})
	if found {
		return value, nil
	}
	in, err := p.Archive.Incident(id)
	if err != nil {
		return value, err
	}
	if in == nil {
		return value, refuse(refusal.NotFound, "there is no incident %s in this project", id)
	}
	return get(in), nil
}

// IncidentDetail is an incident with the earlier ones of its signature.
type IncidentDetail struct {
	incident.View
	Earlier []EarlierIncident `json:"earlier"`
}

// EarlierIncident says how the same problem ended before.
type EarlierIncident struct {
	ID         incident.ID         `json:"id"`
	OpenedAt   result.Time         `json:"opened_at"`
	ResolvedAt result.Time         `json:"resolved_at"`
	Resolution incident.Resolution `json:"resolution"`
	Note       string              `json:"note"`
}

const maxEarlier = 20

// Get returns one incident.
func (s Incidents) Get(id incident.ID) (IncidentDetail, error) {
	view, err := withIncident(s.project, id, s.project.Publisher.Presenter().View)
	detail := IncidentDetail{View: view, Earlier: []EarlierIncident{}}
	if err != nil || view.Kind == incident.ByHand {
		return detail, err
	}
	for earlierID, err := range s.project.Archive.WithSignature(view.Evidence.Signature, id) {
		if err != nil || len(detail.Earlier) == maxEarlier {
			return detail, err
		}
		earlier, err := withIncident(s.project, earlierID, func(in *incident.Incident) EarlierIncident {
			return EarlierIncident{in.ID, in.OpenedAt, in.ResolvedAt, in.Resolution, in.Note}
		})
		if err != nil {
			return detail, err
		}
		detail.Earlier = append(detail.Earlier, earlier)
	}
	return detail, nil
}

// IncidentFilter selects incidents. What it leaves empty may be anything.
type IncidentFilter struct {
	States     []incident.State
	Severities []string
	Rule       string
	Assignee   string
	Labels     result.Labels
	// Since and Until bound when an incident opened; Until is not included.
	Since, Until result.Time
	// ResolvedSince and ResolvedUntil do the same for when it was resolved.
	ResolvedSince, ResolvedUntil result.Time
	// Before continues a list after the incident with this id.
	Before incident.ID
	Limit  int
}

// accepts checks all but the labels.
func (f *IncidentFilter) accepts(state incident.State, h *archive.Heading) bool {
	return anyOrOneOf(f.States, state) && anyOrOneOf(f.Severities, h.Severity) &&
		anyOrEqual(f.Rule, h.Rule) && anyOrEqual(f.Assignee, h.Assignee) &&
		within(h.OpenedAt, f.Since, f.Until) && within(h.ResolvedAt, f.ResolvedSince, f.ResolvedUntil)
}

func anyOrEqual(wanted, value string) bool { return wanted == "" || wanted == value }

func anyOrOneOf[T comparable](wanted []T, value T) bool {
	return len(wanted) == 0 || slices.Contains(wanted, value)
}

func within(t, since, until result.Time) bool { return t >= since && (until == 0 || t < until) }

// acceptsOpen allocates nothing, since writes wait while it looks at every open incident.
func (f *IncidentFilter) acceptsOpen(in *incident.Incident) bool {
	heading := archive.Heading{OpenedAt: in.OpenedAt, Severity: in.Severity, Rule: in.Rule, Assignee: in.Assignee}
	lacks := func(l result.Label) bool { return cmp.Or(in.Group.Get(l.Name), in.Labels.Get(l.Name)) != l.Value }
	return in.State != incident.Resolved && f.accepts(in.State, &heading) && !slices.ContainsFunc(f.Labels, lacks)
}

// IncidentPage is a page of incidents, the latest first, without their timelines.
type IncidentPage struct {
	Incidents []incident.View `json:"incidents"`
	// Next is the Before of the next page, if there is one.
	Next incident.ID `json:"next,omitzero"`
}

// List returns a page of incidents.
func (s Incidents) List(f IncidentFilter) (IncidentPage, error) {
	page := IncidentPage{Incidents: []incident.View{}}
	ids, err := s.incidentIDs(&f)
	if len(ids) > f.Limit {
		ids, page.Next = ids[:f.Limit], ids[f.Limit-1]
	}
	for _, id := range ids {
		view, err := withIncident(s.project, id, s.project.Publisher.Presenter().View)
		if err != nil {
			return page, err
		}
		view.Timeline = nil
		page.Incidents = append(page.Incidents, view)
	}
	return page, err
}

// incidentIDs returns what the filter accepts, the latest first: all, or more than its limit.
func (s Incidents) incidentIDs(f *IncidentFilter) ([]incident.ID, error) {
	before := cmp.Or(f.Before, 1<<63)
	var ids []incident.ID
	s.project.Read(func(e *engine.Engine) {
		var tooOld incident.ID // for this page
		for id, in := range e.Incidents.ByID {
			if id <= tooOld || id >= before || !f.acceptsOpen(in) {
				continue
			}
			ids = append(ids, id)
			if len(ids)/2 > f.Limit {
				slices.SortFunc(ids, latestFirst)
				ids, tooOld = ids[:f.Limit+1], ids[f.Limit]
			}
		}
	})
	resolved, err := s.resolvedIDs(f, before)
	ids = append(ids, resolved...)
	slices.SortFunc(ids, latestFirst)
	return slices.Compact(ids), err // one that was resolved meanwhile is in both
}

func latestFirst(a, b incident.ID) int { return cmp.Compare(b, a) }

// resolvedIDs returns one more than a page of the resolved incidents that the filter accepts.
func (s Incidents) resolvedIDs(f *IncidentFilter, before incident.ID) (ids []incident.ID, err error) {
	if !anyOrOneOf(f.States, incident.Resolved) {
		return nil, nil
	}
	for h, err := range s.project.Archive.Headings(before) {
		if err != nil {
			return nil, err
		}
		if len(ids) > f.Limit || h.OpenedAt < f.Since { // ids follow time
			break
		}
		if f.accepts(incident.Resolved, &h) && h.HasLabels(f.Labels) {
			ids = append(ids, h.ID)
		}
	}
	return ids, nil
}

// Counters are the figures at the top of an inbox.
type Counters struct {
	OpenCritical int `json:"open_critical"`
	OpenWarning  int `json:"open_warning"`
	OpenInfo     int `json:"open_info"`
	LastWeek     int `json:"last_7_days"`
	EnabledRules int `json:"enabled_rules"`
}

// Counters counts the open incidents, acknowledged ones too, and those opened in the last 7 days.
func (s Incidents) Counters() (c Counters, err error) {
	var last incident.ID
	s.project.Read(func(e *engine.Engine) {
		store := e.Incidents
		c.OpenCritical, c.OpenWarning, c.OpenInfo, last = store.CountOpen("critical"), store.CountOpen("warning"), store.CountOpen("info"), store.Last
		for _, rule := range e.Rules.All() {
			if rule.Enabled {
				c.EnabledRules++
			}
		}
	})
	since := s.project.Time().Add(-7 * 24 * time.Hour)
	c.LastWeek = int(last) - sort.Search(int(last), func(i int) bool { // ids follow time
		opened, failure := withIncident(s.project, incident.ID(i+1), func(in *incident.Incident) result.Time { return in.OpenedAt })
		err = cmp.Or(err, failure)
		return opened >= since
	})
	return c, err
}

// ScopeIncident is an unresolved incident's severity, with the scope of its group. Parts of that may be empty.
type ScopeIncident struct {
	Scope    series.Scope
	Severity string
}

// UnresolvedScopes returns an item for each incident that is not resolved, but for notes.
func (s Incidents) UnresolvedScopes() (list []ScopeIncident) {
	s.project.Read(func(e *engine.Engine) {
		for _, in := range e.Incidents.ByID {
			if in.State != incident.Resolved && in.Kind != incident.Note {
				list = append(list, ScopeIncident{series.ScopeOf(in.Group), in.Severity})
			}
		}
	})
	return list
}

// AnyInMemory reports whether an incident is open, or resolved with its recovery not yet delivered.
func (s Incidents) AnyInMemory() bool {
	return read(s.project, func(e *engine.Engine) bool { return len(e.Incidents.ByID) > 0 })
}

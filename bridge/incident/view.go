package incident

import (
	"cmp"
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/rules"
)

// View is an incident as the API and the signed webhook show it.
type View struct {
	ID       ID            `json:"id"`
	URL      string        `json:"url"`
	Rule     string        `json:"rule"`
	Kind     rules.Kind    `json:"kind"`
	Severity string        `json:"severity"`
	Labels   result.Labels `json:"labels"`
	Notice   ID            `json:"notice"`
	State    State         `json:"state"`
	Summary  string        `json:"summary"`
	Detail   string        `json:"detail,omitzero"`

	OpenedAt   result.Time `json:"opened_at"`
	ClearedAt  result.Time `json:"cleared_at"`
	ResolvedAt result.Time `json:"resolved_at"`
	Resolution Resolution  `json:"resolution,omitzero"`
	Note       string      `json:"note,omitzero"`
	FireCount  int         `json:"fire_count"`

	Assignee       string   `json:"assignee,omitzero"`
	AcknowledgedBy []string `json:"acknowledged_by,omitzero"`
	Subscribers    []string `json:"subscribers,omitzero"`

	Evidence rules.EvidenceView `json:"evidence"`
	Timeline []Change           `json:"timeline,omitzero"`

	// The rest is for the incident's page.
	Group       result.Labels `json:"-"`
	Annotations result.Labels `json:"-"`
	Finding     rules.Finding `json:"-"`
}

// View returns a copy of the incident that later changes leave alone.
func (p *Presenter) View(in *Incident) View {
	return View{
		ID: in.ID, URL: p.URL(in.ID), Rule: in.Rule, Kind: in.Kind, Severity: in.Severity, Labels: in.AllLabels(), Notice: in.Notice,
		State: in.State, Summary: in.Summary(), Detail: in.Detail,
		OpenedAt: in.OpenedAt, ClearedAt: in.ClearedAt, ResolvedAt: in.ResolvedAt,
		Resolution: in.Resolution, Note: in.Note, FireCount: in.FireCount,
		Assignee: in.Assignee, AcknowledgedBy: slices.Clone(in.AcknowledgedBy), Subscribers: slices.Clone(in.Subscribers),
		Evidence: in.Evidence.View(in.Signature()), Timeline: slices.Clone(in.Timeline),
		Group: in.Group, Annotations: in.Annotations, Finding: *in.Evidence.Evaluation.Leading(),
	}
}

// Outbound returns the view that may leave in a message: redacted, and without the timeline.
func (p *Presenter) Outbound(in *Incident) View {
	v := p.View(in)
	v.Timeline, v.Evidence.Worst = nil, p.redactExamples(v.Evidence.Worst)
	v.Detail, v.Note = p.masked(v.Detail), p.masked(v.Note)
	v.Labels = WithOrigin(v.Labels, in.Origin, in.ExternalLabels) // A receiver may hear from several stores.
	return v
}

// AllLabels returns the group's labels and the rule's.
func (in *Incident) AllLabels() result.Labels {
	all := slices.Clone(in.Labels)
	for _, l := range in.Group {
		all.Set(l.Name, l.Value)
	}
	return all
}

// Summary says in one line what is wrong, and where.
func (in *Incident) Summary() string {
	if in.Title != "" {
		return in.Title
	}
	if in.State == Resolved {
		return in.Describe(in.Evidence.Evaluation.Leading().PastHeadline())
	}
	return in.Describe(in.Evidence.Evaluation.Leading().Headline())
}

// Describe says in which group something was found.
func (in *Incident) Describe(headline string) string {
	return cmp.Or(Place(in.Group), in.Rule) + ": " + headline
}

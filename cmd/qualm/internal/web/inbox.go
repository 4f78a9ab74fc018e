package web

import (
	"cmp"
	"slices"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/exporter/series"
)

var unresolved = []incident.State{incident.Open, incident.Acknowledged}

type inboxPage struct {
	service.IncidentPage
	Counters service.Counters
	Filtered bool
}

// Inbox lists incidents: by default those that are not resolved.
func (v *Visit) Inbox() error {
	filter := service.IncidentFilter{
		Rule: v.text("rule"), Assignee: v.text("assignee"), Labels: v.labels(slices.Concat(series.OwnLabels, v.Config.Slices)...),
		Before: incident.ParseID(v.text("before")), Limit: pageSize,
	}
	switch state := v.text("state"); state {
	case "all":
	case "":
		filter.States = unresolved
	default:
		filter.States = []incident.State{incident.State(state)}
	}
	if severity := v.text("severity"); severity != "" {
		filter.Severities = []string{severity}
	}
	list, err := v.Project.Incidents.List(filter)
	counters, countErr := v.Project.Incidents.Counters()
	if err := cmp.Or(err, countErr); err != nil {
		return err
	}
	filtered := filter.Rule+filter.Assignee != "" || len(filter.Labels)+len(filter.Severities) > 0
	return v.render("inbox", "Incidents", inboxPage{list, counters, filtered})
}

// IncidentForm is where a person opens an incident.
func (v *Visit) IncidentForm() error { return v.render("incident-form", "Open an incident", nil) }

// OpenIncident takes that form.
func (v *Visit) OpenIncident() error {
	opening := incident.Opening{Title: v.text("summary"), Severity: cmp.Or(v.text("severity"), "warning"), Author: v.author()}
	// The fields are checked one by one, to tell which is wrong.
	for _, field := range []struct {
		name string
		fill func()
	}{
		{"summary", func() {}},
		{"subject", func() { opening.Labels.Set("subject", v.text("subject")) }},
		{"detail", func() { opening.Detail = v.text("detail") }},
	} {
		field.fill()
		if err := opening.Validate(); err != nil {
			v.reject(field.name, invalid("%v", err))
			return v.IncidentForm()
		}
	}
	id, err := v.Project.Incidents.Open(v.Context(), opening)
	if err != nil {
		v.reject("", err)
		return v.IncidentForm()
	}
	return v.redirect(v.link("/incidents/" + id.String()))
}

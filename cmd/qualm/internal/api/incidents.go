package api

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"strings"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/cmd/qualm/internal/access"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

// Incidents is a page of incidents, with the project's counters.
type Incidents struct {
	service.IncidentPage
	Counters service.Counters `json:"counters"`
}

func (c *call) listIncidents() error {
	q, now := &c.query, c.now()
	filter := service.IncidentFilter{
		States:     choices(q, "state", incident.Open, incident.Acknowledged, incident.Resolved),
		Severities: choices(q, "severity", rules.Severities...),
		Rule:       q.text("rule"), Assignee: q.text("assignee"), Labels: c.seriesLabels("owner", "measure"),
		Since: q.time("since", now), Until: q.time("until", now),
		Before: incident.ID(q.number("before", 0, 1, math.MaxInt)), Limit: q.limit(),
	}
	if err := q.done(); err != nil {
		return err
	}
	page, err := c.project.Incidents.List(filter)
	counters, countErr := c.project.Incidents.Counters()
	return reply(c, http.StatusOK, Incidents{page, counters}, cmp.Or(err, countErr))
}

func (c *call) incidentID() (id incident.ID, err error) {
	if id.UnmarshalText([]byte(c.variable("id"))) != nil {
		return 0, statusf(http.StatusNotFound, "there is no incident %s in this project", usertext.Quote(c.variable("id")))
	}
	return id, c.query.done()
}

func (c *call) getIncident() error {
	id, err := c.incidentID()
	if err != nil {
		return err
	}
	return c.replyIncident(http.StatusOK, id)
}

// replyIncident shows an incident, or only where it stands to a caller who may change but not read it.
func (c *call) replyIncident(status int, id incident.ID) error {
	detail, err := c.project.Incidents.Get(id)
	if c.caller.HasScope(access.IncidentsRead) {
		return reply(c, status, detail, err)
	}
	return reply(c, status, struct {
		ID    incident.ID    `json:"id"`
		State incident.State `json:"state"`
	}{id, detail.State}, err)
}

// Triage is the body of the calls that act on an incident. Each takes the fields that concern it.
type Triage struct {
	// Note and Text mean the same.
	Note  string `json:"note,omitzero"`
	Text  string `json:"text,omitzero"`
	Rearm bool   `json:"rearm,omitzero"`
	// Assignee is "" to unassign.
	Assignee   *string `json:"assignee,omitzero"`
	Subscriber string  `json:"subscriber,omitzero"`
	// Author is who acts, where there are no tokens to tell.
	Author string `json:"author,omitzero"`
}

// actionOf refuses fields that the verb would ignore, since the sender would assume that they took effect.
func (c *call) actionOf(verb incident.Verb, body *Triage) (*incident.Action, error) {
	action := &incident.Action{Verb: verb, Author: c.caller.Author(body.Author), Text: cmp.Or(body.Note, body.Text), Rearm: body.Rearm}
	subscribes := verb == incident.Subscribe || verb == incident.Unsubscribe
	switch {
	case body.Note != "" && body.Text != "":
		return nil, errors.New(`send either "note" or "text"`)
	case body.Rearm && verb != incident.Resolve:
		return nil, errors.New(`"rearm" goes only with /resolve`)
	case body.Subscriber != "" && !subscribes:
		return nil, errors.New(`"subscriber" goes only with /subscribe and /unsubscribe`)
	case body.Assignee != nil && verb != incident.Assign:
		return nil, errors.New(`"assignee" goes only with /assign`)
	case verb == incident.Assign && body.Assignee == nil:
		return nil, errors.New(`name the "assignee", or "" for nobody`)
	case verb == incident.Assign:
		action.Person = strings.TrimSpace(*body.Assignee)
	case subscribes:
		action.Person = strings.TrimSpace(cmp.Or(body.Subscriber, c.caller.Name, body.Author))
	}
	return action, nil
}

func triage(verb incident.Verb) func(*call) error {
	return func(c *call) error {
		id, err := c.incidentID()
		var body Triage
		if err = cmp.Or(err, decode(c, &body)); err != nil {
			return err
		}
		action, err := c.actionOf(verb, &body)
		if err != nil {
			return invalid(err)
		}
		action.Incident = id
		if err := c.project.Incidents.Act(c.Context(), *action); err != nil {
			return err
		}
		return c.replyIncident(http.StatusOK, id)
	}
}

func (c *call) openIncident() error {
	var opening incident.Opening
	if err := cmp.Or(c.query.done(), decode(c, &opening)); err != nil {
		return err
	}
	opening.Author = c.caller.Author(opening.Author)
	id, err := c.project.Incidents.Open(c.Context(), opening)
	if err != nil {
		return err
	}
	return c.replyIncident(http.StatusCreated, id)
}

// Deliveries lists attempts to deliver, the latest first.
type Deliveries struct {
	Deliveries []incident.Delivery `json:"deliveries"`
}

func (c *call) listDeliveries() error {
	q := &c.query
	filter := service.DeliveryFilter{
		ID: q.text("id"), Incident: q.text("incident"), Receiver: q.text("receiver"), Channel: q.text("channel"),
		Since: q.time("since", c.now()), Until: q.time("until", c.now()), Limit: q.limit(),
		Statuses: choices(q, "status", incident.DeliverySent, incident.DeliveryFailed, incident.DeliveryUnknown, incident.DeliverySkipped, incident.DeliveryAccepted),
	}
	if err := q.done(); err != nil {
		return err
	}
	deliveries, err := c.project.Incidents.Deliveries(filter)
	return reply(c, http.StatusOK, Deliveries{deliveries}, err)
}

func (c *call) retryDelivery() error {
	if err := c.query.done(); err != nil {
		return err
	}
	attempt, err := c.project.Incidents.RetryDelivery(c.Context(), c.variable("id"))
	return reply(c, http.StatusOK, attempt, err)
}

package web

import (
	"cmp"
	"time"

	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/cmd/qualm/internal/access"
)

// Triage returns the handler of the form for one action on an incident. The form's field is named after the verb.
func Triage(verb incident.Verb) func(*Visit) error {
	return func(v *Visit) error {
		field := string(verb)
		action := incident.Action{Incident: incident.ParseID(v.variable("id")), Verb: verb, Author: v.author(), Rearm: v.text("rearm") != ""}
		switch verb {
		case incident.Assign:
			action.Person = v.text(field)
		case incident.Subscribe, incident.Unsubscribe:
			action.Person = action.Author
		default:
			action.Text = v.text(field)
		}
		return v.finishIncidentAction(field, v.Project.Incidents.Act(v.Context(), action), "")
	}
}

func (v *Visit) finishIncidentAction(field string, err error, done string) error {
	return v.finishAction("/incidents/"+v.variable("id"), access.IncidentsRead, v.Incident, field, err, done)
}

// RetryDelivery sends a logged message again.
func (v *Visit) RetryDelivery() error {
	_, err := v.Project.Incidents.RetryDelivery(v.Context(), cmp.Or(v.text("delivery"), "none"))
	return v.finishIncidentAction("", err, "retried")
}

func (v *Visit) whyNoSilence() string {
	switch alerting := &v.Config.Alerting; {
	case !alerting.Enabled():
		return "Nobody is paged, so there is nothing to silence."
	case len(alerting.Alertmanagers) > 0:
		return "Your own Alertmanager sends the messages: silence it there, by the labels qualm_origin, project and incident."
	}
	return v.denied(access.AlertsWrite)
}

const maxSilence = 30 * 24 * time.Hour

// Silence keeps an incident's messages back for a while.
func (v *Visit) Silence() error {
	in, err := v.incident()
	if err != nil {
		return err
	}
	lasts, err := model.ParseDuration(v.text("silence"))
	switch why := v.whyNoSilence(); {
	case why != "":
		return v.finishIncidentAction("", invalid("%s", why), "")
	case in.State == incident.Resolved:
		return v.finishIncidentAction("", invalid("the incident is resolved, so there is nothing to silence"), "")
	case err != nil || lasts <= 0 || time.Duration(lasts) > maxSilence:
		return v.finishIncidentAction("silence", invalid("write how long, up to 30d, such as 2h or 1d"), "")
	}
	err = v.Project.Incidents.Silence(v.Context(), in.ID, v.author(), v.text("reason"), lasts)
	return v.finishIncidentAction("", err, "")
}

// Unsilence ends the silences that were set on an incident's page.
func (v *Visit) Unsilence() error {
	in, err := v.incident()
	if err != nil {
		return err
	}
	return v.finishIncidentAction("", v.Project.Incidents.Unsilence(v.Context(), in.ID, v.author()), "")
}

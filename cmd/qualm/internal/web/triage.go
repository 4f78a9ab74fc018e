package web

import (
	"cmp"
	"time"

	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/alertmanager"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/cmd/qualm/internal/access"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

// Triage returns the handler of the form for one action on an incident. The form's field is named after the verb.
func Triage(verb incident.Verb) func(*Visit) error {
	return func(v *Visit) error {
		field := string(verb)
		action := &incident.Action{Incident: incident.ParseID(v.variable("id")), Verb: verb, Author: v.author(), Rearm: v.text("rearm") != ""}
		switch verb {
		case incident.Assign:
			action.Person = v.text(field)
		case incident.Subscribe, incident.Unsubscribe:
			action.Person = action.Author
		default:
			action.Text = v.text(field)
		}
		if err := action.Validate(); err != nil {
			return v.backToIncident(field, invalid("%v", err), "")
		}
		return v.backToIncident(field, v.submit(&engine.Entry{Action: action}), "")
	}
}

func (v *Visit) backToIncident(field string, err error, done string) error {
	return v.backTo("/incidents/"+v.variable("id"), access.IncidentsRead, v.Incident, field, err, done)
}

// RetryDelivery sends a logged message again.
func (v *Visit) RetryDelivery() error {
	_, err := v.Project.RetryDelivery(v.Context(), v.Notifier, cmp.Or(v.text("delivery"), "none"))
	return v.backToIncident("", err, "retried")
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
		return v.backToIncident("", invalid("%s", why), "")
	case in.State == incident.Resolved:
		return v.backToIncident("", invalid("the incident is resolved, so there is nothing to silence"), "")
	case err != nil || lasts <= 0 || time.Duration(lasts) > maxSilence:
		return v.backToIncident("silence", invalid("write how long, up to 30d, such as 2h or 1d"), "")
	}
	silence := alertmanager.Silence{
		Author: v.author(), Comment: cmp.Or(usertext.Cut(v.text("reason"), result.MaxName), "no reason given"), Ends: time.Now().Add(time.Duration(lasts)),
	}
	if err = v.Notifier.Silence(v.Context(), v.Project.Name, in.ID.String(), silence); err == nil {
		v.note(in.ID, "Silenced for "+lasts.String()+": "+silence.Comment)
	}
	return v.backToIncident("", err, "")
}

// Unsilence ends the silences that were set on an incident's page.
func (v *Visit) Unsilence() error {
	in, err := v.incident()
	if err != nil {
		return err
	}
	if err = v.Notifier.Unsilence(v.Context(), v.Project.Name, in.ID.String()); err == nil {
		v.note(in.ID, "Ended the silence.")
	}
	return v.backToIncident("", err, "")
}

// note tells an incident's timeline of what was done elsewhere. That stands even if the timeline is closed or full.
func (v *Visit) note(id incident.ID, text string) {
	_ = v.submit(&engine.Entry{Action: &incident.Action{Incident: id, Verb: incident.Comment, Author: v.author(), Text: text}})
}

package service

import (
	"cmp"
	"context"
	"time"

	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/alertmanager"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

// Act applies a person's action to an incident. Every action goes through here.
func (s Incidents) Act(ctx context.Context, action incident.Action) error {
	if err := action.Validate(); err != nil {
		return refuse(refusal.Invalid, "%v", err)
	}
	s.project.Sync(ctx) // another replica may have opened it just now
	s.project.Read(func(e *engine.Engine) { action.Fingerprint = e.Incidents.Reference(action.Incident) })
	return submit(ctx, s.project, &engine.Entry{Action: &action})
}

// Open opens an incident by hand. Its severity is warning unless it has one.
func (s Incidents) Open(ctx context.Context, opening incident.Opening) (incident.ID, error) {
	opening.Severity = cmp.Or(opening.Severity, "warning")
	if err := opening.Validate(); err != nil {
		return 0, refuse(refusal.Invalid, "%v", err)
	}
	out, err := s.project.Submit(ctx, &engine.Entry{Open: &opening})
	if err != nil {
		return 0, err
	}
	return out.Incident, nil
}

// Silence keeps an incident's messages back for a while, and notes that in its timeline.
func (s Incidents) Silence(ctx context.Context, id incident.ID, author, reason string, duration model.Duration) error {
	reason = cmp.Or(usertext.Cut(reason, result.MaxName), "no reason given")
	silence := alertmanager.Silence{Author: author, Comment: reason, Ends: time.Now().Add(time.Duration(duration))}
	if err := s.notifier.Silence(ctx, s.project.Name, id.String(), silence); err != nil {
		return err
	}
	s.tryComment(ctx, id, author, "Silenced for "+duration.String()+": "+reason)
	return nil
}

// Unsilence ends the silences that Silence set on an incident.
func (s Incidents) Unsilence(ctx context.Context, id incident.ID, author string) error {
	if err := s.notifier.Unsilence(ctx, s.project.Name, id.String()); err != nil {
		return err
	}
	s.tryComment(ctx, id, author, "Ended the silence.")
	return nil
}

// tryComment ignores a timeline that is closed or full, since what the comment tells of has been done.
func (s Incidents) tryComment(ctx context.Context, id incident.ID, author, text string) {
	_ = s.Act(ctx, incident.Action{Incident: id, Verb: incident.Comment, Author: author, Text: text})
}

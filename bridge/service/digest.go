package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

const (
	digestLines = 10 // of each kind
	// digestDays is how far back a digest reaches when days were missed during downtime.
	digestDays = 7
	// digestGrace is how late a project's first digest may be. Later ones may be sent at any time that day.
	digestGrace = time.Hour
)

// SendDigest sends the day's digest to a receiver if its time of day has come
// and it has not been sent. A day with nothing to tell has none.
func (s Incidents) SendDigest(ctx context.Context, receiver string, hour, minute int) error {
	now := s.project.Time()
	var calendar series.Calendar
	var lastSent series.Day
	s.project.Read(func(e *engine.Engine) { calendar, lastSent = e.Calendar(), e.Incidents.LastDigest })
	today := calendar.Day(now)
	dueOn := func(day series.Day) result.Time {
		return result.At(time.Date(1970, 1, 1+int(day), hour, minute, 0, 0, calendar.Zone))
	}
	due := dueOn(today)
	tooLate := lastSent == 0 && now.Sub(due) > digestGrace
	if !s.project.IsLeader() || lastSent >= today || now < due || tooLate {
		return nil
	}
	// Each digest begins where the last ended, however late either is sent.
	since := dueOn(max(cmp.Or(lastSent, today-1), today-digestDays))
	digest := &incident.Announcement{Digest: today}
	var counts, lines []string
	for _, section := range []struct {
		name   string
		filter IncidentFilter
		notes  bool
	}{
		{name: "opened", filter: IncidentFilter{Since: since, Until: due}},
		{name: "still open", filter: IncidentFilter{States: []incident.State{incident.Open, incident.Acknowledged}}},
		{name: "recovered or resolved", filter: IncidentFilter{ResolvedSince: since, ResolvedUntil: due}},
		{name: "noted", filter: IncidentFilter{Since: since, Until: due}, notes: true},
	} {
		count, listed, err := s.digestSection(section.filter, section.notes)
		if err != nil {
			return err
		}
		if count > 0 || !section.notes {
			counts = append(counts, fmt.Sprintf("%d %s", count, section.name))
		}
		if count > 0 {
			lines = slices.Concat(lines, []string{strings.ToUpper(section.name[:1]) + section.name[1:] + ":"}, listed)
		}
	}
	if len(lines) > 0 {
		digest.Labels = result.LabelsOf(map[string]string{"alertname": "Digest", "severity": "info", "kind": "digest", "receiver": receiver})
		digest.Annotations.Set("summary", fmt.Sprintf("Incidents up to %s %02d:%02d: %s", today, hour, minute, strings.Join(counts, ", ")))
		digest.Annotations.Set("description", strings.Join(lines, "\n"))
		digest.Annotations.Set("url", s.project.Publisher.Presenter().Home())
	}
	_, err := s.project.SubmitAsLeader(ctx, &engine.Entry{Notice: digest})
	return err
}

// digestSection counts and lists either the notes that a filter accepts, or the other incidents.
func (s Incidents) digestSection(filter IncidentFilter, notes bool) (count int, lines []string, err error) {
	filter.Limit = 1 << 30
	ids, err := s.incidentIDs(&filter)
	for _, id := range ids {
		line, err := withIncident(s.project, id, func(in *incident.Incident) string {
			if (in.Kind == incident.Note) != notes {
				return ""
			}
			return fmt.Sprintf("• %s (%s, incident %s): %s", in.Rule, in.Severity, in.ID, in.Summary())
		})
		if err != nil {
			return 0, nil, err
		}
		if line != "" {
			lines = append(lines, line)
		}
	}
	count = len(lines)
	if count > digestLines {
		lines = append(lines[:digestLines], fmt.Sprintf("• and %d more", count-digestLines))
	}
	return count, lines, err
}

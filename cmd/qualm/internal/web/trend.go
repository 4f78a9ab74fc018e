package web

import (
	"fmt"
	"slices"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

// dailyChart lays out one measure of some days.
func (v *Visit) dailyChart(title string, days engine.Days, m series.Measure) *chart {
	c, values := &chart{Title: title, Unit: rules.UnitOf(m)}, days.Values(m)
	c.addPoints(len(values), func(i int) (string, result.Number) { return v.date(days.First + series.Day(i)), values[i] })
	return c
}

// marker puts marks on a chart of some days.
type marker struct {
	*Visit
	days  engine.Days
	marks []mark
}

func (m *marker) add(at result.Time, k mark) {
	if i := int(m.calendar.Day(at) - m.days.First); i >= 0 && i < len(m.days.Tallies) {
		k.X, k.Title = position(i, len(m.days.Tallies)), k.Title+", "+m.when(at)
		m.marks = append(m.marks, k)
	}
}

func versionMark(c rules.VersionChange) mark {
	return mark{Kind: "version", Title: fmt.Sprintf("Version %s → %s", c.From, c.To), Label: usertext.Cut(c.From, 12) + " → " + usertext.Cut(c.To, 12)}
}

// labelRoom is the share of a chart's width that a mark's label takes.
const labelRoom = 22

// addVersions marks changes of version. Where their labels would overlap, the later has one.
func (m *marker) addVersions(changes []rules.VersionChange) {
	first := len(m.marks)
	for _, c := range changes {
		m.add(c.At, versionMark(c))
	}
	free := 100.0
	for i := len(m.marks) - 1; i >= first; i-- {
		if k := &m.marks[i]; k.X <= free {
			free = k.X - labelRoom
		} else {
			k.Label = ""
		}
	}
}

// addIncident marks an incident's opening. The mark leads to the run behind it, or with none to the incident.
func (m *marker) addIncident(in *incident.View, runs []service.Run) {
	k := mark{Kind: in.Severity, Title: fmt.Sprintf("%s opened incident %s", in.Rule, in.ID), Link: m.link("/incidents/" + in.ID.String())}
	name, _ := in.Finding.MeasureParts()
	k.about, _ = chartedMeasure(name)
	var cause service.Run
	for _, run := range runs {
		if run.Complete && !run.History && run.Time <= in.OpenedAt && run.Time > cause.Time {
			cause = run
		}
	}
	if in.OpenedAt.Sub(cause.Time) <= result.HistoryAge && k.about != series.Count {
		k.Title, k.Link = k.Title+" after run "+cause.Name, m.linkTo("/run", cause.Labels(), "run", cause.Name)
	}
	if change := in.Finding.Regression; change != nil && m.calendar.Day(change.Onset) < m.calendar.Day(in.OpenedAt) {
		m.add(change.Onset, mark{Kind: "onset", Title: fmt.Sprintf("The regression of incident %s began", in.ID), Link: m.link("/incidents/" + in.ID.String()), about: k.about})
	}
	m.add(in.OpenedAt, k)
}

// marksOf returns the marks for a measure's chart: the versions, and each day's worst
// incident in the measure's family.
func (m *marker) marksOf(measure series.Measure) []mark {
	var marks []mark
	for _, k := range m.marks {
		i := slices.IndexFunc(marks, func(other mark) bool { return other.Link != "" && other.X == k.X })
		switch {
		case k.Link == "" || familyOf(k.about) == familyOf(measure) && i < 0:
			marks = append(marks, k)
		case familyOf(k.about) == familyOf(measure) && worse(marks[i].Kind, k.Kind) != marks[i].Kind:
			marks[i] = k
		}
	}
	return marks
}

// familyOf returns the measure that stands for a family: latency, cost or quality.
func familyOf(m series.Measure) series.Measure {
	switch {
	case m.IsLatency():
		return series.LatencyP95
	case m == series.Cost || m == series.Spend || m == series.Tokens:
		return series.Cost
	}
	return series.Score
}

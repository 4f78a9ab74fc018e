package web

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/cmd/qualm/internal/access"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
)

type subjectPage struct {
	service.Selection
	// Others are the subject's other suites and envs.
	Others    []series.Scope
	Days      int
	Charts    []*chart
	Checks    []checkRow
	Pager     pager
	Runs      []service.Run
	Incidents []incident.View
}

// checkRow is a check, or one series of it.
type checkRow struct {
	service.Selection
	Chosen bool
	trendRow
}

// Labels returns the parameters of the row's page.
func (r checkRow) Labels() result.Labels { return (*series.Identity)(&r.Selection).Labels() }

// trends are the measures that a subject's page charts.
var trends = []struct {
	title   string
	measure series.Measure
}{
	{"Score", series.Score}, {"Pass rate", series.PassRate}, {"Cost per result", series.Cost}, {"Latency, 95th percentile", series.LatencyP95},
}

const (
	shownRuns   = 5
	shownOthers = 30
	// The markers come from so many of the latest incidents and runs.
	markedIncidents = 200
	markedRuns      = 200
)

func (v *Visit) scope() series.Scope { return series.ScopeOf(v.labels("subject", "suite", "env")) }

// Subject shows the daily trends of one subject in one suite and env.
func (v *Visit) Subject() error {
	p := &subjectPage{
		Selection: service.Selection{Scope: v.scope(), Check: v.Form.Get("check")}, Days: min(cmp.Or(v.number("days"), chartDays), engine.KeptDays),
	}
	if p.Subject == "" {
		return notFound("the address names no subject")
	}
	if p.Check != "" {
		p.Slices = v.labels(v.Config.Slices...)
	} else {
		p.Selection = v.Project.Series.Representative(p.Scope)
	}
	p.Others = v.Project.Series.OtherScopes(p.Scope, shownOthers)
	p.Checks, p.Pager = paged(v, checkRows(v.Project.Series.Identities(p.Scope), p.Selection))
	for i := range p.Checks {
		p.Checks[i].trendRow = v.trendOf(p.Checks[i].Selection)
	}
	history, err := v.Project.Series.History(p.Selection, v.today()-series.Day(p.Days)+1, v.today())
	if err != nil {
		return err
	}
	m := marker{Visit: v, days: history.Days}
	m.addVersions(history.Versions)
	if err := v.addEvents(p, &m); err != nil {
		return err
	}
	pin := v.Project.Runs.Pinned(p.Scope)
	pinned := pinnedTally(pin, p.Selection)
	for _, trend := range trends {
		c := v.dailyChart(trend.title, m.days, trend.measure)
		c.Marks = m.marksOf(trend.measure)
		if value := pinned.Value(trend.measure); value.Valid {
			c.addLevel("baseline", pinLabel(pin), value)
		} else if len(c.Points) > 0 {
			mean := v.Project.Series.DailyBaseline(p.Selection, trend.measure, v.today())
			c.addLevel("baseline", fmt.Sprintf("mean of the %d days before:", series.BaselineDays), mean)
		}
		if c.layout() != nil {
			p.Charts = append(p.Charts, c)
		}
	}
	return v.render("subject", p.Subject, p)
}

// checkRows lists a scope's checks, overall first, and under the chosen one its slices.
func checkRows(all []series.Identity, chosen service.Selection) []checkRow {
	sliced := map[string][]result.Labels{}
	for _, s := range all {
		own := sliced[s.Check]
		if s.Check == chosen.Check && len(s.Slices) > 0 {
			own = append(own, s.Slices)
		}
		sliced[s.Check] = own
	}
	var rows []checkRow
	for _, check := range slices.SortedFunc(maps.Keys(sliced), overallFirst) {
		slices.SortFunc(sliced[check], func(a, b result.Labels) int { return cmp.Compare(a.Key(), b.Key()) })
		for _, labels := range append([]result.Labels{nil}, sliced[check]...) {
			rows = append(rows, checkRow{
				Selection: service.Selection{Scope: chosen.Scope, Check: check, Slices: labels}, Chosen: check == chosen.Check && slices.Equal(labels, chosen.Slices),
			})
		}
	}
	return rows
}

func overallFirst(a, b string) int {
	key := func(check string) string {
		if check == result.Overall {
			return ""
		}
		return check
	}
	return cmp.Compare(key(a), key(b))
}

// pinnedTally adds up a selection's results in a pinned run, which may be nil.
func pinnedTally(pin *series.Run, s service.Selection) *series.Tally {
	var total series.Tally
	for i := 0; pin != nil && i < len(pin.Parts); i++ {
		if id := series.ParseKey(pin.Parts[i].Key); s.Includes(&id) {
			total.Merge(&pin.Parts[i].Total)
		}
	}
	return &total
}

func pinLabel(pin *series.Run) string { return "baseline run " + usertext.Cut(pin.Name, 24) + ":" }

// addEvents adds the latest runs and incidents to the page, and marks the incidents.
func (v *Visit) addEvents(p *subjectPage, m *marker) error {
	runs, err := v.Project.Runs.List(v.Context(), service.RunFilter{Scope: &p.Scope, Limit: markedRuns})
	p.Runs = runs.Runs[:min(len(runs.Runs), shownRuns)]
	if err != nil || !v.Caller.HasScope(access.IncidentsRead) {
		return err
	}
	list, err := v.Project.Incidents.List(service.IncidentFilter{
		Labels: result.Labels{{Name: "subject", Value: p.Subject}}, Since: v.calendar.Start(m.days.First), Limit: markedIncidents,
	})
	related := slices.DeleteFunc(list.Incidents, func(in incident.View) bool { return !overlaps(in.Group, p.Selection) })
	p.Incidents = related[:min(len(related), shownIncidents)]
	for _, in := range slices.Backward(related) {
		m.addIncident(&in, runs.Runs)
	}
	return err
}

// overlaps reports whether an incident's group overlaps a selection. Every check overlaps "overall".
func overlaps(group result.Labels, s service.Selection) bool {
	otherSlice := func(l result.Label) bool { return cmp.Or(group.Get(l.Name), l.Value) != l.Value }
	return covers(series.ScopeOf(group), s.Scope) && !slices.ContainsFunc(s.Slices, otherSlice) &&
		(s.Check == "" || s.Check == result.Overall || cmp.Or(group.Get("check"), s.Check) == s.Check)
}

package web

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/qualm/qualm/bridge"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/cmd/qualm/internal/access"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

type subjectPage struct {
	bridge.Selection
	// Others are the subject's other suites and envs.
	Others    []series.Scope
	Days      int
	Charts    []*chart
	Checks    []checkRow
	Pager     pager
	Runs      []bridge.Run
	Incidents []incident.View
}

// checkRow is a check, or one series of it.
type checkRow struct {
	bridge.Selection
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
		Selection: bridge.Selection{Scope: v.scope(), Check: v.Form.Get("check")}, Days: min(cmp.Or(v.number("days"), chartDays), engine.KeptDays),
	}
	if p.Subject == "" {
		return notFound("the address names no subject")
	}
	if p.Check != "" {
		p.Slices = v.labels(v.Config.Slices...)
	}
	m := marker{Visit: v}
	var changes []rules.VersionChange
	var all, members []*series.Series
	// A scope may have thousands of series, so there are several reads, and results get in between them.
	v.Project.Read(func(e *engine.Engine) {
		if p.Check == "" && hasJudgedOverall(e.SeriesIn(p.Scope)) {
			p.Check = result.Overall
		}
		all, members = e.SeriesIn(p.Scope), p.Members(e)
		changes = versionChanges(members)
		for health := range e.AllHealth() {
			if s := health.Scope; s.Subject == p.Subject && s != p.Scope && len(p.Others) < shownOthers {
				p.Others = append(p.Others, s)
			}
		}
	})
	p.Checks, p.Pager = paged(v, checkRows(all, p.Selection))
	for i := range p.Checks {
		p.Checks[i].trendRow = v.trendOf(p.Checks[i].Members)
	}
	var err error
	if m.days, err = v.Project.Days(p.Selection, v.today()-series.Day(p.Days)+1, v.today()); err != nil {
		return err
	}
	m.addVersions(changes)
	if err := v.addEvents(p, &m); err != nil {
		return err
	}
	pin := v.pinned(p.Scope)
	pinned := shareOf(pin, p.Selection)
	for _, trend := range trends {
		c := v.dailyChart(trend.title, m.days, trend.measure)
		c.Marks = m.marksOf(trend.measure)
		if value := pinned.Value(trend.measure); value.Valid {
			c.addLevel("baseline", pinLabel(pin), value)
		} else if len(c.Points) > 0 {
			v.addDaysBefore(c, trend.measure, members)
		}
		if c.draw() != nil {
			p.Charts = append(p.Charts, c)
		}
	}
	return v.render("subject", p.Subject, p)
}

// checkRows lists a scope's checks, overall first, and under the chosen one its slices. It reads only identities, which never change.
func checkRows(all []*series.Series, chosen bridge.Selection) []checkRow {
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
				Selection: bridge.Selection{Scope: chosen.Scope, Check: check, Slices: labels}, Chosen: check == chosen.Check && slices.Equal(labels, chosen.Slices),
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

// addDaysBefore draws the baseline of a measure that no pinned run has, if there are enough days for one.
func (v *Visit) addDaysBefore(c *chart, m series.Measure, members []*series.Series) {
	var days series.Trend
	v.Project.Read(func(*engine.Engine) { days.Load(members, m, v.today(), series.BaselineDays) })
	if _, baseline, _ := days.Judged(series.MinBaselineDays, nil); baseline.Days >= series.MinBaselineDays {
		c.addLevel("baseline", fmt.Sprintf("mean of the %d days before:", series.BaselineDays), result.Some(baseline.Mean))
	}
}

// shareOf adds up a selection's results in a pinned run, which may be nil.
func shareOf(pin *series.Run, s bridge.Selection) *series.Tally {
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
	runs, err := v.Project.Runs(v.Context(), bridge.RunFilter{Scope: &p.Scope, Limit: markedRuns})
	if p.Runs = runs.Runs[:min(len(runs.Runs), shownRuns)]; err != nil || !v.Caller.May(access.IncidentsRead) {
		return err
	}
	list, err := v.Project.Incidents(bridge.IncidentFilter{
		Labels: result.Labels{{Name: "subject", Value: p.Subject}}, Since: v.calendar.Start(m.days.First), Limit: markedIncidents,
	})
	concerning := slices.DeleteFunc(list.Incidents, func(in incident.View) bool { return !concerns(in.Group, p.Selection) })
	p.Incidents = concerning[:min(len(concerning), shownIncidents)]
	for _, in := range slices.Backward(concerning) {
		m.addIncident(&in, runs.Runs)
	}
	return err
}

// concerns reports whether an incident's group has a part in a selection. Every check has one in "overall".
func concerns(group result.Labels, s bridge.Selection) bool {
	otherSlice := func(l result.Label) bool { return cmp.Or(group.Get(l.Name), l.Value) != l.Value }
	return covers(series.ScopeOf(group), s.Scope) && !slices.ContainsFunc(s.Slices, otherSlice) &&
		(s.Check == "" || s.Check == result.Overall || cmp.Or(group.Get("check"), s.Check) == s.Check)
}

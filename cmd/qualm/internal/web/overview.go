package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/qualm/qualm/bridge"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/cmd/qualm/internal/access"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

type overviewPage struct {
	Scopes []scopeRow
	Pager  pager
	// Empty says that no result has arrived at all.
	Empty      bool
	URL        string
	Drifts     []drift
	MoreDrifts int
	// These are for callers who may read incidents.
	Counters  *bridge.Counters
	Incidents []incident.View
}

// scopeRow is the health of one subject, suite and env.
type scopeRow struct {
	series.Health
	Status series.Status
	// Open counts the incidents that are not resolved; Severity is their worst.
	Open     int
	Severity string
	trendRow
}

// trendRow sums up the latest days of some series.
type trendRow struct {
	// Score and PassRate are those of the last day that had any.
	Score, PassRate result.Number
	// Spark is of the pass rate, or else of the score.
	Spark   string
	Results float64
	Last    result.Time
	Version string
}

// drift is a firing group of a drift rule.
type drift struct {
	Labels   result.Labels
	Finding  rules.Finding
	Day      string
	Days     int
	Incident incident.ID
}

const (
	shownDrifts    = 3
	shownIncidents = 4
	sparkDays      = 14
)

// Overview shows how each subject is doing, the worst first.
func (v *Visit) Overview() error {
	p := &overviewPage{URL: v.External.String()}
	var rows []scopeRow
	v.Project.Read(func(e *engine.Engine) { rows = v.scopeRows(e); v.findDrifts(e, p) })
	p.Empty = len(rows) == 0
	search := strings.ToLower(v.text("q"))
	rows = slices.DeleteFunc(rows, func(r scopeRow) bool { return !strings.Contains(strings.ToLower(r.Scope.Key()), search) })
	slices.SortFunc(rows, func(a, b scopeRow) int {
		return cmp.Or(b.urgency()-a.urgency(),
			cmp.Compare(a.Scope.Subject, b.Scope.Subject), cmp.Compare(a.Scope.Suite, b.Scope.Suite), cmp.Compare(a.Scope.Env, b.Scope.Env))
	})
	p.Scopes, p.Pager = paged(v, rows)
	for i := range p.Scopes {
		p.Scopes[i].trendRow = v.trendOf(func(e *engine.Engine) []*series.Series { return leading(e.SeriesIn(p.Scopes[i].Scope)) })
	}
	if v.Caller.May(access.IncidentsRead) {
		counters, err := v.Project.Counters()
		if err != nil {
			return err
		}
		p.Counters = &counters
		if p.Incidents, err = v.worstIncidents(); err != nil {
			return err
		}
	}
	return v.render("overview", "Overview", p)
}

// worstIncidents returns a few unresolved incidents, so that a newer warning never hides a critical one.
func (v *Visit) worstIncidents() (worst []incident.View, err error) {
	for _, severity := range slices.Backward(rules.Severities) {
		list, err := v.Project.Incidents(bridge.IncidentFilter{States: unresolved, Severities: []string{severity}, Limit: shownIncidents - len(worst)})
		if worst = append(worst, list.Incidents...); err != nil || len(worst) == shownIncidents {
			return worst, err
		}
	}
	return worst, nil
}

func (r *scopeRow) urgency() int {
	return 10*slices.Index(rules.Severities, r.Severity) + slices.Index([]series.Status{series.Warning, series.Drifted}, r.Status)
}

func (v *Visit) scopeRows(e *engine.Engine) []scopeRow {
	settings, _ := e.Configured()
	var rows []scopeRow
	bySubject := map[string][]int{}
	for health := range e.AllHealth() {
		bySubject[health.Scope.Subject] = append(bySubject[health.Scope.Subject], len(rows))
		rows = append(rows, scopeRow{Health: *health, Status: health.Status(settings.Checks)})
	}
	for _, in := range e.Incidents().Incidents {
		if in.State == incident.Resolved || !v.Caller.May(access.IncidentsRead) {
			continue
		}
		scope := series.ScopeOf(in.Group)
		for _, i := range bySubject[scope.Subject] {
			if r := &rows[i]; covers(scope, r.Scope) {
				r.Open, r.Severity = r.Open+1, worse(r.Severity, in.Severity)
			}
		}
	}
	return rows
}

// covers reports whether a group's scope, whose empty parts may be anything, includes another of its subject.
func covers(group, s series.Scope) bool {
	return cmp.Or(group.Suite, s.Suite) == s.Suite && cmp.Or(group.Env, s.Env) == s.Env
}

func worse(a, b string) string {
	if slices.Index(rules.Severities, b) > slices.Index(rules.Severities, a) {
		return b
	}
	return a
}

func (v *Visit) findDrifts(e *engine.Engine, p *overviewPage) {
	for _, rule := range e.Rules() {
		if rule.Kind != rules.KindDrift {
			continue
		}
		p.MoreDrifts += e.States(rule.Name)[rules.Firing]
		for g := range e.Groups(rule.Name) {
			if p.MoreDrifts == 0 || len(p.Drifts) == shownDrifts {
				break
			}
			if in := e.Incidents().Incidents[g.Incident]; g.State == rules.Firing && in != nil {
				step := &in.Evidence.Step // the group's own latest step may be one that held
				p.Drifts = append(p.Drifts, drift{g.Labels.Unpack(), *step.Leading(), v.date(v.calendar.Day(step.From)), rule.Drift.Days, g.Incident})
				p.MoreDrifts--
			}
		}
	}
}

// leading returns the series that stand for a scope: those of the check "overall" if that is judged, else all.
func leading(members []*series.Series) []*series.Series {
	if hasJudgedOverall(members) {
		return slices.DeleteFunc(members, func(s *series.Series) bool { return s.Check != result.Overall })
	}
	return members
}

func hasJudgedOverall(members []*series.Series) bool {
	judged := func(d series.DayTally) bool { return d.Tally.Counts.Judged > 0 }
	return slices.ContainsFunc(members, func(s *series.Series) bool { return s.Check == result.Overall && slices.ContainsFunc(s.Days, judged) })
}

// trendOf sums up the series that pick returns. Each call is one short read, so results get in between rows.
func (v *Visit) trendOf(pick func(*engine.Engine) []*series.Series) trendRow {
	var row trendRow
	var days engine.Days
	v.Project.Read(func(e *engine.Engine) {
		members := pick(e)
		days = engine.SumDays(members, v.today()-sparkDays+1, v.today())
		for _, s := range members {
			if s.Last > row.Last {
				row.Last, row.Version = s.Last, s.Versions.Latest().Name
			}
		}
	})
	scores, passRates := days.Values(series.Score), days.Values(series.PassRate)
	row.Score, row.PassRate = lastValid(scores), lastValid(passRates)
	if row.Spark = sparkline(passRates); row.Spark == "" {
		row.Spark = sparkline(scores)
	}
	for i := range days.Tallies {
		row.Results += days.Tallies[i].Counts.Results
	}
	return row
}

func lastValid(values []result.Number) result.Number {
	for _, n := range slices.Backward(values) {
		if n.Valid {
			return n
		}
	}
	return result.Number{}
}

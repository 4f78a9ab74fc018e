package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/service"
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
	Drifts     []driftRow
	MoreDrifts int
	// These are for callers who may read incidents.
	Counters  *service.Counters
	Incidents []incident.View
}

// scopeRow is the health of one subject, suite and env.
type scopeRow struct {
	service.ScopeHealth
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

// driftRow is a firing group of a drift rule, with its day in words.
type driftRow struct {
	service.Drift
	Date string
}

const (
	shownDrifts    = 3
	shownIncidents = 4
	sparkDays      = 14
)

// Overview shows how each subject is doing, the worst first.
func (v *Visit) Overview() error {
	p := &overviewPage{URL: v.External.String()}
	drifts, more := v.Project.Rules.FiringDrifts(shownDrifts)
	p.MoreDrifts = more
	for _, d := range drifts {
		p.Drifts = append(p.Drifts, driftRow{d, v.date(d.Day)})
	}
	rows := v.scopeRows()
	p.Empty = len(rows) == 0
	search := strings.ToLower(v.text("q"))
	rows = slices.DeleteFunc(rows, func(r scopeRow) bool { return !strings.Contains(strings.ToLower(r.Scope.Key()), search) })
	slices.SortFunc(rows, func(a, b scopeRow) int {
		return cmp.Or(b.urgency()-a.urgency(),
			cmp.Compare(a.Scope.Subject, b.Scope.Subject), cmp.Compare(a.Scope.Suite, b.Scope.Suite), cmp.Compare(a.Scope.Env, b.Scope.Env))
	})
	p.Scopes, p.Pager = paged(v, rows)
	for i := range p.Scopes {
		p.Scopes[i].trendRow = v.trendOf(v.Project.Series.Representative(p.Scopes[i].Scope))
	}
	if v.Caller.HasScope(access.IncidentsRead) {
		counters, err := v.Project.Incidents.Counters()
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
		list, err := v.Project.Incidents.List(service.IncidentFilter{States: unresolved, Severities: []string{severity}, Limit: shownIncidents - len(worst)})
		worst = append(worst, list.Incidents...)
		if err != nil || len(worst) == shownIncidents {
			return worst, err
		}
	}
	return worst, nil
}

func (r *scopeRow) urgency() int {
	return 10*slices.Index(rules.Severities, r.Severity) + slices.Index([]series.Status{series.Warning, series.Drifted}, r.Status)
}

func (v *Visit) scopeRows() []scopeRow {
	var rows []scopeRow
	bySubject := map[string][]int{}
	for i, health := range v.Project.Series.Health() {
		bySubject[health.Scope.Subject] = append(bySubject[health.Scope.Subject], i)
		rows = append(rows, scopeRow{ScopeHealth: health})
	}
	if !v.Caller.HasScope(access.IncidentsRead) {
		return rows
	}
	for _, in := range v.Project.Incidents.UnresolvedScopes() {
		for _, i := range bySubject[in.Scope.Subject] {
			if r := &rows[i]; covers(in.Scope, r.Scope) {
				r.Open++
				r.Severity = worse(r.Severity, in.Severity)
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

// trendOf sums up the latest days of a selection.
func (v *Visit) trendOf(selection service.Selection) trendRow {
	recent := v.Project.Series.Recent(selection, v.today()-sparkDays+1, v.today())
	row, days := trendRow{Last: recent.Last, Version: recent.Version}, recent.Days
	scores, passRates := days.Values(series.Score), days.Values(series.PassRate)
	row.Score, row.PassRate = lastValid(scores), lastValid(passRates)
	row.Spark = sparkline(passRates)
	if row.Spark == "" {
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

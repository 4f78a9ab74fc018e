package web

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

type checksPage struct {
	Scope  series.Scope
	Pin    *series.Run
	Check  string
	Runs   []service.Run // the oldest first
	Charts []*chart
	Rows   []trendOfCheck
	Pager  pager
}

// trendOfCheck is one check's figures in each of some runs.
type trendOfCheck struct {
	Check   string
	Figures []runs.Figures
}

const trendRuns = 20

// Checks shows each check's trend over a scope's latest runs.
func (v *Visit) Checks() error {
	p := &checksPage{Scope: v.scope(), Check: v.Form.Get("check")}
	list, err := v.Project.Runs.List(v.Context(), service.RunFilter{Scope: &p.Scope, Limit: trendRuns})
	if err != nil {
		return err
	}
	p.Runs, p.Pin = list.Runs, v.Project.Runs.Pinned(p.Scope)
	slices.Reverse(p.Runs)
	slices.SortStableFunc(p.Runs, func(a, b service.Run) int { return cmp.Compare(a.Time, b.Time) })
	checks := v.checksOf(p.Scope, p.Runs)
	if len(checks) > 0 {
		p.Check = cmp.Or(p.Check, checks[0])
		checks, p.Pager = paged(v, checks)
		rows, err := v.trendsOf(append(checks, p.Check), p.Runs)
		if err != nil {
			return err
		}
		p.Rows = rows[:len(checks)]
		p.addCharts(rows[len(checks)].Figures)
	}
	return v.render("checks", p.Scope.Subject+": checks over runs", p)
}

// checksOf lists the checks of a scope's latest runs, which are given oldest first.
func (v *Visit) checksOf(scope series.Scope, runs []service.Run) []string {
	checks := v.Project.Runs.Checks(scope, runs)
	slices.SortFunc(checks, overallFirst)
	return slices.Compact(checks)
}

func (v *Visit) trendsOf(checks []string, runs []service.Run) ([]trendOfCheck, error) {
	rows := make([]trendOfCheck, len(checks))
	for _, run := range runs {
		figures, err := v.Project.Runs.Figures(run.Key, checks)
		if err := cmp.Or(err, v.Context().Err()); err != nil {
			return nil, err
		}
		for i, check := range checks {
			rows[i] = trendOfCheck{check, append(rows[i].Figures, figures[i])}
		}
	}
	return rows, nil
}

func (p *checksPage) addCharts(figures []runs.Figures) {
	pinned := pinnedTally(p.Pin, service.Selection{Check: p.Check})
	for _, trend := range trends[:2] {
		c := &chart{Title: trend.title + " of " + p.Check, Unit: rules.UnitOf(trend.measure)}
		c.addPoints(len(figures), func(i int) (string, result.Number) {
			if trend.measure == series.Score {
				return "run " + p.Runs[i].Name, figures[i].Score
			}
			return "run " + p.Runs[i].Name, figures[i].PassRate
		})
		if value := pinned.Value(trend.measure); value.Valid {
			c.addLevel("baseline", pinLabel(p.Pin), value)
		}
		if c.layout() != nil {
			p.Charts = append(p.Charts, c)
		}
	}
}

// Cells shows the pass rate in each run, or where there is none the score.
func (t trendOfCheck) Cells() []heatCell {
	cells := make([]heatCell, len(t.Figures))
	for i, f := range t.Figures {
		switch {
		case f.PassRate.Valid:
			cells[i] = heatCell{Class: passRateClass(f.PassRate.Value), Text: strconv.Itoa(int(100*f.PassRate.Value+result.Epsilon)) + "%"}
		case f.Score.Valid:
			cells[i] = heatCell{result.Scored.String(), rules.Plain.Format(f.Score), f.Score.Value}
		case f.Errors > 0:
			cells[i] = heatCell{Class: result.Error.String(), Text: "error"}
		}
	}
	return shade(cells)
}

func passRateClass(rate float64) string {
	switch {
	case rate >= 0.95:
		return "pass"
	case rate >= 0.8:
		return "warning"
	}
	return "fail"
}

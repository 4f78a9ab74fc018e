package web

import (
	"cmp"
	"slices"

	"github.com/prometheus/alertmanager/pkg/labels"

	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// runCopy is a run, copied out so that results go on arriving while its page is made.
type runCopy struct {
	runs.Summary
	run *runs.Run
}

func (v *Visit) copyRun(key runs.Key) (runCopy, error) {
	run, err := v.Project.Runs.Load(v.Context(), key)
	if err = cmp.Or(err, v.Context().Err()); err != nil {
		return runCopy{}, err
	}
	return runCopy{run.Summary(), run}, nil
}

func (r *runCopy) parts() series.Parts { return r.run.Parts }

// resultRow is one result of a run.
type resultRow struct {
	*series.Identity
	*series.Row
}

// rowsOf lists the results of a check, or of all for "".
func rowsOf(parts series.Parts, check string) []resultRow {
	parts = parts.Of(check)
	count := 0
	for _, part := range parts {
		count += len(part.Rows)
	}
	rows := make([]resultRow, 0, count)
	for _, part := range parts {
		id := series.ParseKey(part.Key)
		for i := range part.Rows {
			if part.Rows[i].Facts.Weight > 0 { // a row with no weight exists only to pair two verdicts
				rows = append(rows, resultRow{&id, &part.Rows[i]})
			}
		}
	}
	return rows
}

// outcomesWorstFirst lists the outcomes, the worst first.
var outcomesWorstFirst = []result.Outcome{result.Fail, result.Error, result.Scored, result.Pass, result.None, result.Skip}

// worstFirst orders results by their outcome, and then by their score.
func worstFirst(a, b resultRow) int {
	if a.Facts.Outcome != b.Facts.Outcome {
		return slices.Index(outcomesWorstFirst, a.Facts.Outcome) - slices.Index(outcomesWorstFirst, b.Facts.Outcome)
	}
	return cmp.Compare(orientedScore(&a.Facts), orientedScore(&b.Facts))
}

func orientedScore(f *series.Facts) float64 {
	if f.Inverted {
		return -f.Score.Value
	}
	return f.Score.Value
}

type runPage struct {
	runCopy
	Checks []runs.CheckFigures
	Pin    *series.Run
	// Others are the runs to compare with, and Against the likeliest.
	Others  []service.Run
	Against string
	// Partial says that the run has more results than it keeps rows for.
	Partial bool

	// One of these is set, by the view.
	Results []resultRow
	Bars    []checkBars
	Heatmap *heatmap
	Pager   pager
}

// Run shows a run as a table, a chart or a heatmap.
func (v *Visit) Run() error {
	run, err := v.copyRun(v.runKey())
	if err != nil {
		return err
	}
	p := &runPage{runCopy: run, Checks: run.run.ByCheck(), Pin: v.Project.Runs.Pinned(run.Scope), Partial: run.parts().Overflowed()}
	slices.SortFunc(p.Checks, func(a, b runs.CheckFigures) int { return overallFirst(a.Check, b.Check) })
	if p.Others, p.Against, err = v.otherRuns(run.Summary, p.Pin); err != nil {
		return err
	}
	switch check := v.Form.Get("check"); v.text("view") {
	case "chart":
		p.Bars, p.Pager = paged(v, barsOf(p.Checks, p.Pin))
	case "heatmap":
		p.Heatmap, p.Pager = v.heatmapOf(rowsOf(run.parts(), check))
	default:
		outcome := v.text("outcome")
		rows := slices.DeleteFunc(rowsOf(run.parts(), check), func(r resultRow) bool { return outcome != "" && r.Facts.Outcome.String() != outcome })
		slices.SortFunc(rows, func(a, b resultRow) int {
			if order := worstFirst(a, b); order != 0 {
				return order
			}
			return cmp.Or(cmp.Compare(a.Case, b.Case), cmp.Compare(a.Check, b.Check))
		})
		p.Results, p.Pager = paged(v, rows)
	}
	return v.render("run", run.Subject+": run "+run.Name, p)
}

// otherRuns lists a scope's latest runs but one, and names that one's baseline, or else the run before it.
func (v *Visit) otherRuns(run runs.Summary, pin *series.Run) (others []service.Run, against string, err error) {
	list, err := v.Project.Runs.List(v.Context(), service.RunFilter{Scope: &run.Scope, Limit: pageSize})
	others = slices.DeleteFunc(list.Runs, func(r service.Run) bool { return r.Name == run.Name })
	if pin != nil && pin.Name != run.Name {
		against = pin.Name
	} else if len(others) > 0 {
		against = others[max(0, slices.IndexFunc(others, func(r service.Run) bool { return r.Time <= run.Time }))].Name
	}
	return others, against, err
}

// checkBars is one check in a run's chart.
type checkBars struct {
	runs.CheckFigures
	Bars [2]bar
}

// bar is a value beside its baseline. Width and Notch are their shares of the scale, in percent.
type bar struct {
	Value, Baseline string
	Width, Notch    float64
}

func barsOf(checks []runs.CheckFigures, pin *series.Run) []checkBars {
	pinned := map[string]runs.Figures{}
	if pin != nil {
		for _, c := range runs.ByCheck(pin.Parts) {
			pinned[c.Check] = c.Figures
		}
	}
	bars := make([]checkBars, len(checks))
	for i, c := range checks {
		base := pinned[c.Check]
		bars[i] = checkBars{c, [2]bar{barOf(rules.Percent, c.PassRate, base.PassRate), barOf(rules.Plain, c.Score, base.Score)}}
	}
	return bars
}

func barOf(unit rules.Unit, value, baseline result.Number) bar {
	top := max(value.Value, baseline.Value)
	if i := slices.IndexFunc(series.CommonScales[:], func(scale float64) bool { return scale >= top }); i >= 0 {
		top = series.CommonScales[i]
	}
	return bar{unit.Format(value), unit.Format(baseline), roundToTenth(100 * max(0, value.Value) / top), roundToTenth(100 * max(0, baseline.Value) / top)}
}

// alertOn returns the address of the rule form, filled in to catch results like one that failed or was an error.
func (v *Visit) alertOn(scope series.Scope, check string, outcome result.Outcome) string {
	name, when := "Failing", "failures > 0"
	if outcome == result.Error {
		name, when = "Errors", "errors > 0"
	}
	var match labels.Matchers
	for _, name := range series.OwnLabels {
		match = append(match, &labels.Matcher{Name: name, Value: (&series.Identity{Scope: scope, Check: check}).Label(name)})
	}
	text := match.String()
	return v.link("/new-rule", "alert", camel(check)+name, "match", text[1:len(text)-1], "when", when)
}

package api

import (
	"cmp"
	"math"
	"net/http"
	"slices"

	"github.com/qualm/qualm/bridge"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// seriesView is a series as the API lists it.
type seriesView struct {
	Labels result.Labels `json:"labels"`
	// Results counts by outcome. Like the metrics, it leaves history out.
	Results      map[string]float64 `json:"results"`
	FirstTime    result.Time        `json:"first_result"`
	LastTime     result.Time        `json:"last_result"`
	LastScore    result.Number      `json:"last_score"`
	LastRun      string             `json:"last_run,omitzero"`
	RunScore     result.Number      `json:"run_score"`
	RunPassRatio result.Number      `json:"run_pass_ratio"`
	Version      string             `json:"version,omitzero"`
	Judge        string             `json:"judge,omitzero"`
}

func viewOf(s *series.Series) seriesView {
	results := map[string]float64{}
	for outcome, count := range s.Outcomes {
		results[result.Outcome(outcome).String()] = count
	}
	return seriesView{
		s.Labels(), results, s.First, s.Last, s.LastScore, s.LastRun.Name, s.LastRun.Score, s.LastRun.PassRate,
		s.Versions.Latest().Name, s.Judges.Latest().Name,
	}
}

// seriesLabels reads the parameters that name a series' labels.
func (c *call) seriesLabels(others ...string) result.Labels {
	return c.query.labels(slices.Concat(series.OwnLabels, c.Config.Slices, others)...)
}

func (c *call) listSeries() error {
	wanted, limit, offset := c.seriesLabels(), c.query.limit(), c.query.number("offset", 0, 0, math.MaxInt32)
	if err := c.query.done(); err != nil {
		return err
	}
	var selected []*series.Series
	c.project.Read(func(e *engine.Engine) {
		for s := range e.AllSeries() {
			if s.Has(wanted) {
				selected = append(selected, s)
			}
		}
	})
	slices.SortFunc(selected, func(a, b *series.Series) int { return cmp.Compare(a.Key, b.Key) }) // keys never change, so writes may go on
	page := struct {
		Series []seriesView `json:"series"`
		Total  int          `json:"total"`
	}{[]seriesView{}, len(selected)}
	c.project.Read(func(*engine.Engine) {
		for _, s := range selected[min(offset, len(selected)):min(offset+limit, len(selected))] {
			page.Series = append(page.Series, viewOf(s))
		}
	})
	return reply(c, http.StatusOK, page, nil)
}

func (c *call) listRuns() error {
	filter := bridge.RunFilter{
		Labels: c.query.labels("subject", "suite", "env", "run"), Limit: c.query.limit(), Before: uint64(c.query.number("before", 0, 1, math.MaxInt)),
	}
	if err := c.query.done(); err != nil {
		return err
	}
	page, err := c.project.Runs(c.Context(), filter)
	return reply(c, http.StatusOK, page, err)
}

func (c *call) getRun() error {
	labels := c.query.labels("subject", "suite", "env")
	if err := c.query.done(); err != nil {
		return err
	}
	key := engine.RunKey{Scope: series.ScopeOf(labels), Name: c.variable("run")}
	labels.Set("run", key.Name)
	// What the caller left out need not be empty, as long as only one run fits.
	page, err := c.project.Runs(c.Context(), bridge.RunFilter{Labels: labels, Limit: maxLimit})
	if err != nil {
		return err
	}
	if exact := slices.ContainsFunc(page.Runs, func(r bridge.Run) bool { return r.RunKey == key }); !exact && len(page.Runs) > 1 {
		return statusf(http.StatusBadRequest, "%d runs have that name; add subject, suite and env, as in {%s}", len(page.Runs), page.Runs[0].Labels())
	} else if len(page.Runs) == 1 {
		key = page.Runs[0].RunKey
	}
	run, err := c.project.Run(c.Context(), key)
	return reply(c, http.StatusOK, run, err)
}

// Baselines lists the pinned runs.
type Baselines struct {
	Baselines []engine.Baseline `json:"baselines"`
}

func (c *call) listBaselines() error {
	var list Baselines
	c.project.Read(func(e *engine.Engine) { list.Baselines = e.Baselines() })
	return reply(c, http.StatusOK, list, c.query.done())
}

func (c *call) changeBaseline() error {
	// Some clients and proxies drop the body of a DELETE, so parameters will do too.
	key := engine.RunKey{Scope: series.ScopeOf(c.query.labels("subject", "suite", "env")), Name: c.query.text("run")}
	if err := cmp.Or(c.query.done(), decode(c, &key)); err != nil {
		return err
	}
	if key.Subject == "" {
		return statusf(http.StatusBadRequest, `name the "subject", with the "suite" and "env" if its runs have them`)
	}
	out, err := c.submit(&engine.Entry{Pin: &engine.PinChange{Run: key, Clear: c.Method == http.MethodDelete}})
	if err != nil {
		return err
	}
	key.Name = out.Run
	return reply(c, http.StatusOK, key, nil)
}

func (c *call) publicDrift() error {
	subject, project := c.query.text("subject"), c.Projects[c.projectName()]
	if err := c.query.done(); err != nil {
		return err
	}
	var list struct {
		Drift []engine.DriftDay `json:"drift"`
	}
	public := false
	if c.project = project; project != nil {
		c.catchUp(gate{})
		project.Read(func(e *engine.Engine) { list.Drift, public = e.PublicDrift(subject) })
	}
	if !public { // the same answer whether or not the subject or the project exists
		return statusf(http.StatusNotFound, "there is no such public subject")
	}
	c.w.Header().Set("Access-Control-Allow-Origin", "*")
	return reply(c, http.StatusOK, list, nil)
}

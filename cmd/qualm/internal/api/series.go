package api

import (
	"cmp"
	"math"
	"net/http"
	"slices"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// seriesLabels reads the parameters that name a series' labels.
func (c *call) seriesLabels(others ...string) result.Labels {
	return c.query.labels(slices.Concat(series.OwnLabels, c.Config.Slices, others)...)
}

func (c *call) listSeries() error {
	wanted, limit, offset := c.seriesLabels(), c.query.limit(), c.query.number("offset", 0, 0, math.MaxInt32)
	if err := c.query.done(); err != nil {
		return err
	}
	return reply(c, http.StatusOK, c.project.Series.List(wanted, offset, limit), nil)
}

func (c *call) listRuns() error {
	filter := service.RunFilter{
		Labels: c.query.labels("subject", "suite", "env", "run"), Limit: c.query.limit(), Before: uint64(c.query.number("before", 0, 1, math.MaxInt)),
	}
	if err := c.query.done(); err != nil {
		return err
	}
	page, err := c.project.Runs.List(c.Context(), filter)
	return reply(c, http.StatusOK, page, err)
}

func (c *call) getRun() error {
	labels := c.query.labels("subject", "suite", "env")
	if err := c.query.done(); err != nil {
		return err
	}
	key := runs.Key{Scope: series.ScopeOf(labels), Name: c.variable("run")}
	labels.Set("run", key.Name)
	// What the caller left out need not be empty, as long as only one run fits.
	page, err := c.project.Runs.List(c.Context(), service.RunFilter{Labels: labels, Limit: maxLimit})
	if err != nil {
		return err
	}
	if exact := slices.ContainsFunc(page.Runs, func(r service.Run) bool { return r.Key == key }); !exact && len(page.Runs) > 1 {
		return statusf(http.StatusBadRequest, "%d runs have that name; add subject, suite and env, as in {%s}", len(page.Runs), page.Runs[0].Labels())
	} else if len(page.Runs) == 1 {
		key = page.Runs[0].Key
	}
	run, err := c.project.Runs.Get(c.Context(), key)
	return reply(c, http.StatusOK, run, err)
}

// Baselines lists the pinned runs.
type Baselines struct {
	Baselines []engine.Baseline `json:"baselines"`
}

func (c *call) listBaselines() error {
	return reply(c, http.StatusOK, Baselines{c.project.Runs.Baselines()}, c.query.done())
}

func (c *call) changeBaseline() error {
	// Some clients and proxies drop the body of a DELETE, so parameters will do too.
	key := runs.Key{Scope: series.ScopeOf(c.query.labels("subject", "suite", "env")), Name: c.query.text("run")}
	if err := cmp.Or(c.query.done(), decode(c, &key)); err != nil {
		return err
	}
	if key.Subject == "" {
		return statusf(http.StatusBadRequest, `name the "subject", with the "suite" and "env" if its runs have them`)
	}
	name, err := c.project.Runs.ChangeBaseline(c.Context(), engine.PinChange{Run: key, Clear: c.Method == http.MethodDelete})
	key.Name = name
	return reply(c, http.StatusOK, key, err)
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
	if project != nil {
		c.project = project
		c.syncReplica(accessRule{})
		list.Drift, public = project.Series.PublicDrift(subject)
	}
	if !public { // the same answer whether or not the subject or the project exists
		return statusf(http.StatusNotFound, "there is no such public subject")
	}
	c.w.Header().Set("Access-Control-Allow-Origin", "*")
	return reply(c, http.StatusOK, list, nil)
}

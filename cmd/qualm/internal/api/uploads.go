package api

import (
	"github.com/qualm/qualm/bridge/backtest"
	"github.com/qualm/qualm/exporter/result"
)

// exportUploads streams stored results with the requests that brought them, which a backtest needs to tell retries.
func (c *call) exportUploads() error {
	since, wanted := c.query.time("since", c.now()), c.resultLabels()
	if err := c.query.done(); err != nil {
		return err
	}
	c.setJSONLinesType()
	if err := backtest.StoredIn(c.project, since).Write(c.w, func(r *result.Result) bool { return r.Time >= since && hasLabels(r, wanted) }); err != nil {
		c.abort(err)
	}
	return nil
}

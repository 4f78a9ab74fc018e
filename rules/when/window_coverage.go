package when

import (
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// coverage counts a window's results of the check "overall", for the groups that differ only in their check.
type coverage struct {
	Key    string        `cbor:"Key"`
	Window series.Window `cbor:"Window"`

	shape     series.WindowShape
	evaluator *windowEvaluator
}

func (e *windowEvaluator) coverageOf(group result.Labels) *coverage {
	key := rules.CoverageKey(group)
	c := e.coverageByKey[key]
	if c == nil {
		c = &coverage{Key: key}
		e.State.Coverage = append(e.State.Coverage, c)
		e.indexCoverage(c)
	}
	return c
}

func (e *windowEvaluator) indexCoverage(c *coverage) {
	e.coverageByKey[c.Key], c.evaluator = c, e
	c.shape = series.WindowShape{Ranking: series.Ranking{Measure: series.Count}, Over: e.window().Over, Grain: e.window().bucketSize()}
}

func (c *coverage) Observe(_ *series.Series, o *series.Observation) {
	if o.Time >= c.evaluator.State.Passed.Add(-c.shape.Over) {
		c.Window.Add(&c.shape, o)
	}
}

// overallResults counts the results of the check "overall" beside the group, in the window that has this end.
func (d *windowDetector) overallResults(end result.Time) float64 {
	if d.coverage == nil {
		d.coverage = d.evaluator.coverageByKey[rules.CoverageKey(d.Group.Labels.Unpack())]
	}
	if d.coverage == nil {
		return 0
	}
	d.coverage.Window.Slide(&d.coverage.shape, end)
	return d.coverage.Window.Current.Reading.Results
}

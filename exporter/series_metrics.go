package exporter

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Series is a copy of what a scrape shows of one series.
type Series struct {
	project  string
	identity series.Identity

	outcomes                   [result.Outcomes]float64
	scores, latencies          series.Histogram
	scale                      []float64 // the check's configured scale, or nil
	cost, reportedCost, tokens result.Number
	last                       result.Time
	lastScore                  result.Number
	runScore, runPassRate      result.Number
	drifts                     []drift
}

type drift struct {
	measure  string
	baseline float64
	z        result.Number
}

// Copier copies one project's series. It is not safe for concurrent use.
type Copier struct {
	Project string
	Checks  series.Checks
	Today   series.Day

	trend    series.Trend
	drifts   []drift
	versions map[series.Scope]series.Span
}

// Series copies a series, which must not change during the call.
func (c *Copier) Series(s *series.Series) Series {
	row := Series{
		project: c.Project, identity: s.Identity, outcomes: s.Outcomes, scores: s.Scores, latencies: s.Latencies,
		scale: c.Checks.Get(s.Check).Scale, cost: s.Cost, reportedCost: s.ReportedCost, tokens: s.Tokens,
		last: s.Last, lastScore: s.LastScore, runScore: s.LastRun.Score, runPassRate: s.LastRun.PassRate,
	}
	row.scores.Counts = slices.Clone(s.Scores.Counts)
	row.latencies.Counts = slices.Clone(s.Latencies.Counts)
	if len(s.Days) >= series.MinBaselineDays {
		row.drifts = c.driftsOf(s)
	}
	c.recordVersion(s)
	return row
}

func (c *Copier) driftsOf(s *series.Series) []drift {
	c.drifts = c.drifts[:0]
	for _, m := range series.DriftMeasures {
		if !hasSamples(s, m.Measure) {
			continue
		}
		c.trend.Load([]*series.Series{s}, m.Measure, c.Today, series.BaselineDays)
		point, baseline, judged := c.trend.Judged(series.MinBaselineDays, nil)
		if baseline.Days >= series.MinBaselineDays {
			c.drifts = append(c.drifts, drift{m.Name, baseline.Mean, result.Number{Value: baseline.Z(point.Value), Valid: judged}})
		}
	}
	return slices.Clone(c.drifts)
}

// hasSamples reports whether the series has the measure. Most have no cost or latency, and this is cheaper than loading a trend.
func hasSamples(s *series.Series, m series.Measure) bool {
	for i := len(s.Days) - 1; i >= 0; i-- {
		if m.Read(&s.Days[i].Tally.Counts).Samples > 0 {
			return true
		}
	}
	return false
}

// SeriesTable has the metrics of each series.
var SeriesTable = Table[Series]{
	Labels: func(s *Series, e *Encoder) {
		labelScope(e, s.project, &s.identity.Scope)
		e.Label("check", s.identity.Check)
		for _, l := range s.identity.Slices {
			e.Label(l.Name, l.Value)
		}
	},
	Metrics: []Metric[Series]{
		counter("qualm_results_total", "Results by outcome, without history.", (*Series).writeOutcomes),
		histogram("qualm_score", "Scores, on the check's own scale.", (*Series).writeScores),
		histogram("qualm_latency_seconds", "How long the subject took.",
			func(s *Series, e *Encoder) { e.histogram(s.latencies.Counts, s.latencies.Sum, series.LatencyBounds, 0) }),
		counter("qualm_cost_usd_total", "Measured cost.",
			func(s *Series, e *Encoder) { e.Number(s.cost) }),
		counter("qualm_reported_cost_usd_total", "Cost as the subject reports it.",
			func(s *Series, e *Encoder) { e.Number(s.reportedCost) }),
		counter("qualm_tokens_total", "Input and output tokens.",
			func(s *Series, e *Encoder) { e.Number(s.tokens) }),
		Gauge("qualm_last_score", "The score of the latest result that has one.",
			func(s *Series, e *Encoder) { e.Number(s.lastScore) }),
		Gauge("qualm_last_result_timestamp_seconds", "The time of the latest result.",
			func(s *Series, e *Encoder) { e.Number(Timestamp(s.last)) }),
		Gauge("qualm_run_score", "The mean score in the latest completed run.",
			func(s *Series, e *Encoder) { e.Number(s.runScore) }),
		Gauge("qualm_run_pass_ratio", "The share of verdicts that passed in the latest completed run.",
			func(s *Series, e *Encoder) { e.Number(s.runPassRate) }),
		Gauge("qualm_drift_zscore", "How many deviations today, or else yesterday, lies above the baseline.",
			func(s *Series, e *Encoder) {
				for _, d := range s.drifts {
					e.Number(d.z, "measure", d.measure)
				}
			}),
		Gauge("qualm_drift_baseline", "The mean of the daily points of the 14 days before.",
			func(s *Series, e *Encoder) {
				for _, d := range s.drifts {
					e.Value(d.baseline, "measure", d.measure)
				}
			}),
	},
}

func labelScope(e *Encoder, project string, scope *series.Scope) {
	e.Label("project", project)
	e.Label("subject", scope.Subject)
	e.Label("suite", scope.Suite)
	e.Label("env", scope.Env)
}

// writeOutcomes always writes pass, fail and error, so that increase() sees the first failure and ratios have both sides.
func (s *Series) writeOutcomes(e *Encoder) {
	for outcome := range result.Outcomes {
		always := outcome == result.Pass || outcome == result.Fail || outcome == result.Error
		if count := s.outcomes[outcome]; always || count > 0 {
			e.Value(count, "outcome", outcome.String())
		}
	}
}

// writeScores leaves out the bounds that lie outside the scale.
func (s *Series) writeScores(e *Encoder) {
	if len(s.scores.Counts) == 0 {
		return
	}
	bounds := series.ScoreBounds
	index := func(score float64) int {
		i, _ := slices.BinarySearch(bounds[:len(bounds)-1], score)
		return i
	}
	first, last := 0, min(len(s.scores.Counts), len(bounds))-1
	if s.scale != nil {
		first, last = index(s.scale[0]), index(s.scale[1])
	} else {
		// Without a configured scale, take the smallest common one that holds the highest score.
		scale, _ := slices.BinarySearch(series.CommonScales[:], bounds[last])
		last = index(series.CommonScales[scale])
	}
	e.histogram(s.scores.Counts, s.scores.Sum, bounds[:last+1], first)
}

package series

import (
	"math"
	"slices"

	"github.com/qualm/qualm/exporter/result"
)

// Measure is a way to turn results into one number.
type Measure uint8

// The measures. The numbers are stored, so new ones go last.
const (
	Score Measure = iota
	PassRate
	Failures
	Count
	Errors
	ErrorRate
	Cost
	Spend
	Tokens
	LatencyP50
	LatencyP95
	LatencyP99
	Disagreement
	NewlyFailing
	PWorse
)

// MeasureNames spells each measure, in their order.
var MeasureNames = []string{
	"score", "pass_rate", "failures", "count", "errors", "error_rate", "cost", "spend", "tokens",
	"latency_p50", "latency_p95", "latency_p99", "disagreement", "newly_failing", "p_worse",
}

func (m Measure) String() string { return MeasureNames[m] }

// ParseMeasure looks a measure up by its name.
func ParseMeasure(name string) (Measure, bool) {
	i := slices.Index(MeasureNames, name)
	return Measure(max(i, 0)), i >= 0
}

// IsQuality reports whether a judge's errors stand in the way of the measure.
func (m Measure) IsQuality() bool { return m <= Failures || m.IsPaired() }

// IsTotal reports whether the measure is a true 0 over an empty window.
func (m Measure) IsTotal() bool { return m == Count || m == Errors || m == Spend || m == Tokens }

// IsRatio reports whether the measure lies between 0 and 1.
func (m Measure) IsRatio() bool {
	return m == PassRate || m == ErrorRate || m == Disagreement || m == PWorse
}

// IsLatency reports whether the measure is a percentile, and so needs a Sketch.
func (m Measure) IsLatency() bool { return m >= LatencyP50 && m <= LatencyP99 }

// IsPaired reports whether the measure compares two runs case by case.
func (m Measure) IsPaired() bool { return m == NewlyFailing || m == PWorse }

// Reading is the part of Counts that one measure needs. Windows keep many, so it is small.
type Reading struct {
	_                       struct{} `cbor:",toarray"`
	Sum, Samples            float64
	Errors, Results, Judged float64
}

// Read picks the measure's samples out of c. For a paired measure they are the verdicts.
func (m Measure) Read(c *Counts) (r Reading) {
	r.Set(m, c)
	return r
}

// Set is Read in place, for the way of each result.
func (r *Reading) Set(m Measure, c *Counts) {
	r.Errors, r.Results, r.Judged = c.Errors, c.Results, c.Judged
	switch m {
	case Score:
		r.Sum, r.Samples = c.ScoreSum, c.Scores
	case PassRate:
		r.Sum, r.Samples = c.Passed, c.Passed+c.Failed
	case Failures, NewlyFailing, PWorse:
		r.Sum, r.Samples = c.Failed, c.Passed+c.Failed
	case Count:
		r.Sum, r.Samples = c.Results, c.Results
	case Errors, ErrorRate:
		r.Sum, r.Samples = c.Errors, c.Results
	case Cost, Spend:
		r.Sum, r.Samples = c.CostSum, c.Costs
	case Tokens:
		r.Sum, r.Samples = c.TokenSum, c.Tokens
	case LatencyP50, LatencyP95, LatencyP99:
		r.Sum, r.Samples = 0, c.Latencies
	case Disagreement:
		r.Sum, r.Samples = c.Disagreed, c.Pairs
	}
}

// Add adds other to r, or takes it away if sign is -1.
func (r *Reading) Add(other *Reading, sign float64) {
	r.Sum += sign * other.Sum
	r.Samples += sign * other.Samples
	r.Errors += sign * other.Errors
	r.Results += sign * other.Results
	r.Judged += sign * other.Judged
}

var percentiles = [...]float64{50, 95, 99}

// Value returns the measure of a reading. With no samples only a total has one.
func (m Measure) Value(r *Reading, latency Sketch) result.Number {
	switch {
	case m.IsTotal():
		return result.Some(r.Sum)
	case r.Samples <= 0 || m.IsPaired():
		return result.Number{}
	case m.IsLatency():
		return result.Some(latency.AtRank(math.Ceil(r.Samples * percentiles[m-LatencyP50] / 100)))
	case m == Failures:
		return result.Some(r.Sum)
	}
	return result.Some(r.Sum / r.Samples)
}

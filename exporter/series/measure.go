package series

import (
	"math"
	"slices"

	"github.com/qualm/qualm/exporter/result"
)

// Measure is a way to turn results into one number. Its value is stored, so it never changes.
type Measure uint8

// The measures that code refers to by name.
const (
	Score        Measure = 0
	PassRate     Measure = 1
	Failures     Measure = 2
	Count        Measure = 3
	Errors       Measure = 4
	ErrorRate    Measure = 5
	Cost         Measure = 6
	Spend        Measure = 7
	Tokens       Measure = 8
	LatencyP50   Measure = 9
	LatencyP95   Measure = 10
	LatencyP99   Measure = 11
	Disagreement Measure = 12
	NewlyFailing Measure = 13
	PWorse       Measure = 14
)

// measures defines each measure, under its stored number. A new row takes the
// next number, and needs no constant.
var measures = [...]measureRow{
	Score:        {"score", readScores, mean, Plain, quality, byScore},
	PassRate:     {"pass_rate", readPasses, mean, Percent, quality | ratio, failuresByScore},
	Failures:     {"failures", readFailures, sum, Plain, quality, failuresByScore},
	Count:        {"count", readResults, sum, Plain, total, noExamples},
	Errors:       {"errors", readErrors, sum, Plain, total, anyError},
	ErrorRate:    {"error_rate", readErrors, mean, Percent, ratio, anyError},
	Cost:         {"cost", readCosts, mean, Dollars, 0, byCost},
	Spend:        {"spend", readCosts, sum, Dollars, total, byCost},
	Tokens:       {"tokens", readTokens, sum, Plain, total, byTokens},
	LatencyP50:   {"latency_p50", readLatencies, percentile(50), Seconds, sketched, byLatency},
	LatencyP95:   {"latency_p95", readLatencies, percentile(95), Seconds, sketched, byLatency},
	LatencyP99:   {"latency_p99", readLatencies, percentile(99), Seconds, sketched, byLatency},
	Disagreement: {"disagreement", readPairs, mean, Percent, ratio, anyDisagreement},
	NewlyFailing: {"newly_failing", readFailures, nil, Plain, quality | paired, failuresByScore},
	PWorse:       {"p_worse", readFailures, nil, Plain, quality | paired | ratio, failuresByScore},
}

// measureRow defines one measure. read takes Counts by value, since a pointer
// would move the caller's tally to the heap.
type measureRow struct {
	name   string
	read   func(Counts) (sum, samples float64)
	value  valueFunc // nil if the value does not come from one reading
	unit   Unit
	traits measureTraits
	rank   rankFunc
}

func readScores(c Counts) (float64, float64)    { return c.ScoreSum, c.Scores }
func readPasses(c Counts) (float64, float64)    { return c.Passed, c.Passed + c.Failed }
func readFailures(c Counts) (float64, float64)  { return c.Failed, c.Passed + c.Failed }
func readResults(c Counts) (float64, float64)   { return c.Results, c.Results }
func readErrors(c Counts) (float64, float64)    { return c.Errors, c.Results }
func readCosts(c Counts) (float64, float64)     { return c.CostSum, c.Costs }
func readTokens(c Counts) (float64, float64)    { return c.TokenSum, c.Tokens }
func readLatencies(c Counts) (float64, float64) { return 0, c.Latencies }
func readPairs(c Counts) (float64, float64)     { return c.Disagreed, c.Pairs }

type valueFunc func(sum, samples float64, latency Sketch) float64

func mean(sum, samples float64, _ Sketch) float64 { return sum / samples }
func sum(sum, _ float64, _ Sketch) float64        { return sum }

// percentile uses the nearest rank.
func percentile(p float64) valueFunc {
	return func(_, samples float64, latency Sketch) float64 { return latency.AtRank(math.Ceil(samples * p / 100)) }
}

// Unit is what a measure's value is in.
type Unit uint8

// The units.
const (
	Plain Unit = iota
	Percent
	Seconds
	Dollars
)

// measureTraits has a bit for each of Measure's Is methods.
type measureTraits uint8

const (
	quality measureTraits = 1 << iota
	total
	ratio
	sketched
	paired
)

// MeasureNames lists the measures' names, by number.
var MeasureNames = func() (names []string) {
	for _, row := range measures {
		names = append(names, row.name)
	}
	return names
}()

func (m Measure) String() string { return measures[m].name }

// ParseMeasure looks a measure up by its name.
func ParseMeasure(name string) (Measure, bool) {
	i := slices.Index(MeasureNames, name)
	return Measure(max(i, 0)), i >= 0
}

// Unit returns the unit of the measure's value.
func (m Measure) Unit() Unit { return measures[m].unit }

// IsQuality reports whether the measure comes from a judge, so that a judge's errors leave it with too few samples.
func (m Measure) IsQuality() bool { return measures[m].traits&quality != 0 }

// IsTotal reports whether the measure is 0, not missing, over an empty window.
func (m Measure) IsTotal() bool { return measures[m].traits&total != 0 }

// IsRatio reports whether the measure lies between 0 and 1.
func (m Measure) IsRatio() bool { return measures[m].traits&ratio != 0 }

// IsLatency reports whether the measure is a percentile, and so needs a Sketch.
func (m Measure) IsLatency() bool { return measures[m].traits&sketched != 0 }

// IsPaired reports whether the measure compares two runs case by case.
func (m Measure) IsPaired() bool { return measures[m].traits&paired != 0 }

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

// Set is Read in place, which saves a copy for each ingested result.
func (r *Reading) Set(m Measure, c *Counts) {
	r.Errors, r.Results, r.Judged = c.Errors, c.Results, c.Judged
	r.Sum, r.Samples = measures[m].read(*c)
}

// Add adds other to r, or subtracts it if sign is -1.
func (r *Reading) Add(other *Reading, sign float64) {
	r.Sum += sign * other.Sum
	r.Samples += sign * other.Samples
	r.Errors += sign * other.Errors
	r.Results += sign * other.Results
	r.Judged += sign * other.Judged
}

// Value returns the measure of a reading. With no samples only a total has one.
func (m Measure) Value(r *Reading, latency Sketch) result.Number {
	value := measures[m].value
	if value == nil || r.Samples <= 0 && !m.IsTotal() {
		return result.Number{}
	}
	return result.Some(value(r.Sum, r.Samples, latency))
}

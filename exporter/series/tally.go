// Package series keeps tallies of results over time: per series, per run, per
// day and in sliding windows. Rules and metrics read the same numbers from it.
// It reads no clock, disk or random source.
//
// The types that are tagged toarray are stored as they are, by the position of
// their fields. The others are stored through the structs of bridge/stored.
package series

import (
	"strings"

	"github.com/qualm/qualm/exporter/result"
)

// Pair is how a judge's and a person's verdicts on one case compare.
type Pair uint8

// The kinds of pair.
const (
	Unpaired Pair = iota
	Agreed
	Disagreed
)

// Facts holds the fields of a result that measures need.
type Facts struct {
	Outcome result.Outcome
	Pair    Pair
	// Inverted says that a higher score is worse.
	Inverted bool
	// Weight is zero for a pair, which is no result of its own.
	Weight                       float64
	Score, Latency, Cost, Tokens result.Number
	// Word is the grade in lower case, if it gives neither a verdict nor a score.
	Word string
}

// Observation is a result with its outcome and time resolved. Its text is borrowed, so
// copy any that must outlive the call.
type Observation struct {
	*result.Result
	Facts   Facts
	Counts  Counts
	History bool
	// Recent marks a result that is history because it was imported, not because it is old.
	// The counters include it.
	Recent bool
	// Yes is "yes" or "true" if the verdict comes from such an answer, or from its opposite.
	Yes string

	keys    []LabelKey
	day     Day
	offered bool         // KeepExample has seen it
	shown   result.Batch // what PackExample has packed
}

// Observe resolves r's outcome, using the declaration of its check. r.Time must be set.
func (o *Observation) Observe(r *result.Result, check *result.Check, arrival result.Time) {
	o.Yes = ""
	if check.IsAnswer(r) {
		o.Yes = result.YesWord(r.Grade)
	}
	outcome := check.Resolve(r)
	o.Result, o.Recent, o.shown, o.keys = r, false, "", o.keys[:0]
	o.History = arrival.Sub(r.Time) > result.HistoryAge
	o.Facts, o.offered = Facts{}, false
	o.Facts.Outcome = outcome
	o.Facts.Inverted = check.Better == result.Lower
	o.Facts.Weight = r.Weight()
	if outcome == result.None && r.Grade != "" {
		o.Facts.Word = strings.ToLower(strings.TrimSpace(r.Grade))
	}
	if outcome != result.Skip {
		o.Facts.Score, o.Facts.Latency, o.Facts.Cost, o.Facts.Tokens = r.Score, r.Latency, r.Cost, r.Tokens
	}
	o.Counts.set(&o.Facts)
}

// ObservePair makes o a comparison of a judge's verdict with a person's, at r's time. Only
// the disagreement measure counts it.
func (o *Observation) ObservePair(r *result.Result, pair Pair, arrival result.Time) {
	o.Result, o.Facts, o.shown = r, Facts{Pair: pair}, ""
	o.History = arrival.Sub(r.Time) > result.HistoryAge
	o.Counts.set(&o.Facts)
}

// Counts adds up results. They are floats since a record may stand for 1e15 results.
type Counts struct {
	_                struct{} `cbor:",toarray"`
	Results          float64  // all but skips
	Judged           float64  // those with a score or a verdict
	Errors           float64
	Passed, Failed   float64
	Scores, ScoreSum float64
	Costs, CostSum   float64
	Tokens, TokenSum float64
	Latencies        float64
	Pairs, Disagreed float64
}

// set sets c to the counts of one result. It works in place, since copying a struct that
// was just written stalls the processor.
func (c *Counts) set(f *Facts) {
	*c = Counts{}
	w := f.Weight
	switch f.Outcome {
	case result.Skip:
		return
	case result.Error:
		c.Errors = w
	case result.Pass:
		c.Passed, c.Judged = w, w
	case result.Fail:
		c.Failed, c.Judged = w, w
	case result.Scored:
		c.Judged = w
	}
	c.Results = w
	c.Scores, c.ScoreSum = weigh(f.Score, w)
	c.Costs, c.CostSum = weigh(f.Cost, w)
	c.Tokens, c.TokenSum = weigh(f.Tokens, w)
	c.Latencies, _ = weigh(f.Latency, w)
	if f.Pair != Unpaired {
		c.Pairs = 1
	}
	if f.Pair == Disagreed {
		c.Disagreed = 1
	}
}

func weigh(n result.Number, weight float64) (count, sum float64) {
	if !n.Valid {
		return 0, 0
	}
	// The conversion forbids a fused multiply-add, which would differ between processors.
	return weight, float64(n.Value * weight)
}

// Add adds other to c.
func (c *Counts) Add(other *Counts) {
	c.Results += other.Results
	c.Judged += other.Judged
	c.Errors += other.Errors
	c.Passed += other.Passed
	c.Failed += other.Failed
	c.Scores += other.Scores
	c.ScoreSum += other.ScoreSum
	c.Costs += other.Costs
	c.CostSum += other.CostSum
	c.Tokens += other.Tokens
	c.TokenSum += other.TokenSum
	c.Latencies += other.Latencies
	c.Pairs += other.Pairs
	c.Disagreed += other.Disagreed
}

// Tally holds what is needed to compute any measure over a set of results.
type Tally struct {
	_ struct{} `cbor:",toarray"`
	// Counts is not embedded, since CBOR would spread its fields into Tally's array.
	Counts  Counts
	Latency Sketch
}

func (t *Tally) add(counts *Counts, latency result.Number) {
	t.Counts.Add(counts)
	if latency.Valid {
		t.Latency.Add(latency.Value, counts.Latencies)
	}
}

// Merge adds other to t.
func (t *Tally) Merge(other *Tally) {
	t.Counts.Add(&other.Counts)
	t.Latency.Merge(other.Latency, 1)
}

// Value returns a measure of the tally, if it has samples.
func (t *Tally) Value(m Measure) result.Number {
	reading := m.Read(&t.Counts)
	if reading.Samples == 0 {
		return result.Number{}
	}
	return m.Value(&reading, t.Latency)
}

package series

import (
	"cmp"
	"math"
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

const (
	// WorstCases is how many examples an alert shows.
	WorstCases = 3
	// MaxReason is how many bytes of a reason or an error an example keeps.
	MaxReason = 1 << 10
)

// Example is one result, kept to show in an alert.
type Example struct {
	_       struct{}      `cbor:",toarray"`
	Time    result.Time   `json:"time,omitzero"`
	Check   string        `json:"check"`
	Case    string        `json:"case,omitzero"`
	Outcome string        `json:"outcome"`
	Score   result.Number `json:"score,omitzero"`
	Reason  string        `json:"reason,omitzero"` // the error, if there was one
	URL     string        `json:"url,omitzero"`
	Badness float64       `json:"-" cbor:"badness"`
}

// PackedExample is a packed Example. It takes a third of the memory, and few are ever unpacked.
type PackedExample struct {
	_       struct{} `cbor:",toarray"`
	Time    result.Time
	Badness float64
	Shown   result.Batch // one record, with the outcome in its grade
}

// PackExample packs the fields of an observation that an alert shows.
func (o *Observation) PackExample(badness float64) PackedExample {
	if o.shown == "" {
		o.shown = o.pack(o.shownReason())
	}
	return PackedExample{Time: o.Time, Badness: badness, Shown: o.shown}
}

func (o *Observation) pack(reason string) result.Batch {
	var buf [512]byte
	shown := result.Result{Check: o.Check, Case: o.Case, Grade: o.Facts.Outcome.String(), Score: o.Facts.Score, Reason: reason, URL: o.URL}
	return result.Batch(shown.Append(buf[:0]))
}

func (o *Observation) shownReason() string { return usertext.Cut(cmp.Or(o.Error, o.Reason), MaxReason) }

// Example unpacks the example.
func (k PackedExample) Example() Example {
	var r result.Result
	k.Shown.Next(&r)
	return Example{Time: k.Time, Check: r.Check, Case: r.Case, Outcome: r.Grade, Score: r.Score, Reason: r.Reason, URL: r.URL, Badness: k.Badness}
}

// Ranking says which results are the worst for a condition.
type Ranking struct {
	Measure Measure
	// High says that the condition breaches on large values.
	High bool
}

// Badness ranks a result, or reports that it is no example for the measure.
func (r Ranking) Badness(f *Facts) (float64, bool) {
	row := &measures[r.Measure]
	if row.traits&quality != 0 && f.Outcome == result.Error {
		return -math.MaxFloat64, true // an error is shown only if there are too few other examples
	}
	return row.rank(f, r.High)
}

// A rankFunc returns how bad a result is, and whether it can be an example at
// all. high says that large values are bad.
type rankFunc func(f *Facts, high bool) (badness float64, ok bool)

func byScore(f *Facts, high bool) (float64, bool)   { return byValue(f.Score, high) }
func byCost(f *Facts, high bool) (float64, bool)    { return byValue(f.Cost, high) }
func byTokens(f *Facts, high bool) (float64, bool)  { return byValue(f.Tokens, high) }
func byLatency(f *Facts, high bool) (float64, bool) { return byValue(f.Latency, high) }

func byValue(n result.Number, high bool) (float64, bool) {
	if high {
		return n.Value, n.Valid
	}
	return -n.Value, n.Valid
}

func failuresByScore(f *Facts, _ bool) (float64, bool) {
	badness, _ := byValue(f.Score, f.Inverted)
	return badness, f.Outcome == result.Fail
}

func anyError(f *Facts, _ bool) (float64, bool)        { return 0, f.Outcome == result.Error }
func anyDisagreement(f *Facts, _ bool) (float64, bool) { return 0, f.Pair == Disagreed }
func noExamples(*Facts, bool) (float64, bool)          { return 0, false }

// Worst holds the few worst examples offered to it, worst first.
type Worst []Example

// Admits reports whether an example of this badness would be kept.
func (w Worst) Admits(badness float64) bool {
	return len(w) < WorstCases || badness > w[len(w)-1].Badness
}

// Offer keeps the example if it is among the worst. Ties go to the one offered first.
func (w *Worst) Offer(e Example) {
	if !w.Admits(e.Badness) {
		return
	}
	i := 0
	for i < len(*w) && (*w)[i].Badness >= e.Badness {
		i++
	}
	*w = slices.Insert((*w)[:min(len(*w), WorstCases-1)], i, e)
}

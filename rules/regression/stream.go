package regression

import (
	"math"
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/shift"
)

// stream watches the whole group, or one value of a label.
type stream struct {
	_ struct{} `cbor:",toarray"`
	// N, Sum and Excused are its share of the open batch.
	N, Sum, Excused float64
	// A result below Low or above High is kept as an example. Kept counts those of the open
	// batch. Once there are enough, each one widens the range.
	Low, High float64
	Kept      int
	// Examples are the latest that stood out. Their Badness is their value on the scale.
	Examples []series.PackedExample
	Now      shift.Stream

	// label and value are nil for the whole.
	label *label
	value *value
	cases []shift.Outcome // while a run is being divided
}

// slice names the stream's label and value.
func (s *stream) slice() result.Label {
	if s.label == nil {
		return result.Label{}
	}
	return result.Label{Name: s.label.Name, Value: s.value.Name}
}

func (s *stream) labels() result.Labels {
	if s.label == nil {
		return nil
	}
	return result.Labels{s.slice()}
}

// count adds a lone result, whose value on the scale is y, to the open batch.
func (t *tracker) count(s *stream, o *series.Observation, y, weight, excuse float64) {
	if s.N == 0 {
		t.batched = append(t.batched, s)
		s.begin(o.Time)
	}
	s.N += weight
	s.Sum += mul(y, weight)
	s.Excused += mul(excuse, weight)
	if y >= s.Low && y <= s.High || o.History {
		return
	}
	s.Kept++
	if s.Kept > 0 {
		s.Examples = rules.AppendLatest(s.Examples, o.PackExample(y), series.WorstCases)
	}
	if s.Kept >= series.WorstCases { // from now on, copy only a new extreme
		s.Low, s.High = min(s.Low, y), max(s.High, y)
	}
}

// begin readies the stream for its first result of a batch. Copying examples costs much,
// so a stream that has some and shows no sign of a change skips the next few.
func (s *stream) begin(at result.Time) {
	s.Kept = 0
	s.Low, s.High = s.Now.Ordinary()
	if len(s.Examples) > 0 && s.Now.Evidence() == 0 && (s.label != nil || at.Sub(s.Examples[0].Time) < rules.MaxLateness) {
		s.Kept = -series.WorstCases
	}
}

// worst returns the worst of the stream's latest lone results.
func (s *stream) worst(move *shift.Reading) (worst series.Worst) {
	for _, example := range slices.Backward(s.Examples) {
		below := example.Badness < move.Usual
		if below == (move.Direction == shift.Down) && example.Time >= fromDays(move.Since) {
			example.Badness = math.Abs(example.Badness - move.Usual)
			worst.Offer(example.Example())
		}
	}
	return worst
}

// mul must be used for each product that is added into stored state. The
// conversion forbids a fused multiply-add, which rounds differently on some processors.
func mul(a, b float64) float64 { return float64(a * b) }

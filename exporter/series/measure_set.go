package series

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
)

// MeasureSet says what a series has had a sample of. It is stored.
type MeasureSet uint8

// The first four are in the order of DriftMeasures.
const (
	HasScore MeasureSet = 1 << iota
	HasVerdict
	HasCost
	HasLatency
	HasSkip
	HasWord
)

// Has reports whether the set has a measure.
func (set MeasureSet) Has(m DriftMeasure) bool { return set&(1<<slices.Index(DriftMeasures, m)) != 0 }

// Sampled returns what the observation is a sample of.
func (o *Observation) Sampled() (set MeasureSet) {
	c, f := &o.Counts, &o.Facts
	for i, has := range [...]bool{c.Scores > 0, c.Passed+c.Failed > 0, c.Costs > 0, c.Latencies > 0, f.Outcome == result.Skip, f.Word != ""} {
		if has {
			set |= 1 << i
		}
	}
	return set
}

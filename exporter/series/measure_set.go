package series

import "slices"

// MeasureSet has a bit for each of DriftMeasures. It is stored.
type MeasureSet uint8

// Has reports whether the set has a measure.
func (set MeasureSet) Has(m DriftMeasure) bool { return set&(1<<slices.Index(DriftMeasures, m)) != 0 }

// Sampled returns the measures that the counts have a sample of.
func (c *Counts) Sampled() (set MeasureSet) {
	for i, samples := range [...]float64{c.Scores, c.Passed + c.Failed, c.Costs, c.Latencies} { // as in DriftMeasures
		if samples > 0 {
			set |= 1 << i
		}
	}
	return set
}

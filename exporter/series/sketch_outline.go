package series

import "math"

// outline is every twentieth percentile, the median and the 95th among them.
// That is all that a past day needs, and a series keeps many of those.
type outline struct {
	_      struct{} `cbor:",toarray"`
	Count  float64
	Values [20]float32
}

// outlineBins is how many bins take as much memory as an outline.
const outlineBins = 4

func (o *outline) rank(i int) float64 {
	return math.Ceil(o.Count * float64(i+1) / float64(len(o.Values)))
}

// each yields a bin for each value, with the count of those that it stands for.
func (o *outline) each(yield func(bin) bool) {
	for i, value := range o.Values {
		count := o.rank(i) - o.rank(i-1)
		if count > 0 && !yield(bin{indexOf(float64(value)), count, float64(float64(value) * count)}) {
			return
		}
	}
}

// thin replaces a sketch of so many values with its outline. One of many values in
// few bins, such as whole seconds, stays: its outline would move a median of several series by a whole bin.
func (s *Sketch) thin(count float64) {
	const values = len(outline{}.Values)
	if len(s.Crowd) == 0 && (len(s.Bins) <= outlineBins || len(s.Bins) <= values && count > float64(values)) {
		return
	}
	o := &outline{Count: count}
	for i := range o.Values {
		o.Values[i] = float32(s.AtRank(o.rank(i)))
	}
	*s = Sketch{Outline: o}
}

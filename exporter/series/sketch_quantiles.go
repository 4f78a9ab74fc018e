package series

import "math"

// quantiles holds every fifth percentile, including the median and the 95th. A series
// keeps many past days, and they need no more than this.
type quantiles struct {
	_      struct{} `cbor:",toarray"`
	Count  float64
	Values [20]float32
}

// quantilesBins is how many bins take as much memory as quantiles do.
const quantilesBins = 4

func (o *quantiles) rank(i int) float64 {
	return math.Ceil(o.Count * float64(i+1) / float64(len(o.Values)))
}

// each yields a bin for each value, with the count of those that it stands for.
func (o *quantiles) each(yield func(bin) bool) {
	for i, value := range o.Values {
		count := o.rank(i) - o.rank(i-1)
		if count > 0 && !yield(bin{indexOf(float64(value)), count, float64(float64(value) * count)}) {
			return
		}
	}
}

// compact replaces a sketch of count values with its quantiles. A sketch with many values
// in few bins, such as whole seconds, is kept: its quantiles would shift the median of
// several series by a whole bin.
func (s *Sketch) compact(count float64) {
	const values = len(quantiles{}.Values)
	if len(s.Crowd) == 0 && (len(s.Bins) <= quantilesBins || len(s.Bins) <= values && count > float64(values)) {
		return
	}
	o := &quantiles{Count: count}
	for i := range o.Values {
		o.Values[i] = float32(s.AtRank(o.rank(i)))
	}
	*s = Sketch{Outline: o}
}

package series

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"
)

// Sketch gives percentiles of non-negative numbers to within 0.8%.
//
// Unlike the usual sketches it can take values out again, which a sliding
// window needs, and it answers with a bin's mean: calls that all took 5s have a
// percentile of exactly 5s, and do not breach "> 5s".
type Sketch struct {
	bins  []bin
	crowd *crowd
}

// bin holds the values that share an exponent and the first 7 bits of mantissa.
type bin struct {
	index      uint32
	count, sum float64
}

const binShift = 52 - 7

func indexOf(value float64) uint32 { return uint32(math.Float64bits(math.Abs(value)) >> binShift) }

func edge(index uint32) float64 { return math.Float64frombits(uint64(index) << binShift) }

// crowd counts the values from 1/256 to 256 that addRoughly was given, by their
// bin. It needs no search, and is a tenth the size of as many bins.
type crowd [16 << 7]uint8

const (
	firstInCrowd = (1023 - 8) << 7
	// crowdedBins is how many bins a sketch has before it needs a crowd.
	crowdedBins = 32
)

func middleOf(index uint32, count float64) bin {
	return bin{index, count, float64(count * (edge(index) + edge(index+1)) / 2)}
}

// Add counts a value so many times.
func (s *Sketch) Add(value, count float64) { s.add(bin{indexOf(value), count, float64(value * count)}) }

// addRoughly is Add for a sketch that only grows. Once that is large, it takes
// a value for the middle of its bin.
func (s *Sketch) addRoughly(value, count float64) {
	index := indexOf(value)
	cell := index - firstInCrowd
	if len(s.bins) < crowdedBins || count != 1 || cell >= uint32(len(s.crowd)) {
		s.Add(value, count)
		return
	}
	if s.crowd == nil {
		s.crowd = new(crowd)
	}
	if s.crowd[cell]++; s.crowd[cell] == 0 {
		s.add(middleOf(index, math.MaxUint8+1))
	}
}

// Warm reads the memory that counting a value will need, and returns a byte of it.
func (s *Sketch) Warm(value float64) (read byte) {
	if s.crowd != nil {
		return s.crowd[(indexOf(value)-firstInCrowd)%uint32(len(s.crowd))]
	}
	for i := 0; i < min(len(s.bins), crowdedBins); i += 2 {
		read += byte(s.bins[i].index)
	}
	return read
}

// all yields the bins in order, with the crowd's values in them.
func (s *Sketch) all() iter.Seq[bin] {
	return func(yield func(bin) bool) {
		bins := s.bins
		for cell := 0; s.crowd != nil && cell < len(s.crowd); cell++ {
			if s.crowd[cell] == 0 {
				continue
			}
			b := middleOf(uint32(firstInCrowd+cell), float64(s.crowd[cell]))
			for ; len(bins) > 0 && bins[0].index <= b.index; bins = bins[1:] {
				if bins[0].index == b.index {
					b.count, b.sum = b.count+bins[0].count, b.sum+bins[0].sum
				} else if !yield(bins[0]) {
					return
				}
			}
			if !yield(b) {
				return
			}
		}
		for _, b := range bins {
			if !yield(b) {
				return
			}
		}
	}
}

// Merge adds other's values, or takes them out if sign is -1.
func (s *Sketch) Merge(other Sketch, sign float64) {
	for b := range other.all() {
		s.add(bin{b.index, sign * b.count, sign * b.sum})
	}
}

func (s *Sketch) add(b bin) {
	bins := s.bins
	i, end := 0, len(bins)
	for i < end { // by hand: this is the hottest search, and a callback doubles its cost
		if middle := (i + end) / 2; bins[middle].index < b.index {
			i = middle + 1
		} else {
			end = middle
		}
	}
	switch {
	case i == len(bins) || bins[i].index != b.index:
		if b.count > 0 {
			s.bins = slices.Insert(bins, i, b)
		}
	case bins[i].count+b.count <= 0:
		s.bins = slices.Delete(bins, i, i+1)
	default:
		bins[i].count += b.count
		bins[i].sum += b.sum
	}
}

// empty takes all values out, and keeps the bins' memory.
func (s *Sketch) empty() { *s = Sketch{bins: s.bins[:0]} }

// AtRank returns the value that is so many from the smallest, counting from 1.
func (s *Sketch) AtRank(rank float64) float64 {
	var found bin
	for found = range s.all() {
		if rank -= found.count; rank <= 0 {
			break
		}
	}
	if found.count == 0 {
		return 0
	}
	return min(max(found.sum/found.count, edge(found.index)), edge(found.index+1))
}

const thinBins = 20

// thin keeps only every twentieth percentile, the median and the 95th among
// them. That is all that a past day needs.
func (s *Sketch) thin(count float64) {
	if len(s.bins) <= thinBins {
		return
	}
	thinned, below := Sketch{bins: make([]bin, 0, thinBins)}, 0.0
	for i := 1.0; i <= thinBins; i++ {
		rank := math.Ceil(count * i / thinBins)
		thinned.Add(s.AtRank(rank), rank-below)
		below = rank
	}
	*s = thinned
}

const binBytes = 4 + 8 + 8

// MarshalBinary packs the sketch without reflection: the number of bins, the bins, and any crowd.
func (s Sketch) MarshalBinary() ([]byte, error) {
	if len(s.bins) == 0 {
		return nil, nil
	}
	var crowded []byte
	if s.crowd != nil {
		crowded = s.crowd[:]
	}
	data := binary.BigEndian.AppendUint32(make([]byte, 0, 4+len(s.bins)*binBytes+len(crowded)), uint32(len(s.bins)))
	for _, b := range s.bins {
		data = binary.BigEndian.AppendUint32(data, b.index)
		data = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(data, math.Float64bits(b.count)), math.Float64bits(b.sum))
	}
	return append(data, crowded...), nil
}

// UnmarshalBinary reads what MarshalBinary wrote.
func (s *Sketch) UnmarshalBinary(data []byte) error {
	if *s = (Sketch{}); len(data) == 0 {
		return nil
	}
	s.bins, data = make([]bin, binary.BigEndian.Uint32(data)), data[4:]
	for i := range s.bins {
		count, sum := binary.BigEndian.Uint64(data[4:]), binary.BigEndian.Uint64(data[12:])
		s.bins[i], data = bin{binary.BigEndian.Uint32(data), math.Float64frombits(count), math.Float64frombits(sum)}, data[binBytes:]
	}
	if len(data) > 0 {
		s.crowd = new(crowd(data))
	}
	return nil
}

package series

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"
)

// Sketch gives percentiles of non-negative numbers to within 0.8%.
//
// Unlike most sketches it supports subtraction, which a sliding window needs.
// A percentile is the mean of its bin, so calls that all took 5s give exactly
// 5s, and do not breach "> 5s".
type Sketch struct {
	_    struct{} `cbor:",toarray"`
	Bins bins
	// Crowd is a dense array of counts for a large sketch, one byte for each bin from the
	// index CrowdFrom on. It needs no search, and an entry of Bins takes 24 bytes.
	Crowd     []uint8
	CrowdFrom uint32
	// Outline replaces the other fields once the sketch has been compacted.
	Outline *quantiles
}

type bins []bin

// bin holds the values that share an exponent and the first 7 bits of mantissa.
type bin struct {
	index      uint32
	count, sum float64
}

const (
	binShift = 52 - 7
	// The dense array covers values from a sixteenth of the median to 16 times the median.
	denseSize = 8 << 7
	// maxSparseBins is the number of bins at which a sketch gets a dense array.
	maxSparseBins = 32
)

func indexOf(value float64) uint32 { return uint32(math.Float64bits(math.Abs(value)) >> binShift) }

func lowerBound(index uint32) float64 { return math.Float64frombits(uint64(index) << binShift) }

func middleOf(index uint32, count float64) bin {
	middle := math.Float64frombits(uint64(index)<<binShift | 1<<(binShift-1))
	return bin{index, count, float64(count * middle)}
}

// Add adds a value count times.
func (s *Sketch) Add(value, count float64) { s.add(bin{indexOf(value), count, float64(value * count)}) }

// addApproximate is Add for a sketch that is never subtracted from. Once the sketch is
// large, it rounds most values to the middle of their bin.
func (s *Sketch) addApproximate(value, count float64) {
	s.addDense(bin{indexOf(value), count, float64(value * count)})
	if len(s.Bins) < maxSparseBins || len(s.Crowd) > 0 {
		return
	}
	few := s.Bins
	*s = Sketch{Crowd: make([]uint8, denseSize), CrowdFrom: max(few[len(few)/2].index, denseSize) - denseSize/2}
	for _, b := range few {
		s.addDense(b)
	}
}

func (s *Sketch) addDense(b bin) {
	switch cell := b.index - s.CrowdFrom; {
	case cell >= uint32(len(s.Crowd)) || b.count != 1:
		s.add(b)
	case s.Crowd[cell] < math.MaxUint8:
		s.Crowd[cell]++
	default:
		s.Crowd[cell] = 0
		s.add(middleOf(b.index, math.MaxUint8+1))
	}
}

// prefetch reads the memory that counting a value will need, and returns a byte of it.
func (s *Sketch) prefetch(value float64) (read byte) {
	if cell := indexOf(value) - s.CrowdFrom; cell < uint32(len(s.Crowd)) {
		return s.Crowd[cell]
	}
	for i := 0; i < min(len(s.Bins), maxSparseBins); i += 2 {
		read += byte(s.Bins[i].index)
	}
	return read
}

// all yields the bins in order, merged with the dense counts.
func (s *Sketch) all() iter.Seq[bin] {
	return func(yield func(bin) bool) {
		if s.Outline != nil {
			s.Outline.each(yield)
			return
		}
		bins := s.Bins
		for cell, count := range s.Crowd {
			if count == 0 {
				continue
			}
			b := middleOf(s.CrowdFrom+uint32(cell), float64(count))
			for ; len(bins) > 0 && bins[0].index <= b.index; bins = bins[1:] {
				if bins[0].index == b.index {
					b.count += bins[0].count
					b.sum += bins[0].sum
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

// Merge adds other's values, or subtracts them if sign is -1.
func (s *Sketch) Merge(other Sketch, sign float64) {
	for b := range other.all() {
		s.add(bin{b.index, sign * b.count, sign * b.sum})
	}
}

func (s *Sketch) add(b bin) {
	if s.Outline != nil {
		compacted := *s
		*s = Sketch{}
		s.Merge(compacted, 1)
	}
	bins := s.Bins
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
			s.Bins = slices.Insert(bins, i, b)
		}
	case bins[i].count+b.count <= 0:
		s.Bins = slices.Delete(bins, i, i+1)
	default:
		bins[i].count += b.count
		bins[i].sum += b.sum
	}
}

// empty removes all values, and keeps the bins' memory.
func (s *Sketch) empty() { *s = Sketch{Bins: s.Bins[:0]} }

// AtRank returns the value of the given rank. The smallest has rank 1.
func (s *Sketch) AtRank(rank float64) float64 {
	if o := s.Outline; o != nil {
		i := int((rank - 1) * float64(len(o.Values)) / o.Count)
		return float64(o.Values[min(max(0, i), len(o.Values)-1)])
	}
	rest, rank := skipTo(*s, rank)
	var found bin
	for found = range rest.all() {
		rank -= found.count
		if rank <= 0 {
			break
		}
	}
	if found.count == 0 {
		return lowerBound(rest.CrowdFrom)
	}
	return min(max(found.sum/found.count, lowerBound(found.index)), lowerBound(found.index+1))
}

// skipTo skips whole blocks of the dense array that lie below the rank, which is faster
// than iterating over them. It returns the rest of the sketch, and the rank within that.
func skipTo(s Sketch, rank float64) (Sketch, float64) {
	const block = 16
	for len(s.Crowd) > block {
		inBlock, bins := 0, s.Bins
		for _, count := range s.Crowd[:block] {
			inBlock += int(count)
		}
		left := rank - float64(inBlock)
		for ; len(bins) > 0 && bins[0].index < s.CrowdFrom+block; bins = bins[1:] {
			left -= bins[0].count
		}
		if left <= 0 {
			break
		}
		s.Bins, s.Crowd, s.CrowdFrom, rank = bins, s.Crowd[block:], s.CrowdFrom+block, left
	}
	return s, rank
}

const binBytes = 4 + 8 + 8

// MarshalBinary packs the bins without reflection.
func (list bins) MarshalBinary() ([]byte, error) {
	data := make([]byte, 0, len(list)*binBytes)
	for _, b := range list {
		data = binary.BigEndian.AppendUint32(data, b.index)
		data = binary.BigEndian.AppendUint64(data, math.Float64bits(b.count))
		data = binary.BigEndian.AppendUint64(data, math.Float64bits(b.sum))
	}
	return data, nil
}

// UnmarshalBinary reads what MarshalBinary wrote.
func (list *bins) UnmarshalBinary(data []byte) error {
	*list = slices.Grow(bins(nil), len(data)/binBytes)
	for ; len(data) >= binBytes; data = data[binBytes:] {
		count, sum := binary.BigEndian.Uint64(data[4:]), binary.BigEndian.Uint64(data[12:])
		*list = append(*list, bin{binary.BigEndian.Uint32(data), math.Float64frombits(count), math.Float64frombits(sum)})
	}
	return nil
}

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
	_    struct{} `cbor:",toarray"`
	Bins bins
	// Crowd counts the values of a large sketch by their bin, from the bin
	// CrowdFrom on. It needs no search, and a byte where a bin takes 24.
	Crowd     []uint8
	CrowdFrom uint32
	// Outline stands in for all the rest once the sketch has been thinned.
	Outline *outline
}

type bins []bin

// bin holds the values that share an exponent and the first 7 bits of mantissa.
type bin struct {
	index      uint32
	count, sum float64
}

const (
	binShift = 52 - 7
	// A crowd reaches from a sixteenth of the median to 16 times that.
	crowdSize = 8 << 7
	// crowdedBins is how many bins a sketch has before it needs a crowd.
	crowdedBins = 32
)

func indexOf(value float64) uint32 { return uint32(math.Float64bits(math.Abs(value)) >> binShift) }

func edge(index uint32) float64 { return math.Float64frombits(uint64(index) << binShift) }

func middleOf(index uint32, count float64) bin {
	return bin{index, count, float64(count * math.Float64frombits(uint64(index)<<binShift|1<<(binShift-1)))}
}

// Add counts a value so many times.
func (s *Sketch) Add(value, count float64) { s.add(bin{indexOf(value), count, float64(value * count)}) }

// addRoughly is Add for a sketch that only grows. Once that is large, it takes
// most values for the middle of their bin.
func (s *Sketch) addRoughly(value, count float64) {
	s.addToCrowd(bin{indexOf(value), count, float64(value * count)})
	if len(s.Bins) < crowdedBins || len(s.Crowd) > 0 {
		return
	}
	few := s.Bins
	*s = Sketch{Crowd: make([]uint8, crowdSize), CrowdFrom: max(few[len(few)/2].index, crowdSize) - crowdSize/2}
	for _, b := range few {
		s.addToCrowd(b)
	}
}

func (s *Sketch) addToCrowd(b bin) {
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

// Warm reads the memory that counting a value will need, and returns a byte of it.
func (s *Sketch) Warm(value float64) (read byte) {
	if cell := indexOf(value) - s.CrowdFrom; cell < uint32(len(s.Crowd)) {
		return s.Crowd[cell]
	}
	for i := 0; i < min(len(s.Bins), crowdedBins); i += 2 {
		read += byte(s.Bins[i].index)
	}
	return read
}

// all yields the bins in order, with the crowd's values in them.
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
	if s.Outline != nil {
		thinned := *s
		*s = Sketch{}
		s.Merge(thinned, 1)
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

// empty takes all values out, and keeps the bins' memory.
func (s *Sketch) empty() { *s = Sketch{Bins: s.Bins[:0]} }

// AtRank returns the value that is so many from the smallest, counting from 1.
func (s *Sketch) AtRank(rank float64) float64 {
	if o := s.Outline; o != nil {
		return float64(o.Values[min(max(0, int((rank-1)*float64(len(o.Values))/o.Count)), len(o.Values)-1)])
	}
	rest, rank := skipTo(*s, rank)
	var found bin
	for found = range rest.all() {
		if rank -= found.count; rank <= 0 {
			break
		}
	}
	if found.count == 0 {
		return edge(rest.CrowdFrom)
	}
	return min(max(found.sum/found.count, edge(found.index)), edge(found.index+1))
}

// skipTo leaves out the start of a crowd, which is quicker to add up than to go
// through. It returns the rest of the sketch, and the rank within that.
func skipTo(s Sketch, rank float64) (Sketch, float64) {
	const block = 16
	for len(s.Crowd) > block {
		crowded, bins := 0, s.Bins
		for _, count := range s.Crowd[:block] {
			crowded += int(count)
		}
		left := rank - float64(crowded)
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
		data = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(data, math.Float64bits(b.count)), math.Float64bits(b.sum))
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

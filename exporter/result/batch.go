package result

import (
	"encoding/binary"
	"iter"
	"math"
	"math/bits"
)

// Batch is a sequence of results in the form that the journal stores.
//
// A record is a 4-byte mask, then each part that the mask says is present: the
// time (8 bytes), the texts (a varint length and the bytes), the numbers (8
// bytes), and the labels (a count, then a text for each name and value). All
// is little-endian. Reading allocates nothing: text points into the batch.
type Batch string

const (
	firstNumberBit = textFields
	hasLabels      = 1 << (firstNumberBit + numberFields + iota - 1)
	hasTime
	isPassed
	isFailed
	isSkip
	isHuman
	isSimulated
)

// Append adds r to the batch that buf holds.
func (r *Result) Append(buf []byte) []byte {
	start := len(buf)
	buf = append(buf, 0, 0, 0, 0)
	mask := bit(r.Pass == Passed, isPassed) | bit(r.Pass == Failed, isFailed) |
		bit(r.Skip, isSkip) | bit(r.Human, isHuman) | bit(r.Simulated, isSimulated)
	if r.Time != 0 {
		mask |= hasTime
		buf = binary.LittleEndian.AppendUint64(buf, uint64(r.Time))
	}
	for i := range textFields {
		if text := r.text(i); *text != "" {
			mask |= 1 << i
			buf = AppendText(buf, *text)
		}
	}
	for i := range numberFields {
		if number := r.number(i); number.Valid {
			mask |= 1 << (firstNumberBit + i)
			buf = binary.LittleEndian.AppendUint64(buf, math.Float64bits(number.Value))
		}
	}
	if len(r.Labels) > 0 {
		mask |= hasLabels
		buf = r.Labels.AppendPacked(binary.AppendUvarint(buf, uint64(len(r.Labels))))
	}
	binary.LittleEndian.PutUint32(buf[start:], mask)
	return buf
}

func bit(set bool, mask uint32) uint32 {
	if set {
		return mask
	}
	return 0
}

// AppendText appends a text after its length.
func AppendText(buf []byte, text string) []byte {
	return append(binary.AppendUvarint(buf, uint64(len(text))), text...)
}

// Next reads the first record into r, reusing its labels' memory, and returns the rest.
func (b Batch) Next(r *Result) Batch {
	mask := binary.LittleEndian.Uint32([]byte(b[:4]))
	b = b[4:]
	r.empty()
	r.Skip, r.Human, r.Simulated = mask&isSkip != 0, mask&isHuman != 0, mask&isSimulated != 0
	if mask&(isPassed|isFailed) != 0 {
		r.Pass = VerdictOf(mask&isPassed != 0)
	}
	if mask&hasTime != 0 {
		r.Time, b = Time(b.word()), b[8:]
	}
	for present := mask & (1<<textFields - 1); present != 0; present &= present - 1 {
		*r.text(bits.TrailingZeros32(present)), b = b.text()
	}
	for present := mask >> firstNumberBit & (1<<numberFields - 1); present != 0; present &= present - 1 {
		*r.number(bits.TrailingZeros32(present)), b = Some(math.Float64frombits(b.word())), b[8:]
	}
	if mask&hasLabels != 0 {
		var count int
		for count, b = b.length(); count > 0; count-- {
			var l Label
			l.Name, b = b.text()
			l.Value, b = b.text()
			r.Labels = append(r.Labels, l)
		}
	}
	return b
}

// All yields each result with its index. The result is reused between calls.
func (b Batch) All() iter.Seq2[int, *Result] {
	return func(yield func(int, *Result) bool) {
		var r Result
		for i, rest := 0, b; rest != ""; i++ {
			if rest = rest.Next(&r); !yield(i, &r) {
				return
			}
		}
	}
}

func (b Batch) word() uint64 { return binary.LittleEndian.Uint64([]byte(b[:8])) }

func (b Batch) length() (int, Batch) {
	if b[0] < 0x80 {
		return int(b[0]), b[1:]
	}
	n, width := binary.Uvarint([]byte(b[:min(len(b), binary.MaxVarintLen32)]))
	return int(n), b[width:]
}

func (b Batch) text() (string, Batch) {
	n, b := b.length()
	return string(b[:n]), b[n:]
}

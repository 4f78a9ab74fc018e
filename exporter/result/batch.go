package result

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"
	"math/bits"
	"slices"
)

// Batch is a sequence of results in the form that the journal stores. Reading
// one allocates nothing, since each text points into the batch.
//
// A record starts with a 4-byte mask. A field numbered below 32 sets that bit if
// it is present. The values of the present fields follow, in this order:
//
//	time        8 bytes
//	texts       each a varint length and the bytes
//	numbers     8 bytes each
//	labels      a varint count, then a text for each name and value
//	extensions  each a varint field number and its value, then a zero byte
//
// Extensions are the fields numbered from 32 up. Bit 31 says that there are
// some, so a record without any has the same bytes, and the same derived id, in
// every version. A flag has no value. Everything is little-endian.
type Batch string

// The bits of the mask.
const (
	textBits      = 1<<13 - 1<<0
	numberBits    = 1<<19 - 1<<13
	hasLabels     = 1 << 19
	hasTime       = 1 << 20
	isPassed      = 1 << 21
	isFailed      = 1 << 22
	flagBits      = 1<<26 - 1<<23
	unusedBits    = 1<<31 - 1<<26
	hasExtensions = 1 << 31

	firstExtension = 32
)

var (
	maskFields = func() (byBit [firstExtension]field) {
		for _, f := range fields {
			if f.number < firstExtension {
				byBit[f.number] = f
			}
		}
		return byBit
	}()
	extensions = fieldsWhere(func(f *field) bool { return f.number >= firstExtension })
)

// lowestField returns the field of the lowest bit that is set.
func lowestField(mask uint32) *field { return &maskFields[bits.TrailingZeros32(mask)%firstExtension] }

// Append adds r to the batch that buf holds.
func (r *Result) Append(buf []byte) []byte {
	start := len(buf)
	buf = append(buf, 0, 0, 0, 0)
	mask := bitIf(r.Pass == Passed, isPassed) | bitIf(r.Pass == Failed, isFailed)
	for rest := uint32(flagBits); rest != 0; rest &= rest - 1 {
		mask |= bitIf(*r.flag(lowestField(rest)), lowestBit(rest))
	}
	if r.Time != 0 {
		mask |= hasTime
		buf = binary.LittleEndian.AppendUint64(buf, uint64(r.Time))
	}
	for rest := uint32(textBits); rest != 0; rest &= rest - 1 {
		if text := r.text(lowestField(rest)); *text != "" {
			mask |= lowestBit(rest)
			buf = AppendText(buf, *text)
		}
	}
	for rest := uint32(numberBits); rest != 0; rest &= rest - 1 {
		if number := r.number(lowestField(rest)); number.Valid {
			mask |= lowestBit(rest)
			buf = appendFloat(buf, number.Value)
		}
	}
	if len(r.Labels) > 0 {
		mask |= hasLabels
		buf = binary.AppendUvarint(buf, uint64(len(r.Labels)))
		buf = r.Labels.AppendPacked(buf)
	}
	plainEnd := len(buf)
	for i := range extensions {
		buf = r.appendExtension(buf, &extensions[i])
	}
	if len(buf) > plainEnd {
		mask |= hasExtensions
		buf = append(buf, 0)
	}
	binary.LittleEndian.PutUint32(buf[start:], mask)
	return buf
}

// appendExtension appends nothing if the field is absent.
func (r *Result) appendExtension(buf []byte, f *field) []byte {
	switch {
	case f.kind.isText() && *r.text(f) != "":
		return AppendText(binary.AppendUvarint(buf, uint64(f.number)), *r.text(f))
	case f.kind.isNumber() && r.number(f).Valid:
		return appendFloat(binary.AppendUvarint(buf, uint64(f.number)), r.number(f).Value)
	case f.kind.isFlag() && *r.flag(f):
		return binary.AppendUvarint(buf, uint64(f.number))
	}
	return buf
}

func lowestBit(mask uint32) uint32 { return mask & -mask }

func bitIf(set bool, bit uint32) uint32 {
	if set {
		return bit
	}
	return 0
}

func appendFloat(buf []byte, v float64) []byte {
	return binary.LittleEndian.AppendUint64(buf, math.Float64bits(v))
}

// AppendText appends a text after its length.
func AppendText(buf []byte, text string) []byte {
	return append(binary.AppendUvarint(buf, uint64(len(text))), text...)
}

var errTruncated = errors.New("a stored result is cut off; restore the store from a backup")

func unknownField(number uint64) error {
	return fmt.Errorf("a stored result has field number %d, which this version does not know; use a newer qualm", number)
}

// Decode reads the first record into r, reusing its labels' memory, and returns
// the rest. It refuses a record that is cut off or has an unknown field.
func (b Batch) Decode(r *Result) (Batch, error) {
	if len(b) < 4 {
		return "", errTruncated
	}
	mask := binary.LittleEndian.Uint32([]byte(b[:4]))
	if unknown := mask & unusedBits; unknown != 0 {
		return "", unknownField(uint64(bits.TrailingZeros32(unknown)))
	}
	d := decoder{data: string(b), at: 4}
	r.reset()
	for present := mask & flagBits; present != 0; present &= present - 1 {
		*r.flag(lowestField(present)) = true
	}
	if mask&(isPassed|isFailed) != 0 {
		r.Pass = VerdictOf(mask&isPassed != 0)
	}
	if mask&hasTime != 0 {
		r.Time = Time(d.uint64())
	}
	for present := mask & textBits; present != 0; present &= present - 1 {
		*r.text(lowestField(present)) = d.text()
	}
	for present := mask & numberBits; present != 0; present &= present - 1 {
		*r.number(lowestField(present)) = Some(math.Float64frombits(d.uint64()))
	}
	if mask&hasLabels != 0 {
		for count := d.uvarint(); count > 0 && !d.truncated; count-- {
			r.Labels = append(r.Labels, Label{Name: d.text(), Value: d.text()})
		}
	}
	if mask&hasExtensions != 0 {
		if err := r.decodeExtensions(&d); err != nil {
			return "", err
		}
	}
	if d.truncated {
		return "", errTruncated
	}
	return b[d.at:], nil
}

func (r *Result) decodeExtensions(d *decoder) error {
	for number := d.uvarint(); number != 0 && !d.truncated; number = d.uvarint() {
		i := slices.IndexFunc(extensions, func(f field) bool { return uint64(f.number) == number })
		if i < 0 {
			return unknownField(number)
		}
		switch f := &extensions[i]; {
		case f.kind.isText():
			*r.text(f) = d.text()
		case f.kind.isNumber():
			*r.number(f) = Some(math.Float64frombits(d.uint64()))
		default:
			*r.flag(f) = true
		}
	}
	return nil
}

// Validate returns the first error that Decode finds in the batch. Call it on
// bytes that come from a store, before Next or All.
func (b Batch) Validate() (err error) {
	var r Result
	for b != "" && err == nil {
		b, err = b.Decode(&r)
	}
	return err
}

// UnmarshalBinary copies and validates a stored batch.
func (b *Batch) UnmarshalBinary(data []byte) error {
	*b = Batch(data)
	return b.Validate()
}

// Next is Decode for a batch that this process wrote or has validated. It panics on any other that is bad.
func (b Batch) Next(r *Result) Batch {
	rest, err := b.Decode(r)
	if err != nil {
		panic(err)
	}
	return rest
}

// All yields each result, as Next reads it, with its index. The result is reused between calls.
func (b Batch) All() iter.Seq2[int, *Result] {
	return func(yield func(int, *Result) bool) {
		var r Result
		for i, rest := 0, b; rest != ""; i++ {
			rest = rest.Next(&r)
			if !yield(i, &r) {
				return
			}
		}
	}
}

// decoder reads stored values in turn. A read past the end gives zero, and sets truncated.
type decoder struct {
	data      string
	at        int
	truncated bool
}

func (d *decoder) uint64() uint64 {
	if len(d.data)-d.at < 8 {
		d.truncated = true
		return 0
	}
	d.at += 8
	return binary.LittleEndian.Uint64([]byte(d.data[d.at-8 : d.at]))
}

func (d *decoder) uvarint() (n uint64) {
	for shift := uint(0); d.at < len(d.data); shift += 7 {
		c := d.data[d.at]
		d.at++
		n |= uint64(c&0x7f) << (shift % 64)
		if c < 0x80 {
			return n
		}
	}
	d.truncated = true
	return 0
}

func (d *decoder) text() string {
	length := d.uvarint()
	rest := d.data[d.at:]
	if length > uint64(len(rest)) {
		d.truncated = true
		return ""
	}
	d.at += int(length)
	return rest[:length]
}

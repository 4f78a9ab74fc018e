package rules

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	"github.com/qualm/qualm/exporter/result"
)

// Each lone result is evaluated, so evaluations are written as often as results
// come. Their stored form takes no reflection, and about 40 bytes.
//
// Counts are varints and a text follows its length. Times are differences from
// the one before. A finding starts with a mask of the parts that it has, and a
// float is the varint of its bytes reversed, which is short for a round one.

// The parts of a finding that may be absent.
const (
	hasValue = 1 << iota
	hasLimit
	hasBaseline
	hasZ
	hasSamples
	hasBaselineSamples
	hasErrors
	hasNeed
	hasTexts
	hasChange
)

// Append adds the evaluation's stored form to buf.
func (ev *Evaluation) Append(buf []byte) []byte {
	buf = binary.LittleEndian.AppendUint64(buf, uint64(ev.Since))
	buf = binary.AppendVarint(buf, int64(ev.At-ev.Since))
	buf = binary.AppendVarint(buf, int64(ev.From-ev.At))
	buf = binary.AppendVarint(buf, int64(ev.To-ev.From))
	buf = append(buf, byte(ev.Outcome), byte(ev.State), flag(ev.Marked), byte(ev.Lead), byte(len(ev.Findings)))
	buf = result.AppendText(binary.AppendUvarint(buf, uint64(ev.Breaches)), ev.Run)
	for i := range ev.Findings {
		buf = ev.Findings[i].append(buf)
	}
	return buf
}

func (f *Finding) append(buf []byte) []byte {
	start, mask := len(buf), uint16(0)
	buf = result.AppendText(append(buf, 0, 0, byte(f.Outcome), f.Cause.StoredCode(), byte(f.Origin), byte(f.Unit), byte(f.Op)), f.Measure)
	put := func(part uint16, value float64, present bool) {
		if present {
			mask, buf = mask|part, appendFloat(buf, value)
		}
	}
	put(hasValue, f.Value.Value, f.Value.Valid)
	put(hasLimit, f.Limit.Value, f.Limit.Valid)
	put(hasBaseline, f.Baseline.Value, f.Baseline.Valid)
	put(hasZ, f.Z.Value, f.Z.Valid)
	put(hasSamples, f.Samples, f.Samples != 0)
	put(hasBaselineSamples, f.BaselineSamples, f.BaselineSamples != 0)
	put(hasErrors, f.Errors, f.Errors != 0)
	put(hasNeed, f.Need, f.Need != 0)
	if f.Source != "" || f.Note != "" {
		mask, buf = mask|hasTexts, result.AppendText(result.AppendText(buf, f.Source), f.Note)
	}
	if f.Regression != nil {
		mask, buf = mask|hasChange, f.Regression.append(buf)
	}
	binary.LittleEndian.PutUint16(buf[start:], mask)
	return buf
}

func (c *Change) append(buf []byte) []byte {
	buf = binary.AppendVarint(appendFloat(appendFloat(buf, c.Evidence), c.Size.Value), int64(c.Onset))
	buf = binary.AppendUvarint(append(buf, flag(c.Size.Valid), flag(c.AcrossTheBoard), byte(len(c.Slice))), uint64(c.BrokenCases))
	return c.Slice.AppendPacked(buf)
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

func appendFloat(buf []byte, value float64) []byte {
	return binary.AppendUvarint(buf, bits.ReverseBytes64(math.Float64bits(value)))
}

var errDamaged = errors.New("a recorded step is damaged")

// Decode replaces the evaluation with the first that data holds, and returns the rest.
// It reuses the findings' memory, and their texts point into data.
func (ev *Evaluation) Decode(data string, causes *CauseTable) (rest string, err error) {
	r := decoder{rest: data}
	ev.Reset()
	ev.Since = result.Time(binary.LittleEndian.Uint64([]byte(r.fixed(8))))
	ev.At = ev.Since + r.time()
	ev.From = ev.At + r.time()
	ev.To = ev.From + r.time()
	head := r.fixed(5)
	ev.Outcome, ev.State, ev.Marked, ev.Lead = Outcome(head[0]), State(head[1]), head[2] != 0, int(head[3])
	ev.Breaches, ev.Run = int(r.count()), r.text()
	for i := range head[4] {
		ev.Findings = append(ev.Findings, Finding{})
		ev.Findings[i].decode(&r, causes)
	}
	if r.broken || ev.Lead >= max(1, len(ev.Findings)) {
		return "", errDamaged
	}
	return r.rest, nil
}

// DecodeLog reads evaluations that are stored one after another.
func DecodeLog(data []byte, causes *CauseTable) (all []Evaluation, err error) {
	for rest := string(data); rest != "" && err == nil; {
		var ev Evaluation
		rest, err = ev.Decode(rest, causes)
		all = append(all, ev)
	}
	return all, err
}

// LogStart returns when the first of some stored evaluations was made, or 0 if there is none.
func LogStart(data []byte) result.Time {
	if len(data) < 8 {
		return 0
	}
	return result.Time(binary.LittleEndian.Uint64(data))
}

func (f *Finding) decode(r *decoder, causes *CauseTable) {
	head := r.fixed(7)
	mask := binary.LittleEndian.Uint16([]byte(head[:2]))
	f.Outcome, f.Cause, f.Origin, f.Unit, f.Op = Outcome(head[2]), causes[head[3]], Origin(head[4]), Unit(head[5]), Op(head[6])
	f.Measure = r.text()
	get := func(part uint16) (n result.Number) {
		if mask&part != 0 {
			n = result.Some(r.float())
		}
		return n
	}
	f.Value, f.Limit, f.Baseline, f.Z = get(hasValue), get(hasLimit), get(hasBaseline), get(hasZ)
	f.Samples, f.BaselineSamples, f.Errors, f.Need = get(hasSamples).Value, get(hasBaselineSamples).Value, get(hasErrors).Value, get(hasNeed).Value
	if mask&hasTexts != 0 {
		f.Source, f.Note = r.text(), r.text()
	}
	if mask&hasChange != 0 {
		f.Regression = decodeChange(r)
	}
}

func decodeChange(r *decoder) *Change {
	c := &Change{Evidence: r.float(), Size: result.Number{Value: r.float()}, Onset: r.time()}
	head := r.fixed(3)
	c.Size.Valid, c.AcrossTheBoard, c.BrokenCases = head[0] != 0, head[1] != 0, int(r.count())
	for range head[2] {
		c.Slice = append(c.Slice, result.Label{Name: r.text(), Value: r.text()})
	}
	return c
}

// decoder gives zeros once its data has run out.
type decoder struct {
	rest   string
	broken bool
}

func (r *decoder) take(size uint64) (taken string) {
	r.broken = r.broken || size > uint64(len(r.rest))
	if !r.broken {
		taken, r.rest = r.rest[:size], r.rest[size:]
	}
	return taken
}

func (r *decoder) fixed(size uint64) string {
	if taken := r.take(size); !r.broken {
		return taken
	}
	return string(make([]byte, size))
}

func (r *decoder) count() uint64 {
	count, size := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	r.broken = r.broken || size <= 0
	r.take(uint64(size))
	return count
}

func (r *decoder) time() result.Time {
	zigzag := r.count()
	return result.Time(zigzag>>1) ^ -result.Time(zigzag&1)
}

func (r *decoder) text() string   { return r.take(r.count()) }
func (r *decoder) float() float64 { return math.Float64frombits(bits.ReverseBytes64(r.count())) }

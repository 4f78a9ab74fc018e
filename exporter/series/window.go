package series

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/exporter/result"
)

// WindowShape says what a window keeps.
type WindowShape struct {
	Ranking
	Over, Grain time.Duration // the lengths of the window and of a bucket
	Previous    bool          // whether it keeps the window before it, too
}

// Span is how far back the window needs results.
func (s *WindowShape) Span() time.Duration {
	if s.Previous {
		return 2 * s.Over
	}
	return s.Over
}

// Bucket holds the results of one interval, WindowShape.Grain long.
type Bucket struct {
	_       struct{} `cbor:",toarray"`
	Start   result.Time
	Reading Reading
	Live    bool // at least one result is not history
	// Version is the hash of the most common version, found by Boyer-Moore majority vote.
	Version uint16
	Votes   float32
}

// Sum adds up a range of buckets.
type Sum struct {
	_       struct{} `cbor:",toarray"`
	Reading Reading
	Latency Sketch
	Live    int // buckets that are not all history
}

// Window keeps one measure over [End-Over, End) as running sums, so the cost of sliding it
// does not depend on its length. Empty buckets are not stored.
type Window struct {
	_       struct{} `cbor:",toarray"`
	End     result.Time
	Buckets []Bucket
	// Buckets[:Start] lie before the window, and Buckets[Ahead:] after it.
	Start, Ahead     int
	Judges, Versions Spans
	// Examples are the results that can still be among the worst, by time.
	Examples []PackedExample
	Pruned   int // how many examples the last pruning left

	// Adding a result seldom touches the fields below, so they go last to save cache misses.
	Current, Previous Sum
	Sketches          []Sketch // one for each bucket, if the measure is a percentile
	Left              int      // buckets subtracted since the sums were last recomputed
}

// Add counts an observation, unless it is too old for any later window.
func (w *Window) Add(shape *WindowShape, o *Observation) {
	start := o.Time.Truncate(shape.Grain)
	if start < w.End.Add(-shape.Span()) {
		return
	}
	i := w.bucketAt(shape, start)
	b, reading := &w.Buckets[i], Reading{}
	reading.Set(shape.Measure, &o.Counts)
	becameLive := !b.Live && !o.History
	b.Reading.Add(&reading, 1)
	b.Live = b.Live || becameLive
	latency := shape.Measure.IsLatency() && o.Facts.Latency.Valid
	if latency {
		w.Sketches[i].Add(o.Facts.Latency.Value, o.Facts.Weight)
	}
	if sum := w.sumOf(i); sum != nil {
		sum.Reading.Add(&reading, 1)
		if latency {
			sum.Latency.Add(o.Facts.Latency.Value, o.Facts.Weight)
		}
		if becameLive {
			sum.Live++
		}
	}
	w.Judges.Record(o.Judge, o.Time)
	if w.Versions.Record(o.Version, o.Time) != "" {
		b.vote(versionHash(o.Version), float32(o.Facts.Weight))
	}
	if badness, ok := shape.Badness(&o.Facts); ok {
		w.offer(shape, o, badness)
	}
}

// bucketAt returns the index of a bucket, creating it if needed.
func (w *Window) bucketAt(shape *WindowShape, start result.Time) int {
	i := len(w.Buckets)
	if i > 0 && w.Buckets[i-1].Start == start {
		return i - 1
	}
	if i > 0 && w.Buckets[i-1].Start > start {
		var found bool
		byStart := func(b Bucket, t result.Time) int { return cmp.Compare(b.Start, t) }
		i, found = slices.BinarySearchFunc(w.Buckets, start, byStart)
		if found {
			return i
		}
	}
	w.Buckets = slices.Insert(w.Buckets, i, Bucket{Start: start})
	if shape.Measure.IsLatency() {
		w.Sketches = slices.Insert(w.Sketches, i, Sketch{})
	}
	if start < w.End {
		w.Ahead++
	}
	if start < w.End.Add(-shape.Over) {
		w.Start++
	}
	return i
}

func (w *Window) sumOf(bucket int) *Sum {
	switch {
	case bucket < w.Start:
		return &w.Previous
	case bucket < w.Ahead:
		return &w.Current
	}
	return nil
}

// addBucket adds a bucket to a sum, or subtracts it if sign is -1.
func (w *Window) addBucket(sum *Sum, bucket int, sign float64) {
	b := &w.Buckets[bucket]
	sum.Reading.Add(&b.Reading, sign)
	if b.Live {
		sum.Live += int(sign)
	}
	if len(w.Sketches) > 0 {
		sum.Latency.Merge(w.Sketches[bucket], sign)
	}
	if sign < 0 {
		w.Left++
		// Subtracting a huge number leaves a large rounding error, so force a recount.
		if left := &b.Reading; math.Abs(left.Sum) > 1e4*(math.Abs(sum.Reading.Sum)+1) || left.Results > 1e12 {
			w.Left = math.MaxInt32
		}
	}
}

// Slide advances the window so that it ends at the given time.
func (w *Window) Slide(shape *WindowShape, end result.Time) {
	if end <= w.End {
		return
	}
	w.End = end
	for ; w.Ahead < len(w.Buckets) && w.Buckets[w.Ahead].Start < end; w.Ahead++ {
		w.addBucket(&w.Current, w.Ahead, 1)
	}
	for ; w.Start < w.Ahead && w.Buckets[w.Start].Start < end.Add(-shape.Over); w.Start++ {
		w.addBucket(&w.Current, w.Start, -1)
		w.addBucket(&w.Previous, w.Start, 1)
	}
	expired := 0
	for ; expired < w.Start && w.Buckets[expired].Start < end.Add(-shape.Span()); expired++ {
		w.addBucket(&w.Previous, expired, -1)
	}
	if expired == 0 && w.Left < math.MaxInt32 {
		return
	}
	w.Buckets = w.Buckets[expired:]
	w.Sketches = w.Sketches[min(expired, len(w.Sketches)):]
	w.Start -= expired
	w.Ahead -= expired
	if w.Left > 64*w.Ahead { // rarely enough to cost little, often enough that rounding cannot pile up
		w.recount()
	}
}

func (w *Window) recount() {
	w.Current, w.Previous, w.Left = Sum{}, Sum{}, 0
	for i := range w.Ahead {
		w.addBucket(w.sumOf(i), i, 1)
	}
	if len(w.Buckets) == 0 {
		w.Buckets, w.Sketches, w.Examples = nil, nil, nil
	}
}

// NextChange returns the earliest end at which a bucket enters or leaves a sum.
func (w *Window) NextChange(shape *WindowShape) result.Time {
	next := result.Time(math.MaxInt64)
	if w.Ahead < len(w.Buckets) {
		next = w.Buckets[w.Ahead].Start + 1
	}
	if w.Start < w.Ahead {
		next = min(next, w.Buckets[w.Start].Start.Add(shape.Over)+1)
	}
	if w.Start > 0 {
		next = min(next, w.Buckets[0].Start.Add(shape.Span())+1)
	}
	return next
}

// Merge adds a window that holds other results, such as earlier ones read back from disk.
func (w *Window) Merge(shape *WindowShape, other *Window) {
	for j, from := range other.Buckets {
		if from.Start < w.End.Add(-shape.Span()) {
			continue
		}
		i := w.bucketAt(shape, from.Start)
		b := &w.Buckets[i]
		b.Reading.Add(&from.Reading, 1)
		b.Live = b.Live || from.Live
		b.vote(from.Version, from.Votes)
		if len(other.Sketches) > 0 {
			w.Sketches[i].Merge(other.Sketches[j], 1)
		}
	}
	for into, from := range map[*Spans]Spans{&w.Judges: other.Judges, &w.Versions: other.Versions} {
		for _, span := range from {
			into.Record(span.Name, span.Last)
			into.Record(span.Name, span.First)
		}
	}
	w.Examples = append(w.Examples, other.Examples...)
	slices.SortStableFunc(w.Examples, func(a, b PackedExample) int { return cmp.Compare(a.Time, b.Time) })
	w.recount()
}

func versionHash(version string) uint16 { return uint16(xxh3.HashString(version)) }

func (b *Bucket) vote(version uint16, votes float32) {
	if version != b.Version {
		votes = -votes
	}
	b.Votes += votes
	if b.Votes < 0 {
		b.Version, b.Votes = version, -b.Votes
	}
}

// Version returns the version that most results in the window have.
func (w *Window) Version(shape *WindowShape) string {
	from := w.End.Add(-shape.Over)
	used := slices.DeleteFunc(slices.Clone(w.Versions), func(s Span) bool { return s.First >= w.End || s.Last < from })
	if len(used) <= 1 {
		return used.Latest().Name
	}
	lead := map[uint16]float32{}
	for _, b := range w.Buckets[w.Start:w.Ahead] {
		lead[b.Version] += b.Votes
	}
	return slices.MaxFunc(used, func(a, b Span) int {
		return cmp.Compare(lead[versionHash(a.Name)], lead[versionHash(b.Name)])
	}).Name
}

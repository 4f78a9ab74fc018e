package format1

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/regression/format1/shift"
)

// liveBatch is the minute of lone results that the feeds are gathering.
type liveBatch struct {
	_     struct{} `cbor:",toarray"`
	Start result.Time
	// History says that its results are history, and Old that they are also from well before the latest batch.
	History, Old bool
}

// feed gathers one series' lone results for a tracker. It holds all that most results need to touch.
type feed struct {
	_        struct{} `cbor:",toarray"`
	measure  series.Measure
	detector *detector
	// Live results by Judge that are timed before Until join the batch on the fast path, tryAdd.
	Until  result.Time
	Judge  string
	Scale  scale
	N, Sum float64
	// A result below Low or above High is kept as an example. Kept counts those of this batch,
	// and is negative while some are to be skipped. Once there are enough, each one widens the range.
	Low, High float64
	Kept      int

	Key string
	// Examples are the latest that stood out. Their Badness is their value on the scale.
	Examples []series.PackedExample

	streams  []*stream
	position int32 // in tracker.Feeds
	marks    feedMarks
}

// tryAdd counts a lone result that belongs to the open batch. If it returns false, the result is for tracker.add.
func (f *feed) tryAdd(o *series.Observation) bool {
	x, ok := sampleOf(f.measure, &o.Facts)
	if ok && (o.Time >= f.Until || o.History || o.Judge != f.Judge) {
		return false
	}
	if ok {
		f.count(o, x)
	}
	return true
}

func (f *feed) count(o *series.Observation, x float64) {
	y := f.Scale.apply(x)
	f.N, f.Sum = f.N+o.Facts.Weight, f.Sum+float64(y*o.Facts.Weight)
	if y >= f.Low && y <= f.High || o.History {
		return
	}
	f.Kept++
	if f.Kept > 0 {
		f.Examples = rules.AppendLatest(f.Examples, o.PackExample(y), series.WorstCases)
	}
	if f.Kept >= series.WorstCases { // from now on, copy only a new extreme
		f.Low, f.High = min(f.Low, y), max(f.High, y)
	}
}

// begin readies the feed for its first result of a batch. Copying examples is most of what
// the rule costs, so a series with recent examples and no evidence of a change skips the next few.
func (f *feed) begin(t *tracker) {
	f.Scale, f.Kept = t.Scale, 0
	f.Low, f.High = t.whole().Ordinary()
	calm := !slices.ContainsFunc(f.streams, func(s *stream) bool { return s.Now.Evidence() > 0 })
	if calm && len(f.Examples) > 0 && t.Batch.Start.Sub(f.Examples[0].Time) < time.Hour {
		f.Kept = -series.WorstCases
	}
}

// add is the slow path for a result that tryAdd did not count. It first closes the open batch, if the result is not part of it.
func (t *tracker) add(in *groupInfo, f *feed, o *series.Observation) {
	old := o.History && t.Latest.Sub(o.Time) > rules.MaxLateness
	if t.ignoresJudge(o, old) {
		f.Until = 0 // so that the next result by the panel is noticed
		return
	}
	minute, open := o.Time.Truncate(time.Minute), t.Batch.Start.Truncate(time.Minute)
	if minute > open || o.History != t.Batch.History || o.History && minute < open {
		t.closeBatch(in)
	}
	young := t.whole().All.N+f.N < resultsToSettleScale
	if t.Batch.Start == 0 || young {
		t.rescale(in)
	}
	if !old && o.Judge != "" {
		t.recordJudges(in, []string{o.Judge}, o.Time)
	}
	if t.Batch.Start == 0 {
		t.Batch = liveBatch{Start: o.Time, History: o.History, Old: old}
	}
	if f.N == 0 {
		t.open(f)
		f.begin(t)
	}
	t.Due = t.Due || !o.History
	if !o.History && !young {
		f.Until, f.Judge = t.Batch.Start.Truncate(time.Minute).Add(time.Minute), o.Judge
	}
	x, _ := sampleOf(f.measure, &o.Facts)
	f.count(o, x)
}

// judgeChangeAfter is how many lone results in a row by other judges count as a change of judge.
// Fewer are taken for a temporary fallback, and ignored.
const judgeChangeAfter = 20

// ignoresJudge reports whether a result is by a judge outside the panel, and that is not yet a change of judge.
func (t *tracker) ignoresJudge(o *series.Observation, old bool) bool {
	stray := o.Judge != "" && t.Panel != "" && !t.Panel.Has(o.Judge)
	if old {
		return stray
	}
	t.Strays += o.Facts.Weight
	if !stray || t.Strays >= judgeChangeAfter {
		t.Strays = 0
	}
	return t.Strays > 0
}

// closeBatch judges the batch of lone results, if there is one.
func (t *tracker) closeBatch(in *groupInfo) {
	b := t.Batch
	if b.Start == 0 {
		return
	}
	t.followPin(in)
	// In a fixed order, so that the sums are rounded alike after a restart.
	slices.SortFunc(t.openFeeds, func(a, b *feed) int { return cmp.Compare(a.position, b.position) })
	for _, f := range t.openFeeds {
		for _, s := range f.streams {
			batch := t.batchOf(s)
			batch.N, batch.Sum = batch.N+f.N, batch.Sum+f.Sum
		}
		f.N, f.Sum, f.Until, f.marks.open = 0, 0, 0, false
	}
	t.openFeeds = t.openFeeds[:0]
	t.Batch = liveBatch{}
	if b.Old {
		t.deliver(in, b.Start, (*shift.Stream).Backfill)
		return
	}
	if t.Run != "" { // undoing the last run would now undo this batch too, so forbid it
		for _, s := range t.Streams {
			s.Before, s.marks.saved = nil, false
		}
		t.Run = ""
	}
	t.dismissHistory(!b.History)
	t.advance(in, b.Start, !b.History)
}

// examples returns the worst of the latest lone results of a stream.
func (t *tracker) examples(s *stream, move *shift.Reading) (worst series.Worst) {
	for _, f := range t.Feeds {
		for _, example := range slices.Backward(f.Examples) {
			below := example.Badness < move.Usual
			worse := below == (move.Direction == shift.Down)
			if worse && example.Time >= fromDays(move.Since) && slices.Contains(f.streams, s) {
				example.Badness = math.Abs(example.Badness - move.Usual)
				worst.Offer(example.Example())
			}
		}
	}
	return worst
}

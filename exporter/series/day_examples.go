package series

import (
	"math"
	"slices"

	"github.com/qualm/qualm/exporter/result"
)

// dayRankings has a ranking for each measure and direction in which a day can drift.
var dayRankings = [...]Ranking{{Score, false}, {Score, true}, {PassRate, false}, {Cost, true}, {LatencyP50, true}}

// DayExamples holds a day's worst results by each of dayRankings.
type DayExamples struct {
	_   struct{} `cbor:",toarray"`
	Day Day
	// Bars holds the badness that a result must exceed to enter each list, so that most results read no list.
	Bars [len(dayRankings)]float64
	// Worst is sorted worst first. Unused places at the end have an empty Shown.
	Worst [len(dayRankings)][WorstCases]PackedExample
}

// KeepExample keeps the observation if it is among the worst of today or yesterday.
// Call it after Add. A second call for the same observation does nothing.
func (s *Series) KeepExample(o *Observation, today Day) {
	if o.day < today-1 || o.offered {
		return
	}
	o.offered = true
	examples, f := s.examplesOn(o.day, today), &o.Facts
	// If the bad end of the scale is known, keep no examples from the good end.
	directed := f.Outcome != result.Scored || o.Check == result.Overall
	for i, ranking := range dayRankings {
		badness, ok := ranking.Badness(f)
		switch {
		case !ok || badness <= examples.Bars[i]:
		case directed && ranking.Measure == Score && ranking.High != f.Inverted:
		case ranking.Measure.IsQuality() || o.shown != "":
			examples.insert(i, o.PackExample(badness))
		default: // a judge's reason does not explain cost or latency
			examples.insert(i, PackedExample{Time: o.Time, Badness: badness, Shown: o.pack("")})
		}
	}
}

func (s *Series) examplesOn(day, today Day) *DayExamples {
	for i := len(s.Notable) - 1; i >= 0; i-- {
		if s.Notable[i].Day == day {
			return &s.Notable[i]
		}
	}
	fresh := DayExamples{Day: day}
	for i := range fresh.Bars {
		fresh.Bars[i] = math.Inf(-1)
	}
	s.Notable = append(slices.DeleteFunc(s.Notable, func(d DayExamples) bool { return d.Day < today-1 }), fresh)
	return &s.Notable[len(s.Notable)-1]
}

// insert adds an example that exceeds the bar, after those that are equally bad.
func (d *DayExamples) insert(ranking int, example PackedExample) {
	list := d.Worst[ranking][:]
	at := slices.IndexFunc(list, func(k PackedExample) bool { return k.Shown == "" || k.Badness < example.Badness })
	copy(list[at+1:], list[at:])
	list[at] = example
	if list[WorstCases-1].Shown != "" {
		d.Bars[ranking] = list[WorstCases-1].Badness
	}
}

// WorstOfDay returns a day's worst results, or its failures where none were kept for the ranking.
func (s *Series) WorstOfDay(day Day, ranking Ranking) (worst Worst) {
	at := slices.IndexFunc(s.Notable, func(d DayExamples) bool { return d.Day == day })
	if at < 0 {
		return nil
	}
	lists, r := &s.Notable[at].Worst, slices.Index(dayRankings[:], ranking)
	if r < 0 || lists[r][0].Shown == "" {
		r = slices.Index(dayRankings[:], Ranking{PassRate, false})
	}
	for _, kept := range lists[r] {
		if kept.Shown != "" {
			worst = append(worst, kept.Example())
		}
	}
	return worst
}

// ResultsOn counts the series' results of one day.
func (s *Series) ResultsOn(day Day) (results float64) {
	for i := range s.Days {
		if s.Days[i].Day == day {
			results += s.Days[i].Tally.Counts.Results
		}
	}
	return results
}

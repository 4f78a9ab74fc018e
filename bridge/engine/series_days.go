package engine

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

const (
	// KeptDays is how long a day's tally is kept, in memory and then in the archive.
	KeptDays = 400
	// maxDaysInMemory applies however long retention is.
	maxDaysInMemory = 90
)

// ageDays hands a series' days before first to the archive.
func (set *SeriesSet) ageDays(s *seriesState, first series.Day) {
	aged, today := AgedDays{Identity: s.Identity}, set.env.Today
	for i := 0; i < len(s.Days) && s.Days[i].Day < first; i++ {
		if s.Days[i].Day > today-KeptDays {
			aged.Days = append(aged.Days, s.Days[i])
		}
	}
	s.ExpireDays(first, today)
	if aged.Days == nil {
		return
	}
	set.out.Aged = append(set.out.Aged, aged)
	if cap(s.Days) > 4*len(s.Days) { // a long import has left memory
		s.Days = slices.Clone(s.Days)
	}
}

// Days is a tally for each of some days in a row.
type Days struct {
	First   series.Day
	Tallies []series.Tally
}

// SumDays adds up the days that some series have in memory, from first to last.
func SumDays(members []*series.Series, first, last series.Day) Days {
	days := Days{first, make([]series.Tally, last-first+1)}
	for _, s := range members {
		for i := range s.Days {
			days.Add(s.Days[i].Day, &s.Days[i].Tally)
		}
	}
	return days
}

// Add adds a tally to its day, if that is among them.
func (d Days) Add(day series.Day, t *series.Tally) {
	if i := int(day - d.First); i >= 0 && i < len(d.Tallies) {
		d.Tallies[i].Merge(t)
	}
}

// Values returns a measure of each day.
func (d Days) Values(m series.Measure) []result.Number {
	values := make([]result.Number, len(d.Tallies))
	for i := range d.Tallies {
		values[i] = d.Tallies[i].Value(m)
	}
	return values
}

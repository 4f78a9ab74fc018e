package series

import (
	"slices"
	"time"

	"github.com/qualm/qualm/exporter/result"
)

// Day is a calendar day in the configured time zone, counted from 1970-01-01.
type Day int32

const secondsPerDay = 24 * 60 * 60

func (d Day) String() string { return time.Unix(int64(d)*secondsPerDay, 0).UTC().Format(time.DateOnly) }

// MarshalText writes the date.
func (d Day) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads a date.
func (d *Day) UnmarshalText(text []byte) error {
	t, err := time.Parse(time.DateOnly, string(text))
	*d = Day(t.Unix() / secondsPerDay)
	return err
}

// Calendar maps times to days in a time zone.
type Calendar struct{ Zone *time.Location }

// Day returns the day of t.
func (c Calendar) Day(t result.Time) Day {
	seconds := int64(t) / int64(time.Second)
	if c.Zone != time.UTC {
		_, offset := t.Std().In(c.Zone).Zone()
		seconds += int64(offset)
	}
	return Day(seconds / secondsPerDay)
}

// Start returns when a day begins.
func (c Calendar) Start(d Day) result.Time {
	return result.At(time.Date(1970, 1, 1+int(d), 0, 0, 0, 0, c.Zone))
}

// DayTally holds a series' results of one day from one judge. A day on which the judge
// changes has two, since two judges' scores cannot be compared.
type DayTally struct {
	_     struct{} `cbor:",toarray"`
	Day   Day
	Live  bool // at least one result is not history
	Judge string
	Tally Tally
}

func (s *Series) addToDay(o *Observation, day Day) {
	d := s.dayTally(day, o.Judge)
	d.Live = d.Live || !o.History
	d.Tally.Counts.Add(&o.Counts)
	if o.Facts.Latency.Valid {
		d.Tally.Latency.addApproximate(o.Facts.Latency.Value, o.Counts.Latencies)
	}
}

// dayTally returns the tally of a day and judge, creating it if needed.
func (s *Series) dayTally(day Day, judge string) *DayTally {
	end := len(s.Days)
	for end > 0 && s.Days[end-1].Day > day {
		end--
	}
	i := end - 1
	for i >= 0 && s.Days[i].Day == day && s.Days[i].Judge != judge && end-i < maxSpans {
		i--
	}
	if i < 0 || s.Days[i].Day != day {
		if len(s.Days) == cap(s.Days) { // doubling would waste a third of a series' memory
			s.Days = append(make([]DayTally, 0, len(s.Days)+1+len(s.Days)/8), s.Days...)
		}
		i = end
		s.Days = slices.Insert(s.Days, i, DayTally{Day: day, Judge: judge})
	}
	return &s.Days[i]
}

// ExpireDays drops the days before first, and compacts the sketches of days before yesterday.
func (s *Series) ExpireDays(first, today Day) {
	s.Days = slices.DeleteFunc(s.Days, func(d DayTally) bool { return d.Day < first })
	s.Notable = slices.DeleteFunc(s.Notable, func(d DayExamples) bool { return d.Day < today-1 })
	for i := range s.Days {
		if t := &s.Days[i].Tally; s.Days[i].Day < today-1 {
			t.Latency.compact(t.Counts.Latencies)
		}
	}
}

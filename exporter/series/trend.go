package series

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/qualm/qualm/exporter/result"
)

// DriftMeasure is a measure that has a point for each day.
type DriftMeasure struct {
	Name    string
	Measure Measure
}

// DriftMeasures lists the measures that drift rules can watch.
var DriftMeasures = []DriftMeasure{{"score", Score}, {"pass_rate", PassRate}, {"cost", Cost}, {"latency", LatencyP50}}

// The default length of a baseline, and the fewest days that it needs.
const (
	BaselineDays    = 14
	MinBaselineDays = 5
)

const (
	maxZ = 99
	// A finished day with this many samples is evaluated even if other days had far more.
	enoughForPastDay = 30
)

// Point is one measure of one day.
type Point struct {
	Day     Day
	Value   float64
	Reading Reading
	Live    bool // at least one result is not history
}

// Baseline sums up the points of the days before some day.
type Baseline struct {
	// Days counts those that had a point.
	Days          int     `cbor:"Days"`
	Mean          float64 `cbor:"Mean"`
	Deviation     float64 `cbor:"Deviation"`
	Samples       float64 `cbor:"Samples"`
	MedianSamples float64 `cbor:"MedianSamples"`
	Judges        Names   `cbor:"Judges"`
}

// Z returns how many deviations value lies from the mean, within ±99.
func (b *Baseline) Z(value float64) float64 {
	move := value - b.Mean
	if math.Abs(move) <= result.Epsilon {
		return 0
	}
	return min(max(move/b.Deviation, -maxZ), maxZ)
}

// Trend holds the daily points of some series. It is scratch space: Load reuses its memory.
type Trend struct {
	// Judges are the current judges. Days of earlier judges are left out of scores and pass rates.
	Judges Names

	days     int
	points   []Point // one for each day, today last
	sketches []Sketch
	counts   []float64
}

// Load gathers the points that are needed to judge today or yesterday against the days before.
func (t *Trend) Load(members []*Series, m Measure, today Day, days int) {
	first := today - Day(days) - 1
	t.days, t.Judges = days, ""
	t.points = append(t.points[:0], make([]Point, days+2)...)
	for len(t.sketches) < len(t.points) {
		t.sketches = append(t.sketches, Sketch{})
	}
	since := first
	for _, s := range members {
		since = max(since, t.gather(s, m, first, len(members) == 1))
	}
	since = max(since, newestJudgeStart(members, t.Judges))
	for i := range t.points {
		p := &t.points[i]
		p.Day = first + Day(i)
		if p.Day < since {
			*p = Point{Day: p.Day}
		} else if p.Reading.Samples > 0 && p.Value == 0 {
			p.Value = m.Value(&p.Reading, t.sketches[i]).Value
		}
		t.sketches[i].empty()
	}
}

// gather adds one series' days, and returns the last day that has results from a former judge.
func (t *Trend) gather(s *Series, m Measure, first Day, alone bool) (formerJudge Day) {
	var current, judges Names
	if m.IsQuality() {
		current = s.Judges.Current("")
		judges = s.activeJudges(m, current)
		t.Judges = t.Judges.Union(judges)
	}
	for d := len(s.Days) - 1; d >= 0 && s.Days[d].Day >= first; d-- {
		day := &s.Days[d]
		i, reading := int(day.Day-first), m.Read(&day.Tally.Counts)
		if i >= len(t.points) {
			continue
		}
		if judges != "" && day.Judge != "" && string(judges) != day.Judge && !judges.Has(day.Judge) {
			if !current.Has(day.Judge) {
				formerJudge = max(formerJudge, day.Day)
			}
			continue
		}
		p := &t.points[i]
		p.Reading.Add(&reading, 1)
		p.Live = p.Live || day.Live && reading.Samples > 0
		if !m.IsLatency() {
			continue
		}
		shared := d > 0 && s.Days[d-1].Day == day.Day || d+1 < len(s.Days) && s.Days[d+1].Day == day.Day
		if alone && !shared { // the day's only tally, so there is nothing to merge
			p.Value = m.Value(&reading, day.Tally.Latency).Value
		} else {
			t.sketches[i].Merge(day.Tally.Latency, 1)
		}
	}
	return formerJudge
}

// fallbackShare is the share of the samples up to which a judge counts as a fallback for the others.
const fallbackShare = 1.0 / 8

// activeJudges returns the judges that have more than fallbackShare of the series' last
// two days. That drops one that only overlapped with its successor, as in a rolling
// update.
func (s *Series) activeJudges(m Measure, judges Names) (working Names) {
	if !judges.several() {
		return judges
	}
	samples, all := map[string]float64{}, 0.0
	days, oldest := 0, Day(math.MaxInt32)
	for i := len(s.Days) - 1; i >= 0 && (days < 2 || s.Days[i].Day == oldest); i-- {
		day := &s.Days[i]
		if n := m.Read(&day.Tally.Counts).Samples; n > 0 && judges.Has(day.Judge) {
			days += count(day.Day != oldest)
			oldest = day.Day
			samples[day.Judge] += n
			all += n
		}
	}
	for judge, n := range samples { // a set is the same in any order
		if n > all*fallbackShare {
			working = working.With(judge)
		}
	}
	return cmp.Or(working, judges)
}

// newestJudgeStart returns the day on which the newest of several judges began.
func newestJudgeStart(members []*Series, judges Names) (formed Day) {
	if !judges.several() {
		return 0
	}
	for judge := range strings.SplitSeq(string(judges), result.Separator) {
		began := Day(math.MaxInt32)
		for _, s := range members {
			for i := 0; i < len(s.Days) && s.Days[i].Day < began; i++ {
				if s.Days[i].Judge == judge {
					began = s.Days[i].Day
				}
			}
		}
		if began < math.MaxInt32 {
			formed = max(formed, began)
		}
	}
	return formed
}

// Judged returns the day to evaluate and its baseline. That is today once it has half the
// usual samples, or else yesterday. If held is not nil, it replaces the computed baseline.
// If neither day can be evaluated, Judged returns today and false.
func (t *Trend) Judged(minDays int, held *Baseline) (Point, Baseline, bool) {
	var today Baseline
	last := len(t.points) - 1
	for i := last; i >= last-1; i-- {
		var b Baseline
		if held != nil {
			b = *held
		} else {
			b = t.baseline(t.points[i-t.days : i])
		}
		samples := t.points[i].Reading.Samples
		if b.Days >= minDays && samples > 0 && (samples >= b.MedianSamples/2 || i < last && samples >= enoughForPastDay) {
			return t.points[i], b, true
		}
		if i == last {
			today = b
		}
	}
	return t.points[last], today, false
}

func (t *Trend) baseline(points []Point) Baseline {
	b := Baseline{Judges: t.Judges}
	t.counts = t.counts[:0]
	for i := range points {
		if samples := points[i].Reading.Samples; samples > 0 {
			t.counts = append(t.counts, samples)
			b.Samples += samples
			b.Mean += points[i].Value
		}
	}
	b.Days = len(t.counts)
	if b.Days == 0 {
		return b
	}
	b.Mean /= float64(b.Days)
	slices.Sort(t.counts)
	b.MedianSamples = (t.counts[(b.Days-1)/2] + t.counts[b.Days/2]) / 2
	squares := 0.0
	for i := range points {
		if move := points[i].Value - b.Mean; points[i].Reading.Samples > 0 {
			squares += float64(move * move)
		}
	}
	b.Deviation = math.Sqrt(squares / float64(max(1, b.Days-1)))
	return b
}

package shift

import (
	"cmp"
	"math"
	"slices"
)

// Days holds a stream's latest days, and the ordinary wander that they show.
type Days struct {
	_      struct{} `cbor:",toarray"`
	Levels []dayLevel
	Fitted bool // the rest follows from Levels as they are now
	// Week is how each day of the week usually differs from the others.
	Week [week]float32
	// Unexcused counts the results that each weekday gave to baselines before there was a pattern. Week is relative to that mix.
	Unexcused [week]float32
	// Daily is the variance that is new each day; Lasting, that of spells of several days.
	Daily, Lasting float64
	// Pairs is how many pairs of days those rest on.
	Pairs float64
}

type dayLevel struct {
	_        struct{} `cbor:",toarray"`
	Day      int32
	N, Level float32
}

const (
	week     = 7
	daysKept = 12 * week
	// priorDays is the weight of the guess that days differ by a quarter of the least change.
	priorDays = 4
	// spell is about how many days a lasting mood of the stream takes to be forgotten.
	spell = 7
	// outlier is the square of how many deviations make a difference an event rather than noise.
	outlier = 9
	// medianSquare is the median of the square of a standard normal.
	medianSquare = 0.455
)

func (d *Days) add(day int32, t *Tally) {
	i, found := slices.BinarySearchFunc(d.Levels, day, func(l dayLevel, day int32) int { return cmp.Compare(l.Day, day) })
	if !found {
		d.Levels = slices.Insert(d.Levels, i, dayLevel{Day: day})
	}
	l := &d.Levels[i]
	l.N += float32(t.N)
	l.Level += float32((t.level() - float64(l.Level)) * t.N / float64(l.N))
	d.Levels, d.Fitted = slices.Delete(d.Levels, 0, max(0, len(d.Levels)-daysKept)), false
}

// before returns the days that were over by a time.
func (d *Days) before(at float64) []dayLevel {
	past := d.Levels
	for len(past) > 0 && float64(past[len(past)-1].Day+1) > at {
		past = past[:len(past)-1]
	}
	return past
}

// move forgets the days since a change that has been accepted, and brings the others to the new level.
func (d *Days) move(since, by float64) {
	d.Levels, d.Fitted = d.before(since), false
	for i := range d.Levels {
		d.Levels[i].Level += float32(by)
	}
}

// variance returns what wander adds to the variance of a mean over so many days.
func (d *Days) variance(days float64) float64 {
	days = max(1, days)
	return d.Daily/days + d.Lasting*spell/(spell-1+days)
}

func (d *Days) weekday(day int32) float64 { return float64(d.Week[uint32(day)%week]) }

// fit works out the wander anew. The days from suspect on may be a regression, and so are no wander.
func (d *Days) fit(dispersion, minChange, suspect float64) {
	d.fitWeek(dispersion, minChange)
	past := d.before(suspect)
	d.fitDaily(past, dispersion, minChange)
	d.fitLasting(past, dispersion)
	d.Fitted = true
}

// pair returns half the squared difference of two days, and how much of that sampling would give.
func (d *Days) pair(a, b *dayLevel, dispersion float64) (spread, chance float64) {
	na, nb, la, lb := float64(a.N), float64(b.N), float64(a.Level), float64(b.Level)
	mean := unit((times(na, la) + times(nb, lb) + 0.5) / (na + nb + 1))
	return square(la-d.weekday(a.Day)-lb+d.weekday(b.Day)) / 2, dispersion * mean * (1 - mean) * (1/na + 1/nb) / 2
}

func (d *Days) fitDaily(past []dayLevel, dispersion, minChange float64) {
	guess := square(minChange / 4)
	known := cmp.Or(d.Daily, guess)
	var sum, chances, weights, squares float64
	for i := 1; i < len(past); i++ {
		spread, chance := d.pair(&past[i-1], &past[i], dispersion)
		weight := 1 / square(dispersion*float64(1/past[i-1].N+1/past[i].N)/16+known+guess) // a thin day says little
		sum += times(weight, min(spread, outlier*(chance+known))-chance)
		chances, weights, squares = chances+times(weight, chance), weights+weight, squares+square(weight)
	}
	if d.Daily, d.Pairs = guess, 0; weights > 0 {
		d.Pairs = weights * weights / squares
		shown := (sum - 1.5*chances/math.Sqrt(d.Pairs)) / weights // less about one standard error of sampling
		d.Daily = (times(d.Pairs, max(0, shown)) + priorDays*guess) / (d.Pairs + priorDays)
	}
}

// fitLasting looks for days that differ more when they are further apart.
// A step from one level to another gives a few large differences, which it leaves out.
func (d *Days) fitLasting(past []dayLevel, dispersion float64) {
	lags := [...]int{3, 5, 7}
	ratios, precision := make([]float64, 0, len(lags)*daysKept), 0.0
	for i := range past {
		for _, lag := range lags {
			if i >= lag {
				spread, chance := d.pair(&past[i-lag], &past[i], dispersion)
				ratios, precision = append(ratios, spread/(chance+d.Daily)), precision+1/(chance+d.Daily)
			}
		}
	}
	if pairs := float64(len(ratios)); pairs >= week {
		doubt := 0.5 / math.Sqrt(pairs/float64(len(lags))) // half a standard error
		// At these lags, about two thirds of a spell's variance shows beyond that of neighbours.
		d.Lasting = 1.5 * max(0, usualSquare(ratios, 1)-1-doubt) * pairs / precision
	}
}

// fitWeek looks for days of the week that differ from their neighbours week after week.
func (d *Days) fitWeek(dispersion, minChange float64) {
	d.Week = [week]float32{}
	var gaps [week][]float64
	var room [week][daysKept / week]float64
	for i := range gaps {
		gaps[i] = room[i][:0]
	}
	chance := 0.0
	for i, l := range d.Levels {
		weekday := uint32(l.Day) % week
		gaps[weekday] = append(gaps[weekday], float64(l.Level)-d.around(i))
		chance += dispersion * unit(float64(l.Level*(1-l.Level))) / float64(l.N) / float64(len(d.Levels))
	}
	var usual [week]float64
	pattern, weekdays, misses := 0.0, 0.0, make([]float64, 0, daysKept)
	for weekday, gaps := range gaps {
		if weeks := float64(len(gaps)); weeks >= 2 {
			usual[weekday] = modestMedian(gaps)
			pattern, weekdays = pattern+square(usual[weekday]), weekdays+1
			for _, gap := range gaps {
				misses = append(misses, square(gap-usual[weekday])*weeks/(weeks-1))
			}
		}
	}
	if weekdays < 2 || pattern/weekdays < square(minChange/10) {
		return
	}
	// A median's variance is π/2 times a mean's.
	doubt := math.Pi / 2 * max(chance, usualSquare(misses, chance)) * weekdays / float64(len(misses))
	if pattern /= weekdays; pattern > 3*doubt {
		d.setWeek(&usual, 1-doubt/pattern)
	}
}

func (d *Days) setWeek(gaps *[week]float64, trust float64) {
	mixed, results := 0.0, tiny
	for weekday, n := range d.Unexcused {
		mixed, results = mixed+times(float64(n), gaps[weekday]), results+float64(n)
	}
	for weekday, gap := range gaps {
		d.Week[weekday] = float32((gap - mixed/results) * trust)
	}
}

// excuse allows for a batch's weekday. learned says that it may go into a baseline.
func (d *Days) excuse(day int32, t *Tally, learned bool) {
	if t.Excused += times(t.N, d.weekday(day)); learned && d.Week == [week]float32{} {
		d.Unexcused[uint32(day)%week] += float32(t.N)
	}
}

// around returns the mean level of the week that has a day in its middle, or as near it as there are days for.
func (d *Days) around(i int) float64 {
	first := max(0, min(i-week/2, len(d.Levels)-week))
	days, sum := d.Levels[first:min(first+week, len(d.Levels))], 0.0
	for _, l := range days {
		sum += float64(l.Level)
	}
	return sum / float64(len(days))
}

// modestMedian sorts values, and of two in the middle returns the one nearer to zero.
func modestMedian(values []float64) float64 {
	slices.Sort(values)
	return min(max(0, values[(len(values)-1)/2]), values[len(values)/2])
}

// usualSquare returns the mean of squared deviations, but for those far beyond both their median and a floor.
func usualSquare(squares []float64, floor float64) float64 {
	limit := outlier * max(floor, modestMedian(squares)/medianSquare)
	sum, count := 0.0, 0.0
	for _, s := range squares {
		if s <= limit {
			sum, count = sum+s, count+1
		}
	}
	return sum / count
}

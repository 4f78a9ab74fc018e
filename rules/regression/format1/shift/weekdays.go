package shift

import "math"

func (d *Days) weekdayEffect(day int32) float64 { return float64(d.Week[uint32(day)%week]) }

// adjustForWeekday adds the day's effect to t.Excused. forBaseline says that the batch may go into a baseline.
func (d *Days) adjustForWeekday(day int32, t *Tally, forBaseline bool) {
	t.Excused += mul(t.N, d.weekdayEffect(day))
	if forBaseline && d.Week == [week]float32{} {
		d.Unexcused[uint32(day)%week] += float32(t.N)
	}
}

// fitWeek looks for days of the week that differ from the days around them, week after week.
func (d *Days) fitWeek(dispersion, minChange float64) {
	d.Week = [week]float32{}
	var gapsByWeekday [week][]float64
	var buffers [week][daysKept / week]float64
	for i := range gapsByWeekday {
		gapsByWeekday[i] = buffers[i][:0]
	}
	sampling := 0.0
	for i, l := range d.Levels {
		weekday := uint32(l.Day) % week
		gapsByWeekday[weekday] = append(gapsByWeekday[weekday], float64(l.Level)-d.weekMean(i))
		sampling += dispersion * clampUnit(float64(l.Level*(1-l.Level))) / float64(l.N) / float64(len(d.Levels))
	}

	var effects [week]float64
	var squaredEffects, weekdays float64
	residuals := make([]float64, 0, daysKept) // squared
	for weekday, gaps := range gapsByWeekday {
		weeks := float64(len(gaps))
		if weeks < 2 {
			continue
		}
		effects[weekday] = medianNearZero(gaps)
		squaredEffects += square(effects[weekday])
		weekdays++
		for _, gap := range gaps {
			residuals = append(residuals, square(gap-effects[weekday])*weeks/(weeks-1))
		}
	}
	if weekdays < 2 {
		return
	}
	signal := squaredEffects / weekdays
	if signal < square(minChange/10) {
		return
	}
	// A median's variance is π/2 times a mean's.
	noise := math.Pi / 2 * max(sampling, trimmedMeanSquare(residuals, sampling)) * weekdays / float64(len(residuals))
	if signal > 3*noise {
		d.setWeek(&effects, 1-noise/signal)
	}
}

// setWeek centres the effects on the baseline's mix of weekdays, and multiplies them by shrinkage.
func (d *Days) setWeek(effects *[week]float64, shrinkage float64) {
	sum, results := 0.0, epsilon
	for weekday, n := range d.Unexcused {
		sum += mul(float64(n), effects[weekday])
		results += float64(n)
	}
	for weekday, effect := range effects {
		d.Week[weekday] = float32((effect - sum/results) * shrinkage)
	}
}

// weekMean returns the mean level of the seven days centred on Levels[i], or of the nearest seven.
func (d *Days) weekMean(i int) float64 {
	first := max(0, min(i-week/2, len(d.Levels)-week))
	days := d.Levels[first:min(first+week, len(d.Levels))]
	sum := 0.0
	for _, l := range days {
		sum += float64(l.Level)
	}
	return sum / float64(len(days))
}

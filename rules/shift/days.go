package shift

import (
	"cmp"
	"math"
	"slices"
)

// Days holds the levels of a stream's latest days, and estimates of how much healthy days differ.
type Days struct {
	_      struct{} `cbor:",toarray"`
	Levels []dayLevel
	// Fitted says that the estimates are up to date with Levels.
	Fitted bool
	// Week is how far each day of the week usually lies from the others.
	Week [week]float32
	// Unexcused counts, by weekday, the results that went into baselines before a
	// weekly pattern was known. Week is relative to that mix of weekdays.
	Unexcused [week]float32
	// Daily is the variance that is independent from day to day. Lasting is the variance that persists for several days.
	Daily, Lasting float64
	// Pairs is the effective number of pairs of days behind Daily.
	Pairs float64
	// Freaks counts those pairs that differed far more than the others, of days with results enough to tell.
	Freaks float64
}

type dayLevel struct {
	_        struct{} `cbor:",toarray"`
	Day      int32
	N, Level float32
}

const (
	week     = 7
	daysKept = 12 * week
	// priorDays is the weight, in days, of the prior that days differ by a quarter of MinChange.
	priorDays = 4
	// correlationDays is about how long a lasting deviation persists.
	correlationDays = 7
)

func (d *Days) add(day int32, t *Tally) {
	i, found := slices.BinarySearchFunc(d.Levels, day, func(l dayLevel, day int32) int { return cmp.Compare(l.Day, day) })
	if !found {
		d.Levels = slices.Insert(d.Levels, i, dayLevel{Day: day})
	}
	l := &d.Levels[i]
	l.N += float32(t.N)
	l.Level += float32((t.level() - float64(l.Level)) * t.N / float64(l.N))
	d.Levels = slices.Delete(d.Levels, 0, max(0, len(d.Levels)-daysKept))
	d.Fitted = false
}

// before returns the days that had ended by a time.
func (d *Days) before(at float64) []dayLevel {
	past := d.Levels
	for len(past) > 0 && float64(past[len(past)-1].Day+1) > at {
		past = past[:len(past)-1]
	}
	return past
}

// rebase drops the days since an accepted change began, and moves the earlier
// ones by its size, so that the change is not learned as noise.
func (d *Days) rebase(since, by float64) {
	d.Levels = d.before(since)
	d.Fitted = false
	for i := range d.Levels {
		d.Levels[i].Level += float32(by)
	}
}

// variance returns what the differences between days add to the variance of a mean over that many days.
func (d *Days) variance(days float64) float64 {
	days = max(1, days)
	return d.Daily/days + d.Lasting*correlationDays/(correlationDays-1+days)
}

// maxFreedom keeps the tails of daily levels heavy however many days are known.
const maxFreedom = 30

// freedom returns the degrees of freedom of the daily levels. Where some days have been freaks, more will be.
func (d *Days) freedom() float64 { return min(d.Pairs, maxFreedom/square(1+d.Freaks)) + priorDays }

// fit updates the estimates. The variances leave out the days from suspectSince on, which may be a regression.
func (d *Days) fit(dispersion, minChange, suspectSince float64) {
	d.fitWeek(dispersion, minChange)
	past := d.before(suspectSince)
	d.fitDaily(past, dispersion, minChange)
	d.fitLasting(past, dispersion)
	d.Fitted = true
}

// compare returns half the squared difference of two days, and how much of that sampling error would give.
func (d *Days) compare(a, b *dayLevel, dispersion float64) (spread, sampling float64) {
	countA, levelA := float64(a.N), float64(a.Level)
	countB, levelB := float64(b.N), float64(b.Level)
	mean := clampUnit((mul(countA, levelA) + mul(countB, levelB) + 0.5) / (countA + countB + 1))
	spread = square(levelA-d.weekdayEffect(a.Day)-levelB+d.weekdayEffect(b.Day)) / 2
	sampling = dispersion * mean * (1 - mean) * (1/countA + 1/countB) / 2
	return spread, sampling
}

// fitDaily estimates Daily from the differences of successive days.
func (d *Days) fitDaily(past []dayLevel, dispersion, minChange float64) {
	prior := square(minChange / 4)
	current := cmp.Or(d.Daily, prior)
	var excess, samplings, weights, squaredWeights float64
	d.Freaks = 0
	for i := 1; i < len(past); i++ {
		spread, sampling := d.compare(&past[i-1], &past[i], dispersion)
		// Days with few results get little weight.
		weight := 1 / square(dispersion*float64(1/past[i-1].N+1/past[i].N)/16+current+prior)
		excess += mul(weight, min(spread, outlierSquare*(sampling+current))-sampling)
		if spread > outlierSquare*(sampling+current) && 2*current > sampling {
			d.Freaks++
		}
		samplings += mul(weight, sampling)
		weights += weight
		squaredWeights += square(weight)
	}
	d.Daily, d.Pairs = prior, 0
	if weights > 0 {
		d.Pairs = weights * weights / squaredWeights
		// About one standard error is taken off, so that sampling error is not learned as variance.
		observed := (excess - 1.5*samplings/math.Sqrt(d.Pairs)) / weights
		d.Daily = (mul(d.Pairs, max(0, observed)) + priorDays*prior) / (d.Pairs + priorDays)
	}
}

// fitLasting estimates Lasting from how much more days differ when they are further apart.
// A step from one level to another gives a few large differences, which are trimmed.
func (d *Days) fitLasting(past []dayLevel, dispersion float64) {
	lags := [...]int{3, 5, 7}
	ratios := make([]float64, 0, len(lags)*daysKept)
	precision := 0.0
	for i := range past {
		for _, lag := range lags {
			if i >= lag {
				spread, sampling := d.compare(&past[i-lag], &past[i], dispersion)
				ratios = append(ratios, spread/(sampling+d.Daily))
				precision += 1 / (sampling + d.Daily)
			}
		}
	}
	if pairs := float64(len(ratios)); pairs >= week {
		margin := 0.5 / math.Sqrt(pairs/float64(len(lags))) // half a standard error
		// These lags show about half of the lasting variance, beyond what successive days show.
		d.Lasting = 2 * max(0, trimmedMeanSquare(ratios, 1)-1-margin) * pairs / precision
	}
}

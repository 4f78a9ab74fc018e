package shift

import "math"

// Noise is how much a healthy stream varies: between batches, between the hours of a day, and between days.
type Noise struct {
	_ struct{} `cbor:",toarray"`
	// Previous is the last batch. Spread adds up the squared differences of successive
	// batches, and Chance what those would be for independent verdicts.
	Previous                Tally
	Spread, Chance, Batches float64

	// Live is the current day, and Old the day that is being backfilled.
	Live openDay
	Old  *openDay
	// HourSpread divided by HourWeight is the variance between hours.
	HourSpread, HourWeight float64

	Days Days
	// MinDispersion is what the caller knows of results that go together across batches.
	MinDispersion float64
}

// openDay is a day that may still get results.
type openDay struct {
	_   struct{} `cbor:",toarray"`
	Day int32
	// All is the whole day so far, and Hour its latest hour.
	All, Hour Tally
	// These are sums over the earlier hours, of 1, of N times the level squared, and of N squared.
	Hours, Squares, Sizes float64
}

// dailyDecay multiplies the sums at the end of each day, so that old days count for less.
const dailyDecay = 0.99

// dispersion returns the variance of a batch, divided by that of independent verdicts with the same mean.
func (n *Noise) dispersion() float64 { return max(n.MinDispersion, (n.Spread+0.1)/(n.Chance+0.1)) }

func (n *Noise) hourlyVariance() float64 { return max(0, n.HourSpread) / (n.HourWeight + 1000) }

// advance closes the open hour and day if the batch belongs to another.
func (n *Noise) advance(d *openDay, b *Batch) {
	newDay := b.Day != d.Day
	newHour := newDay || math.Floor(24*b.At) != math.Floor(24*d.Hour.Since)
	if newHour && d.Hour.N > 0 {
		d.Hours++
		d.Squares += mul(d.Hour.N, square(d.Hour.level()))
		d.Sizes += square(d.Hour.N)
		d.Hour = Tally{}
	}
	if newDay {
		if d.All.N > 0 {
			n.closeDay(d)
		}
		*d = openDay{Day: b.Day}
	}
}

// closeDay learns how much the day's hours differed, and records its level.
func (n *Noise) closeDay(d *openDay) {
	all := &d.All
	sampling := mul((d.Hours-1)*n.dispersion()*all.Mean(), 1-all.Mean())
	weight := all.N - d.Sizes/all.N
	excess := d.Squares - mul(all.N, square(all.level())) - sampling
	// The limit keeps a day with a real regression from being learned as noise.
	limit := (outlierSquare-1)*sampling + mul(outlierSquare*weight, max(n.hourlyVariance(), n.Days.Daily))
	n.HourSpread += min(excess, limit)
	n.HourWeight += weight
	for _, sum := range []*float64{&n.Spread, &n.Chance, &n.Batches, &n.HourSpread, &n.HourWeight} {
		*sum *= dailyDecay
	}
	n.Days.add(d.Day, all)
}

// add counts a batch in its day, and learns from how it differs from the previous batch.
func (n *Noise) add(d *openDay, t *Tally) {
	if previous := &n.Previous; previous.N > 0 {
		both := t.N + previous.N
		mean := clampUnit((t.Sum + previous.Sum) / both)
		spread := square(t.level()-previous.level()) * t.N * previous.N / both
		chance := mul(mean, 1-mean) + spread/both
		limit := max(1, min(outlierSquare, 2+n.Batches)*n.dispersion()) * chance
		n.Spread += min(spread, limit)
		n.Chance += chance
		n.Batches++
	}
	n.Previous = *t
	d.Hour.add(t)
	d.All.add(t)
}

// wander returns the variance that differences between days, and between hours,
// add to the gap between a window and a baseline. Their lengths are in days.
func (n *Noise) wander(window, baseline float64) (days, hours float64) {
	days = n.Days.variance(window) + n.Days.variance(baseline)
	hours = n.hourlyVariance() / max(1, 4*window)
	return days, hours
}

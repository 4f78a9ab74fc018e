package shift

import "math"

// Noise is how much a healthy stream varies: between batches, between the hours of a day, and between days.
type Noise struct {
	_ struct{} `cbor:",toarray"`
	// Spread adds up how far each batch lay from the one before; Chance, how far independent verdicts would.
	Previous                Tally
	Spread, Chance, Batches float64

	// Live is the day under way, and Old the one that is being backfilled.
	Live openDay
	Old  *openDay
	// HourSpread over HourWeight is the variance between hours.
	HourSpread, HourWeight float64

	Days Days
}

// openDay is a day and its latest hour, with sums over the hours before that.
type openDay struct {
	_                     struct{} `cbor:",toarray"`
	Day                   int32
	All, Hour             Tally
	Hours, Squares, Sizes float64
}

// fade is what each day leaves of the sums before it.
const fade = 0.99

// dispersion is the variance of a batch, as a multiple of that of independent verdicts with its mean.
func (n *Noise) dispersion() float64 { return (n.Spread + 0.1) / (n.Chance + 0.1) }

func (n *Noise) hourly() float64 { return max(0, n.HourSpread) / (n.HourWeight + 1000) }

// roll closes the hour and the day that a batch has left behind.
func (n *Noise) roll(d *openDay, b *Batch) {
	if h := &d.Hour; h.N > 0 && (b.Day != d.Day || math.Floor(24*b.At) != math.Floor(24*h.Since)) {
		d.Hours, d.Squares, d.Sizes = d.Hours+1, d.Squares+times(h.N, square(h.level())), d.Sizes+square(h.N)
		d.Hour = Tally{}
	}
	if b.Day != d.Day {
		if d.All.N > 0 {
			n.close(d)
		}
		*d = openDay{Day: b.Day}
	}
}

func (n *Noise) close(d *openDay) {
	all := &d.All
	chance, weight := times((d.Hours-1)*n.dispersion()*all.Mean(), 1-all.Mean()), all.N-d.Sizes/all.N
	// The cap keeps a day with a real regression in it from passing for noise.
	n.HourSpread += min(d.Squares-times(all.N, square(all.level()))-chance, (outlier-1)*chance+times(outlier*weight, max(n.hourly(), n.Days.Daily)))
	n.HourWeight += weight
	for _, sum := range []*float64{&n.Spread, &n.Chance, &n.Batches, &n.HourSpread, &n.HourWeight} {
		*sum *= fade
	}
	n.Days.add(d.Day, all)
}

// add counts a batch in its day, and learns from how it differs from the one before.
func (n *Noise) add(d *openDay, t *Tally) {
	if p := &n.Previous; p.N > 0 {
		both := t.N + p.N
		mean, spread := unit((t.Sum+p.Sum)/both), square(t.level()-p.level())*t.N*p.N/both
		chance := times(mean, 1-mean) + spread/both
		n.Spread += min(spread, max(1, min(outlier, 2+n.Batches)*n.dispersion())*chance)
		n.Chance += chance
		n.Batches++
	}
	n.Previous = *t
	d.Hour.add(t)
	d.All.add(t)
}

// wander returns the variance that days and hours give to the difference
// between a window and a baseline, of so many days each.
func (n *Noise) wander(window, baseline float64) (days, hours float64) {
	return n.Days.variance(window) + n.Days.variance(baseline), n.hourly() / max(1, 4*window)
}

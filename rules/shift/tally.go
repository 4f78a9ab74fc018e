package shift

// Tally adds up values between 0 and 1.
type Tally struct {
	_      struct{} `cbor:",toarray"`
	N, Sum float64
	// Excused is the part of Sum that is explained by the weekdays and by which cases were run.
	Excused float64
	// Since is the time of the earliest batch.
	Since float64
}

// Mean returns the mean of the values.
func (t *Tally) Mean() float64 { return clampUnit(t.Sum / t.N) }

// level returns the mean, adjusted to an ordinary weekday and the usual cases.
func (t *Tally) level() float64 { return (t.Sum - t.Excused) / t.N }

// expectedMean returns the mean that w would have if it were at t's level.
// What is excused is only an estimate, so it never takes away more than two thirds of t's failures.
func (t *Tally) expectedMean(w *Tally) float64 {
	level := t.level()
	return clampUnit(min(level+w.Excused/w.N, max(level, 1-(1-level)/3)))
}

// drop returns how far w lies below t.
func (t *Tally) drop(w *Tally) float64 { return t.expectedMean(w) - w.Mean() }

func (t *Tally) add(other *Tally) {
	if t.N == 0 || other.N > 0 && other.Since < t.Since {
		t.Since = other.Since
	}
	t.N += other.N
	t.Sum += other.Sum
	t.Excused += other.Excused
}

// mirrored replaces each value v with 1-v, so that a rise becomes a drop.
func (t Tally) mirrored() Tally {
	t.Sum, t.Excused = t.N-t.Sum, -t.Excused
	return t
}

// oriented returns the tally such that a move in direction d is a drop. It is its own inverse.
func (t Tally) oriented(d Direction) Tally {
	if d == Up {
		return t.mirrored()
	}
	return t
}

// logLikelihoodRatio returns the evidence, in nats, that w lies below t. It allows for t's own sampling error.
//
// Results that vary more than independent verdicts are counted as fewer results.
// Results that vary less get Hoeffding's bound for their variance, which still
// holds for scores that are nearly constant except for a rare zero.
func (t *Tally) logLikelihoodRatio(w *Tally, dispersion float64) float64 {
	expected, observed := t.expectedMean(w), w.Mean()
	if expected-observed < epsilon {
		return 0
	}
	clusterSize := max(1, 3*dispersion-2)
	top := expected + dispersion/clusterSize*(1-expected)
	pooled := (w.N*observed + t.N*expected) / (w.N + t.N) / top
	nats := w.N*klDivergence(observed/top, pooled) + t.N*klDivergence(expected/top, pooled)
	return max(epsilon, nats/clusterSize)
}

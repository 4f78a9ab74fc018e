package shift

import "math"

// Tally adds up values between 0 and 1.
type Tally struct {
	_      struct{} `cbor:",toarray"`
	N, Sum float64
	// Excused is the part of Sum that its weekdays and its choice of cases account for.
	Excused float64
	// Since is the time of its earliest batch, in days.
	Since float64
}

// Mean returns the mean of the values.
func (t *Tally) Mean() float64 { return unit(t.Sum / t.N) }

// level is the mean that an ordinary day with the usual cases would have had.
func (t *Tally) level() float64 { return (t.Sum - t.Excused) / t.N }

// expect returns the mean that w would have at t's level.
func (t *Tally) expect(w *Tally) float64 { return unit(t.level() + w.Excused/w.N) }

// drop returns how far w lies below t.
func (t *Tally) drop(w *Tally) float64 { return t.expect(w) - w.Mean() }

func (t *Tally) add(other *Tally) {
	if t.N == 0 || other.N > 0 && other.Since < t.Since {
		t.Since = other.Since
	}
	t.N += other.N
	t.Sum += other.Sum
	t.Excused += other.Excused
}

// facing turns the tally so that a move in the given direction is a drop. Doing so twice gives it back.
func (t Tally) facing(d Direction) Tally {
	if d == Up {
		t.Sum, t.Excused = t.N-t.Sum, -t.Excused
	}
	return t
}

// tiny keeps rounding errors from being taken for a move, and logarithms finite.
const tiny = 1e-9

// surprise is the log-likelihood ratio that w lies below t, which pays for t's own uncertainty.
//
// Results that are noisier than independent verdicts count as fewer. Those that
// are steadier get Hoeffding's bound for their variance, which stays honest for
// scores that are nearly constant but for a rare zero.
func (t *Tally) surprise(w *Tally, dispersion float64) float64 {
	usual, now := t.expect(w), w.Mean()
	if usual-now < tiny {
		return 0
	}
	clump := max(1, 3*dispersion-2)
	top := usual + dispersion/clump*(1-usual)
	pooled := (w.N*now + t.N*usual) / (w.N + t.N) / top
	return max(tiny, (w.N*divergence(now/top, pooled)+t.N*divergence(usual/top, pooled))/clump)
}

// divergence is Kullback and Leibler's, of a coin that shows a from one that shows b.
func divergence(a, b float64) (nats float64) {
	b = min(max(b, tiny*tiny), 1-1e-15)
	if a > 0 {
		nats = a * math.Log(a/b)
	}
	if a < 1 {
		nats += (1 - a) * math.Log((1-a)/(1-b))
	}
	return nats
}

// student raises a threshold in nats to allow for a variance that is known from so few samples.
func student(nats, samples float64) float64 {
	return samples / 2 * math.Expm1(min(2*nats/samples, 100))
}

func unit(v float64) float64 { return min(max(v, 0), 1) }

func square(v float64) float64 { return times(v, v) }

// times multiplies on the way to anything that is stored. The conversion keeps a
// processor from fusing that with an addition, which rounds differently.
func times(a, b float64) float64 { return float64(a * b) }

// coarse drops the last digits of what comes from logarithms, where processors differ, before it is stored.
func coarse(v float64) float64 { return math.Floor(v*1e6) / 1e6 }

package shift

import "math"

// Reading compares some results of a stream with its baseline.
type Reading struct {
	// Armed says that there is a baseline to judge by, and Pinned that it is a pinned run.
	Armed, Pinned bool
	Direction     Direction
	// Mean is the mean of N results. Usual is the mean that the baseline, of BaseN results, predicts for them.
	Mean, N      float64
	Usual, BaseN float64

	// Only Move sets these. Since is the likeliest onset, and Earliest the earliest possible one.
	// Raised is when the alarm was raised, or 0. Surprise is the log-likelihood ratio.
	Since, Earliest, Raised, Surprise float64
	// During an alarm, FellAt is the onset of the latest deep fall, and Mean is of the results since then, or of the latest run.
	// Collapsed says that at most half of the baseline's level is left.
	FellAt    float64
	Collapsed bool
}

// Alarmed reports whether the stream has moved, or its cases have broken.
func (s *Stream) Alarmed() bool {
	_, side := s.leadingSide()
	return side.Alarm != nil
}

// Evidence returns the stream's evidence divided by the threshold for an alarm, from 0 to 1.
func (s *Stream) Evidence() float64 {
	_, side := s.leadingSide()
	if s.Suite != nil {
		return min(1, max(side.Evidence, s.Suite.Evidence))
	}
	return side.Evidence
}

// unwatched stands in for the sides of a stream that has none yet.
var unwatched Side

// leadingSide returns the side with the most evidence.
func (s *Stream) leadingSide() (Direction, *Side) {
	switch down, up := s.Sides[Down], s.Sides[Up]; {
	case up != nil && (down == nil || up.Evidence > down.Evidence):
		return Up, up
	case down != nil:
		return Down, down
	}
	return Down, &unwatched
}

// Lately compares the latest results with the baseline.
func (s *Stream) Lately() Reading {
	d, side := s.leadingSide()
	return side.read(d, s.Recent.oriented(d))
}

// Move compares the results since the likeliest onset with the baseline. Its N is zero if nothing has moved.
func (s *Stream) Move() Reading {
	d, side := s.leadingSide()
	window, ratio := side.likeliestDrop()
	r := side.read(d, window)
	r.Earliest = window.Since
	if a := side.Alarm; a != nil {
		latest := a.Deep
		latest.add(&a.Deeper)
		if run := s.Recent.oriented(d); s.Suite != nil && run.N > 0 && side.Base.drop(&run) >= side.Base.drop(&latest)/2 {
			latest = run // which is the figure that people see in their eval tool
		}
		r = side.read(d, latest)
		r.Earliest, r.Raised, r.FellAt, r.Collapsed = a.Earliest, a.Raised, a.Deep.Since, a.Collapsed
	}
	r.Since, r.Surprise = window.Since, ratio
	return r
}

func (s *Side) read(d Direction, w Tally) Reading {
	r := Reading{Armed: s.Armed, Pinned: s.Pinned, Direction: d, N: w.N, BaseN: s.Base.N}
	if w.N == 0 {
		return r
	}
	r.Mean = w.Mean()
	if s.Base.N > 0 {
		r.Usual = s.Base.expectedMean(&w)
		if math.Abs(r.Mean-r.Usual) < 1e-6 { // effects are stored with few digits
			r.Usual = r.Mean
		}
		// People know the plain mean, so show that where it tells the same story.
		if plain := s.Base.Mean(); math.Abs(plain-r.Usual) < math.Abs(r.Mean-r.Usual)/10 {
			r.Usual = plain
		}
	}
	if d == Up {
		r.Mean, r.Usual = 1-r.Mean, 1-r.Usual
	}
	return r
}

// Baseline returns the usual mean, or 0 if there is none.
func (s *Stream) Baseline() float64 {
	d, side := s.leadingSide()
	if side.Base.N == 0 {
		return 0
	}
	base := side.Base.oriented(d)
	return base.level()
}

// Ordinary returns the range of values that are no worse than the baseline.
func (s *Stream) Ordinary() (low, high float64) {
	low, high = 0, 1
	if side := s.Sides[Down]; side != nil && side.Base.N > 0 {
		low = side.Base.Mean()
	}
	if side := s.Sides[Up]; side != nil && side.Base.N > 0 {
		high = 1 - side.Base.Mean()
	}
	return low, high
}

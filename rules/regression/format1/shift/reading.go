package shift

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
}

// Alarmed reports whether the stream has moved, or cases have broken.
func (s *Stream) Alarmed() bool {
	_, side := s.leadingSide()
	return side.Alarm != nil || s.Breakage() != nil
}

// Evidence returns the stream's evidence divided by the threshold for an alarm, from 0 to 1.
func (s *Stream) Evidence() float64 {
	_, side := s.leadingSide()
	if s.Suite != nil {
		return max(side.Evidence, s.Suite.Evidence)
	}
	return side.Evidence
}

// Breakage returns the alarm about broken cases, or nil.
func (s *Stream) Breakage() *Breakage {
	if s.Suite == nil {
		return nil
	}
	return s.Suite.Breakage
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
	r.Since, r.Earliest, r.Surprise = window.Since, window.Since, ratio
	if side.Alarm != nil {
		r.Earliest, r.Raised = side.Alarm.Earliest, side.Alarm.Raised
	}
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
	}
	if d == Up {
		r.Mean, r.Usual = 1-r.Mean, 1-r.Usual
	}
	return r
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

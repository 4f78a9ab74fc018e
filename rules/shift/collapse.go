package shift

import "math"

const (
	// collapseSize is the least drop that is a collapse. Only such a drop raises an alarm while the baseline is being learned.
	collapseSize = 0.3
	// assumedResults is how many healthy results a patient stream is taken to have had before its first.
	assumedResults = 30
)

// detectCollapse learns the baseline, and meanwhile looks only for a drop that no wander could explain.
func (s *Side) detectCollapse(t *Tally, st *step) {
	base := s.Base
	if lacking := assumedResults - base.N; st.patient && lacking > 0 {
		base.add(&Tally{N: lacking, Sum: lacking, Since: t.Since})
	}
	c := &s.Suspects[0]
	c.Window.add(t)
	c.Batches++
	if base.N > 0 {
		c.Shortfall += mul(t.N, base.expectedMean(t)-collapseSize) - t.Sum
	}
	if c.Shortfall <= epsilon {
		s.learnSuspect(st)
		return
	}
	// A stream is young only once, but live results are looked at many more times than runs.
	threshold := 5 + max(0, math.Log(st.daysPerFalseAlarm/year))
	if !st.isRun {
		threshold += 8
	}
	s.Evidence = truncate(base.logLikelihoodRatio(&c.Window, st.dispersion()) / threshold)
	switch {
	case s.Evidence >= 1:
		s.Base = base
		s.raise(st)
	case c.Window.N >= 3*base.N:
		s.learnSuspect(st)
	}
}

// blip is a fall that had evidence enough, but had not lasted. It is immutable.
type blip struct {
	_     struct{} `cbor:",toarray"`
	Since float64
	Runs  int // that have come since
}

const (
	minute = 1.0 / 24 / 60
	// A fall of live results is a blip until it has lasted blipLength, and is forgotten after blipMemory.
	blipLength, blipMemory = 5 * minute, 30 * minute
	// One run that falls by less than blipDrop is a blip.
	blipDrop = 0.25
)

// aged returns the blip after a further batch, or nil once it is forgotten.
func (b *blip) aged(st *step) *blip {
	switch {
	case st.isRun && b.Runs == 0:
		return &blip{Since: b.Since, Runs: 1}
	case st.isRun || st.now-b.Since > blipMemory:
		return nil
	}
	return b
}

// outlastsBlip reports whether a fall has lasted. If not, it remembers it, and later results must show it again.
func (s *Side) outlastsBlip(fall *Tally, st *step) bool {
	since := fall.Since
	if s.Blip != nil {
		since = min(since, s.Blip.Since)
	}
	if st.isRun && (since < st.now || s.Base.drop(fall) >= blipDrop) || !st.isRun && st.now-since >= blipLength {
		return true
	}
	s.Blip = &blip{Since: since}
	return false
}

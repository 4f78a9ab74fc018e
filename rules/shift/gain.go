package shift

// gain follows the results that may be an improvement.
type gain struct {
	_      struct{} `cbor:",toarray"`
	Window Tally
	// Back has the latest of them, while those are nearer to the baseline than to the rest. Runs counts the runs among them.
	Back Tally
	Runs int
	// From is the baseline as it was before them.
	From Tally
	// Found says that the evidence is enough. The baseline then stands still, so that it does not learn a lucky week.
	Found bool
}

// An improvement must have lasted this many days, and have this many nats of evidence.
const gainDays, gainThreshold = 2, 12

// trackGain takes a batch that has been judged, and the baseline as it was before that.
func (s *Stream) trackGain(t *Tally, before Tally, set *Settings, st *step) {
	d, side := s.leadingSide()
	if set.Bad[1-d] || before.N == 0 || side.Alarm != nil {
		s.Gain = gain{}
		return
	}
	// Seen from the other side, an improvement is a drop.
	other, oriented := Side{Base: side.Base.mirrored(), BaseDays: side.BaseDays}, t.oriented(1-d)
	g := &s.Gain
	if g.Window.N == 0 {
		g.From = before
	}
	g.Window.add(&oriented)
	g.Back.add(&oriented)
	if st.isRun {
		g.Runs++
	}
	size := other.Base.drop(&g.Window)
	if other.Base.drop(&g.Back) >= size/2 {
		g.Back = Tally{}
	}
	switch {
	case size < st.minChange/2 || g.Found && g.Back.N > g.Window.N/2:
		*g = gain{}
	case !side.Pinned && g.hasLasted(st):
		s.adoptGain(d, st.now)
	case !g.Found && side.Armed && size >= st.minChange && st.now-g.Window.Since >= gainDays:
		nats, _ := other.evidenceBeyondWander(&g.Window, st)
		g.Found = nats >= gainThreshold
		if g.Found && !side.Frozen && g.From.N >= MinBaseline {
			side.Base, side.BaseDays = g.From, g.Window.Since-g.From.Since
		}
	}
}

// lastingGainDays is how long an improvement must last to replace even a short baseline.
const lastingGainDays = 14

// hasLasted reports whether an improvement still holds, and is the usual level by now.
func (g *gain) hasLasted(st *step) bool {
	lasted, before := st.now-g.Window.Since, g.Window.Since-g.From.Since
	switch {
	case g.Back.N > 0:
		return false
	case g.Found && lasted >= min(max(before, lastingGainDays), freezeDays):
		return true
	}
	// First results that would be a collapse now were those of a job being set up.
	since := g.Window.mirrored()
	return lasted >= max(2*before, gainDays) && isCollapse(since.level(), g.From.level()) &&
		since.logLikelihoodRatio(&g.From, max(1, st.dispersion())) >= gainThreshold
}

// adoptGain forgets the results from before an improvement. They would pass for noise, and hide a fall.
func (s *Stream) adoptGain(d Direction, now float64) {
	g, side, days := s.Gain, s.Sides[d], &s.Noise.Days
	s.Gain = gain{}
	side.Base, side.BaseDays, side.Next = g.Window.mirrored(), now-g.Window.Since, Tally{}
	side.clearEvidence()
	days.Levels, days.Fitted = days.Levels[len(days.before(g.Window.Since)):], false
	if s.Suite != nil && g.Runs > 0 {
		s.Suite.Latest = [recentRuns]pastRun{}
		s.Suite.editCases(func(h *caseHistory) {
			h.Older = 0
			clear(h.Recent[min(g.Runs, recentRuns):])
		})
	}
}

// Improvement compares the results of an improvement with the baseline. Its N is zero if there is none.
func (s *Stream) Improvement() Reading {
	if !s.Gain.Found {
		return Reading{}
	}
	d, side := s.leadingSide()
	r := side.read(d, s.Gain.Window.mirrored())
	r.Since = s.Gain.Window.Since
	return r
}

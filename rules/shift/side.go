package shift

import "math"

// Side detects a move in one direction. Its tallies are oriented so that the move is a drop.
type Side struct {
	_ struct{} `cbor:",toarray"`
	// Base is the baseline, and BaseDays is how many days it spans.
	Base     Tally
	BaseDays float64
	// Next collects results once Base is frozen. It replaces Base only if it is
	// higher, so that the baseline cannot follow a slow decline.
	Next Tally
	// Armed says that Base is large enough to judge by, Frozen that it takes
	// no more results, and Pinned that it is a pinned run.
	Armed, Frozen, Pinned bool

	// Suspects are ordered by the size of drop, the smallest first.
	Suspects [dropSizes]suspect
	// Evidence is the best suspect's evidence divided by its threshold. At 1 there is an alarm.
	Evidence float64
	Alarm    *alarm
	// Blip is the latest fall that was too brief for an alarm, if the stream is patient.
	Blip *blip
}

// suspect is a cumulative sum (CUSUM) for one size of drop. While Shortfall is
// above zero, the results in Window may be a regression.
type suspect struct {
	_                  struct{} `cbor:",toarray"`
	Window             Tally
	Shortfall, Batches float64
}

const (
	// dropSizes is how many sizes of drop are looked for: 1, 2, 4 and 8 times MinChange.
	dropSizes = 4
	// MinBaseline is how many results a baseline needs.
	MinBaseline = 100
	// A baseline freezes once it has this many results and days.
	freezeResults, freezeDays = 5000, 28
	// maxTailFactor is the most by which the chance of a freak day multiplies the variance between days.
	maxTailFactor = 5
)

// step is what a side needs, besides its own state, to judge one batch.
type step struct {
	*Noise
	now, minChange float64
	isRun, patient bool
	// The budget allows one false alarm in this many days, which is about this many results.
	daysPerFalseAlarm, resultsPerFalseAlarm float64
	// cases is what a suite's cases say about an end of the alarm.
	cases casesSay
	// improved says that an improvement has been found, which may not last.
	improved bool
}

func (s *Side) add(t *Tally, st *step) {
	if s.Blip != nil {
		s.Blip = s.Blip.aged(st)
	}
	switch {
	case s.Alarm != nil:
		s.followAlarm(t, st)
	case !s.Armed:
		s.detectCollapse(t, st)
	default:
		s.detect(t, st)
	}
}

// detect adds a batch to each suspect, and raises the alarm if one has enough evidence.
func (s *Side) detect(t *Tally, st *step) {
	s.Evidence = 0
	expected := s.Base.expectedMean(t)
	slack := st.minChange / 2
	for i := range s.Suspects {
		c := &s.Suspects[i]
		c.Window.add(t)
		c.Batches++
		c.Shortfall += mul(t.N, expected-slack) - t.Sum
		switch {
		case c.Shortfall > epsilon:
			s.Evidence = max(s.Evidence, truncate(s.evidenceRatio(c, st)))
		case i > 0:
			*c = suspect{}
		default: // not even the smallest drop is left
			s.learnSuspect(st)
			return
		}
		slack *= 2
	}
	if s.Evidence >= 1 {
		s.raise(st)
	} else if !s.Frozen && s.Suspects[0].Window.N >= s.Base.N {
		// The window is now as large as the baseline, so either may be the one that is off by chance.
		s.learnSuspect(st)
	}
}

// evidenceRatio returns a suspect's evidence divided by the threshold for an alarm.
func (s *Side) evidenceRatio(c *suspect, st *step) float64 {
	w := &c.Window
	expected := s.Base.expectedMean(w)
	if w.N*square(expected-w.Mean()) < 2*st.dispersion()*expected*(1-expected) {
		return 0 // far below any threshold, so skip the logarithms
	}
	nats, minThreshold := s.evidenceBeyondWander(w, st)
	// A stream has many more short windows than long ones, so a short one needs more evidence.
	threshold := math.Log(st.resultsPerFalseAlarm/(2*w.N)) + 1.5*math.Log(min(c.Batches, 16))
	// A few bad results in a row may have one cause, and if it is a collapse the next few will show it.
	if !st.isRun && !st.patient && w.Mean() < expected/2 {
		threshold += 5
	}
	return nats / studentThreshold(max(minThreshold, threshold), st.Batches+8)
}

// evidenceBeyondWander returns a window's evidence after the usual differences between days
// and hours have explained what they can. It also returns the lowest threshold for a window of that length.
func (s *Side) evidenceBeyondWander(w *Tally, st *step) (nats, minThreshold float64) {
	span := st.now - w.Since
	minThreshold = max(3, math.Log(st.daysPerFalseAlarm/max(1, span)))
	drop := s.Base.drop(w)
	ratio := s.Base.logLikelihoodRatio(w, st.dispersion())
	if ratio == 0 {
		return 0, minThreshold
	}
	days, hours := st.wander(span, s.BaseDays)
	freedom := st.Days.freedom()
	variance := days*min(studentThreshold(minThreshold, freedom)/minThreshold, maxTailFactor) + hours
	explained := min(drop*variance/(variance+drop*drop/(2*ratio)), math.Sqrt(2*minThreshold*variance))
	return ratio*square(1-explained/drop) + square(explained)/(2*variance), minThreshold
}

// likeliestDrop returns the window that is most clearly below the baseline, if any is, and its log-likelihood ratio.
func (s *Side) likeliestDrop() (window Tally, ratio float64) {
	if s.Alarm != nil {
		return s.Alarm.Episode, s.Base.logLikelihoodRatio(&s.Alarm.Episode, 1)
	}
	for i := range s.Suspects {
		w := &s.Suspects[i].Window
		if w.N == 0 {
			continue
		}
		if nats := s.Base.logLikelihoodRatio(w, 1); nats > ratio {
			window, ratio = *w, nats
		}
	}
	return window, ratio
}

// suspectSince returns when the results that may be a regression began, or +Inf if there are none.
func (s *Side) suspectSince() float64 {
	if s.Alarm != nil {
		return s.Alarm.Episode.Since
	}
	if w := &s.Suspects[0].Window; w.N > 0 {
		return w.Since
	}
	return math.Inf(1)
}

// learnSuspect treats the longest suspect's results as healthy, and clears all suspects.
func (s *Side) learnSuspect(st *step) {
	s.learn(&s.Suspects[0].Window, st)
	s.clearEvidence()
}

// clearEvidence ends any alarm and keeps the baseline.
func (s *Side) clearEvidence() {
	s.Suspects = [dropSizes]suspect{}
	s.Evidence = 0
	s.Alarm = nil
}

// learn adds healthy results to the baseline, or to the next one if it is frozen.
func (s *Side) learn(w *Tally, st *step) {
	switch {
	case s.Pinned || st.improved:
	case !s.Frozen:
		s.Base.add(w)
		s.BaseDays = st.now - s.Base.Since
		s.Armed = s.Armed || s.Base.N >= MinBaseline && (st.Batches >= MinBaseline || s.BaseDays >= 1)
		s.Frozen = s.Base.N >= freezeResults && s.BaseDays >= freezeDays
	default:
		s.Next.add(w)
		days := st.now - s.Next.Since
		if s.Next.N >= freezeResults && days >= freezeDays {
			if s.Next.level() >= s.Base.level()+st.minChange/2 {
				s.Base, s.BaseDays = s.Next, days
			}
			s.Next = Tally{}
		}
	}
}

// accept makes the present level the baseline.
func (s *Side) accept(now float64) {
	present, _ := s.likeliestDrop()
	if s.Alarm != nil {
		present = s.Alarm.Present
		present.add(&s.Alarm.Worse)
	}
	*s = Side{Base: present, BaseDays: now - present.Since, Armed: s.Alarm != nil && s.Armed}
}

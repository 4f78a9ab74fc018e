package shift

import "math"

// alarm is a drop that has been detected and has not ended.
type alarm struct {
	_ struct{} `cbor:",toarray"`
	// Raised is when the drop was detected. Earliest is when the longest suspect began.
	Raised, Earliest float64
	// Episode has every result since the likeliest onset.
	Episode Tally
	// Back has the results that may be a recovery, and Surplus is their cumulative sum.
	Back    Tally
	Surplus float64
	// Present has the results since the level last fell. Worse has those that may be a further fall.
	Present, Worse Tally
	// Deep and Deeper are the same for falls that are large enough to announce.
	Deep, Deeper Tally
	// Collapsed says that at most half of the baseline's level is left.
	Collapsed bool
}

// The evidence, in nats, that a recovery or a further fall needs, that a deep fall needs, and that a collapse needs.
const changeThreshold, deepThreshold, collapseThreshold = 5, 16, 2

// recoveryResults is the fewest live results that make a recovery. Values that vary little still have outliers.
const recoveryResults = 20

// DeepFall is how many times MinChange a further fall must be to be announced.
const DeepFall = 4

// casesSay is what a suite's cases say about an end of the alarm.
type casesSay uint8

const (
	upToTheMean casesSay = iota
	notYet
	fixed
)

// raise turns the likeliest suspect into an alarm, unless it may be a blip.
func (s *Side) raise(st *step) {
	episode, _ := s.likeliestDrop()
	if st.patient && !s.outlastsBlip(&episode, st) {
		s.clearEvidence()
		return
	}
	s.startAlarm(episode, st)
}

func (s *Side) startAlarm(episode Tally, st *step) {
	earliest := min(episode.Since, s.suspectSince())
	s.clearEvidence()
	s.Alarm = &alarm{Raised: st.now, Earliest: earliest, Episode: episode, Present: episode, Deep: episode}
	s.Evidence, s.Blip = 1, nil
	s.checkCollapse(st)
}

func (s *Side) checkCollapse(st *step) {
	a := s.Alarm
	for _, w := range [...]*Tally{&a.Deep, &a.Deeper} {
		if half := s.Base.expectedMean(w) / 2; w.N > 0 && w.Mean() < half && s.Base.drop(w) >= collapseSize {
			nats := w.N * klDivergence(w.Mean(), half) / min(max(0.25, st.dispersion()), 2)
			a.Collapsed = a.Collapsed || nats >= collapseThreshold && w == &a.Deep || nats >= deepThreshold
		}
	}
}

// followAlarm adds a batch to the episode, and ends the alarm if the stream has recovered.
func (s *Side) followAlarm(t *Tally, st *step) {
	a := s.Alarm
	runIsBack := s.Base.drop(t) <= min(max(s.Base.drop(&a.Episode)/4, st.minChange/2), 2*st.minChange)
	runShowsFix := st.isRun && s.runShowsFix(t, st)
	a.Episode.add(t)
	trackFall(&a.Present, &a.Worse, t, st.minChange, changeThreshold, st.dispersion())
	if st.isRun { // runs are few, and how much they differ is known too roughly to hide so deep a fall
		trackFall(&a.Deep, &a.Deeper, t, DeepFall*st.minChange, changeThreshold, min(1, st.dispersion()))
	} else {
		trackFall(&a.Deep, &a.Deeper, t, DeepFall*st.minChange, deepThreshold, st.dispersion())
	}
	s.checkCollapse(st)
	levelIsBack := s.trackRecovery(t, st) || runShowsFix
	switch {
	case st.cases == notYet:
	case st.cases == fixed:
		if runIsBack {
			s.clearEvidence()
		}
	case s.wasFalseAlarm(st):
		s.learn(&a.Episode, st)
		s.clearEvidence()
	case levelIsBack:
		s.clearEvidence()
	}
}

// runShowsFix reports whether one run is as good as the baseline, and clearly better than the episode.
func (s *Side) runShowsFix(run *Tally, st *step) bool {
	episode, mirroredRun := s.Alarm.Episode.mirrored(), run.mirrored()
	return s.Base.drop(run) < st.minChange/2 && episode.logLikelihoodRatio(&mirroredRun, st.dispersion()) >= changeThreshold
}

// wasFalseAlarm reports whether the whole episode is now known to be close to the baseline.
// One that is still being learned may have been high by chance, so it need only be within MinChange.
func (s *Side) wasFalseAlarm(st *step) bool {
	episode := &s.Alarm.Episode
	mean, drop := episode.Mean(), s.Base.drop(episode)
	most := drop + 2*math.Sqrt(st.dispersion()*mean*(1-mean)/episode.N)
	if most >= st.minChange {
		return false
	}
	return drop < st.minChange/4 && most < st.minChange/2 || !s.Frozen && s.Base.logLikelihoodRatio(episode, st.dispersion()) < 2
}

// trackRecovery adds a batch to the evidence that the stream is back at its
// baseline, and not just halfway there. It reports whether that evidence is enough.
func (s *Side) trackRecovery(t *Tally, st *step) bool {
	a := s.Alarm
	a.Back.add(t)
	// The level must be back by most of the fall, and however large that was, to within twice MinChange or the days' wander.
	fall := Tally{N: a.Episode.N - a.Back.N, Sum: a.Episode.Sum - a.Back.Sum, Excused: a.Episode.Excused - a.Back.Excused}
	days, hours := st.wander(st.now-a.Back.Since, s.BaseDays)
	gap := min(max(0.6*s.Base.drop(&fall), st.minChange/3), max(2*st.minChange, 5*math.Sqrt(days+hours)))
	midpoint := clampUnit(s.Base.expectedMean(t) - gap/2)
	a.Surplus += t.Sum - mul(t.N, midpoint)
	if a.Surplus <= 0 {
		a.Back, a.Surplus = Tally{}, 0
		return false
	}
	variance := st.dispersion()*midpoint*(1-midpoint) + a.Back.N*(days+hours)
	return gap*a.Surplus >= changeThreshold*variance && (st.isRun || a.Back.N >= recoveryResults)
}

// trackFall keeps level at the stream's latest one. lower has the results that may be a further fall of at least size.
func trackFall(level, lower, t *Tally, size, threshold, dispersion float64) {
	lower.add(t)
	if level.drop(lower) < size {
		level.add(lower)
		*lower = Tally{}
	} else if level.logLikelihoodRatio(lower, dispersion) >= threshold {
		*level, *lower = *lower, Tally{}
	}
}

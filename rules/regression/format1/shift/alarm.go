package shift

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
}

// changeThreshold is the evidence, in nats, that a recovery or a further fall needs.
const changeThreshold = 5

// followAlarm adds a batch to the episode, and ends the alarm if the stream has recovered.
func (s *Side) followAlarm(t *Tally, st *step) {
	a := s.Alarm
	fixed := st.isRun && s.runShowsFix(t, st)
	a.Episode.add(t)
	a.trackPresent(t, st)
	if s.wasFalseAlarm(st) {
		s.learn(&a.Episode, st)
		s.clearEvidence()
	} else if fixed || s.trackRecovery(t, st) {
		s.clearEvidence()
	}
}

// runShowsFix reports whether one run is as good as the baseline, and clearly better than the episode.
func (s *Side) runShowsFix(run *Tally, st *step) bool {
	episode, mirroredRun := s.Alarm.Episode.mirrored(), run.mirrored()
	return s.Base.drop(run) < st.minChange/2 && episode.logLikelihoodRatio(&mirroredRun, st.dispersion()) >= changeThreshold
}

// wasFalseAlarm reports whether the whole episode is now close to a baseline
// that is still being learned. Such a baseline may have been high by chance.
func (s *Side) wasFalseAlarm(st *step) bool {
	if s.Frozen || s.Base.drop(&s.Alarm.Episode) >= st.minChange {
		return false
	}
	nats, _ := s.evidenceBeyondWander(&s.Alarm.Episode, st)
	return nats < 2
}

// trackRecovery adds a batch to the evidence that the stream is back at its
// baseline, and not just halfway there. It reports whether that evidence is enough.
func (s *Side) trackRecovery(t *Tally, st *step) bool {
	a := s.Alarm
	a.Back.add(t)
	gap := max(st.minChange, s.Base.drop(&a.Episode)/2)
	midpoint := clampUnit(s.Base.expectedMean(t) - gap/2)
	a.Surplus += t.Sum - mul(t.N, midpoint)
	if a.Surplus <= 0 {
		a.Back, a.Surplus = Tally{}, 0
		return false
	}
	days, hours := st.wander(st.now-a.Back.Since, s.BaseDays)
	variance := st.dispersion()*midpoint*(1-midpoint) + a.Back.N*(days+hours)
	return gap*a.Surplus >= changeThreshold*variance
}

// trackPresent keeps Present at the stream's latest level, which becomes the baseline if the drop is accepted.
func (a *alarm) trackPresent(t *Tally, st *step) {
	a.Worse.add(t)
	if a.Present.drop(&a.Worse) < st.minChange {
		a.Present.add(&a.Worse)
		a.Worse = Tally{}
	} else if a.Present.logLikelihoodRatio(&a.Worse, st.dispersion()) >= changeThreshold {
		a.Present, a.Worse = a.Worse, Tally{}
	}
}

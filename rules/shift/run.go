package shift

// judgeRun judges a run both by its mean and case by case. Either can raise the alarm.
func (s *Stream) judgeRun(t *Tally, set *Settings, st *step) {
	suite := s.Suite
	if s.Alarmed() {
		if e := suite.Episode; e != nil {
			switch ran, casesPass := suite.followEpisode(set.MinChange); {
			case ran && casesPass:
				st.cases = fixed
			case ran && !e.ByCases:
				st.cases = upToTheMean
			}
			if suite.Churn <= 0.5 && suite.moreBroke(set, st) {
				suite.Episode.BrokeAt, suite.Episode.ByCases, st.cases = st.now, true, notYet
			}
		}
		s.judge(t, st)
		if s.Alarmed() {
			s.followPartialFix(t, st)
		} else {
			suite.closeEpisode(false)
		}
		return
	}

	d, side := s.leadingSide()
	if set.SeveralCases && len(suite.Cases) == 1 && (t.N == 1 || suite.Cases[0].Recent[0] != 0) {
		side.learn(new(t.oriented(d)), st)
		return
	}
	copy(suite.Latest[1:], suite.Latest[:])
	suite.Latest[0] = pastRun{Tally: *t, Base: side.Base.oriented(d)}
	s.judge(t, st)
	if suite.Churn > 0.5 {
		return
	}
	if set.Cases != MeansOnly {
		if w := suite.findBroken(set, st); suite.Evidence >= 1 {
			s.raiseForCases(w, set, st)
			return
		}
	}
	if s.Alarmed() {
		suite.openEpisode(window{runs: max(1, suite.runsSince(s.Move().Since))}, false)
	}
}

// followPartialFix makes a run that is far better than the alarm's level the one that further falls are held against.
func (s *Stream) followPartialFix(t *Tally, st *step) {
	d, side := s.leadingSide()
	a, run := side.Alarm, t.oriented(d)
	if run.drop(&a.Deep) >= DeepFall*st.minChange && run.logLikelihoodRatio(&a.Deep, st.dispersion()) >= deepThreshold {
		run.Since = a.Deep.Since // it is no new fall
		a.Deep, a.Deeper = run, Tally{}
	}
}

// runsSince counts the latest runs from a time on.
func (s *Suite) runsSince(at float64) (runs int) {
	for runs < recentRuns && s.Latest[runs].Tally.N > 0 && s.Latest[runs].Tally.Since >= at {
		runs++
	}
	return runs
}

// raiseForCases raises the alarm for a window of runs in which cases have broken.
func (s *Stream) raiseForCases(w window, set *Settings, st *step) {
	var episode, base Tally
	for _, run := range s.Suite.Latest[:w.runs] {
		if run.Base.N > 0 || episode.N == 0 {
			episode.add(&run.Tally)
			base = run.Base
		}
	}
	d := Down
	if !set.Bad[Down] || set.Bad[Up] && base.drop(&episode) < 0 {
		d = Up
	}
	s.updateSides(set)
	if s.Sides[d] == nil { // the mean has raised an alarm the other way
		d = 1 - d
	}
	side := s.Sides[d]
	if !side.Frozen && base.N > 0 { // it may have learned some of these runs
		side.Base = base.oriented(d)
	}
	side.startAlarm(episode.oriented(d), st)
	s.Sides[1-d] = nil
	s.Suite.openEpisode(w, true)
}

// Pin makes a run the only baseline. Later results do not change it.
func (s *Stream) Pin(b *Batch, set *Settings) {
	s.updateSides(set)
	if s.Suite == nil {
		s.Suite = &Suite{}
		s.Suite.add(b, set)
	}
	stays := s.alarmBeganAfter(b)
	if !stays {
		s.Suite.closeEpisode(true)
	}
	s.Suite.pin(b, set)
	t := s.tally(b)
	for d, side := range s.Sides {
		if side == nil {
			continue
		}
		pinned := Side{Base: t.oriented(Direction(d)), Armed: t.N > 0, Frozen: t.N > 0, Pinned: t.N > 0}
		if stays && t.N > 0 {
			pinned.Alarm, pinned.Evidence = side.Alarm, side.Evidence
		}
		*side = pinned
	}
}

// alarmBeganAfter reports whether there is an alarm, and a run is from before it. Pinning such a run is no recovery.
func (s *Stream) alarmBeganAfter(b *Batch) bool { return s.Alarmed() && b.At < s.Move().Since }

// Vouch takes a person's word that a run is good, and goes on learning. A run from during
// an alarm ends it. A run that is clearly better than the baseline becomes the baseline.
func (s *Stream) Vouch(b *Batch, set *Settings, now float64) {
	s.updateSides(set)
	if s.Alarmed() && !s.alarmBeganAfter(b) {
		s.Accept(now, true)
	}
	t := s.tally(b)
	for d, side := range s.Sides {
		if side == nil || t.N == 0 || side.Alarm != nil || set.Bad[1-d] {
			continue
		}
		run := t.oriented(Direction(d))
		if side.Base.N == 0 || run.drop(&side.Base) >= set.MinChange && run.logLikelihoodRatio(&side.Base, 1) >= changeThreshold {
			*side = Side{Base: run, Armed: side.Armed}
		}
	}
}

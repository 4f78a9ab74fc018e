// Package shift detects when a stream of values between 0 and 1 moves from its
// usual level. It is tuned by how many false alarms a year are acceptable.
//
// Cumulative sums (CUSUM) for four sizes of drop each propose a window that may
// be a regression: a suspect. Its evidence is a log-likelihood ratio against the
// baseline, reduced by what wander can explain. Wander is how much the hours and
// days of a healthy stream differ. Each case of a suite is also compared with
// its own history.
//
// Times are in days. The package reads no clock or random source. All of its
// state is in exported fields, which snapshots store by position. That state
// must be the same on every processor, because replicas compare theirs.
package shift

import (
	"math"
	"slices"
)

// Direction is the way a stream moves.
type Direction uint8

// The directions.
const (
	Down Direction = iota
	Up
)

// Settings say what a stream is watched for. They may change between batches.
type Settings struct {
	// MinChange is the smallest move of interest. A move of less than half of it raises no alarm.
	MinChange float64
	// Budget is how many false alarms a year are acceptable.
	Budget float64
	// Bad says, by Direction, which moves raise an alarm.
	Bad [2]bool
	// Cases says how the cases of runs are held against themselves, and Pinned that it is against the pinned run.
	Cases  CaseValues
	Pinned bool
	// SeveralCases says that one case of a suite raises no alarm alone.
	SeveralCases bool
	// Patient is for errors. They are taken to be rare from the start, and a brief burst raises no alarm.
	Patient bool
	// Gains asks for improvements to be found too. One that lasts becomes the baseline.
	Gains bool
}

// CaseValues says what makes a case's trial a failure.
type CaseValues uint8

// The kinds of values.
const (
	// MeansOnly judges only the mean of a run.
	MeansOnly CaseValues = iota
	// Verdicts are 0 or 1, and only one direction is bad.
	Verdicts
	Scores
)

// Batch is one whole run, or a minute of live results.
type Batch struct {
	At  float64
	Day int32 // the calendar day, in the configured time zone
	// N values add up to Sum. A run gives Cases instead.
	N, Sum float64
	Cases  []Outcome
	// Excused is the part of Sum that the mix of the traffic explains.
	Excused float64
	// MinDispersion is the least variance of the values' sum, divided by that of independent verdicts.
	MinDispersion float64
}

// Stream is the detector's state for one stream. The zero value is ready for use.
type Stream struct {
	_ struct{} `cbor:",toarray"`
	// All has every result. Recent has the latest run, or about the latest 200 live results.
	All, Recent Tally
	Noise       Noise
	Sides       [2]*Side // by Direction; nil for one that is not watched
	Suite       *Suite
	Gain        gain
}

const (
	year          = 365
	recentResults = 200
)

// Add judges a batch, which must be no older than the one before.
func (s *Stream) Add(b *Batch, set *Settings) {
	s.updateSides(set)
	s.Noise.MinDispersion = b.MinDispersion
	s.Noise.advance(&s.Noise.Live, b)
	if !s.Noise.Days.Fitted {
		s.Noise.Days.fit(s.Noise.dispersion(), set.MinChange, s.suspectSince())
	}
	t := Tally{N: b.N, Sum: b.Sum, Excused: b.Excused, Since: b.At}
	isRun, alarmed := b.Cases != nil, s.Alarmed()
	if isRun {
		if s.Suite == nil {
			s.Suite = &Suite{}
		}
		t = s.Suite.add(b, set)
		if t.N == 0 {
			return
		}
		// A part of the suite may have all of its flaky cases.
		if part := float64(len(b.Cases)) / float64(len(s.Suite.Cases)); s.Suite.Churn <= 0.5 {
			s.Noise.MinDispersion = min(1, s.Noise.dispersion()/square(part))
		}
	}
	s.All.add(&t)
	adjusted := t
	s.Noise.Days.adjustForWeekday(b.Day, &adjusted, !alarmed)
	s.updateRecent(&adjusted, isRun)
	st := s.step(b, set)
	_, side := s.leadingSide()
	before := side.Base
	if isRun {
		s.judgeRun(&adjusted, set, &st)
	} else {
		s.judge(&adjusted, &st)
	}
	if set.Gains {
		s.trackGain(&adjusted, before, set, &st)
	}
	// The jump into or out of a regression is not noise, and with few batches it would dominate the estimate.
	if (alarmed || s.Alarmed()) && (isRun || s.Noise.Batches < MinBaseline) {
		s.Noise.Previous = Tally{}
	}
	s.Noise.add(&s.Noise.Live, &t)
}

// updateRecent adds a batch to Recent. During an alarm it drops older results,
// so that a recovery is described only by the results that show it.
func (s *Stream) updateRecent(t *Tally, isRun bool) {
	kept := clampUnit((recentResults - t.N) / (s.Recent.N + epsilon))
	_, side := s.leadingSide()
	if isRun || side.Alarm != nil && side.Alarm.Back.N == 0 {
		kept = 0
	}
	s.Recent = Tally{
		N:       mul(kept, s.Recent.N) + t.N,
		Sum:     mul(kept, s.Recent.Sum) + t.Sum,
		Excused: mul(kept, s.Recent.Excused) + t.Excused,
	}
}

func (s *Stream) step(b *Batch, set *Settings) step {
	budget, isRun := set.Budget, b.Cases != nil
	if set.Bad[Down] && set.Bad[Up] || set.Cases != MeansOnly && isRun { // two tests share the budget
		budget /= 2
	}
	st := step{Noise: &s.Noise, now: b.At, isRun: isRun, patient: set.Patient, minChange: set.MinChange, daysPerFalseAlarm: year / budget}
	st.resultsPerFalseAlarm = st.daysPerFalseAlarm * s.All.N / max(1, st.now-s.All.Since)
	st.improved = s.Gain.Found
	if s.Suite != nil && s.Suite.Episode != nil {
		st.cases = notYet
	}
	return st
}

// judge adds a batch to each side.
func (s *Stream) judge(t *Tally, st *step) {
	for d, side := range s.Sides {
		if side == nil {
			continue
		}
		oriented := t.oriented(Direction(d))
		side.add(&oriented, st)
		if side.Alarm != nil {
			// The other side would learn the episode, and then take the recovery for a move.
			s.Sides[1-d] = nil
			return
		}
	}
}

// updateSides keeps a side for each bad direction, but during an alarm only the
// side that raised it. A new side starts with the other side's baseline.
func (s *Stream) updateSides(set *Settings) {
	for d, bad := range set.Bad {
		switch other := s.Sides[1-d]; {
		case !bad || s.Sides[d] != nil:
		case other == nil:
			s.Sides[d] = &Side{}
		case other.Alarm == nil || !set.Bad[1-d]:
			s.Sides[d] = &Side{
				Base: other.Base.mirrored(), BaseDays: other.BaseDays,
				Armed: other.Armed, Frozen: other.Frozen, Pinned: other.Pinned,
			}
		}
	}
	for d, bad := range set.Bad {
		if !bad {
			s.Sides[d] = nil
		}
	}
	if s.Suite != nil && !s.Alarmed() {
		s.Suite.closeEpisode(false)
	}
}

func (s *Stream) suspectSince() float64 {
	since := math.Inf(1)
	for _, side := range s.Sides {
		if side != nil {
			since = min(since, side.suspectSince())
		}
	}
	return since
}

// tally sums up a batch without learning from it.
func (s *Stream) tally(b *Batch) Tally {
	if b.Cases == nil {
		return Tally{N: b.N, Sum: b.Sum, Excused: b.Excused, Since: b.At}
	}
	if s.Suite == nil {
		return total(b)
	}
	return s.Suite.tally(b)
}

// Backfill adds an older batch to a baseline that is still being learned. It never counts as evidence of a move.
func (s *Stream) Backfill(b *Batch, set *Settings) {
	s.updateSides(set)
	t := s.tally(b)
	if t.N == 0 || b.At >= s.suspectSince() {
		return
	}
	s.All.add(&t)
	if s.Noise.Old == nil {
		s.Noise.Old = &openDay{}
	}
	s.Noise.advance(s.Noise.Old, b)
	s.Noise.add(s.Noise.Old, &t)
	s.Noise.Days.adjustForWeekday(b.Day, &t, true)
	for d, side := range s.Sides {
		if side != nil && !side.Frozen {
			oriented := t.oriented(Direction(d))
			side.BaseDays += max(0, side.Base.Since-t.Since)
			side.Base.add(&oriented)
		}
	}
}

// Accept ends any alarm, and makes the present level the baseline. A side with
// no sign of a move keeps its baseline, unless the caller says that the stream has moved.
func (s *Stream) Accept(now float64, moved bool) {
	for d, side := range s.Sides {
		if side == nil {
			continue
		}
		before, ended := side.Base.oriented(Direction(d)), side.Alarm
		_, ratio := side.likeliestDrop()
		if moved || ended != nil || ratio >= 2 {
			side.accept(now)
		} else {
			side.clearEvidence()
		}
		if ended != nil {
			after := side.Base.oriented(Direction(d))
			s.Noise.Days.rebase(ended.Episode.Since, after.level()-before.level())
		}
	}
	if s.Suite != nil {
		s.Suite.closeEpisode(true)
	}
}

// Dismiss ends any alarm but keeps the baseline, so a new alarm needs new evidence.
func (s *Stream) Dismiss() {
	for _, side := range s.Sides {
		if side != nil && side.Alarm != nil {
			side.clearEvidence()
			s.Noise.Previous = Tally{}
		}
	}
	if s.Suite != nil {
		s.Suite.closeEpisode(false)
	}
}

// Clone returns a copy that later batches do not change.
func (s *Stream) Clone() Stream {
	c := *s
	c.Noise.Days.Levels = slices.Clone(s.Noise.Days.Levels)
	c.Noise.Old = clone(s.Noise.Old)
	c.Suite = clone(s.Suite)
	for d, side := range s.Sides {
		if side != nil {
			c.Sides[d] = clone(side)
			c.Sides[d].Alarm = clone(side.Alarm)
		}
	}
	return c
}

func clone[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}

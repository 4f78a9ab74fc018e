// Package shift tells when a stream of values between 0 and 1 has moved from its
// usual level, given only how many false alarms a year are acceptable.
//
// Cumulative sums for four sizes of drop propose when a regression may have
// begun. Each proposal is weighed by a likelihood ratio against the baseline,
// less what the stream's ordinary wander could explain. A suite's cases are
// also held against their own histories.
//
// Times are in days. The package reads no clock or random source, and all of
// its state is in exported fields, which snapshots store by position.
// That state is the same on every processor, since replicas compare theirs.
package shift

import (
	"math"
	"slices"
)

// Direction is a way in which a stream can move.
type Direction uint8

// The directions.
const (
	Down Direction = iota
	Up
)

// Settings say what a stream is watched for. They may change between batches.
type Settings struct {
	// MinChange is the least move of interest. Half of it is never an alarm.
	MinChange float64
	// Budget is how many false alarms a year are acceptable.
	Budget float64
	// Bad says, by Direction, which moves raise an alarm.
	Bad [2]bool
	// Verdicts says that each value is a pass or a failure, so that cases can break.
	Verdicts bool
}

// Batch is one whole run, or a minute of live results.
type Batch struct {
	At  float64
	Day int32 // of the calendar
	// N values add up to Sum. A run gives Cases instead.
	N, Sum float64
	Cases  []Outcome
}

// Stream is all that is known of one stream. The zero value is ready for use.
type Stream struct {
	_ struct{} `cbor:",toarray"`
	// All has every result, and Recent the latest run, or about the latest few hundred.
	All, Recent Tally
	Noise       Noise
	Sides       [2]*Side // by Direction, where that is bad
	Suite       *Suite
}

const (
	year          = 365
	recentResults = 200
)

// Add judges a batch, which must be no older than the one before.
func (s *Stream) Add(b *Batch, set *Settings) {
	s.face(set)
	s.Noise.roll(&s.Noise.Live, b)
	if !s.Noise.Days.Fitted {
		s.Noise.Days.fit(s.Noise.dispersion(), set.MinChange, s.suspectSince())
	}
	t, run, alarmed := Tally{N: b.N, Sum: b.Sum, Since: b.At}, b.Cases != nil, s.Alarmed()
	if run {
		if s.Suite == nil {
			s.Suite = &Suite{}
		}
		if t = s.Suite.add(b, set, alarmed); t.N == 0 {
			return
		}
	}
	s.All.add(&t)
	judged := t
	s.Noise.Days.excuse(b.Day, &judged, !alarmed)
	s.noteRecent(&judged, run)
	s.judge(&judged, set, run)
	// The steps of a regression are no noise, and would count for much among few batches.
	if (alarmed || s.Alarmed()) && (run || s.Noise.Batches < MinBaseline) {
		s.Noise.Previous = Tally{}
	}
	s.Noise.add(&s.Noise.Live, &t)
}

// noteRecent keeps an episode out of Recent, so that a recovery is described by the results that made it.
func (s *Stream) noteRecent(t *Tally, run bool) {
	kept := unit((recentResults - t.N) / (s.Recent.N + tiny))
	if _, side := s.leading(); run || side.Alarm != nil && side.Alarm.Back.N == 0 {
		kept = 0
	}
	s.Recent = Tally{N: times(kept, s.Recent.N) + t.N, Sum: times(kept, s.Recent.Sum) + t.Sum, Excused: times(kept, s.Recent.Excused) + t.Excused}
}

// judge shows a batch to each side.
func (s *Stream) judge(t *Tally, set *Settings, run bool) {
	budget := set.Budget
	if set.Bad[Down] && set.Bad[Up] || set.Verdicts && run { // two tests share it
		budget /= 2
	}
	v := view{Noise: &s.Noise, now: t.Since, run: run, minChange: set.MinChange, days: year / budget}
	v.results = v.days * s.All.N / max(1, v.now-s.All.Since)
	for d, side := range s.Sides {
		if side == nil {
			continue
		}
		facing := t.facing(Direction(d))
		if side.add(&facing, &v); side.Alarm != nil {
			// The other side would learn the episode, and then take the recovery for a move.
			s.Sides[1-d] = nil
			return
		}
	}
}

// face gives the stream a side for each bad direction, or during an alarm just that one. A new one takes over the other's baseline.
func (s *Stream) face(set *Settings) {
	for d, bad := range set.Bad {
		switch other := s.Sides[1-d]; {
		case !bad || s.Sides[d] != nil:
		case other == nil:
			s.Sides[d] = &Side{}
		case other.Alarm == nil || !set.Bad[1-d]:
			s.Sides[d] = &Side{Base: other.Base.facing(Up), BaseDays: other.BaseDays, Armed: other.Armed, Frozen: other.Frozen, Pinned: other.Pinned}
		}
	}
	for d, bad := range set.Bad {
		if !bad {
			s.Sides[d] = nil
		}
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
		return Tally{N: b.N, Sum: b.Sum, Since: b.At}
	} else if s.Suite == nil {
		return total(b)
	}
	return s.Suite.tally(b)
}

// Backfill adds a batch from before the latest to a baseline that is still being learned. It is never evidence.
func (s *Stream) Backfill(b *Batch, set *Settings) {
	s.face(set)
	t := s.tally(b)
	if t.N == 0 || b.At >= s.suspectSince() {
		return
	}
	s.All.add(&t)
	if s.Noise.Old == nil {
		s.Noise.Old = &openDay{}
	}
	s.Noise.roll(s.Noise.Old, b)
	s.Noise.add(s.Noise.Old, &t)
	s.Noise.Days.excuse(b.Day, &t, true)
	for d, side := range s.Sides {
		if facing := t.facing(Direction(d)); side != nil && !side.Frozen {
			side.BaseDays += max(0, side.Base.Since-t.Since)
			side.Base.add(&facing)
		}
	}
}

// Pin makes a run the baseline for good.
func (s *Stream) Pin(b *Batch, set *Settings) {
	s.face(set)
	if s.Suite == nil {
		s.Suite = &Suite{}
		s.Suite.add(b, set, false)
	}
	s.Suite.accept()
	t := s.tally(b)
	for d, side := range s.Sides {
		if side != nil {
			*side = Side{Base: t.facing(Direction(d)), Armed: t.N > 0, Frozen: t.N > 0, Pinned: t.N > 0}
		}
	}
}

// Accept ends any alarm, and goes on from the present level. Unless it is known
// to have moved, a side with no sign of that keeps its baseline.
func (s *Stream) Accept(now float64, moved bool) {
	for d, side := range s.Sides {
		if side == nil {
			continue
		}
		before, episode := side.Base.facing(Direction(d)), side.Alarm
		if _, surprise := side.likeliest(); moved || side.Alarm != nil || surprise >= 2 {
			side.accept(now)
		} else {
			side.calm()
		}
		if after := side.Base.facing(Direction(d)); episode != nil {
			s.Noise.Days.move(episode.Episode.Since, after.level()-before.level())
		}
	}
	if s.Suite != nil {
		s.Suite.accept()
	}
}

// Dismiss ends any alarm but keeps the baseline, so that further results must prove the drop anew.
func (s *Stream) Dismiss() {
	for _, side := range s.Sides {
		if side != nil && side.Alarm != nil {
			side.calm()
			s.Noise.Previous = Tally{}
		}
	}
	if s.Suite != nil {
		s.Suite.Breakage, s.Suite.Evidence = nil, 0
	}
}

// Clone returns a copy that later batches do not change.
func (s *Stream) Clone() Stream {
	c := *s
	c.Noise.Days.Levels, c.Noise.Old, c.Suite = slices.Clone(s.Noise.Days.Levels), clone(s.Noise.Old), clone(s.Suite)
	for d, side := range s.Sides {
		if c.Sides[d] = clone(side); side != nil {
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

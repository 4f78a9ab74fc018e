package shift

import "math"

// Side watches a stream for a move in one direction. Its tallies face that way, so that the move is a drop.
type Side struct {
	_ struct{} `cbor:",toarray"`
	// Base is the baseline, and BaseDays how long it took to gather.
	Base     Tally
	BaseDays float64
	// Once Base is frozen it can only rise, to Next, so that it cannot follow a slow decline.
	Next                  Tally
	Armed, Frozen, Pinned bool

	Suspects [sizes]suspect
	// Evidence is the share of what an alarm takes that the best suspect has.
	Evidence float64
	Alarm    *alarm
}

// suspect is a cumulative sum for one size of drop. While it is above zero, its window is a candidate for a regression.
type suspect struct {
	_                  struct{} `cbor:",toarray"`
	Window             Tally
	Shortfall, Batches float64
}

type alarm struct {
	_ struct{} `cbor:",toarray"`
	// Earliest is when the longest suspect began.
	Raised, Earliest float64
	Episode          Tally
	// Back is the window that may be a recovery, and Surplus its cumulative sum.
	Back    Tally
	Surplus float64
	// Present is the episode since it last got worse; Worse may be the next such step.
	Present, Worse Tally
}

const (
	// sizes is how many sizes of drop are looked for: the least change, doubled again and again.
	sizes = 4
	// MinBaseline is how many results a baseline needs.
	MinBaseline = 100
	// A baseline freezes once it has so many results and days.
	fullBaseline, fullDays = 5000, 28
	// normalDays bounds the trust that days are normal, however many have been seen: some are freaks.
	normalDays = 30
	// sure is the evidence, in nats, that it takes to believe in a recovery or a further drop.
	sure = 5
)

// view is what a side needs to know beside its own state.
type view struct {
	*Noise
	now, minChange float64
	run            bool // the batch is one
	// The days, and the results, that may pass for each false alarm.
	days, results float64
}

func (s *Side) add(t *Tally, v *view) {
	switch {
	case !s.Armed:
		s.Base.add(t)
		s.BaseDays = v.now - s.Base.Since
		s.Armed = s.Base.N >= MinBaseline && (v.Batches >= MinBaseline || s.BaseDays >= 1)
	case s.Alarm != nil:
		s.follow(t, v)
	default:
		s.watch(t, v)
	}
}

func (s *Side) watch(t *Tally, v *view) {
	s.Evidence = 0
	usual, slack := s.Base.expect(t), v.minChange/2
	for i := range s.Suspects {
		c := &s.Suspects[i]
		c.Window.add(t)
		c.Batches++
		if c.Shortfall += times(t.N, usual-slack) - t.Sum; c.Shortfall > tiny {
			s.Evidence = max(s.Evidence, coarse(s.weigh(c, v)))
		} else if i > 0 {
			*c = suspect{}
		} else {
			s.acquit(v)
			return
		}
		slack *= 2
	}
	if s.Evidence >= 1 {
		episode, _ := s.likeliest()
		s.Alarm, s.Suspects, s.Evidence = &alarm{Raised: v.now, Earliest: s.suspectSince(), Episode: episode, Present: episode}, [sizes]suspect{}, 1
	} else if !s.Frozen && s.Suspects[0].Window.N >= s.Base.N { // it is as likely that the baseline was the fluke
		s.acquit(v)
	}
}

// weigh returns the share of what an alarm takes that a suspect has.
func (s *Side) weigh(c *suspect, v *view) float64 {
	w := &c.Window
	usual := s.Base.expect(w)
	if w.N*square(usual-w.Mean()) < 2*v.dispersion()*usual*(1-usual) { // far from any threshold, so spare the logarithms
		return 0
	}
	nats, least := s.unexplained(w, v)
	// A short window has had many more chances to look bad than a long one.
	chances := math.Log(v.results/(2*w.N)) + 1.5*math.Log(min(c.Batches, 16))
	return nats / student(max(least, chances), v.Batches+8)
}

// unexplained returns the evidence that is left in a window once ordinary wander
// has explained all that it can, and the least that an alarm takes for a window so long.
func (s *Side) unexplained(w *Tally, v *view) (nats, least float64) {
	span := v.now - w.Since
	least = max(3, math.Log(v.days/max(1, span)))
	drop, surprise := s.Base.drop(w), s.Base.surprise(w, v.dispersion())
	if surprise == 0 {
		return 0, least
	}
	days, hours := v.wander(span, s.BaseDays)
	variance := days*student(least, min(v.Days.Pairs, normalDays)+priorDays)/least + hours
	wandered := min(drop*variance/(variance+drop*drop/(2*surprise)), math.Sqrt(2*least*variance))
	return surprise*square(1-wandered/drop) + square(wandered)/(2*variance), least
}

// likeliest returns the window that is most clearly below the baseline, if any is.
func (s *Side) likeliest() (window Tally, surprise float64) {
	if s.Alarm != nil {
		return s.Alarm.Episode, s.Base.surprise(&s.Alarm.Episode, 1)
	}
	for i := range s.Suspects {
		if w := &s.Suspects[i].Window; w.N > 0 {
			if nats := s.Base.surprise(w, 1); nats > surprise {
				window, surprise = *w, nats
			}
		}
	}
	return window, surprise
}

// acquit takes the longest suspect for ordinary results, and drops the others.
func (s *Side) acquit(v *view) {
	s.learn(&s.Suspects[0].Window, v)
	s.calm()
}

func (s *Side) calm() { s.Suspects, s.Evidence, s.Alarm = [sizes]suspect{}, 0, nil }

func (s *Side) learn(w *Tally, v *view) {
	switch {
	case s.Pinned:
	case !s.Frozen:
		s.Base.add(w)
		s.BaseDays = v.now - s.Base.Since
		s.Frozen = s.Base.N >= fullBaseline && s.BaseDays >= fullDays
	default:
		s.Next.add(w)
		if days := v.now - s.Next.Since; s.Next.N >= fullBaseline && days >= fullDays {
			if s.Next.level() >= s.Base.level()+v.minChange/2 {
				s.Base, s.BaseDays = s.Next, days
			}
			s.Next = Tally{}
		}
	}
}

// follow adds a batch to the episode, and ends the alarm if the stream is back.
func (s *Side) follow(t *Tally, v *view) {
	a := s.Alarm
	fixed := v.run && s.isFixed(t, v)
	a.Episode.add(t)
	a.track(t, v)
	if s.wasFluke(v) {
		s.learn(&a.Episode, v)
		s.calm()
	} else if fixed || s.comesBack(t, v) {
		s.calm()
	}
}

// isFixed reports whether one run is as good as the baseline, and clearly better than the episode.
func (s *Side) isFixed(run *Tally, v *view) bool {
	episode, better := s.Alarm.Episode.facing(Up), run.facing(Up)
	return s.Base.drop(run) < v.minChange/2 && episode.surprise(&better, v.dispersion()) >= sure
}

// wasFluke reports whether the episode has turned out ordinary, and a young baseline lucky.
func (s *Side) wasFluke(v *view) bool {
	if s.Frozen || s.Base.drop(&s.Alarm.Episode) >= v.minChange {
		return false
	}
	nats, _ := s.unexplained(&s.Alarm.Episode, v)
	return nats < 2
}

// comesBack adds a batch to the evidence that the stream is at its baseline, rather than halfway there.
func (s *Side) comesBack(t *Tally, v *view) bool {
	a := s.Alarm
	a.Back.add(t)
	gap := max(v.minChange, s.Base.drop(&a.Episode)/2)
	between := unit(s.Base.expect(t) - gap/2)
	if a.Surplus += t.Sum - times(t.N, between); a.Surplus <= 0 {
		a.Back, a.Surplus = Tally{}, 0
		return false
	}
	days, hours := v.wander(v.now-a.Back.Since, s.BaseDays)
	return gap*a.Surplus >= sure*(v.dispersion()*between*(1-between)+a.Back.N*(days+hours))
}

// track keeps Present at the level that a person who accepts the drop would mean.
func (a *alarm) track(t *Tally, v *view) {
	a.Worse.add(t)
	if a.Present.drop(&a.Worse) < v.minChange {
		a.Present.add(&a.Worse)
		a.Worse = Tally{}
	} else if a.Present.surprise(&a.Worse, v.dispersion()) >= sure {
		a.Present, a.Worse = a.Worse, Tally{}
	}
}

// accept makes the present level the baseline.
func (s *Side) accept(now float64) {
	present, _ := s.likeliest()
	if s.Alarm != nil {
		present = s.Alarm.Present
		present.add(&s.Alarm.Worse)
	}
	*s = Side{Base: present, BaseDays: now - present.Since, Armed: s.Alarm != nil}
}

// suspectSince returns when the results that may be a regression began.
func (s *Side) suspectSince() float64 {
	if s.Alarm != nil {
		return s.Alarm.Episode.Since
	} else if w := &s.Suspects[0].Window; w.N > 0 {
		return w.Since
	}
	return math.Inf(1)
}

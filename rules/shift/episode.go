package shift

import (
	"math"

	"github.com/qualm/qualm/exporter/compare"
)

// episode follows the cases of a suite that has an alarm.
type episode struct {
	_ struct{} `cbor:",toarray"`
	// ByCases says that the cases' own test raised it, and not only the mean.
	ByCases bool
	Runs    int
	// Fixed is a cumulative sum of the evidence, in nats, that the cases which broke no longer fail.
	// Clean is that of the evidence that other cases do not fail in their stead.
	Fixed, Clean float64
	// BrokeAt is when further cases last broke. Absent says that the latest run lacked the cases that broke.
	BrokeAt float64
	Absent  bool
}

// openEpisode moves a window's runs out of each case's history.
func (s *Suite) openEpisode(w window, byCases bool) {
	s.Episode = &episode{ByCases: byCases, Runs: w.runs}
	s.editCases(func(h *caseHistory) {
		c := h.split(w)
		if !h.Judged || c.Before.N == 0 {
			return
		}
		h.Episode, h.Last = pack(c.After, maxSum), h.Recent[0]
		if w.pinned {
			h.Recent, h.Older = [recentRuns]trials{}, pack(c.Before, maxSum)
		} else {
			clear(h.Recent[copy(h.Recent[:], h.Recent[w.runs:]):])
		}
		h.SincePin = 0
	})
}

// closeEpisode forgets the episode's runs. If they are accepted, they replace the history of each case that got worse.
func (s *Suite) closeEpisode(accepted bool) {
	if s.Episode == nil {
		return
	}
	s.editCases(func(h *caseHistory) {
		if accepted && h.shortfall() > 0 {
			h.Recent, h.Older, h.Mean = [recentRuns]trials{}, h.Episode, h.Value
		}
		if accepted {
			h.Pin = 0
		}
		h.Episode, h.Last = 0, 0
	})
	s.Episode, s.Evidence, s.Latest = nil, 0, [recentRuns]pastRun{}
}

// comparedRun holds the latest run against the baseline, and against the episode before it.
type comparedRun struct {
	// shortfall adds up how much more each case has failed, and rerun is the part in cases that this run judged.
	shortfall, rerun float64
	// lasting is the part in cases that failed in nearly every trial.
	lasting float64
	// excess is the net rise in failed cases, and passing how many cases the baseline passes.
	excess, passing float64
	// fixed is this run's share of episode.Fixed.
	fixed float64
	// stillBroken says that a case which was long steady has yet to pass.
	stillBroken bool
}

// steadyTrials is how many trials it takes to know that a case is steady.
const steadyTrials = 8

func (s *Suite) compareRun() (r comparedRun) {
	for i := range s.Cases {
		h := &s.Cases[i]
		base, during, now := h.baseline(), h.Episode.counts(), compare.Trials{}
		if h.Judged {
			now = h.Last.counts()
			during = compare.Trials{N: max(0, during.N-now.N), Failed: max(0, during.Failed-now.Failed)}
		}
		if during.N == 0 {
			continue
		}
		shortfall := max(0, during.Rate()-base.Rate())
		r.shortfall += shortfall
		r.excess += during.Rate() - base.Rate()
		r.passing += 1 - base.Rate()
		broke := compare.Case{Before: base, After: during}.Broke()
		if broke {
			r.lasting += shortfall
		}
		if now.N == 0 {
			continue
		}
		r.rerun += shortfall
		if shortfall > 0 {
			// A flaky case's failures during the alarm may well be its usual ones, so its past weighs more.
			usual, past := base.Expected(), 3.0
			if broke {
				past = 0.3
			}
			failing := (float64(during.Failed) + past*usual) / (float64(during.N) + past)
			r.fixed += logLikelihood(now, usual) - logLikelihood(now, max(usual, failing))
		}
		r.stillBroken = r.stillBroken || broke && base.N >= steadyTrials && base.Failed <= base.N/16 && s.Episode.Runs > 1 && now.Failed == now.N
	}
	return r
}

func logLikelihood(t compare.Trials, failing float64) float64 {
	return float64(t.Failed)*math.Log(failing) + float64(t.N-t.Failed)*math.Log1p(-failing)
}

// cleanliness returns the evidence that the latest run is as the baseline, and has not lost a share of every case's passes.
func (s *Suite) cleanliness(lost float64) (nats float64) {
	for i := range s.Cases {
		if h := &s.Cases[i]; h.Judged && h.Last != 0 {
			failing := h.baseline().Expected()
			nats += logLikelihood(h.Last.counts(), failing) - logLikelihood(h.Last.counts(), failing+lost*(1-failing))
		}
	}
	return nats
}

// The evidence that a recovery of cases needs, and the share of what broke that must have run again.
const (
	fixedThreshold, cleanThreshold = 4, 4.5
	minRerun                       = 0.8
)

// followEpisode weighs the latest run. ran says that the cases which broke have run again,
// and fixed that there is evidence enough that they pass as they used to.
func (s *Suite) followEpisode(minChange float64) (ran, fixed bool) {
	r, e := s.compareRun(), *s.Episode
	s.Episode = &e
	// A fall that keeps to the same cases, run after run, is over when those pass.
	sameCases, firstRun := e.Runs > 1 && r.lasting >= 0.8*r.excess, e.Runs == 1
	e.Runs++
	if e.Absent = r.rerun < minRerun*r.shortfall; e.Absent {
		return false, false
	}
	// The runs that raised the alarm were likely worse than the fall really is.
	lost := min(0.7*max(r.excess, 0.8*r.lasting, 1)/max(r.passing, 1), 0.9)
	e.Fixed = truncate(min(max(0, e.Fixed+r.fixed), fixedThreshold))
	e.Clean = truncate(min(max(0, e.Clean+s.cleanliness(lost)), cleanThreshold))
	// One run cannot rule out a slight fall of all cases, but a few cases that were fixed at once are far likelier.
	sameCases = sameCases || firstRun && lost < minChange && e.Clean >= cleanThreshold/3
	return !r.stillBroken, e.Fixed >= fixedThreshold && (sameCases || e.Clean >= cleanThreshold)
}

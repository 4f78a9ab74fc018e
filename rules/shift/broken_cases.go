package shift

import (
	"math"

	"github.com/qualm/qualm/exporter/compare"
)

// caseTests lists the windows in which broken cases are looked for. many and one are the shares of the budget
// for several cases together and for a single one. They add up to more than 1, since the windows
// overlap, and tests on small counts use well under half of their share.
var caseTests = []struct {
	window
	many, one float64
}{
	{window{1, false}, 2.5, 0}, {window{2, false}, 0.3, 0}, {window{3, false}, 0.1, 0.1}, {window{4, false}, 0.1, 0.6}, {window{8, false}, 0.1, 0.1},
	{window{1, true}, 1, 0}, {window{2, true}, 0.3, 0}, {window{4, true}, 0.1, 0.6}, {window{8, true}, 0.1, 0},
}

// trialCorrelation is how alike the trials of one case in one run are taken to be, since they share that run's setup.
const trialCorrelation = 0.15

func (s *Suite) gather(w window) compare.Cases {
	cases := compare.Cases{}
	// Neighbours are mostly alike, and counting those together saves most of the time.
	var last compare.Case
	count := 0
	for i := range s.Cases {
		h := &s.Cases[i]
		if !h.Judged {
			continue
		}
		if c := h.split(w); c != last {
			cases.Add(last, count)
			last, count = c, 0
		}
		count++
	}
	cases.Add(last, count)
	return cases
}

// findBroken tests the latest runs case by case. It sets Evidence, and returns the shortest window that has enough.
func (s *Suite) findBroken(set *Settings, st *step) (found window) {
	s.Evidence = 0
	latest := s.gather(window{1, set.Pinned}).Totals()
	isBlip := set.Patient && latest.Excess < blipDrop*latest.Cases
	for _, test := range caseTests {
		if test.pinned != set.Pinned || isBlip && test.runs == 1 || latest.Excess <= 0 && test.one == 0 {
			continue
		}
		cases := s.gather(test.window)
		totals := cases.Totals()
		if totals.Cases == 0 {
			continue
		}
		runs := float64(test.runs)
		weigh := func(nats, share float64) {
			if evidence := s.evidenceRatio(nats, totals.Trials/totals.Cases/runs, share, st); evidence > s.Evidence {
				s.Evidence, found = evidence, test.window
			}
		}
		// What the latest run no longer shows is over.
		if totals.Excess >= leastExcess(totals.Cases, set) && latest.Excess >= totals.Excess/3 {
			runsBefore := max(1, min(s.Runs, runsKept)-runs)
			if test.pinned {
				runsBefore = 1
			}
			// Where steady cases seldom fail, chance hardly reaches the least excess, so the test spends little of its share.
			share := test.many / min(1+square(totals.Usual), 5)
			weigh(cases.ManyBroke(s.wander()*(1/runs+1/runsBefore)), share)
		}
		if test.one > 0 && !set.SeveralCases {
			weigh(cases.OneBroke(), test.one)
		}
		if s.Evidence >= 1 {
			return found
		}
	}
	if !set.Pinned {
		s.learnWander(&latest)
	}
	return found
}

// evidenceRatio divides a test's evidence by its threshold. The test has a share of the budget, and so many trials of a case in a run.
func (s *Suite) evidenceRatio(nats, trialsPerRun, share float64, st *step) float64 {
	runsPerFalseAlarm := st.daysPerFalseAlarm * s.Runs / max(1, st.now-s.First)
	dependence := 1 + trialCorrelation*(trialsPerRun-1)
	return truncate(nats / dependence / max(5, math.Log(runsPerFalseAlarm/share)))
}

// leastExcess is how many of a suite's cases must break together.
func leastExcess(cases float64, set *Settings) float64 { return max(1.5, set.MinChange/3*cases) }

// moreBroke reports whether steady cases that the episode had spared have broken in the latest run.
// They are held against the episode's own runs, so that a fall of all cases is not found again.
func (s *Suite) moreBroke(set *Settings, st *step) bool {
	spared, judged := compare.Cases{}, 0.0
	for i := range s.Cases {
		h := &s.Cases[i]
		if !h.Judged {
			continue
		}
		judged++
		// Choosing cases by when they failed would bias the test, so it goes by how often.
		if all, now := h.Episode.counts(), h.Last.counts(); all.N > now.N && all.Failed <= now.N && all.Failed >= now.Failed && h.baseline().Steady() {
			spared.Add(compare.Case{Before: compare.Trials{N: all.N - now.N, Failed: all.Failed - now.Failed}, After: now}, 1)
		}
	}
	totals := spared.Totals()
	if totals.Excess < leastExcess(judged, set) {
		return false
	}
	nats := spared.ManyBroke(s.wander() * (1 + 1/float64(s.Episode.Runs)))
	return s.evidenceRatio(nats, totals.Trials/totals.Cases, 1, st) >= 1
}

// Before anything is known, whole runs are taken to move the odds of all their cases by about a quarter.
const priorWander, priorWanderRuns = 0.25 * 0.25, 6

// wander returns the variance of the log odds by which one run moves all of its cases.
func (s *Suite) wander() float64 {
	return (max(0, s.Surpluses) + priorWander*priorWanderRuns) / (s.Weights + priorWanderRuns)
}

// learnWander estimates that from how far a healthy run's failures are from those expected. A run with few says little.
func (s *Suite) learnWander(run *compare.Totals) {
	if run.Variance < epsilon {
		return
	}
	sampling, wander := 1/run.Variance, s.wander()
	spread := min(square(run.Surplus*sampling), outlierSquare*(sampling+wander))
	weight := square(wander / (sampling + wander))
	s.Surpluses = mul(s.Surpluses, dailyDecay) + mul(weight, spread-sampling)
	s.Weights = mul(s.Weights, dailyDecay) + weight
}

// pin makes a run's trials those that the pinned windows compare with.
func (s *Suite) pin(b *Batch, set *Settings) {
	later := uint8(s.runsSince(b.At + epsilon))
	s.editCases(func(h *caseHistory) { h.Pin, h.SincePin = 0, later })
	for h, o := range s.join(b) {
		if h != nil && o != nil && o.N > 0 {
			h.Pin = h.trialsOf(o, set)
		}
	}
}

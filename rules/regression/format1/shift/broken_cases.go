package shift

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// Breakage is an alarm about steady cases that have begun to fail. It is immutable.
type Breakage struct {
	_ struct{} `cbor:",toarray"`
	// Since is the time of the first run in which they failed, and Raised that of the alarm.
	Since, Raised float64
	// Cases is how many are broken now, and First how many were when the alarm was raised.
	Cases, First int
	// Usual is how many steady cases fail in a healthy run.
	Usual float64
}

const (
	// A steady case fails at most once in this many runs.
	steadyRuns = 16
	// A broken case counts as removed once this many runs in a row have left it out.
	removedAfter = 3
)

// streakShares divides the budget among cases that have failed once, twice and three times in a row.
// Tests on small counts use well under half of their share, which leaves half of the budget for the suite's mean.
var streakShares = [...]float64{0.8, 0.15, 0.05}

func (h *caseHistory) addVerdict(failed bool) {
	h.Failures <<= 1
	h.Judged = min(h.Judged+1, runsKept)
	if failed {
		h.Failures |= 1
	}
}

// steadyExcept reports whether the case has failed at least streak times, and is steady apart from those failures.
func (h *caseHistory) steadyExcept(streak int) bool {
	others := bits.OnesCount32(h.Failures) - streak
	return int(h.Judged) > streak+1 && others >= 0 && others <= int(h.Judged)/steadyRuns
}

func (h *caseHistory) failedLast(streak int) bool { return bits.TrailingZeros32(^h.Failures) >= streak }

// judge records a run's verdicts, and raises or ends the alarm about broken cases.
func (s *Suite) judge(b *Batch, set *Settings) {
	judged := make([]*caseHistory, 0, len(b.Cases))
	for h, o := range s.join(b) {
		if o == nil || o.N == 0 {
			continue
		}
		failed := o.Sum < o.N-epsilon
		if h.Broken && !failed { // the whole time that it was broken counts as one failure
			h.addVerdict(true)
		}
		wasSteady := h.Judged >= steadyRuns/2 && h.steadyExcept(0)
		h.Broken = failed && s.Breakage != nil && (h.Broken || wasSteady)
		if !h.Broken {
			h.addVerdict(failed)
		}
		judged = append(judged, h)
	}
	minBroken := set.MinChange / 3 * float64(len(judged))
	if s.Breakage != nil {
		s.followBreakage(minBroken)
		return
	}
	daysBetweenRuns := max(1, b.At-s.First) / s.Runs
	s.Evidence = 0
	for i, share := range streakShares {
		c := countBroken(judged, i+1)
		if float64(c.broke)-c.expected < minBroken {
			continue
		}
		threshold := max(3, math.Log(year/daysBetweenRuns/(set.Budget*share)))
		s.Evidence = max(s.Evidence, min(1, truncate(c.surprisal()/threshold)))
		if s.Evidence == 1 {
			s.Breakage = &Breakage{Since: s.Times[i], Raised: b.At, Cases: c.broke, First: c.broke, Usual: c.usual}
			markBroken(judged, i+1)
			return
		}
	}
}

// brokenCount tests whether the rare failures of steady cases fall in the latest runs more often than by chance.
//
// If nothing has changed, a case's failures are equally likely to be in any of
// its runs. So the test needs no estimate of how flaky a case is, and it works
// for new cases as well as for old ones.
type brokenCount struct {
	// eligible counts the steady cases that have enough failures for the streak.
	// broke counts those that had them in the latest runs, and expected is how many would by chance.
	eligible, broke int
	expected        float64
	// usual is the mean number of them that failed in an earlier run. dispersion is its variance divided by that mean.
	usual, dispersion float64
}

func countBroken(cases []*caseHistory, streak int) brokenCount {
	var c brokenCount
	var byRun [runsKept]float64
	runs := 0
	for _, h := range cases {
		if !h.steadyExcept(streak) {
			continue
		}
		chance := 1.0
		for i := range streak {
			chance *= float64(bits.OnesCount32(h.Failures)-i) / float64(int(h.Judged)-i)
		}
		c.eligible++
		c.expected += chance
		runs = max(runs, int(h.Judged))
		if h.failedLast(streak) {
			c.broke++
		}
		for rest := h.Failures; rest != 0; rest &= rest - 1 {
			byRun[bits.TrailingZeros32(rest)]++
		}
	}
	if runs > 0 {
		c.usual, c.dispersion = trimmedDispersion(byRun[streak:runs])
	}
	return c
}

// trimmedDispersion returns the mean of counts, and their variance divided by it, less two standard errors.
// It leaves out the largest count, so that a single bad run is not learned as usual.
func trimmedDispersion(counts []float64) (mean, dispersion float64) {
	slices.Sort(counts)
	counts = counts[:len(counts)-1]
	var sum, squares float64
	for _, count := range counts {
		sum += count
		squares += count * count
	}
	mean = sum / float64(len(counts))
	return mean, (squares-sum*mean+1)/(sum+1) - 2*math.Sqrt(2/float64(len(counts)))
}

// surprisal returns minus the logarithm of the probability that at least this many cases break by chance.
func (c *brokenCount) surprisal() float64 {
	// A binomial with the cases' mean probability has a heavier tail than the exact distribution, so it errs on the safe side.
	n, k, p := float64(c.eligible), float64(c.broke), c.expected/float64(c.eligible)
	exactly := logFactorial(n) - logFactorial(k) - logFactorial(n-k) + k*math.Log(p) + (n-k)*math.Log1p(-p)
	orMore := exactly - math.Log1p(-(n-k)/(k+1)*p/(1-p))
	// Whole runs also differ, even if the history does not show it yet. That matters once several failures are expected.
	return -orMore / max(c.dispersion, 1, 0.9+0.1*c.expected)
}

func markBroken(cases []*caseHistory, streak int) {
	for _, h := range cases {
		if h.steadyExcept(streak) && h.failedLast(streak) {
			h.Failures >>= streak
			h.Judged -= uint8(streak)
			h.Broken = true
		}
	}
}

// followBreakage ends the alarm once few cases are broken. A broken case that could not be judged stays broken.
func (s *Suite) followBreakage(minBroken float64) {
	now := *s.Breakage
	now.Cases = 0
	for i := range s.Cases {
		if h := &s.Cases[i]; h.Broken && h.Missed < removedAfter {
			now.Cases++
		}
	}
	s.Breakage = &now
	excess, firstExcess := float64(now.Cases)-now.Usual, float64(now.First)-now.Usual
	if excess < min(max(minBroken, 1), firstExcess/2) {
		s.accept()
	}
}

// accept ends the alarm. The cases that are still broken begin a new history.
func (s *Suite) accept() {
	s.Cases = slices.Clone(s.Cases)
	s.Breakage, s.Evidence = nil, 0
	for i := range s.Cases {
		if h := &s.Cases[i]; h.Broken {
			h.Failures, h.Judged, h.Broken = 0, 0, false
		}
	}
}

// Broke reports whether a case that used to pass failed in its latest run.
func (s *Stream) Broke(id uint64) bool {
	if s.Suite == nil {
		return false
	}
	i, found := slices.BinarySearchFunc(s.Suite.Cases, id, func(h caseHistory, id uint64) int { return cmp.Compare(h.ID, id) })
	if !found {
		return false
	}
	h := &s.Suite.Cases[i]
	streak := bits.TrailingZeros32(^h.Failures)
	return h.Broken || streak > 0 && h.steadyExcept(streak)
}

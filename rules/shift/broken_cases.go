package shift

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// Breakage is an alarm about steady cases that have begun to fail. It never changes.
type Breakage struct {
	_             struct{} `cbor:",toarray"`
	Since, Raised float64
	// Cases are broken now, and First were at first. In an ordinary run Usual steady cases fail.
	Cases, First int
	Usual        float64
}

const (
	// A steady case fails at most once in so many runs.
	steadyRuns = 16
	// A broken case that so many runs have left out has been removed.
	removedAfter = 3
)

// streakShares divides the budget among cases that have failed once, twice and three times in a row.
// A test on small counts spends well under half of its share, which leaves half for the suite's mean.
var streakShares = [...]float64{0.8, 0.15, 0.05}

func (r *record) note(failed bool) {
	r.Failures, r.Judged = r.Failures<<1, min(r.Judged+1, runsKept)
	if failed {
		r.Failures |= 1
	}
}

// steadyBut reports whether the case is steady apart from so many failures, and has had those.
func (r *record) steadyBut(streak int) bool {
	others := bits.OnesCount32(r.Failures) - streak
	return int(r.Judged) > streak+1 && others >= 0 && others <= int(r.Judged)/steadyRuns
}

func (r *record) failedLast(streak int) bool { return bits.TrailingZeros32(^r.Failures) >= streak }

// judge notes a run's verdicts, and raises or ends the alarm about broken cases.
func (s *Suite) judge(b *Batch, set *Settings) {
	judged := make([]*record, 0, len(b.Cases))
	for r, o := range s.pairs(b) {
		if o == nil || o.N == 0 {
			continue
		}
		failed := o.Sum < o.N-tiny
		if r.Broken && !failed { // however long it was broken, that was one failure
			r.note(true)
		}
		r.Broken = failed && s.Breakage != nil && (r.Broken || r.Judged >= steadyRuns/2 && r.steadyBut(0))
		if judged = append(judged, r); !r.Broken {
			r.note(failed)
		}
	}
	least := set.MinChange / 3 * float64(len(judged))
	if s.Breakage != nil {
		s.followBreakage(least)
		return
	}
	gap := max(1, b.At-s.First) / s.Runs // days between runs
	s.Evidence = 0
	for i, share := range streakShares {
		c := countBroken(judged, i+1)
		if float64(c.broke)-c.expected < least {
			continue
		}
		threshold := max(3, math.Log(year/gap/(set.Budget*share)))
		if s.Evidence = max(s.Evidence, min(1, coarse(c.surprise()/threshold))); s.Evidence == 1 {
			s.Breakage = &Breakage{Since: s.Times[i], Raised: b.At, Cases: c.broke, First: c.broke, Usual: c.usual}
			markBroken(judged, i+1)
			return
		}
	}
}

// brokenCount is a test of whether steady cases' few failures fall in the latest runs more than by chance.
//
// If nothing has changed, each of a case's runs is as likely as any other to be
// one that it failed. That needs no estimate of how flaky a case is, and holds
// for one that was added last week as for one that has always been there.
type brokenCount struct {
	// Of the cases that could have, some broke.
	could, broke int
	expected     float64
	// usual is how many of them failed in an earlier run; dispersion, how much more than by chance that varied.
	usual, dispersion float64
}

func countBroken(cases []*record, streak int) brokenCount {
	var c brokenCount
	var byRun [runsKept]float64
	runs := 0
	for _, r := range cases {
		if !r.steadyBut(streak) {
			continue
		}
		chance := 1.0
		for i := range streak {
			chance *= float64(bits.OnesCount32(r.Failures)-i) / float64(int(r.Judged)-i)
		}
		c.could, c.expected, runs = c.could+1, c.expected+chance, max(runs, int(r.Judged))
		if r.failedLast(streak) {
			c.broke++
		}
		for rest := r.Failures; rest != 0; rest &= rest - 1 {
			byRun[bits.TrailingZeros32(rest)]++
		}
	}
	if runs > 0 {
		c.usual, c.dispersion = scatter(byRun[streak:runs])
	}
	return c
}

// scatter returns the mean of counts and their variance as a multiple of it, less what chance may have added.
// It leaves out the largest: one bad run is an event, and two are a habit.
func scatter(counts []float64) (mean, dispersion float64) {
	slices.Sort(counts)
	counts = counts[:len(counts)-1]
	var sum, squares float64
	for _, count := range counts {
		sum, squares = sum+count, squares+count*count
	}
	mean = sum / float64(len(counts))
	return mean, (squares-sum*mean+1)/(sum+1) - 2*math.Sqrt(2/float64(len(counts)))
}

// surprise returns minus the logarithm of the chance that so many cases break.
func (c *brokenCount) surprise() float64 {
	// A binomial with the mean chance has a heavier tail than the cases' own chances give.
	n, k, p := float64(c.could), float64(c.broke), c.expected/float64(c.could)
	logFactorial := func(n float64) float64 { v, _ := math.Lgamma(n + 1); return v }
	exactly := logFactorial(n) - logFactorial(k) - logFactorial(n-k) + k*math.Log(p) + (n-k)*math.Log1p(-p)
	orMore := exactly - math.Log1p(-(n-k)/(k+1)*p/(1-p))
	// Runs differ as wholes too, even where the history does not show it. That matters once several failures are usual.
	return -orMore / max(c.dispersion, 1, 0.9+0.1*c.expected)
}

func markBroken(cases []*record, streak int) {
	for _, r := range cases {
		if r.steadyBut(streak) && r.failedLast(streak) {
			r.Failures, r.Judged, r.Broken = r.Failures>>streak, r.Judged-uint8(streak), true
		}
	}
}

// followBreakage ends the alarm once few cases are broken. One that could not be judged still is.
func (s *Suite) followBreakage(least float64) {
	now := *s.Breakage
	now.Cases = 0
	for i := range s.Cases {
		if r := &s.Cases[i]; r.Broken && r.Missed < removedAfter {
			now.Cases++
		}
	}
	if s.Breakage = &now; float64(now.Cases)-now.Usual < min(max(least, 1), (float64(now.First)-now.Usual)/2) {
		s.accept()
	}
}

// accept ends the alarm. The cases that are still broken begin a new history.
func (s *Suite) accept() {
	s.Cases, s.Breakage, s.Evidence = slices.Clone(s.Cases), nil, 0
	for i := range s.Cases {
		if r := &s.Cases[i]; r.Broken {
			r.Failures, r.Judged, r.Broken = 0, 0, false
		}
	}
}

// Broke reports whether a case that used to pass failed in its latest run.
func (s *Stream) Broke(id uint64) bool {
	if s.Suite == nil {
		return false
	}
	i, found := slices.BinarySearchFunc(s.Suite.Cases, id, func(r record, id uint64) int { return cmp.Compare(r.ID, id) })
	if !found {
		return false
	}
	r := &s.Suite.Cases[i]
	streak := bits.TrailingZeros32(^r.Failures)
	return r.Broken || streak > 0 && r.steadyBut(streak)
}

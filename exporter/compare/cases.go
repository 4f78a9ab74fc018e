// Package compare says whether a suite's cases have got worse between two sets of runs.
//
// Each case is held against itself. If nothing has changed, a case's failures are as
// likely to be in any of its trials as in any other. So the tests need no estimate of how
// flaky a case is, and they hold for any number of trials on either side.
//
// Evidence is in nats: minus the logarithm of the probability of so bad a result by chance.
// The package reads no clock, disk or random source.
package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// Trials counts some trials of one case.
type Trials struct{ N, Failed int }

// Plus adds up two counts.
func (t Trials) Plus(other Trials) Trials { return Trials{t.N + other.N, t.Failed + other.Failed} }

// Rate returns the share of the trials that failed.
func (t Trials) Rate() float64 { return float64(t.Failed) / float64(t.N) }

// Case is one case's trials before and after.
type Case struct{ Before, After Trials }

// Cases counts the cases that have each pair of counts, since a large suite has few different ones.
type Cases map[Case]int

// Add counts so many cases like c, if it has trials on both sides.
func (cs Cases) Add(c Case, count int) {
	if c.Before.N > 0 && c.After.N > 0 {
		cs[c] += count
	}
}

// sorted fixes the order of sums, and so their rounding.
func (cs Cases) sorted() []Case {
	return slices.SortedFunc(maps.Keys(cs), func(a, b Case) int {
		return cmp.Or(a.Before.N-b.Before.N, a.Before.Failed-b.Before.Failed, a.After.N-b.After.N, a.After.Failed-b.After.Failed)
	})
}

// Totals sums up some cases.
type Totals struct {
	Cases, Trials float64
	// Usual is how many steady cases' worth failed before, and Excess how many more failed after.
	Usual, Excess float64
	// Surplus is the failed trials after, less those that chance would put there. Variance is its variance by chance.
	Surplus, Variance float64
}

// Totals adds up the cases.
func (cs Cases) Totals() (t Totals) {
	for _, c := range cs.sorted() {
		count, all := float64(cs[c]), c.Before.Plus(c.After)
		after, n := float64(c.After.N), float64(all.N)
		t.Cases += count
		t.Trials += mul(count, after)
		if c.Before.Steady() {
			t.Usual += mul(count, c.Before.Rate())
			t.Excess += mul(count, c.After.Rate()-c.Before.Rate())
		}
		t.Surplus += mul(count, float64(c.After.Failed)-mul(after, all.Rate()))
		t.Variance += count * after * all.Rate() * (1 - all.Rate()) * (n - after) / (n - 1)
	}
	return t
}

// mul forbids a fused multiply-add, which rounds differently on some processors.
func mul(a, b float64) float64 { return float64(a * b) }

// A steady case fails at most at the first rate, and a broken one at least at the second.
const steadyRate, brokenRate = 0.125, 0.8

// Steady reports whether there are trials, and they nearly always pass.
func (t Trials) Steady() bool { return t.N > 0 && t.Rate() <= steadyRate }

// Broke reports whether the case was steady, and now fails nearly always.
func (c Case) Broke() bool {
	return c.Before.Steady() && c.After.N > 0 && c.After.Rate() >= brokenRate
}

// OneBroke returns the evidence that the likeliest single case has broken.
// It allows for each case that has failures enough to have looked as bad.
func (cs Cases) OneBroke() float64 {
	least := 1.0
	for c := range cs {
		if c.Broke() {
			least = min(least, c.tail(c.After.Failed))
		}
	}
	if least == 1 {
		return 0
	}
	rivals := 0
	for c, count := range cs {
		if _, most := c.failureRange(); c.tail(most) <= least*(1+1e-9) {
			rivals += count
		}
	}
	return max(0, -math.Log(least*float64(rivals)))
}

// failureRange returns the fewest and the most of the case's failures that could be among its trials after.
func (c Case) failureRange() (fewest, most int) {
	failed := c.Before.Failed + c.After.Failed
	return max(0, failed-c.Before.N), min(failed, c.After.N)
}

// chance returns the probability that exactly so many of the case's failures are after: the hypergeometric distribution.
func (c Case) chance(failed int) float64 {
	all := c.Before.Plus(c.After)
	return math.Exp(logChoose(c.After.N, failed) + logChoose(c.Before.N, all.Failed-failed) - logChoose(all.N, all.Failed))
}

// tail returns the probability that at least so many are.
func (c Case) tail(failed int) (p float64) {
	for _, most := c.failureRange(); failed <= most; failed++ {
		p += c.chance(failed)
	}
	return p
}

func logChoose(n, k int) float64 {
	return logGamma(float64(n+1)) - logGamma(float64(k+1)) - logGamma(float64(n-k+1))
}

func logGamma(x float64) float64 {
	v, _ := math.Lgamma(x)
	return v
}

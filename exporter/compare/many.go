package compare

import (
	"math"
	"slices"
)

// ManyBroke returns the evidence that more cases got worse than chance explains.
//
// Each case scores by how much its trials look like a break, so a steady case counts for
// much and a flaky one for little. The total is held against its distribution by chance.
// wander is the variance of the log odds by which all cases move together between the two sides.
func (cs Cases) ManyBroke(wander float64) float64 {
	var scores []caseScores
	observed := 0.0
	for _, c := range cs.sorted() {
		if fewest, most := c.failureRange(); fewest < most {
			s := scoresOf(c, cs[c])
			scores = append(scores, s)
			observed += s.cases * s.values[c.After.Failed-fewest]
		}
	}
	usual := tilt(scores, 0)
	if observed <= usual.mean || usual.variance == 0 {
		return 0
	}
	// Moving all cases together moves the total too, which is the more likely the more failures are expected.
	inflation := 1 + wander*usual.withFailures*usual.withFailures/usual.variance
	return saddlepoint(scores, observed) / inflation
}

// caseScores has the score and the probability of each split of a case's failures, the fewest after first.
type caseScores struct {
	cases           float64
	values, chances []float64
}

// brokenShare is the share of cases that a typical regression breaks. It affects the test's power, not its error rate.
const brokenShare = 0.05

func scoresOf(c Case, count int) caseScores {
	s := caseScores{cases: float64(count)}
	all := c.Before.Failed + c.After.Failed
	fewest, most := c.failureRange()
	for failed := fewest; failed <= most; failed++ {
		// Half of the broken cases always fail, and the others fail at any rate.
		broken := 0.5 / float64(c.After.N+1)
		if failed == c.After.N {
			broken += 0.5
		}
		before, after := Trials{c.Before.N, all - failed}, Trials{c.After.N, failed}
		value := math.Log(1 - brokenShare + brokenShare*broken/math.Exp(before.logPredict(after)))
		if len(s.values) > 0 {
			value = max(value, s.values[len(s.values)-1])
		}
		s.values, s.chances = append(s.values, value), append(s.chances, c.chance(failed))
	}
	return s
}

// Most cases nearly always pass or nearly always fail. These are the weights of a beta prior that says so.
const priorFailed, priorPassed = 0.25, 0.6

// Expected returns the probability that the case's next trial fails.
func (t Trials) Expected() float64 {
	return (float64(t.Failed) + priorFailed) / (float64(t.N) + priorFailed + priorPassed)
}

// logPredict returns the log probability of later trials, if the case stays as it is: the beta-binomial distribution.
func (t Trials) logPredict(next Trials) float64 {
	logBeta := func(t Trials) float64 {
		failed, passed := float64(t.Failed)+priorFailed, float64(t.N-t.Failed)+priorPassed
		return logGamma(failed) + logGamma(passed) - logGamma(failed+passed)
	}
	return logChoose(next.N, next.Failed) + logBeta(t.Plus(next)) - logBeta(t)
}

// tilted describes the total score when each outcome's probability is multiplied by exp(slope × score).
type tilted struct {
	logMass, mean, variance float64
	// withFailures is the covariance of the total with the number of failures.
	withFailures float64
	// step is the typical difference that one failure makes to the total.
	step float64
}

func tilt(scores []caseScores, slope float64) (t tilted) {
	for _, s := range scores {
		top := slices.Max(s.values)
		var mass, value, valueSquared, failed, product float64
		for i, v := range s.values {
			p, x := s.chances[i]*math.Exp(slope*(v-top)), float64(i)
			mass += p
			value, valueSquared = value+p*v, valueSquared+p*v*v
			failed, product = failed+p*x, product+p*x*v
		}
		value, failed = value/mass, failed/mass
		t.logMass += s.cases * (math.Log(mass) + slope*top)
		t.mean += s.cases * value
		t.variance += s.cases * max(0, valueSquared/mass-value*value)
		t.withFailures += s.cases * (product/mass - value*failed)
	}
	if t.withFailures > 0 {
		t.step = t.variance / t.withFailures
	}
	return t
}

// saddlepoint approximates minus the log probability that the total is at least what was observed.
func saddlepoint(scores []caseScores, observed float64) float64 {
	low, high := 0.0, 64.0
	for range 20 {
		if middle := (low + high) / 2; tilt(scores, middle).mean < observed {
			low = middle
		} else {
			high = middle
		}
	}
	t := tilt(scores, low)
	nats := low*observed - t.logMass // Chernoff's bound
	if t.step > 0 {
		nats += math.Log(max(1, math.Sqrt(2*math.Pi*t.variance)/t.step*-math.Expm1(-low*t.step)))
	}
	return nats
}

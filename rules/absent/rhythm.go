package absent

import (
	"math"
	"slices"
	"time"

	"github.com/qualm/qualm/rules"
)

const (
	minSilence = 10 * time.Minute
	// weekend is from Friday's run to Monday's, with half a day to spare.
	weekend = 84 * time.Hour
	// A group whose usual gap is this long pauses overnight.
	overnight = 12 * time.Hour
	// minGaps is how many days' gaps it takes to learn from, and fewGaps how many it takes to trust uneven ones.
	minGaps, fewGaps = 2, 4
	// unevenFactor times the mean gap around a random moment is 14 mean gaps of a Poisson process.
	unevenFactor = 7
)

// rhythm is what a group's gaps say about how long it may be silent.
type rhythm struct {
	// allowed is 0 while there are too few gaps.
	allowed time.Duration
	// busyShare is the share of days with results. It is 1 for a group that keeps
	// a schedule, however slow, and 0 for one that has had only a few results at odd times.
	busyShare float64
}

// rhythm allows twice the longest gap, which is enough where results keep a schedule. Results
// that come at random outdo that too often, and a young group may not yet have shown its weekend.
func (a *arrivals) rhythm() rhythm {
	if a.Squares == nil {
		return a.rhythmOfFormat1()
	}
	var gaps []time.Duration
	for _, g := range a.Gaps[1:] { // the first day may have had no gap before it
		gaps = append(gaps, g.Longest)
	}
	if len(gaps) < minGaps {
		return rhythm{}
	}
	slices.Sort(gaps)
	usual, longest := gaps[(len(gaps)-1)/2], a.longest()
	r := rhythm{allowed: max(minSilence, 2*longest), busyShare: 1}
	switch {
	case !keepSchedule(gaps, usual):
		doubt := math.Sqrt(float64(gapDays-1) / float64(len(gaps)))
		r.allowed = max(r.allowed, time.Duration(unevenFactor*doubt*a.meanGapAroundAMoment())*time.Second)
		r.busyShare = float64(len(gaps)) / float64(a.spanInDays())
		if len(gaps) < fewGaps && longest >= rules.Day {
			r.busyShare = 0
		}
	case usual >= overnight && longest > usual+usual/4: // office hours, perhaps with a few results at weekends
		r.allowed = max(r.allowed, weekend)
	}
	if a.spanInDays() < 7 {
		r.allowed = max(r.allowed, weekend)
	}
	return r
}

// rhythmOfFormat1 holds until the group's first result after the upgrade, so that older entries replay as they did.
func (a *arrivals) rhythmOfFormat1() rhythm {
	if len(a.Gaps) < 5 || a.spanInDays() < 7 {
		return rhythm{}
	}
	return rhythm{allowed: max(minSilence, 2*a.longest()), busyShare: 1}
}

// keepSchedule reports whether most of the sorted gaps are near the usual one, or near a whole number of days.
func keepSchedule(gaps []time.Duration, usual time.Duration) bool {
	tolerance := usual / 10
	if len(gaps) < fewGaps { // a few gaps are soon alike by chance
		return gaps[len(gaps)-1]-gaps[0] <= tolerance/2
	}
	near := 0
	for _, g := range gaps {
		wholeDays := max(rules.Day, g.Round(rules.Day))
		if (g-usual).Abs() <= tolerance || (g-wholeDays).Abs() <= time.Hour {
			near++
		}
	}
	return 4*near >= 3*len(gaps)
}

// meanGapAroundAMoment returns, in seconds, the mean length of the gap that a random moment
// falls in. Unlike the plain mean, it does not shrink when results come in bursts.
func (a *arrivals) meanGapAroundAMoment() float64 {
	var longest, all float64
	for _, g := range a.Gaps[1:] {
		longest += square(g.Longest)
	}
	for _, squares := range a.Squares[1:] {
		all += squares
	}
	// Days from before the upgrade have only their longest gap.
	return max(longest, all) / (float64(a.spanInDays()) * rules.Day.Seconds())
}

// The conversion forbids a fused multiply-add, which would differ between processors.
func square(d time.Duration) float64 { return float64(d.Seconds() * d.Seconds()) }

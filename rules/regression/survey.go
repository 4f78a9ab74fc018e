package regression

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// survey keeps running totals over a group's series during one upload. A tracker may ask about
// the whole group after each result, and reading every series each time would take quadratic time.
// It changes no decision. Its zero value is ready to use.
type survey struct {
	asked  int
	shares map[*series.Series]share

	// declared has one series of each check that declares a scale. pooled has the scores of all others.
	declared []*series.Series
	pooled   series.Series
	// directions counts the series by the way in which they are better; any under "" make the group's direction unknown.
	directions map[result.Direction]int

	recent  recentSum
	updates float64

	// These cache pinIsByOtherJudge: the panel and the number of pinned parts for which it was last true.
	foreignTo    series.Names
	foreignParts int
}

// share is what one series has added to a survey.
type share struct {
	traits    series.Traits
	recent    recentSum
	direction result.Direction
	votes     int
}

// surveyAfter is how many questions it takes for totals to be cheaper than reading the series.
const surveyAfter = 8

// update takes note of a result that has been added to one of the group's series.
func (v *survey) update(in *groupInfo, s *series.Series) {
	if v.shares == nil {
		return
	}
	old := v.shares[s]
	now := share{direction: in.checks.Direction([]*series.Series{s})}
	now.recent.add(in.measure.Measure, s)
	if now.direction != "" || s.Traits.Scores > 0 && s.Check != in.members[0].Check {
		now.votes = 1
	}
	if in.checks.Get(s.Check).Scale == nil {
		now.traits = s.Traits
	} else if !slices.ContainsFunc(v.declared, func(other *series.Series) bool { return other.Check == s.Check }) {
		v.declared = append(v.declared, s)
	}
	v.shares[s] = now

	v.directions[old.direction] -= old.votes
	v.directions[now.direction] += now.votes
	v.pooled.Traits.Scores += now.traits.Scores - old.traits.Scores
	for i := range now.traits.Within {
		v.pooled.Traits.Within[i] += now.traits.Within[i] - old.traits.Within[i]
	}
	v.recent.sum += now.recent.sum - old.recent.sum
	v.recent.samples += now.recent.samples - old.recent.samples
	v.recent.size += max(0, now.recent.size-old.recent.size)
	v.updates++
}

// surveyed reports whether the survey can answer a question. If not, the caller reads every series.
func (in *groupInfo) surveyed() bool {
	v := in.survey
	if v == nil {
		return false
	}
	v.asked++
	if v.asked == surveyAfter {
		v.shares, v.directions = make(map[*series.Series]share, len(in.members)), map[result.Direction]int{}
		for _, s := range in.members {
			v.update(in, s)
		}
	}
	const exactCounts = 1 << 52 // larger ones depend on the order of adding
	return v.shares != nil && max(v.pooled.Traits.Scores, v.recent.samples) < exactCounts
}

// fixedScale returns the scale of a measure with a known lowest and highest value.
func (in *groupInfo) fixedScale() (scale, bool) {
	measure, members := in.measure.Measure, in.members
	if measure == series.Score && in.surveyed() {
		members = append(slices.Clip(in.survey.declared), &in.survey.pooled)
	}
	return fixedScale(measure, members, in.checks)
}

// direction returns the way in which the group's measure is better, or "".
func (in *groupInfo) direction() result.Direction {
	measure := in.measure.Measure
	if measure != series.Score || !in.surveyed() {
		return rules.DirectionOf(measure, in.members, in.checks)
	}
	switch votes := in.survey.directions; {
	case votes[""] > 0 || (votes[result.Higher] > 0) == (votes[result.Lower] > 0):
		return ""
	case votes[result.Higher] > 0:
		return result.Higher
	}
	return result.Lower
}

// typicalScale returns the scale around the group's typical value.
func (in *groupInfo) typicalScale() scale {
	measure := in.measure.Measure
	return scaleAround(measure, typical(measure, in.members))
}

// fitsTypical reports whether a scale is near enough to typicalScale. The survey's sum is
// rounded differently, so it decides only if the answer is the same at both ends of its error.
func (in *groupInfo) fitsTypical(s *scale) bool {
	if s.Form == unscaled || s.Form == linear {
		return false
	}
	if in.surveyed() {
		const roundingPerUpdate = 0x1p-44 // generous: a series adds up to shift.MinBaseline days
		measure, recent := in.measure.Measure, in.survey.recent
		slack := roundingPerUpdate * in.survey.updates * recent.size / max(recent.samples, 1)
		low, high := scaleAround(measure, recent.mean()-slack), scaleAround(measure, recent.mean()+slack)
		if fits := s.fits(&low); fits == s.fits(&high) && 2*slack < s.Width {
			return fits
		}
	}
	return s.fits(new(in.typicalScale()))
}

// pinIsByOtherJudge reports whether the pinned run is by another judge than the baseline.
func (t *tracker) pinIsByOtherJudge(in *groupInfo) bool {
	v := in.survey
	if v != nil && v.foreignTo != "" && v.foreignTo == t.Panel && v.foreignParts == len(in.pin.Parts) {
		return true
	}
	foreign := t.isByOtherJudge(in.pin.Parts)
	if v != nil && foreign {
		v.foreignTo, v.foreignParts = t.Panel, len(in.pin.Parts)
	}
	return foreign
}

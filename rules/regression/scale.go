package regression

import (
	"math"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/shift"
)

// scale brings a measure's values between 0 and 1, where regressions are judged. Larger stays larger.
type scale struct {
	_    struct{} `cbor:",toarray"`
	Form scaleForm
	// From is the lowest score, or the typical one; Width is how far it is from there to 1, or for a curve to halfway.
	From, Width float64
}

type scaleForm uint8

// The forms. The numbers are stored, so new ones go last.
const (
	unscaled scaleForm = iota
	// linear is for verdicts, and scores on a known scale.
	linear
	// ratio is for cost and latency: x/(x+typical), on which 0.05 is a rise of about a quarter.
	ratio
	// curved is for scores on no known scale: near the typical score, 0.05 is a twentieth of it.
	curved
	// lowEnd and highEnd are for extreme scores: 1 from From on, and otherwise 0.
	lowEnd
	highEnd
)

func (s *scale) apply(x float64) float64 {
	x -= s.From
	switch s.Form {
	case linear:
		return min(max(x/s.Width, 0), 1)
	case ratio:
		return x / (x + s.Width)
	case lowEnd:
		return indicator(x <= 0)
	case highEnd:
		return indicator(x >= 0)
	}
	return 0.5 + x/(math.Abs(x)+s.Width)/2
}

// undo turns a mean back into the measure's own unit.
func (s *scale) undo(y float64) result.Number {
	const edge = 1e-12
	switch s.Form {
	case linear:
		return result.Some(s.From + float64(y*s.Width))
	case lowEnd, highEnd:
		return result.Some(y)
	case ratio:
		return result.Some(s.Width * y / max(1-y, edge))
	}
	return result.Some(s.From + s.Width*(2*y-1)/max(1-math.Abs(2*y-1), edge))
}

// fixedScale returns the scale of a measure with a known lowest and highest value.
func fixedScale(in *groupInfo) (s scale, known bool) {
	m, members, checks := in.measure, in.group.Members, in.env.Checks
	if m != score && m != extremes {
		return scale{Form: linear, Width: 1}, m == passRate || m.isShare()
	}
	low, high, known := checks.Scale(members)
	if m == score {
		return scale{Form: linear, From: low, Width: high - low}, known
	}
	// An extreme score is in the worst quarter of the scale. With no direction, that is the end far from most scores.
	better, quarter := checks.Direction(members), (high-low)/4
	switch {
	case !known:
		return scale{}, true
	case better == result.Higher || better == "" && typical(series.Score, members) > low+2*quarter:
		return scale{Form: lowEnd, From: low + quarter}, true
	}
	return scale{Form: highEnd, From: high - quarter}, true
}

// scaleAround returns the scale of a measure with no known range, given a typical value.
func scaleAround(m series.Measure, typical float64) scale {
	// On a ratio, four times the floor makes the floor about the least change that counts.
	switch m {
	case series.Cost:
		return scale{Form: ratio, Width: max(typical, 4*rules.CostFloor)}
	case series.LatencyP50:
		return scale{Form: ratio, Width: max(typical, 4*rules.LatencyFloor)}
	}
	return scale{Form: curved, From: typical, Width: max(math.Abs(typical)/2, 0.5)}
}

// typical returns the measure's mean over each series' latest days, going back until it has shift.MinBaseline samples.
func typical(m series.Measure, members []*series.Series) float64 {
	var sum, samples float64
	for _, s := range members {
		for i, enough := len(s.Days)-1, samples+shift.MinBaseline; i >= 0 && samples < enough; i-- {
			day := &s.Days[i].Tally
			n := m.Read(&day.Counts).Samples
			sum, samples = sum+mul(n, day.Value(m).Value), samples+n
		}
	}
	return sum / max(samples, result.Epsilon)
}

// fits reports whether the scale is near enough to the one that would be chosen now.
func (s *scale) fits(best *scale) bool {
	if s.Form != best.Form || s.Form != ratio && s.Form != curved {
		return *s == *best
	}
	return s.Width < 2*best.Width && best.Width < 2*s.Width && math.Abs(s.From-best.From) < s.Width
}

// seriesPerReview is how many of a group's series may be read for each batch, or for each part of a run.
const seriesPerReview = 16

// review checks the direction and the scale. That reads all of the group's series, so a large group does it less often.
func (t *tracker) review(in *groupInfo, work int) {
	t.Unreviewed += work
	if t.Unreviewed*seriesPerReview < len(in.group.Members) && t.Reviewed {
		return
	}
	t.Unreviewed, t.Reviewed = 0, true
	t.Better = rules.DirectionOf(in.measure.base, in.group.Members, in.env.Checks)
	t.rescale(in)
}

// resultsToSettleScale is how many results it takes to know a typical value.
const resultsToSettleScale = 30

// rescale chooses the scale, and starts afresh if the one in use has turned out
// wrong. That is never during a regression, which may be what moved the values.
func (t *tracker) rescale(in *groupInfo) {
	if t.alarmed() {
		return
	}
	measure, members := in.measure.base, in.group.Members
	best, known := fixedScale(in)
	usual := t.Whole.Now.Lately()
	t.Settled = t.Settled || usual.BaseN >= resultsToSettleScale
	switch {
	case known:
	case !t.Settled || t.Scale.Form == linear:
		best = scaleAround(measure, typical(measure, members))
	case usual.BaseN >= resultsToSettleScale && math.Abs(usual.Usual-0.5) > 0.3: // a curve is too flat this far from its middle
		best = scaleAround(measure, t.Scale.undo(usual.Usual).Value)
	default:
		return
	}
	declared := in.measure.needs == series.HasScore && in.env.Checks.Get(members[0].Check).Scale != nil
	switch {
	case t.Scale.fits(&best):
		t.Doubted = false
	case declared || !usual.Armed || t.Doubted && t.Whole.Now.Evidence() == 0:
		t.Scale, t.Doubted = best, false
		t.restart("")
	default: // scores that have left their scale may be a regression, so they are judged on it first
		t.Doubted = true
	}
}

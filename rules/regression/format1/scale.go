package format1

import (
	"math"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/regression/format1/shift"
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
)

func (s *scale) apply(x float64) float64 {
	x -= s.From
	switch s.Form {
	case linear:
		return min(max(x/s.Width, 0), 1)
	case ratio:
		return x / (x + s.Width)
	}
	return 0.5 + x/(math.Abs(x)+s.Width)/2
}

// undo turns a mean back into the measure's own unit.
func (s *scale) undo(y float64) result.Number {
	const edge = 1e-12
	switch s.Form {
	case linear:
		return result.Some(s.From + float64(y*s.Width))
	case ratio:
		return result.Some(s.Width * y / max(1-y, edge))
	}
	return result.Some(s.From + s.Width*(2*y-1)/max(1-math.Abs(2*y-1), edge))
}

// fixedScale returns the scale of a measure with a known lowest and highest value.
func fixedScale(m series.Measure, members []*series.Series, checks series.Checks) (s scale, known bool) {
	low, high := 0.0, 1.0
	known = m == series.PassRate
	if m == series.Score {
		low, high, known = checks.Scale(members)
	}
	return scale{Form: linear, From: low, Width: high - low}, known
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
	var recent recentSum
	for _, s := range members {
		recent.add(m, s)
	}
	return recent.mean()
}

// recentSum adds up the latest days of series. size is the sum without signs, which bounds its rounding error.
type recentSum struct{ sum, size, samples float64 }

func (r *recentSum) add(m series.Measure, s *series.Series) {
	for i, enough := len(s.Days)-1, r.samples+shift.MinBaseline; i >= 0 && r.samples < enough; i-- {
		day := &s.Days[i].Tally
		n := m.Read(&day.Counts).Samples
		sum := float64(n * day.Value(m).Value)
		r.sum, r.size, r.samples = r.sum+sum, r.size+math.Abs(sum), r.samples+n
	}
}

func (r *recentSum) mean() float64 { return r.sum / max(r.samples, result.Epsilon) }

// fits reports whether the scale is near enough to the one that would be chosen now.
func (s *scale) fits(best *scale) bool {
	if s.Form != best.Form || s.Form == linear {
		return *s == *best
	}
	return s.Width < 2*best.Width && best.Width < 2*s.Width && math.Abs(s.From-best.From) < s.Width
}

// sampleOf returns a result's value of a measure, if it has one. An error has neither score nor verdict.
func sampleOf(m series.Measure, f *series.Facts) (float64, bool) {
	switch m {
	case series.PassRate:
		if f.Outcome == result.Pass {
			return 1, true
		}
		return 0, f.Outcome == result.Fail
	case series.Score:
		return f.Score.Value, f.Score.Valid
	case series.Cost:
		return f.Cost.Value, f.Cost.Valid
	}
	return f.Latency.Value, f.Latency.Valid
}

package regression

import (
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/shift"
)

// measure is something that a regression rule can watch.
type measure struct {
	name string
	// base gives the unit, the direction, the scale and the order of examples.
	base series.Measure
	// sample returns a result's value, if it has one. word is the grade that is being watched.
	sample func(f *series.Facts, word string) (float64, bool)
	// needs is what a series must have had before it is watched.
	needs     series.MeasureSet
	cases     shift.CaseValues
	minChange float64
	// judged says that the value comes from a judge, so that another judge's cannot be compared with it.
	judged bool
}

// A series is watched for skips or grades only from its first, since most never have any.
var (
	passRate  = &measure{"pass_rate", series.PassRate, samplePass, series.HasVerdict, shift.Verdicts, 0.05, true}
	score     = &measure{"score", series.Score, sampleScore, series.HasScore, shift.Scores, 0.05, true}
	cost      = &measure{"cost", series.Cost, sampleCost, series.HasCost, shift.MeansOnly, 0.05, false}
	latency   = &measure{"latency", series.LatencyP50, sampleLatency, series.HasLatency, shift.MeansOnly, 0.05, false}
	errorRate = &measure{"error_rate", series.ErrorRate, sampleError, 0, shift.Verdicts, 0.1, false}
	skipRate  = &measure{rules.SkipRate, series.ErrorRate, sampleSkip, series.HasSkip, shift.Verdicts, 0.2, false}
	grades    = &measure{"grades", series.ErrorRate, sampleWord, series.HasWord, shift.Verdicts, 0.1, true}
	// extremes is watched beside the score.
	extremes = &measure{"extremes", series.ErrorRate, sampleScore, series.HasScore, shift.MeansOnly, 0.01, true}

	measures = []*measure{passRate, score, cost, latency, errorRate, skipRate, grades}
)

// MeasureNames lists what `measure` may be, the default first.
func MeasureNames() (names []string) {
	for _, m := range measures {
		names = append(names, m.name)
	}
	return names
}

// isShare reports whether the measure is the share of results of some bad sort.
func (m *measure) isShare() bool { return m.base == series.ErrorRate }

func (m *measure) unit() rules.Unit { return rules.UnitOf(m.base) }

func indicator(is bool) float64 {
	if is {
		return 1
	}
	return 0
}

func samplePass(f *series.Facts, _ string) (float64, bool) {
	return indicator(f.Outcome == result.Pass), f.Outcome == result.Pass || f.Outcome == result.Fail
}

func sampleScore(f *series.Facts, _ string) (float64, bool) { return f.Score.Value, f.Score.Valid }
func sampleCost(f *series.Facts, _ string) (float64, bool)  { return f.Cost.Value, f.Cost.Valid }

// sampleLatency leaves errors out. They end early or at a timeout, and have a rule of their own.
func sampleLatency(f *series.Facts, _ string) (float64, bool) {
	return f.Latency.Value, f.Latency.Valid && f.Outcome != result.Error
}

func sampleError(f *series.Facts, _ string) (float64, bool) {
	return indicator(f.Outcome == result.Error), f.Outcome != result.Skip && f.Weight > 0
}

func sampleSkip(f *series.Facts, _ string) (float64, bool) {
	return indicator(f.Outcome == result.Skip), f.Weight > 0
}

func sampleWord(f *series.Facts, word string) (float64, bool) {
	judged := f.Outcome == result.Pass || f.Outcome == result.Fail || f.Outcome == result.Scored
	return indicator(f.Word == word), judged || f.Word != ""
}

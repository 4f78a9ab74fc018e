package rules

import (
	"math"
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
)

// DriftSpec is the `drift` block of a rule.
type DriftSpec struct {
	Measures  []string  `yaml:"measures,flow,omitempty" json:"measures,omitempty"`
	Days      Text      `yaml:"days,omitempty" json:"days,omitempty"`
	MinDays   Text      `yaml:"min_days,omitempty" json:"min_days,omitempty"`
	Z         Text      `yaml:"z,omitempty" json:"z,omitempty"`
	MinChange MinChange `yaml:"min_change,flow,omitempty" json:"min_change,omitzero"`
}

// MinChange is the least move that counts as drift, for each measure.
type MinChange struct {
	Score    Text `yaml:"score,omitempty" json:"score,omitempty"`
	PassRate Text `yaml:"pass_rate,omitempty" json:"pass_rate,omitempty"`
	Cost     Text `yaml:"cost,omitempty" json:"cost,omitempty"`
	Latency  Text `yaml:"latency,omitempty" json:"latency,omitempty"`
}

// Drift compares a day with the days before it. Each measure is a group of its own.
type Drift struct {
	Measures      []series.DriftMeasure
	Days, MinDays int
	Z             float64
	minChange     map[series.Measure]float64
}

// MaxDriftDays is the longest baseline.
const MaxDriftDays = 90

// Below these a rise is noise, whatever share it is of a tiny baseline.
const (
	costFloor    = 0.0005 // USD
	latencyFloor = 0.05   // seconds
)

func (r *Rule) compileDrift(s *settings) {
	spec, d := r.Spec.Drift, &r.Drift
	var names []string
	for _, m := range series.DriftMeasures {
		if names = append(names, m.Name); spec.Measures == nil || slices.Contains(spec.Measures, m.Name) {
			d.Measures = append(d.Measures, m)
		}
	}
	for _, name := range spec.Measures {
		if !slices.Contains(names, name) {
			s.fail("drift.measures", "%s is unknown; did you mean %q?", usertext.Quote(name), usertext.Nearest(name, names))
		}
	}
	if len(d.Measures) == 0 {
		s.fail("drift.measures", "is empty; list some of %s, or leave it out", list(names, "and"))
	}
	d.Days = s.count("drift.days", spec.Days, series.BaselineDays, 1, MaxDriftDays)
	d.MinDays = s.count("drift.min_days", spec.MinDays, min(series.MinBaselineDays, d.Days), 1, d.Days)
	d.Z = s.positive("drift.z", spec.Z, 2.5)
	d.minChange = map[series.Measure]float64{
		series.Score:      s.positive("drift.min_change.score", spec.MinChange.Score, 0.05),
		series.PassRate:   s.positive("drift.min_change.pass_rate", spec.MinChange.PassRate, 0.05),
		series.Cost:       s.positive("drift.min_change.cost", spec.MinChange.Cost, 0.10),
		series.LatencyP50: s.positive("drift.min_change.latency", spec.MinChange.Latency, 0.20),
	}
}

// HeldDays is a drift baseline that stands still, and the day that fired.
type HeldDays struct {
	Baseline series.Baseline
	Fired    series.Day
}

// Days is what a drift step looks at.
type Days struct {
	Measure  series.DriftMeasure
	Members  []*series.Series
	Checks   series.Checks
	Calendar series.Calendar
	Today    series.Day

	// JudgeDay sets these.
	Point    series.Point
	Baseline series.Baseline
	trend    series.Trend
}

// JudgeDay judges today, or yesterday while today has too few results.
func (r *Rule) JudgeDay(step *Step, m *Memory, d *Days) {
	d.trend.Load(d.Members, d.Measure.Measure, d.Today, r.Drift.Days)
	var held *series.Baseline
	if m.Drift != nil && (m.Drift.Baseline.Judges.Differs(d.trend.Judges) || m.Drift.Baseline.Days < r.Drift.MinDays) {
		m.Drift = nil
	} else if m.Drift != nil {
		held = &m.Drift.Baseline
	}
	var judged bool
	d.Point, d.Baseline, judged = d.trend.Judged(r.Drift.MinDays, held)
	step.From, step.To = d.Calendar.Start(d.Point.Day), d.Calendar.Start(d.Point.Day+1)
	f := Finding{
		Measure: d.Measure.Name, Unit: UnitOf(d.Measure.Measure), Origin: DaysBefore,
		Samples: d.Point.Reading.Samples, Errors: d.Point.Reading.Errors, BaselineSamples: d.Baseline.Samples,
	}
	switch {
	case d.Baseline.Days < r.Drift.MinDays:
		f.hold(InsufficientData, FewDays)
		f.BaselineSamples, f.Need, f.Note = float64(d.Baseline.Days), float64(r.Drift.MinDays), d.trend.Judges.String()
	case !judged:
		f.hold(InsufficientData, ThinDay)
		f.Need = math.Ceil(d.Baseline.MedianSamples / 2)
	case !d.Point.Live:
		f.hold(InsufficientData, OnlyHistory)
	default:
		r.compareDay(&f, m, d)
	}
	step.Decide(f)
}

func (r *Rule) compareDay(f *Finding, m *Memory, d *Days) {
	b, value := &d.Baseline, d.Point.Value
	f.Value, f.Baseline, f.Z = result.Some(value), result.Some(b.Mean), result.Some(b.Z(value))
	direction := directionOf(d.Measure.Measure, d.Members, d.Checks)
	if direction == "" {
		f.Note = noDirection
	}
	// A move of next to nothing is no drift, even when nothing else would limit it.
	margin := max(r.Drift.Z*b.Deviation, r.leastMove(d), 3*result.Epsilon)
	sign := -1.0
	if f.Op = AtMost; direction == result.Lower || direction == "" && value > b.Mean {
		sign, f.Op = 1, AtLeast
	}
	f.Limit = result.Some(b.Mean + sign*margin)
	f.compare()
	// Part of a day is noisier than the whole days in the baseline, so it must move further.
	share := d.Point.Reading.Samples / b.MedianSamples
	switch {
	case f.Outcome == Breach && d.Point.Day == d.Today && share < 1 && Below.Holds(math.Abs(value-b.Mean)*share, margin):
		f.hold(InsufficientData, PartDay)
		f.Need = b.MedianSamples
	case f.Outcome == OK && m.Drift != nil && d.Point.Day <= m.Drift.Fired:
		f.hold(InsufficientData, SameDay)
	case f.Outcome == OK && d.Measure.Measure.IsQuality() && f.Errors > f.Samples:
		f.hold(InsufficientData, ManyErrors)
	}
}

const noDirection = "no direction is known for this check, so a move either way counts; declare `better: higher` or `lower` under `checks`"

func directionOf(m series.Measure, members []*series.Series, checks series.Checks) result.Direction {
	switch m {
	case series.Score:
		return checks.Direction(members)
	case series.PassRate:
		return result.Higher
	}
	return result.Lower
}

func (r *Rule) leastMove(d *Days) float64 {
	share, mean := r.Drift.minChange[d.Measure.Measure], math.Abs(d.Baseline.Mean)
	switch d.Measure.Measure {
	case series.Score:
		if low, high, known := d.Checks.Scale(d.Members); known {
			return share * (high - low)
		}
		return share * mean
	case series.Cost:
		return max(share*mean, costFloor)
	case series.LatencyP50:
		return max(share*mean, latencyFloor)
	}
	return share
}

// HoldDays keeps the baseline as it is while the group fires, after a step.
func (m *Memory) HoldDays(step *Step, d *Days) {
	if step.State != Firing {
		m.Drift = nil
	} else if m.Drift == nil && step.Outcome == Breach {
		m.Drift = &HeldDays{Baseline: d.Baseline, Fired: d.Point.Day}
	}
}

// DayEvidence describes a drift step that breached.
func (r *Rule) DayEvidence(step *Step, m *Memory, d *Days) Evidence {
	e := r.Evidence(step, m)
	e.Day = d.Point.Day.String()
	e.Coverage.Check, e.Coverage.Judged = d.Point.Reading.Results, d.Point.Reading.Judged
	ranking := series.Ranking{Measure: d.Measure.Measure, High: step.Leading().Op.High()}
	for _, s := range d.Members {
		for _, example := range s.WorstOfDay(d.Point.Day, ranking) {
			e.Worst.Offer(example)
		}
	}
	e.Version = latestVersion(d.Members)
	return e
}

func latestVersion(members []*series.Series) string {
	var latest series.Span
	for _, s := range members {
		if version := s.Versions.Latest(); version.Last > latest.Last {
			latest = version
		}
	}
	return latest.Name
}

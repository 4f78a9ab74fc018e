package drift

import (
	"math"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// state is what is stored of a group.
type state struct {
	// Held is set while the alert fires, so that the baseline does not follow the drift.
	Held *heldBaseline `cbor:"6,keyasint,omitempty"`
}

type heldBaseline struct {
	Baseline series.Baseline `cbor:"Baseline"`
	// Fired is the day that breached.
	Fired series.Day `cbor:"Fired"`
}

type detector struct {
	rules.BaseDetector[state]
	evaluator *evaluator
}

func (d *detector) measure() series.DriftMeasure { return series.DriftMeasures[d.Group.Order] }

// JudgeRun judges the day at once, so that whoever sent the run hears of drift in the answer.
func (d *detector) JudgeRun(run *rules.CompletedRun, _ series.Parts) {
	if run.Live && d.Group.Due <= d.Group.Env().Now {
		d.judge()
	}
}

// JudgeIncompleteRun is JudgeRun, since it is the day that is judged.
func (d *detector) JudgeIncompleteRun(run *rules.CompletedRun, _ series.Parts) { d.JudgeRun(run, nil) }

// judge evaluates today, or yesterday while today has too few results.
func (d *detector) judge() {
	g, env := d.Group, d.Group.Env()
	d.evaluator.judgements++
	wasHeld := d.State.Held != nil

	f, point, baseline := d.find()
	ev := env.NewEvaluation()
	ev.From, ev.To = env.Calendar.Start(point.Day), env.Calendar.Start(point.Day+1)
	ev.Decide(f)
	g.Apply(ev, rules.Redo{}, func() rules.Evidence { return d.evidence(ev, &point) })

	if ev.State != rules.Firing {
		d.State.Held = nil
	} else if d.State.Held == nil && ev.Outcome == rules.Breach {
		d.State.Held = &heldBaseline{Baseline: baseline, Fired: point.Day}
	}
	// An unsettled group is due at the next entry and not this one, so that one run is one evaluation.
	g.Due = env.Now + 1
	if g.Settled() && wasHeld == (d.State.Held != nil) {
		g.Due = env.Calendar.Start(env.Today + 1)
	}
}

func (d *detector) find() (rules.Finding, series.Point, series.Baseline) {
	t, trend, measure := triggerOf(d.Group.Rule), &d.evaluator.trend, d.measure()
	trend.Load(d.Group.Members, measure.Measure, d.Group.Env().Today, t.days)
	if held := d.State.Held; held != nil && (held.Baseline.Judges.Differs(trend.Judges) || held.Baseline.Days < t.minDays) {
		d.State.Held = nil
	}
	var held *series.Baseline
	if d.State.Held != nil {
		held = &d.State.Held.Baseline
	}
	point, baseline, enough := trend.Judged(t.minDays, held)

	f := rules.Finding{
		Measure: measure.Name, Unit: rules.UnitOf(measure.Measure), Origin: rules.DaysBefore,
		Samples: point.Reading.Samples, Errors: point.Reading.Errors, BaselineSamples: baseline.Samples,
	}
	switch {
	case baseline.Days < t.minDays:
		f.Conclude(rules.InsufficientData, fewDays)
		f.BaselineSamples, f.Need, f.Note = float64(baseline.Days), float64(t.minDays), trend.Judges.String()
	case !enough:
		f.Conclude(rules.InsufficientData, thinDay)
		f.Need = math.Ceil(baseline.MedianSamples / 2)
	case !point.Live:
		f.Conclude(rules.InsufficientData, rules.OnlyHistory)
	default:
		d.compare(&f, &point, &baseline)
	}
	return f, point, baseline
}

func (d *detector) compare(f *rules.Finding, point *series.Point, b *series.Baseline) {
	env, measure := d.Group.Env(), d.measure().Measure
	f.Value, f.Baseline, f.Z = result.Some(point.Value), result.Some(b.Mean), result.Some(b.Z(point.Value))
	direction := rules.DirectionOf(measure, d.Group.Members, env.Checks)
	if direction == "" {
		f.Note = rules.NoDirection
	}
	// A move of next to nothing is no drift, even when nothing else would limit it.
	margin := max(triggerOf(d.Group.Rule).z*b.Deviation, d.leastMove(b), 3*result.Epsilon)
	f.Op, f.Limit = rules.AtMost, result.Some(b.Mean-margin)
	if direction == result.Lower || direction == "" && point.Value > b.Mean {
		f.Op, f.Limit = rules.AtLeast, result.Some(b.Mean+margin)
	}
	f.Compare()

	// Part of a day is noisier than the whole days in the baseline, so it must move further.
	share := point.Reading.Samples / b.MedianSamples
	tooEarly := point.Day == env.Today && share < 1 && rules.Below.Holds(math.Abs(point.Value-b.Mean)*share, margin)
	switch {
	case f.Outcome == rules.Breach && tooEarly:
		f.Conclude(rules.InsufficientData, partDay)
		f.Need = b.MedianSamples
	case f.Outcome == rules.OK && d.State.Held != nil && point.Day <= d.State.Held.Fired:
		f.Conclude(rules.InsufficientData, sameDay)
	case f.Outcome == rules.OK && measure.IsQuality() && f.Errors > f.Samples:
		f.Conclude(rules.InsufficientData, rules.ManyErrors)
	}
}

// leastMove returns `min_change` in the measure's own unit.
func (d *detector) leastMove(b *series.Baseline) float64 {
	measure := d.measure().Measure
	share, mean := triggerOf(d.Group.Rule).minChange[measure], math.Abs(b.Mean)
	switch measure {
	case series.Score:
		if low, high, known := d.Group.Env().Checks.Scale(d.Group.Members); known {
			return share * (high - low)
		}
		return share * mean
	case series.Cost:
		return max(share*mean, rules.CostFloor)
	case series.LatencyP50:
		return max(share*mean, rules.LatencyFloor)
	}
	return share
}

func (d *detector) evidence(ev *rules.Evaluation, point *series.Point) rules.Evidence {
	g := d.Group
	evidence := g.Evidence(ev)
	evidence.Day, evidence.Version = point.Day.String(), rules.LatestVersion(g.Members)
	evidence.Coverage = rules.Coverage{Overall: g.OverallResultsOn(point.Day), Check: point.Reading.Results, Judged: point.Reading.Judged}
	ranking := series.Ranking{Measure: d.measure().Measure, High: ev.Leading().Op.High()}
	for _, s := range g.Members {
		for _, example := range s.WorstOfDay(point.Day, ranking) {
			evidence.Worst.Offer(example)
		}
	}
	return evidence
}

// Accept lets the baseline move again. The day still breaches, so the group is suppressed.
func (d *detector) Accept() bool {
	d.State.Held = nil
	return false
}

func (d *detector) Refresh(ev *rules.Evaluation) { ev.At = max(ev.At, d.Group.Env().Minute) }

package main

import (
	"math"
	"math/rand/v2"
)

type kind int

const (
	verdicts kind = iota // independent passes and failures
	chats                // verdicts in fives, 30% of which share one outcome
	grades               // a judge's grades from 1 to 5
	seconds              // log-normal latencies
	nightly              // a suite of cases
)

// stream describes made-up traffic.
type stream struct {
	name   string
	kind   kind
	perDay int
	pass   float64
	// Each day has an effect with this deviation, which carries over to the next by the correlation.
	daily, correlation float64
	heavyTails         bool
	// cycle is the swing within a day, and weekend how much lower Saturday and Sunday are.
	cycle, weekend float64
	// years is how many healthy ones are simulated, and runs how many of each regression.
	years, runs int
}

var (
	mainStreams = []stream{
		{name: "low", perDay: 20, pass: 0.9, years: 60, runs: 100},
		{name: "mid", perDay: 1000, pass: 0.9, years: 24, runs: 60},
		{name: "high", perDay: 100_000, pass: 0.9, years: 12, runs: 30},
		{name: "wander", perDay: 100_000, pass: 0.9, daily: 0.01, cycle: 0.02, years: 12, runs: 30},
		{name: "suite", kind: nightly, perDay: 200, years: 40, runs: 60},
		{name: "judge", kind: grades, perDay: 200, years: 30, runs: 80},
		{name: "perfect", perDay: 200, pass: 0.995, years: 30, runs: 80},
		{name: "chats", kind: chats, perDay: 1000, pass: 0.9, years: 30, runs: 80},
		{name: "latency", kind: seconds, perDay: 200, years: 30, runs: 80},
	}
	stressStreams = []stream{
		{name: "weekends", perDay: 5000, pass: 0.9, weekend: 0.03, years: 8},
		{name: "moody", perDay: 5000, pass: 0.8, daily: 0.03, years: 8},
		{name: "spiky", perDay: 5000, pass: 0.9, daily: 0.015, heavyTails: true, years: 12},
		{name: "spells", perDay: 5000, pass: 0.9, daily: 0.02, correlation: 0.7, years: 12},
	}
)

// trace is a stream's results, each as a quality from 0 to 1. Rules of every kind are shown the same one.
type trace struct {
	*stream
	rand    *rand.Rand
	effects []float64 // by day
	// count and sum are running totals, by minute. streak is the longest run of failures that each minute reached.
	count, sum []float64
	streak     []int32
	failures   int32
	// values has each result, but for plain verdicts, of which the totals say all.
	values []float32
}

// reset empties the trace, keeping its memory.
func (t *trace) reset(s *stream, r *rand.Rand) {
	*t = trace{stream: s, rand: r, count: append(t.count[:0], 0), sum: append(t.sum[:0], 0), streak: t.streak[:0], values: t.values[:0]}
	effect := r.NormFloat64()
	for range (warm+year)/day + 1 {
		news := r.NormFloat64()
		if s.heavyTails { // Student's t with three degrees of freedom, and a variance of 1
			news /= math.Hypot(r.NormFloat64(), math.Hypot(r.NormFloat64(), r.NormFloat64()))
		}
		effect = s.correlation*effect + math.Sqrt(1-s.correlation*s.correlation)*news
		t.effects = append(t.effects, s.daily*effect)
	}
}

// decline gives the drop in quality so many minutes after it began.
type decline func(minutes int) float64

func stepOf(drop float64) decline { return func(int) float64 { return drop } }

// write makes the minutes from one time up to another, in place of any that were there.
func (t *trace) write(from, to int, drop decline) {
	t.count, t.sum, t.streak = t.count[:from+1], t.sum[:from+1], t.streak[:from]
	t.values, t.failures = t.values[:min(len(t.values), int(t.count[from]))], 0
	for minute := from; minute < to; minute++ {
		t.count, t.sum, t.streak = append(t.count, t.count[minute]), append(t.sum, t.sum[minute]), append(t.streak, 0)
		if n := t.arrivals(minute); n > 0 {
			t.writeMinute(minute, n, drop(minute-from))
		}
	}
}

func (t *trace) arrivals(minute int) int {
	rate := float64(t.perDay) / day
	switch {
	case t.kind == nightly && minute%day == 120:
		return t.perDay
	case t.kind == nightly:
		return 0
	case t.kind == chats:
		return 5 * poisson(t.rand, rate/5)
	case t.cycle > 0:
		rate *= 1 + 0.5*math.Cos(2*math.Pi*float64(minute)/day)
	}
	return poisson(t.rand, rate)
}

func (t *trace) writeMinute(minute, n int, drop float64) {
	r, pass := t.rand, t.pass-drop+t.effects[minute/day]+t.cycle*math.Sin(2*math.Pi*float64(minute)/day)
	if isWeekend(minute) {
		pass -= t.weekend
	}
	var together bool
	var quality float64
	night := 0.0
	if t.kind == nightly {
		night = nightOdds(r)
	}
	for i := range n {
		switch t.kind {
		case verdicts:
			quality = chance(r, pass)
		case chats:
			if i%5 == 0 {
				together = r.Float64() < 0.3
			}
			if i%5 == 0 || !together {
				quality = chance(r, pass)
			}
		case grades:
			quality = grade(r, drop)
		case seconds:
			quality = 1 / (1 + math.Exp(0.6*r.NormFloat64()+4.4*drop))
		case nightly:
			quality = chance(r, withOdds(mixedCase(i, n), night)*(1-drop/mixedMean))
		}
		t.note(minute, quality)
	}
}

func (t *trace) note(minute int, quality float64) {
	t.count[minute+1]++
	t.sum[minute+1] += quality
	t.failures++
	if quality >= 0.5 {
		t.failures = 0
	}
	t.streak[minute] = max(t.streak[minute], t.failures)
	if t.kind != verdicts && t.kind != chats {
		t.values = append(t.values, float32(quality))
	}
}

// grade draws a grade with the shares 3, 2, 5, 35 and 55%. A drop lowers some by one.
func grade(r *rand.Rand, drop float64) (quality float64) {
	draw := r.Float64()
	for _, below := range [...]float64{0.03, 0.05, 0.10, 0.45} {
		if draw > below {
			quality += 0.25
		}
	}
	return max(0, quality-0.25*chance(r, drop/0.2425))
}

// mixedCase is the pass rate of a case in a suite of which 70% are steady, 20% flaky and 10% hard.
func mixedCase(i, n int) float64 {
	switch place := (float64(i) + 0.5) / float64(n); {
	case place < 0.7:
		return 0.99
	case place < 0.9:
		return 0.3 + 3*(place-0.7)
	}
	return 0.05
}

const mixedMean = 0.818

// nightOdds draws the factor by which one night moves the odds of every case.
func nightOdds(r *rand.Rand) float64 { return math.Exp(0.2 * r.NormFloat64()) }

func withOdds(pass, factor float64) float64 { return pass * factor / (1 - pass + pass*factor) }

func chance(r *rand.Rand, p float64) float64 {
	if r.Float64() < p {
		return 1
	}
	return 0
}

func poisson(r *rand.Rand, mean float64) (n int) {
	if mean > 30 {
		return max(0, int(mean+math.Sqrt(mean)*r.NormFloat64()+0.5))
	}
	for wait := r.ExpFloat64(); wait < mean; wait += r.ExpFloat64() {
		n++
	}
	return n
}
